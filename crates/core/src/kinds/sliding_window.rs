use alloc::{collections::BTreeMap, vec::Vec};

use super::{history::History, read_v1, saturate, write};
use crate::kind::{Field, FieldError, Fields, Grant, Level, RuleKind, Taken, Verdict};

/// `slidingWindow`: exactly, at most `limit` tokens in any span (t − `window`, t].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlidingWindow {
    limit: u64,
    window_ms: u64,
}

impl SlidingWindow {
    fn expires_after(&self, at: u64, now: u64) -> u64 {
        self.window_ms.saturating_sub(now.saturating_sub(at))
    }
}

impl RuleKind for SlidingWindow {
    const NAME: &'static str = "slidingWindow";
    const FIELDS: &'static [Field] = &[
        Field::amount("limit", "The most tokens in any span of `window`.")
            .overridable()
            .suppliable(),
        Field::duration("window", "The length of the span."),
    ];

    type State = History;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        Ok(Self { limit: fields.number("limit")?, window_ms: fields.number("window")? })
    }

    fn with_supplied(&self, _field: &str, limit: u64) -> Option<Self> {
        Some(Self { limit, ..*self })
    }

    fn advance(&self, history: &mut History, _from: u64, now: u64) {
        history.expire(|at| self.expires_after(at, now) == 0);
    }

    fn check(&self, history: &History, now: u64, cost: u64) -> Verdict {
        if cost > self.limit {
            return Verdict::Never;
        }
        let excess = history.used().saturating_sub(self.limit - cost);
        if excess == 0 {
            return Verdict::Allow;
        }
        Verdict::Wait(self.expires_after(history.reached_at(excess), now))
    }

    fn take(&self, history: &mut History, now: u64, grant: &Grant) {
        history.add(now, grant.cost());
    }

    fn give_back(&self, history: &mut History, _now: u64, mut cost: u64) {
        while cost > 0
            && let Some(newest) = history.newest_at()
        {
            cost -= history.lower(newest, cost);
        }
    }

    fn overdraw(&self, history: &mut History, now: u64, grant: &Grant) {
        let cost = grant.cost().min(u64::MAX - history.used());
        if cost > 0 {
            history.add(now, cost);
        }
    }

    /// Each entry keeps its own time, so it leaves the window when it would have.
    fn merge(&self, history: &mut History, _now: u64, before: &History, after: &History) {
        let mut costs = BTreeMap::<u64, i128>::new();
        for (source, sign) in [(&*history, 1), (after, 1), (before, -1)] {
            for (at, cost) in source.costs() {
                *costs.entry(at).or_default() += sign * i128::from(cost);
            }
        }
        *history = History::default();
        for (at, cost) in costs.into_iter().filter(|&(_, cost)| cost > 0) {
            history.add(at, saturate(cost.unsigned_abs()).min(u64::MAX - history.used()));
        }
    }

    fn refund(&self, history: &mut History, _now: u64, cost: u64, charged_at: u64) {
        history.lower(charged_at, cost);
    }

    fn undo(&self, history: &mut History, now: u64, taken: &Taken<'_, History>) {
        self.refund(history, now, taken.grant().cost(), taken.at());
    }

    fn level(&self, history: &History, now: u64) -> Level {
        let reset_after_ms = history.newest_at().map_or(0, |at| self.expires_after(at, now));
        Level::new(self.limit.saturating_sub(history.used()), self.limit, reset_after_ms)
    }

    fn window_ms(&self) -> Option<u64> {
        Some(self.window_ms)
    }

    /// Writes each entry as the time since the one before, and its own cost: a few bytes.
    fn encode(&self, history: &History, bytes: &mut Vec<u8>) {
        let mut previous = 0;
        let steps =
            history.costs().map(|(at, cost)| (at - core::mem::replace(&mut previous, at), cost));
        write(&steps.collect::<Vec<_>>(), bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<History> {
        let mut history = History::default();
        let mut at = 0u64;
        for (step, cost) in read_v1::<Vec<(u64, u64)>>(version, bytes)? {
            at = at.checked_add(step)?;
            history.used().checked_add(cost)?;
            history.add(at, cost);
        }
        Some(history)
    }
}
