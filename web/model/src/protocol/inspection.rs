use serde::{Deserialize, Serialize};

use crate::span::Span;

/// What a log holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    /// How many requests it has.
    pub requests: u64,
    /// How many clients sent them.
    pub clients: u64,
    /// The times of the earliest and the latest, if there is any.
    pub times: Option<Span>,
    /// The most requests in one second.
    pub busiest_second: u64,
    /// The routes with their requests, the busiest first.
    pub routes: Vec<(String, u64)>,
    /// The same for user agents.
    pub agents: Vec<(String, u64)>,
    /// How the clients' peaks spread, for each of a few spans.
    pub peaks: Vec<Peaks>,
    /// Whether the limits beside those are the draft's, since the user has no config.
    pub has_draft_limits: bool,
    /// The clients that stand apart, or `None` if there are too few to tell who is ordinary.
    pub outliers: Option<Vec<Outlier>>,
    /// A policy for it.
    pub draft: Option<Draft>,
}

/// The most requests that each client sends within one span.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peaks {
    /// The length of the span.
    pub span_ms: u64,
    /// The median, the 90th and the 99th percentile, and the most.
    pub ranks: [u64; 4],
    /// Each peak, from the lowest, with how many clients have it.
    pub clients: Vec<(u64, u64)>,
    /// Rules for single clients, with the most requests of cost 1 that each lets one send in a span.
    pub limits: Vec<(String, u64)>,
}

/// A client that stands apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outlier {
    /// Its id.
    pub client: String,
    /// What it did, and what others do.
    pub reason: String,
    /// Its user agent, or empty.
    pub agent: String,
}

/// A drafted policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// Its text.
    pub policy: String,
    /// How many requests it denies.
    pub denied: u64,
    /// How many clients those are from.
    pub clients: u64,
}
