//! Looks for the least amounts that deny no more than is allowed.
//!
//! Denials need not fall steadily as an amount grows: one more token can let in a costly request
//! that starves two cheap ones. So nothing is inferred from one amount to the next. Each trial plays
//! several in full, and the search goes on below the least that passed. Only the keys that need more
//! than an amount are played under it.

use std::io;

use super::{
    meter::{Amounts, Purpose, Trial},
    sizer::{MOST_CELLS, Needs, Sizer},
};

/// The most amounts that one trial has for one refill.
const MOST_LANES: u64 = 64;

/// A trial takes about this many steps for each charge on the tape, and this many more.
const STEPS_FOR_A_CHARGE: u64 = 3;
const FREE_STEPS: u64 = 100_000;

/// What is still open for one refill: `failing` denies too much, or is 0, and `passing` does not.
struct Span {
    failing: u64,
    passing: u64,
}

impl Sizer<'_> {
    /// The least amount for each of `all`. With `is_own_refill`, an amount is also its refill, and the
    /// needs only bound it.
    pub(super) fn least_amounts(&self, all: &[Needs], is_own_refill: bool) -> io::Result<Vec<u64>> {
        let (options, keys) = (self.options, self.recording.keys.len() as u64);
        let most_denied = options.max_denied.map(|it| it.of(self.recording.requests));
        let unspared = options.spare.map(|it| keys - it.at_least(keys));
        // Each key that is denied has a request denied.
        let most_keys = most_denied.into_iter().chain(unspared).min().unwrap_or(0).min(keys);
        let span = |needs: &Needs| {
            let least = needs.ranked(keys - most_keys);
            let passing = if most_denied.is_some() { needs.ranked(keys) } else { least };
            Span { failing: if is_own_refill { 0 } else { least - 1 }, passing }
        };
        let mut spans: Vec<_> = all.iter().map(span).collect();

        while spans.iter().any(|it| it.passing - it.failing > 1) {
            let width = self.width(all, &spans);
            let (mut lanes, mut places) = (Vec::new(), Vec::new());
            for (needs, &Span { failing, passing }) in all.iter().zip(&spans) {
                let (first, steps) = (lanes.len(), (passing - failing).min(width + 1));
                lanes.extend((1..steps).map(|step| {
                    let amount = failing + (passing - failing) * step / steps;
                    Amounts { amount, refill: if is_own_refill { amount } else { needs.refill } }
                }));
                places.push(first..lanes.len());
            }
            let lanes_of = |key: usize, add: &mut dyn FnMut(usize)| {
                for (needs, own) in all.iter().zip(&places) {
                    own.clone()
                        .take_while(|&at| lanes[at].amount < needs.of_keys[key])
                        .for_each(&mut *add);
                }
            };
            let budget = most_denied.unwrap_or(if unspared.is_some() { u64::MAX } else { 0 });
            let mut trial = Trial::new(Purpose::Search(budget), &lanes, keys as usize, lanes_of);
            self.run(&mut trial)?;

            for (span, own) in spans.iter_mut().zip(places) {
                for lane in &trial.lanes[own] {
                    if lane.denied <= budget && lane.keys_denied <= most_keys {
                        span.passing = lane.amounts.amount;
                        break;
                    }
                    span.failing = lane.amounts.amount;
                }
            }
        }
        Ok(spans.iter().map(|it| it.passing).collect())
    }

    /// How many amounts to try for each refill. The fewer keys are left in question, the more.
    fn width(&self, all: &[Needs], spans: &[Span]) -> u64 {
        let (mut keys, mut charges) = (1, 1);
        for (needs, span) in all.iter().zip(spans).filter(|(_, it)| it.passing - it.failing > 1) {
            for (key, _) in
                needs.of_keys.iter().enumerate().filter(|&(_, &it)| it > span.failing + 1)
            {
                (keys, charges) = (keys + 1, charges + self.recording.keys[key].requests);
            }
        }
        let steps = STEPS_FOR_A_CHARGE * self.recording.requests + FREE_STEPS;
        (steps / charges).min(MOST_CELLS as u64 / keys).clamp(1, MOST_LANES)
    }
}
