//! Counts the denials of the last while, from a node's recent rows.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    time::Instant,
};

use serde::Serialize;

use crate::{
    failure::Failure,
    nodes::{Follower, Node, Row},
};

/// Who was denied, and why.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub(super) struct Cause {
    pub(super) client: String,
    /// A decision's, or else `BANNED` or `SHADOW_DENIED`.
    pub(super) reason: String,
    pub(super) rule: Option<String>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tally {
    pub(super) denied: u64,
    last_ms: u64,
    /// Its method and path.
    pub(super) last_request: String,
}

#[derive(Serialize)]
pub(super) struct Denied {
    #[serde(flatten)]
    pub(super) cause: Cause,
    #[serde(flatten)]
    pub(super) tally: Tally,
}

pub(super) struct Denials {
    follower: Follower,
    span_ms: u64,
    by_second: BTreeMap<u64, HashMap<Cause, Tally>>,
    /// The last row's time and when it was fetched, since the node's clock may not be this one.
    latest: Option<(u64, Instant)>,
}

impl Denials {
    pub(super) fn of_the_last(span_ms: u64) -> Self {
        let follower =
            Follower { only_denied: true, ..Follower::all(Some(format!("{span_ms}ms"))) };
        Self { follower, span_ms, by_second: BTreeMap::new(), latest: None }
    }

    /// Takes in the new rows and lets go of the old. Returns how many rows it came too late for.
    pub(super) fn update(&mut self, node: &Node) -> Result<u64, Failure> {
        let (rows, mut missed) = (self.follower.next_rows(node)?, 0);
        let fetched = Instant::now();
        for row in Row::lines(&rows).map(Row::of) {
            missed += row.lost_rows;
            self.latest = Some((row.timestamp_ms, fetched));
            self.count(&row);
        }
        let now_ms = self.latest.map_or(0, |(ms, at)| ms + at.elapsed().as_millis() as u64);
        self.by_second = self.by_second.split_off(&(now_ms.saturating_sub(self.span_ms) / 1000));
        Ok(missed)
    }

    fn count(&mut self, row: &Row<'_>) {
        let reason = if row.banned { "BANNED" } else { &row.reason };
        let denial = (row.allowed == Some(false)).then(|| (reason, row.rule.clone()));
        let of_shadows = row.shadow_denied.iter().map(|it| ("SHADOW_DENIED", Some(it.clone())));
        for (reason, rule) in denial.into_iter().chain(of_shadows) {
            let cause = Cause { client: row.client_id.to_string(), reason: reason.into(), rule };
            let last_request = format!("{} {}", row.method, row.path).trim().to_owned();
            let second = self.by_second.entry(row.timestamp_ms / 1000).or_default();
            let tally = Tally { denied: 1, last_ms: row.timestamp_ms, last_request };
            second.entry(cause).or_default().add(&tally);
        }
    }
}

impl Tally {
    fn add(&mut self, other: &Self) {
        self.denied += other.denied;
        if other.last_ms >= self.last_ms {
            self.last_ms = other.last_ms;
            self.last_request.clone_from(&other.last_request);
        }
    }
}

/// The sums over several nodes, the most denied first.
pub(super) fn summed<'a>(all: impl Iterator<Item = &'a Denials>) -> Vec<Denied> {
    let mut sums = BTreeMap::<&Cause, Tally>::new();
    for (cause, tally) in all.flat_map(|it| it.by_second.values()).flatten() {
        sums.entry(cause).or_default().add(tally);
    }
    let denied = sums.into_iter().map(|(cause, tally)| Denied { cause: cause.clone(), tally });
    let mut denied = Vec::from_iter(denied);
    denied.sort_by_key(|it| Reverse(it.tally.denied));
    denied
}
