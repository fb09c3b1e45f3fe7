use std::iter::Sum;
use std::ops::{AddAssign, Index, IndexMut, Sub};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::LogSummary;
use crate::amounts::Amount;
use crate::span::Span;

/// How a decision is counted and drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// It passed.
    Allowed,
    /// It passed, but a shadow rule or block would have denied it.
    ShadowDenied,
    /// A rule denied it.
    RateLimited,
    /// The config does not list its client.
    Unknown,
    /// A resource blocked it.
    Blocked,
}

impl Outcome {
    /// Every outcome, from the mildest to the most severe.
    pub const ALL: [Self; 5] =
        [Self::Allowed, Self::ShadowDenied, Self::RateLimited, Self::Unknown, Self::Blocked];

    /// Returns whether the request passed.
    pub fn passed(self) -> bool {
        matches!(self, Self::Allowed | Self::ShadowDenied)
    }

    /// Returns the word for it, which is also the name of its colour in the style sheet.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::ShadowDenied => "shadow-denied",
            Self::RateLimited => "rate-limited",
            Self::Unknown => "unknown",
            Self::Blocked => "blocked",
        }
    }
}

/// How many decisions had each [`Outcome`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Counts([u32; Outcome::ALL.len()]);

impl Counts {
    /// Returns the number of decisions.
    pub fn total(self) -> u32 {
        self.0.iter().sum()
    }

    /// Returns how many requests passed, whatever shadow rules said of them.
    pub fn passed(self) -> u32 {
        self[Outcome::Allowed] + self[Outcome::ShadowDenied]
    }
}

impl Index<Outcome> for Counts {
    type Output = u32;

    #[inline]
    fn index(&self, outcome: Outcome) -> &u32 {
        &self.0[outcome as usize]
    }
}

impl IndexMut<Outcome> for Counts {
    #[inline]
    fn index_mut(&mut self, outcome: Outcome) -> &mut u32 {
        &mut self.0[outcome as usize]
    }
}

impl AddAssign for Counts {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|i| self.0[i] + other.0[i]);
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|counts| sum += counts);
        sum
    }
}

impl Sub for Counts {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] - other.0[i]))
    }
}

/// The result of a replay.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The decisions of the whole log.
    pub totals: Counts,
    /// The times of the earliest and the latest request, if there is any.
    pub times: Option<Span>,
    /// How many clients the log has.
    pub clients: usize,
    /// How many of them were rate-limited at least once.
    pub throttled_clients: usize,
    /// Who was banned.
    pub bans: BanSummary,
    /// With times in whole seconds, how many are rate-limited if each client's are spread evenly.
    pub rate_limited_if_spread: Option<u64>,
    /// The rules and blocks that denied something or would have, with how often, the busiest first.
    pub rules: Vec<(String, u32)>,
    /// How the log was read.
    pub log: LogSummary,
    /// What bends the result.
    pub notices: Vec<String>,
    /// The differences from the pinned config, or why it could not be replayed.
    pub comparison: Option<Result<Comparison, String>>,
}

/// The bans of enforced rules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BanSummary {
    /// How many began.
    pub count: u64,
    /// How many clients met one.
    pub clients: usize,
    /// The few that were banned longest, with the milliseconds in all.
    pub longest: Vec<(String, u64)>,
}

/// Requests that the config and the pinned one decide differently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Requests that only the pinned config lets pass.
    pub newly_denied: u32,
    /// Requests that only the pinned config denies.
    pub newly_allowed: u32,
}

/// Who is affected by the step from the pinned config to the current one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// The change over all clients.
    pub total: Change,
    /// How many clients are affected.
    pub affected: usize,
    /// The most affected of them, the most hurt first.
    pub clients: Vec<(String, Change)>,
}

/// The least capacity that denies nothing, for each of a range of refills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// The plan or the rule.
    pub rule: String,
    /// Which of its amounts the points are for.
    pub scope: Scope,
    /// The period of its refill, as a policy writes it.
    pub per: String,
    /// The points, by rising refill.
    pub points: Vec<TunePoint>,
}

/// A part of a rule that is tuned as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// The rule with all its overrides, since keys carry their usage from one to another.
    Whole,
    /// One override, or with `None` the rule's own amounts.
    Under(Option<usize>),
}

impl Curve {
    /// Returns what to call it among the others.
    pub fn title(&self) -> String {
        match self.scope {
            Scope::Whole => format!("{}, with its overrides", self.rule),
            Scope::Under(Some(index)) => format!("{}, override {}", self.rule, index + 1),
            Scope::Under(None) => self.rule.clone(),
        }
    }

    /// Returns whether applying a point sets `amount`.
    pub fn covers(&self, amount: &Amount) -> bool {
        amount.rule == self.rule
            && [Scope::Whole, Scope::Under(amount.in_override)].contains(&self.scope)
    }
}

/// One answer of the tuner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TunePoint {
    /// The refill.
    pub refill: u64,
    /// The least capacity at that refill.
    pub capacity: u64,
    /// The client or key that needs so much.
    pub set_by: String,
}
