//! What it takes to add a kind of rule: the [`RuleKind`] trait, a [`Registry`], and the
//! [`contract`] suite. The built-in kinds use nothing else.

pub mod contract;
mod fields;
mod registry;
mod stored_fields;

use alloc::{string::String, vec::Vec};
use core::cmp::Ordering;

pub use fields::{Field, FieldError, Fields};
pub(crate) use fields::{Setting, SettingValue, Shape, supplied_amount};
pub(crate) use registry::KindEntry;
pub use registry::Registry;

/// A kind of rule. A value of the type holds one rule's parameters, and `State` one key's usage.
///
/// The engine keeps a clock beside each state, which never goes back. It first advances the state
/// of every rule that a request meets, then checks them all, and takes only if all allow. Every
/// `now` is that clock, in milliseconds.
///
/// A state records what is used, not what is left. Overrides and new configs apply other
/// amounts to the same state, so it may hold more usage than the amounts in force allow.
pub trait RuleKind: Sized + Send + Sync + 'static {
    /// The value of `"kind"` in a policy.
    const NAME: &'static str;

    /// The rule's own fields. Validation, overrides and the JSON Schema all follow from these.
    const FIELDS: &'static [Field];

    /// Whether [`Self::release`] gives anything back. Such a kind also frees a grant by itself,
    /// at [`Grant::ends_at`].
    const HOLDS_LEASES: bool = false;

    /// Whether a rule may have `countDenied`. The state that [`Self::overdraw`] leaves must then be
    /// fresh within a bounded time, however often it is overdrawn.
    const CAN_COUNT_DENIED: bool = false;

    /// Whether a rule may have `reserve`. Taking some tokens at once must then be the same as taking
    /// them one by one, and [`Self::undo`] must be able to take back a part of a grant.
    const CAN_RESERVE: bool = false;

    /// Whether [`Self::credit`] does anything.
    const CAN_CREDIT: bool = false;

    /// The version of the bytes that [`Self::encode`] writes.
    const STATE_VERSION: u8 = 1;

    /// One key's usage. The default value is the fresh state of a key that was never seen.
    type State: Clone + Default + Send + Sync + 'static;

    /// Makes the parameters from fields that already have the declared shapes. It is called for
    /// the rule, for each override with the replaced amounts, and for the fields under which
    /// another config left a stored state.
    fn parse(fields: &Fields) -> Result<Self, FieldError>;

    /// Reads the text that a request gives a [suppliable](Field::suppliable) field, as a number
    /// above zero. By default it must be an amount. The error says what the text should be.
    fn read_supplied(&self, field: &str, text: &str) -> Result<u64, String> {
        let _ = field;
        supplied_amount(text)
    }

    /// The parameters for one request, which has supplied `value` for a field. A kind with a
    /// suppliable field must give them.
    fn with_supplied(&self, field: &str, value: u64) -> Option<Self> {
        let _ = (field, value);
        None
    }

    /// Lets the time from `from` to `now` pass. The two may be equal.
    fn advance(&self, state: &mut Self::State, from: u64, now: u64);

    /// Tells a state, before [`Self::advance`], how far the wall clock is ahead of `now`. That is
    /// zero unless the wall clock was stepped under a live driver.
    fn follow_wall_clock(&self, state: &mut Self::State, wall_ahead_ms: i64) {
        let _ = (state, wall_ahead_ms);
    }

    /// Says whether `cost`, which is at least 1, would pass now.
    fn check(&self, state: &Self::State, now: u64, cost: u64) -> Verdict;

    /// Takes a cost that [`Self::check`] has just allowed.
    fn take(&self, state: &mut Self::State, now: u64, grant: &Grant);

    /// Lowers usage by `cost`, and never below zero.
    fn give_back(&self, state: &mut Self::State, now: u64, cost: u64);

    /// Adds a cost that can no longer be refused, as when a request turns out to cost more than it
    /// was charged. Usage may pass the limit, and saturates.
    ///
    /// By default it takes as much as there is room for. It is not called on a kind that holds leases.
    fn overdraw(&self, state: &mut Self::State, now: u64, grant: &Grant) {
        take_what_fits(self, state, now, grant);
    }

    /// Lowers a charge that was taken at `charged_at` by `cost`, as when a request turns out to cost
    /// less. Usage that came after that charge had run out should stay.
    ///
    /// By default it gives the cost back. It is not called on a kind that holds leases.
    fn refund(&self, state: &mut Self::State, now: u64, cost: u64, charged_at: u64) {
        let _ = charged_at;
        self.give_back(state, now, cost);
    }

    /// Frees what `lease` holds, and says whether it held anything.
    fn release(&self, state: &mut Self::State, lease: LeaseToken) -> bool {
        let _ = (state, lease);
        false
    }

    /// Raises the limit by the grant's cost until the state is fresh again, as an operator has asked.
    fn credit(&self, state: &mut Self::State, now: u64, grant: &Grant) {
        let _ = (state, now, grant);
    }

    /// For how long the tokens that have just been taken may be spent, if they were taken ahead.
    /// By default that is until they no longer count, as at the end of a window.
    fn reserve_lasts_ms(&self, state: &Self::State, now: u64) -> u64 {
        self.fresh_after_ms(state, now)
    }

    /// Takes a lease out of the state, which goes on counting its cost. Returns that cost and the
    /// lease's expiry. A shared store keeps those elsewhere, so that the state stays small.
    #[doc(hidden)]
    fn set_apart(&self, state: &mut Self::State, lease: LeaseToken) -> Option<(u64, u64)> {
        let _ = (state, lease);
        None
    }

    /// Puts back a lease that was set apart, so that it can be released.
    #[doc(hidden)]
    fn rejoin(&self, state: &mut Self::State, lease: LeaseToken, cost: u64, expires_at: u64) {
        let _ = (state, lease, cost, expires_at);
    }

    /// Takes back a grant that a shared store has committed, for a request that did not go ahead.
    /// Time and other requests may have come in between. If in doubt, keep the usage.
    fn undo(&self, state: &mut Self::State, now: u64, taken: &Taken<'_, Self::State>) {
        self.release(state, taken.grant().lease());
        if now == taken.at() {
            self.give_back(state, now, taken.grant().cost());
        }
    }

    /// Adds to `state` the change that turned `before` into `after`, which is what a node admitted,
    /// gave back and released while it was cut off from a shared store. All three are advanced to
    /// `now`. Nothing can be refused any more, so usage may pass the limit.
    ///
    /// By default it overdraws or gives back the difference of their levels.
    fn merge(&self, state: &mut Self::State, now: u64, before: &Self::State, after: &Self::State) {
        merge_levels(self, state, now, self.level(before, now), self.level(after, now));
    }

    /// Reports what is left.
    fn level(&self, state: &Self::State, now: u64) -> Level;

    /// What is left, with any fraction of a token, and below zero for debt. It is shown, and never decides.
    fn tokens(&self, state: &Self::State, now: u64) -> f64 {
        self.level(state, now).remaining as f64
    }

    /// How long until the state, left alone, equals a fresh one and can be forgotten.
    fn fresh_after_ms(&self, state: &Self::State, now: u64) -> u64 {
        self.level(state, now).reset_after_ms
    }

    /// The time in which the whole limit comes back, for the `RateLimit-Policy` header.
    fn window_ms(&self) -> Option<u64> {
        None
    }

    /// How much usage these parameters can see, in any unit, such as the length of a window.
    ///
    /// Where a new config lowers it, [`Self::advance`] drops usage that the old config still
    /// counts. The engine then keeps the old state beside the new until that usage has run out.
    fn horizon(&self) -> u64 {
        self.window_ms().unwrap_or(0)
    }

    /// Appends the state's bytes. A rule with other fields must be able to decode them, so they
    /// name any unit that depends on a field.
    fn encode(&self, state: &Self::State, bytes: &mut Vec<u8>);

    /// Reads what any released `version` of [`Self::encode`] wrote. `None` if it is damaged.
    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Self::State>;
}

