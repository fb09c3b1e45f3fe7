use std::iter::Sum;
use std::ops::{AddAssign, Index, IndexMut, Sub};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::LogSummary;
use crate::span::Span;

/// How a decision is counted and drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// It passed.
    Allowed,
    /// It passed after a rule had held it.
    Held,
    /// It passed, but a shadow rule or block would have denied it.
    ShadowDenied,
    /// A rule denied it, and its client tries again.
    Retried,
    /// A rule denied it.
    RateLimited,
    /// The config does not list its client.
    Unknown,
    /// A resource blocked it.
    Blocked,
}

impl Outcome {
    /// Every outcome, from the mildest to the most severe.
    pub const ALL: [Self; 7] = [
        Self::Allowed,
        Self::Held,
        Self::ShadowDenied,
        Self::Retried,
        Self::RateLimited,
        Self::Unknown,
        Self::Blocked,
    ];

    /// Returns whether the request passed.
    pub fn passed(self) -> bool {
        matches!(self, Self::Allowed | Self::Held | Self::ShadowDenied)
    }

    /// Returns whether a rule denied it, for now or for good.
    pub fn is_limited(self) -> bool {
        matches!(self, Self::Retried | Self::RateLimited)
    }

    /// Returns the word for it, which is also the name of its colour in the style sheet.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Held => "held",
            Self::ShadowDenied => "shadow-denied",
            Self::Retried => "retried",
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

    /// Returns the number of requests, each of which may have had several tries.
    pub fn requests(self) -> u32 {
        self.total() - self[Outcome::Retried]
    }

    /// Returns how many requests passed, whatever shadow rules said of them.
    pub fn passed(self) -> u32 {
        self[Outcome::Allowed] + self[Outcome::Held] + self[Outcome::ShadowDenied]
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

/// With times in whole seconds, how many requests are rate-limited if each client's are spread evenly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Spread {
    /// The times are finer, or clients retry.
    #[default]
    None,
    /// It is still being worked out, since a large log's totals do not wait for it.
    Pending,
    /// So many are.
    RateLimited(u64),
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
    /// How many characters the longest of their names has.
    pub longest_name: usize,
    /// The same for the lanes.
    pub longest_lane: usize,
    /// How many rows the scenario leaves out.
    pub left_out_rows: u64,
    /// The requests that a rule held before they passed.
    pub held: Held,
    /// What retries did, if clients make any.
    pub retries: Option<Retries>,
    /// Who was banned.
    pub bans: BanSummary,
    /// The second total, as far as it is known yet.
    pub spread: Spread,
    /// The rules and blocks that denied something or would have, with how often, the busiest first.
    pub rules: Vec<(String, u32)>,
    /// How the log was read.
    pub log: LogSummary,
    /// What bends the result.
    pub notices: Vec<String>,
    /// The differences from the pinned config, or why it could not be replayed.
    pub comparison: Option<Result<Comparison, String>>,
}

/// The requests that a rule held before they passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Held {
    /// How many there were.
    pub count: u32,
    /// The longest time for which one was held.
    pub longest_ms: u64,
}

/// What retries did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retries {
    /// How many were sent.
    pub sent: u64,
    /// How many requests got through by one.
    pub rescued: u64,
    /// The requests in the busiest second, without them and with them.
    pub busiest_second: [u64; 2],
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
