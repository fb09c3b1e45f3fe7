use serde::{Deserialize, Serialize};

/// What to tune, and for whom.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TuneQuery {
    /// The title of a curve. The first stands in if there is no such one.
    pub title: String,
    /// The share of the keys that is never denied, such as `99%`, or empty for all.
    pub spare: String,
    /// Whether each resource has curves of its own.
    pub by_route: bool,
    /// Whether a bucket's curve is against who is hurt, as any other's is, and not its refill.
    pub against_hurt: bool,
}

/// The answer to a [`TuneQuery`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// The titles of all curves.
    pub titles: Vec<String>,
    /// The chosen one, if there is any.
    pub curve: Option<Curve>,
    /// Why some rules have none.
    pub notices: Vec<String>,
}

/// Limits for one plan, rule or part of a rule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// What it is for.
    pub title: String,
    /// What the config calls the amount: `capacity`, `burst` or `limit`.
    pub amount: String,
    /// For a bucket, what it calls the refill, and the period of that.
    pub refill: Option<[String; 2]>,
    /// Whether the points differ by who is hurt. Otherwise they differ by their refill.
    pub against_hurt: bool,
    /// How many keys meet it.
    pub keys: u64,
    /// The config's own refill and amount, where they are one pair.
    pub current: Option<[u64; 2]>,
    /// The points, from left to right.
    pub points: Vec<TunePoint>,
}

/// One answer of the tuner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TunePoint {
    /// The refill, or 0 for a rule that has none.
    pub refill: u64,
    /// The capacity, burst or limit.
    pub amount: u64,
    /// How many keys it ever denies.
    pub keys_hurt: u64,
    /// How many requests it denies.
    pub denied: u64,
    /// The client that needs the most.
    pub neediest: String,
    /// Of those that it denies, the client that needs the least.
    pub last_hurt: String,
    /// Whether it is the least amount that spares the share which was asked for.
    pub spares: bool,
}