/// Takes or gives back the whole tokens by which two levels differ.
pub(crate) fn merge_levels<K: RuleKind>(
    kind: &K,
    state: &mut K::State,
    now: u64,
    before: Level,
    after: Level,
) {
    match before.remaining.cmp(&after.remaining) {
        Ordering::Less => kind.give_back(state, now, after.remaining - before.remaining),
        Ordering::Equal => {}
        Ordering::Greater => {
            let grant = Grant::plain(before.remaining - after.remaining, now);
            match K::HOLDS_LEASES {
                true => take_what_fits(kind, state, now, &grant),
                false => kind.overdraw(state, now, &grant),
            }
        }
    }
}

pub(crate) fn take_what_fits<K: RuleKind>(kind: &K, state: &mut K::State, now: u64, grant: &Grant) {
    let cost = grant.cost.min(kind.level(state, now).remaining);
    if cost > 0 && kind.check(state, now, cost).allows() {
        kind.take(state, now, &Grant { cost, ..*grant });
    }
}

/// One rule's answer to a cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It passes.
    Allow,
    /// It passes, and should be held for this many milliseconds.
    Delay(u64),
    /// It is denied, and would pass this many milliseconds later and no sooner.
    Wait(u64),
    /// It is denied, and no wait helps.
    Never,
}

