use alloc::{
    collections::{BTreeMap, VecDeque},
    vec::Vec,
};

use super::{read_v1, saturate, write};
use crate::kind::{Field, FieldError, Fields, Grant, Level, RuleKind, Taken, Verdict};

/// `slidingWindow`: exactly, at most `limit` tokens in any span (t − `window`, t].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlidingWindow {
    limit: u64,
    window_ms: u64,
}

/// One entry for each distinct time at which something was taken, oldest first.
///
/// Entries hold a running total, so that a wait is found by a binary search. It may wrap, since
/// only differences count.
#[derive(Clone, Debug, Default)]
pub struct History {
    entries: VecDeque<Entry>,
    /// The running total before the oldest entry.
    expired: u64,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    at: u64,
    total: u64,
}

impl History {
    fn used_through(&self, entry: &Entry) -> u64 {
        entry.total.wrapping_sub(self.expired)
    }

    fn used(&self) -> u64 {
        self.entries.back().map_or(0, |newest| self.used_through(newest))
    }

    fn total_before(&self, index: usize) -> u64 {
        index.checked_sub(1).map_or(self.expired, |previous| self.entries[previous].total)
    }

    fn cost_of(&self, index: usize) -> u64 {
        self.entries[index].total.wrapping_sub(self.total_before(index))
    }

    fn add(&mut self, at: u64, cost: u64) {
        let total = self.total_before(self.entries.len()).wrapping_add(cost);
        match self.entries.back_mut() {
            Some(newest) if newest.at == at => newest.total = total,
            _ => self.entries.push_back(Entry { at, total }),
        }
    }

    /// Lowers one entry by up to `cost`, and returns by how much.
    fn lower(&mut self, index: usize, cost: u64) -> u64 {
        let held = self.cost_of(index);
        let lowered = cost.min(held);
        // Raising all totals before it comes to the same, so the shorter side is changed.
        if index < self.entries.len() / 2 {
            self.expired = self.expired.wrapping_add(lowered);
            self.entries
                .range_mut(..index)
                .for_each(|it| it.total = it.total.wrapping_add(lowered));
        } else {
            self.entries
                .range_mut(index..)
                .for_each(|it| it.total = it.total.wrapping_sub(lowered));
        }
        if lowered == held {
            self.entries.remove(index);
        }
        lowered
    }
}

impl SlidingWindow {
    fn expires_after(&self, entry: &Entry, now: u64) -> u64 {
        self.window_ms.saturating_sub(now.saturating_sub(entry.at))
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
        while let Some(oldest) = history.entries.pop_front_if(|e| self.expires_after(e, now) == 0) {
            history.expired = oldest.total;
        }
    }

    fn check(&self, history: &History, now: u64, cost: u64) -> Verdict {
        if cost > self.limit {
            return Verdict::Never;
        }
        let excess = history.used().saturating_sub(self.limit - cost);
        if excess == 0 {
            return Verdict::Allow;
        }
        let last_to_go = history.entries.partition_point(|e| history.used_through(e) < excess);
        Verdict::Wait(self.expires_after(&history.entries[last_to_go], now))
    }

    fn take(&self, history: &mut History, now: u64, grant: &Grant) {
        history.add(now, grant.cost());
    }

    fn give_back(&self, history: &mut History, _now: u64, mut cost: u64) {
        while cost > 0 && !history.entries.is_empty() {
            cost -= history.lower(history.entries.len() - 1, cost);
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
            for (index, entry) in source.entries.iter().enumerate() {
                *costs.entry(entry.at).or_default() += sign * i128::from(source.cost_of(index));
            }
        }
        *history = History::default();
        for (at, cost) in costs.into_iter().filter(|&(_, cost)| cost > 0) {
            history.add(at, saturate(cost.unsigned_abs()).min(u64::MAX - history.used()));
        }
    }

    fn refund(&self, history: &mut History, _now: u64, cost: u64, charged_at: u64) {
        if let Ok(index) = history.entries.binary_search_by_key(&charged_at, |entry| entry.at) {
            history.lower(index, cost);
        }
    }

    fn undo(&self, history: &mut History, now: u64, taken: &Taken<'_, History>) {
        self.refund(history, now, taken.grant().cost(), taken.at());
    }

    fn level(&self, history: &History, now: u64) -> Level {
        let reset_after_ms = history.entries.back().map_or(0, |e| self.expires_after(e, now));
        Level::new(self.limit.saturating_sub(history.used()), self.limit, reset_after_ms)
    }

    fn window_ms(&self) -> Option<u64> {
        Some(self.window_ms)
    }

    /// Writes each entry as the time since the one before, and its own cost: a few bytes.
    fn encode(&self, history: &History, bytes: &mut Vec<u8>) {
        let mut previous = 0;
        let steps = history.entries.iter().enumerate().map(|(index, entry)| {
            (entry.at - core::mem::replace(&mut previous, entry.at), history.cost_of(index))
        });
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
