//! What one key has taken within a sliding window.

use alloc::{boxed::Box, collections::VecDeque};

/// An entry with no more than this many on one side is lowered by going through those.
const FEW_ENTRIES: usize = 32;

/// One entry for each distinct time at which something was taken, oldest first.
///
/// Entries hold a running total, so that a wait is found by a binary search. It may wrap, since
/// only differences count.
#[derive(Clone, Debug, Default)]
pub struct History {
    entries: VecDeque<Entry>,
    /// The running total before the oldest entry.
    expired: u64,
    refunds: Option<Box<Refunds>>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    at: u64,
    total: u64,
}

/// Spares the refund of an entry in the middle a pass over all later ones. Requests end in about the order in
/// which they began, so few entries lie between one refund and the next.
#[derive(Clone, Copy, Debug)]
struct Refunds {
    /// The totals from this time on are too high by `sum`.
    since: u64,
    sum: u64,
    /// At most how many entries are empty. The newest never is.
    emptied: usize,
}

impl History {
    fn surplus_at(&self, at: u64) -> u64 {
        self.refunds.as_ref().filter(|it| at >= it.since).map_or(0, |it| it.sum)
    }

    fn total_of(&self, entry: &Entry) -> u64 {
        entry.total.wrapping_sub(self.surplus_at(entry.at))
    }

    fn used_through(&self, entry: &Entry) -> u64 {
        self.total_of(entry).wrapping_sub(self.expired)
    }

    fn total_before(&self, index: usize) -> u64 {
        index.checked_sub(1).map_or(self.expired, |it| self.total_of(&self.entries[it]))
    }

    fn cost_of(&self, index: usize) -> u64 {
        self.total_of(&self.entries[index]).wrapping_sub(self.total_before(index))
    }

    pub(super) fn used(&self) -> u64 {
        self.entries.back().map_or(0, |newest| self.used_through(newest))
    }

    pub(super) fn newest_at(&self) -> Option<u64> {
        self.entries.back().map(|newest| newest.at)
    }

    /// The time by which `amount` had been taken, which is at most [`Self::used`].
    pub(super) fn reached_at(&self, amount: u64) -> u64 {
        self.entries[self.entries.partition_point(|it| self.used_through(it) < amount)].at
    }

    /// Each time, and what is held of it.
    pub(super) fn costs(&self) -> impl Iterator<Item = (u64, u64)> {
        let all = self.entries.iter().enumerate().map(|(index, it)| (it.at, self.cost_of(index)));
        all.filter(|&(_, cost)| cost > 0)
    }

    /// Drops the oldest entries, for as long as their times are over.
    pub(super) fn expire(&mut self, is_over: impl Fn(u64) -> bool) {
        while let Some(oldest) = self.entries.pop_front_if(|it| is_over(it.at)) {
            self.expired = self.total_of(&oldest);
        }
    }

    pub(super) fn add(&mut self, at: u64, cost: u64) {
        let total = self.total_before(self.entries.len()).wrapping_add(cost);
        let total = total.wrapping_add(self.surplus_at(at));
        match self.entries.back_mut() {
            Some(newest) if newest.at == at => newest.total = total,
            _ => self.entries.push_back(Entry { at, total }),
        }
    }

    /// Lowers what was taken at a time by up to `cost`, and returns by how much.
    pub(super) fn lower(&mut self, at: u64, cost: u64) -> u64 {
        let Ok(index) = self.entries.binary_search_by_key(&at, |it| it.at) else { return 0 };
        let held = self.cost_of(index);
        let lowered = cost.min(held);
        if self.entries.len() - index <= FEW_ENTRIES {
            self.entries
                .range_mut(index..)
                .for_each(|it| it.total = it.total.wrapping_sub(lowered));
        } else if index <= FEW_ENTRIES {
            // Raising all totals before it comes to the same.
            self.expired = self.expired.wrapping_add(lowered);
            self.entries
                .range_mut(..index)
                .for_each(|it| it.total = it.total.wrapping_add(lowered));
        } else {
            self.lower_within(index, lowered, lowered == held);
            return lowered;
        }
        if lowered == held {
            self.entries.remove(index);
            while self.entries.len().checked_sub(1).is_some_and(|last| self.cost_of(last) == 0) {
                self.entries.pop_back();
            }
        }
        lowered
    }

    fn lower_within(&mut self, index: usize, by: u64, empties: bool) {
        let at = self.entries[index].at;
        let refunds =
            self.refunds.get_or_insert_with(|| Box::new(Refunds { since: at, sum: 0, emptied: 0 }));
        let Refunds { since, sum, .. } = **refunds;
        let later = self.entries.range_mut(index..).take_while(|it| it.at < since);
        later.for_each(|it| it.total = it.total.wrapping_add(sum));
        let earlier = self.entries.range_mut(..index).rev().take_while(|it| it.at >= since);
        earlier.for_each(|it| it.total = it.total.wrapping_sub(sum));
        (refunds.since, refunds.sum) = (at, sum.wrapping_add(by));
        refunds.emptied += usize::from(empties);
        if refunds.emptied > self.entries.len() / 2 {
            let mut compact = Self::default();
            self.costs().for_each(|(at, cost)| compact.add(at, cost));
            *self = compact;
        }
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeMap;

    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn it_holds_what_a_plain_list_does(steps in vec((0..3u64, 1..3u64, 0..320u64, 0..6u64), 900)) {
            let (mut history, mut list, mut now) = (History::default(), BTreeMap::new(), 320);
            for (step, cost, age, refunds) in steps {
                now += step;
                history.expire(|at| at + 300 <= now);
                history.add(now, cost);
                *list.entry(now).or_insert(0) += cost;
                list.retain(|at, _| at + 300 > now);
                for at in (now - age..=now).take(refunds as usize) {
                    let lowered = list.get_mut(&at).map_or(0, |held: &mut u64| {
                        core::mem::replace(held, held.saturating_sub(2)).min(2)
                    });
                    prop_assert_eq!(history.lower(at, 2), lowered);
                }
                list.retain(|_, held| *held > 0);

                prop_assert!(history.costs().eq(list.clone()));
                prop_assert_eq!(history.used(), list.values().sum::<u64>());
                prop_assert_eq!(history.newest_at(), list.keys().next_back().copied());
                if let Some(&oldest) = list.keys().next() {
                    prop_assert_eq!(history.reached_at(1), oldest);
                }
            }
        }
    }
}