impl Verdict {
    /// Whether the cost passes.
    #[inline]
    pub fn allows(self) -> bool {
        matches!(self, Self::Allow | Self::Delay(_))
    }
}

/// How much of a rule is left for one key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    pub(crate) remaining: u64,
    pub(crate) limit: u64,
    pub(crate) reset_after_ms: u64,
}

impl Level {
    /// `remaining` whole tokens of `limit` are left, and all of them will be in `reset_after_ms`.
    #[inline]
    pub fn new(remaining: u64, limit: u64, reset_after_ms: u64) -> Self {
        Self { remaining, limit, reset_after_ms }
    }

    /// The whole tokens left.
    pub fn remaining(self) -> u64 {
        self.remaining
    }

    /// The capacity or limit in force.
    pub fn limit(self) -> u64 {
        self.limit
    }

    /// The time until nothing is used.
    pub fn reset_after_ms(self) -> u64 {
        self.reset_after_ms
    }
}

/// Tells one request's lease from all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LeaseToken([u8; 16]);

impl LeaseToken {
    /// The token with these bytes.
    #[inline]
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    /// The token's bytes.
    pub fn to_bytes(self) -> [u8; 16] {
        self.0
    }

    /// The token whose bytes are these little-endian words.
    #[doc(hidden)]
    #[inline]
    pub fn from_words([low, high]: [u64; 2]) -> Self {
        Self((u128::from(high) << 64 | u128::from(low)).to_le_bytes())
    }

    /// The token's bytes, as little-endian words.
    #[doc(hidden)]
    #[inline]
    pub fn to_words(self) -> [u64; 2] {
        let whole = u128::from_le_bytes(self.0);
        [whole as u64, (whole >> 64) as u64]
    }
}

/// What an allowed request takes from one rule.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    pub(crate) cost: u64,
    pub(crate) lease: LeaseToken,
    pub(crate) ends_at: Option<u64>,
    pub(crate) wall_ms: u64,
}

impl Grant {
    /// A grant with no lease or end, where the two clocks agree.
    #[doc(hidden)]
    #[inline]
    pub fn plain(cost: u64, now: u64) -> Self {
        Self { cost, lease: LeaseToken::default(), ends_at: None, wall_ms: now }
    }

    /// The same grant, held under the lease with this number.
    #[doc(hidden)]
    #[inline]
    pub fn leased(self, number: u64, ends_at: Option<u64>) -> Self {
        Self { lease: LeaseToken(u128::from(number).to_le_bytes()), ends_at, ..self }
    }

    /// The cost, with each mention of the rule counted. It is at least 1.
    #[inline]
    pub fn cost(&self) -> u64 {
        self.cost
    }

    /// The token that a later [`RuleKind::release`] names.
    pub fn lease(&self) -> LeaseToken {
        self.lease
    }

    /// In a replay, when the request ends. Its lease is free from that very millisecond.
    pub fn ends_at(&self) -> Option<u64> {
        self.ends_at
    }

    /// `now` on the wall clock. It differs only where that was stepped under a live driver.
    pub fn wall_ms(&self) -> u64 {
        self.wall_ms
    }
}

/// A grant to undo, as it was taken.
#[derive(Debug)]
pub struct Taken<'a, State> {
    pub(crate) grant: Grant,
    pub(crate) at: u64,
    pub(crate) state: &'a State,
}

impl<State> Taken<'_, State> {
    /// What was taken.
    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    /// The state's clock at the time.
    pub fn at(&self) -> u64 {
        self.at
    }

    /// The state as it was written, with the grant in it.
    pub fn state(&self) -> &State {
        self.state
    }
}
