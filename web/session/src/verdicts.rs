//! What a replay leaves of each decision: 5 bytes.

use std::collections::BTreeMap;

use tokenweir_core::Reason;
use tokenweir_core::driver::Charge;
use tokenweir_web_model::protocol::Outcome;

/// What was decided for each row, and by which rules.
pub(crate) struct Verdicts {
    /// `None` for a row that could not be decided, and was skipped.
    pub(crate) outcomes: Vec<Option<Outcome>>,
    /// Indices into `objections`.
    objection_of_row: Vec<u32>,
    objections: Objections,
}

impl Verdicts {
    pub(crate) fn with_capacity(rows: usize) -> Self {
        Self {
            outcomes: Vec::with_capacity(rows),
            objection_of_row: Vec::with_capacity(rows),
            objections: Objections::default(),
        }
    }

    /// Adds the decision on settled `charges`. A row with no `reason` was not decided.
    #[inline]
    pub(crate) fn push<'a>(
        &mut self,
        reason: Option<Reason>,
        charges: &[Charge],
        denial: impl FnOnce() -> Option<&'a Charge>,
    ) -> Option<Outcome> {
        let outcome = match reason {
            Some(Reason::Ok) if charges.iter().all(|charge| charge.verdict().allows()) => {
                Some(Outcome::Allowed)
            }
            Some(Reason::Ok) => Some(Outcome::ShadowDenied),
            Some(Reason::RateLimited) => Some(Outcome::RateLimited),
            Some(Reason::UnknownClient) => Some(Outcome::Unknown),
            _ => None,
        };
        let has_objection = matches!(outcome, Some(Outcome::ShadowDenied | Outcome::RateLimited));
        self.outcomes.push(outcome);
        self.objection_of_row.push(if has_objection {
            self.objections.note(charges, denial())
        } else {
            0
        });
        outcome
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
    fn note(&mut self, charges: &[Charge], denial: Option<&Charge>) -> u32 {
        let shadows =
            charges.iter().filter(|charge| charge.is_shadow() && !charge.verdict().allows());
        self.scratch.clear();
        for rule in denial.into_iter().chain(shadows).map(Charge::rule) {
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
