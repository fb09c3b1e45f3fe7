//! What a replay leaves of each decision: 13 bytes.

use std::collections::BTreeMap;

use tokenweir_core::driver::{Bill, Charge};
use tokenweir_core::{Decision, Reason};
use tokenweir_web_model::protocol::Outcome;

/// A column for each fact of a decision.
pub(crate) struct Verdicts {
    /// `None` for a row that could not be decided, and was skipped.
    pub(crate) outcomes: Vec<Option<Outcome>>,
    pub(crate) remaining: Numbers,
    /// The retry time of a denial, and the delay of any other decision.
    pub(crate) waits: Numbers,
    /// Indices into `objections`.
    objection_of_row: Vec<u32>,
    objections: Objections,
}

impl Verdicts {
    pub(crate) fn with_capacity(rows: usize) -> Self {
        Self {
            outcomes: Vec::with_capacity(rows),
            remaining: Numbers::with_capacity(rows),
            waits: Numbers::with_capacity(rows),
            objection_of_row: Vec::with_capacity(rows),
            objections: Objections::default(),
        }
    }

    /// Adds a decision, which was made on `bill`.
    #[inline]
    pub(crate) fn push(&mut self, decision: &Decision, bill: &Bill) -> Outcome {
        let outcome = match decision.reason() {
            Reason::Ok if decision.shadow_denied().len() == 0 => Outcome::Allowed,
            Reason::Ok => Outcome::ShadowDenied,
            Reason::UnknownClient => Outcome::Unknown,
            _ => Outcome::RateLimited,
        };
        self.outcomes.push(Some(outcome));
        self.remaining.push(decision.remaining());
        self.waits.push(if outcome.passed() {
            Some(decision.delay_ms())
        } else {
            decision.retry_after_ms()
        });
        self.objection_of_row.push(if outcome == Outcome::Allowed {
            0
        } else {
            self.objections.note(bill)
        });
        outcome
    }

    pub(crate) fn push_skipped(&mut self) {
        self.outcomes.push(None);
        self.remaining.push(None);
        self.waits.push(None);
        self.objection_of_row.push(0);
    }

    /// Returns the rule that denied a row, and then the shadow rules that would have.
    #[inline]
    pub(crate) fn objectors(&self, row: usize) -> &[usize] {
        &self.objections.sets[self.objection_of_row[row] as usize].0
    }

    /// Returns how many rows each rule objected to.
    pub(crate) fn objections_by_rule(&self) -> BTreeMap<usize, u32> {
        let mut by_rule = BTreeMap::new();
        for (rules, count) in &self.objections.sets {
            rules.iter().for_each(|&rule| *by_rule.entry(rule).or_default() += count);
        }
        by_rule
    }
}

/// Each set of rules that objected to a request, kept once, with how often. The first is empty.
struct Objections {
    sets: Vec<(Vec<usize>, u32)>,
    indices: BTreeMap<Vec<usize>, u32>,
    scratch: Vec<usize>,
}

impl Default for Objections {
    fn default() -> Self {
        Self { sets: vec![(Vec::new(), 0)], indices: [(Vec::new(), 0)].into(), scratch: Vec::new() }
    }
}

impl Objections {
    fn note(&mut self, bill: &Bill) -> u32 {
        let shadows =
            bill.charges().iter().filter(|charge| charge.is_shadow() && !charge.verdict().allows());
        self.scratch.clear();
        for rule in bill.denial().into_iter().chain(shadows).map(Charge::rule) {
            if !self.scratch.contains(&rule) {
                self.scratch.push(rule);
            }
        }
        let index = self.indices.get(&self.scratch).copied().unwrap_or_else(|| {
            self.indices.insert(self.scratch.clone(), self.sets.len() as u32);
            self.sets.push((self.scratch.clone(), 0));
            self.sets.len() as u32 - 1
        });
        self.sets[index as usize].1 += 1;
        index
    }
}

/// Optional 64-bit numbers at 4 bytes each, as long as most are small.
pub(crate) struct Numbers {
    small: Vec<u32>,
    large: Vec<(usize, u64)>,
}

impl Numbers {
    const NONE: u32 = u32::MAX;
    const LARGE: u32 = u32::MAX - 1;

    fn with_capacity(rows: usize) -> Self {
        Self { small: Vec::with_capacity(rows), large: Vec::new() }
    }

    #[inline]
    fn push(&mut self, number: Option<u64>) {
        let small = match number {
            None => Self::NONE,
            Some(number) if number < u64::from(Self::LARGE) => number as u32,
            Some(number) => {
                self.large.push((self.small.len(), number));
                Self::LARGE
            }
        };
        self.small.push(small);
    }

    pub(crate) fn get(&self, row: usize) -> Option<u64> {
        match self.small[row] {
            Self::NONE => None,
            Self::LARGE => Some(self.large[self.large.partition_point(|&(at, _)| at < row)].1),
            small => Some(small.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_any_size_come_back() {
        let edge = u64::from(u32::MAX);
        let all =
            [Some(0), None, Some(edge - 2), Some(edge - 1), Some(edge), Some(1 << 53), Some(7)];
        let mut numbers = Numbers::with_capacity(0);
        all.into_iter().for_each(|number| numbers.push(number));
        assert_eq!(std::array::from_fn(|row| numbers.get(row)), all);
    }
}
