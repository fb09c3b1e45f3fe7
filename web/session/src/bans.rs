//! Who was banned in a replay, and when.

use tokenweir_core::driver::{Answer, Outcome, Penalty};
use tokenweir_web_model::protocol::BanSummary;
use tokenweir_web_model::span::Span;

use crate::run::Run;

/// How many of the banned clients the totals name. The lanes and the table have the rest.
const MAX_NAMED: usize = 3;

/// The bans of enforced rules. A client has each ban that one of its requests began or met.
#[derive(Clone, Default)]
pub(crate) struct Bans {
    count: u64,
    /// The rows whose keys were banned, in order.
    rows: Vec<u32>,
    /// By rule and slot, when the state's latest ban began.
    began: Vec<Vec<u64>>,
    of_clients: Vec<BannedTimes>,
}

impl Bans {
    /// Adds the bans that a row began or met.
    #[inline(never)]
    pub(crate) fn note(&mut self, row: usize, client: usize, outcome: &Outcome<'_>) {
        for (charge, answer) in outcome.settled().filter(|(charge, _)| !charge.is_shadow) {
            let Some(end) = end_of_ban(answer) else { continue };
            let began = grown(grown(&mut self.began, charge.rule as usize), answer.slot as usize);
            if let Penalty::BanBegins(_) = answer.penalty {
                *began = answer.clock;
                self.count += 1;
            }
            grown(&mut self.of_clients, client).add(*began, end);
            if self.rows.last() != Some(&(row as u32)) {
                self.rows.push(row as u32);
            }
        }
    }

    pub(crate) fn has_row(&self, row: usize) -> bool {
        self.rows.binary_search(&(row as u32)).is_ok()
    }

    pub(crate) fn of(&self, client: usize) -> &BannedTimes {
        static NEVER: BannedTimes = BannedTimes(Vec::new());
        self.of_clients.get(client).unwrap_or(&NEVER)
    }
}

impl Run {
    pub(crate) fn ban_summary(&self) -> BanSummary {
        let lengths = self.bans.of_clients.iter().map(BannedTimes::total_ms).enumerate();
        let mut summary = BanSummary { count: self.bans.count, ..BanSummary::default() };
        for (client, ms) in lengths.filter(|&(_, ms)| ms > 0) {
            summary.clients += 1;
            let place = summary.longest.partition_point(|&(_, other)| other >= ms);
            if place < MAX_NAMED {
                summary.longest.insert(place, (self.clients.name(client).into(), ms));
                summary.longest.truncate(MAX_NAMED);
            }
        }
        summary
    }
}

/// Returns when the ban of a state's key ends, if it has one.
pub(crate) fn end_of_ban(answer: &Answer) -> Option<u64> {
    answer.penalty.ban_ms().map(|left| answer.clock.saturating_add(left))
}

fn grown<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    list.resize_with(list.len().max(index + 1), T::default);
    &mut list[index]
}

/// Beginnings and ends, in order. Bans that overlap, as those of two keys may, become one.
#[derive(Clone, Default)]
pub(crate) struct BannedTimes(Vec<(u64, u64)>);

impl BannedTimes {
    pub(crate) fn add(&mut self, mut from: u64, mut to: u64) {
        let first = self.0.partition_point(|&(_, end)| end <= from);
        let after = self.0.partition_point(|&(start, _)| start < to).max(first);
        for (start, end) in self.0.drain(first..after) {
            (from, to) = (from.min(start), to.max(end));
        }
        self.0.insert(first, (from, to));
    }

    pub(crate) fn total_ms(&self) -> u64 {
        self.0.iter().map(|(from, to)| to - from).sum()
    }

    /// Returns those in view, without any that ends in the same column as the one before it.
    pub(crate) fn within(&self, visible: Span, columns: usize) -> Vec<Span> {
        let first = self.0.partition_point(|&(_, end)| end as f64 <= visible.from);
        let spans = self.0[first..].iter().map(|&(from, to)| Span::between(from as f64, to as f64));
        let mut last_column = None;
        let is_apart = |span: &Span| {
            let column = Some((visible.fraction_of(span.to) * columns as f64) as u64);
            std::mem::replace(&mut last_column, column) != column
        };
        spans.take_while(|span| span.from < visible.to).filter(is_apart).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bans_that_overlap_are_joined_in_any_order() {
        let mut times = BannedTimes::default();
        for (from, to) in [(50, 60), (10, 20), (30, 40), (10, 20), (35, 55), (20, 25)] {
            times.add(from, to);
        }
        assert_eq!((times.total_ms(), &*times.0), (45, &[(10, 20), (20, 25), (30, 60)][..]));
    }

    #[test]
    fn no_more_are_sent_than_can_be_drawn() {
        let times = BannedTimes((0..10_000).map(|at| (at * 10, at * 10 + 5)).collect());
        assert_eq!(times.within(Span::between(0.0, 100_000.0), 100).len(), 100);
        assert_eq!(times.within(Span::between(12.0, 30.0), 100).len(), 2);
    }
}
