//! What a replay leaves of each decision: 5 bytes.

use std::collections::BTreeMap;

use tokenweir_core::{Policy, Reason, driver};
use tokenweir_web_model::protocol::Outcome;

/// Returns the name of each objector, which is a rule or a resource that may block. They are numbered
/// in this order, so a rule's number is its index.
pub(crate) fn objector_names(policy: &Policy) -> impl Iterator<Item = &str> {
    policy.rule_names().chain(policy.resource_names())
}

/// What was decided for each row, and who objected.
#[derive(Clone)]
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

    /// Adds a row that was decided.
    #[inline(always)]
    pub(crate) fn push(&mut self, decided: &driver::Outcome<'_>, policy: &Policy) -> Outcome {
        let has_objection = decided.answers.iter().any(|it| !it.verdict.allows())
            || decided.reason == Reason::Blocked
            || decided.shadow_blockers(policy).next().is_some();
        let outcome = match decided.reason {
            Reason::Ok if has_objection => Outcome::ShadowDenied,
            Reason::Ok => Outcome::Allowed,
            Reason::Blocked => Outcome::Blocked,
            Reason::UnknownClient => Outcome::Unknown,
            _ => Outcome::RateLimited,
        };
        let objection = if has_objection { self.objections.note(decided, policy) } else { 0 };
        self.outcomes.push(Some(outcome));
        self.objection_of_row.push(objection);
        outcome
    }

    /// Adds a row that was not decided.
    pub(crate) fn skip(&mut self) {
        self.outcomes.push(None);
        self.objection_of_row.push(0);
    }

    /// Returns the objector that denied a row, and then the shadow ones that would have.
    #[inline]
    pub(crate) fn objectors(&self, row: usize) -> &[usize] {
        &self.objections.sets[self.objection_of_row[row] as usize].0
    }

    /// Returns how many rows were objected to under each name. A rule and a block may share one.
    pub(crate) fn objections_by_name(&self, policy: &Policy) -> Vec<(String, u32)> {
        let names: Vec<_> = objector_names(policy).collect();
        let mut by_name = BTreeMap::new();
        for (objectors, count) in &self.objections.sets {
            for (place, &objector) in objectors.iter().enumerate() {
                if objectors[..place].iter().all(|&earlier| names[earlier] != names[objector]) {
                    *by_name.entry(names[objector]).or_default() += count;
                }
            }
        }
        by_name.into_iter().map(|(name, count)| (name.into(), count)).collect()
    }
}

/// Each set of objectors to a request, kept once, with how often. The first is empty.
#[derive(Clone)]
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
    fn note(&mut self, decided: &driver::Outcome<'_>, policy: &Policy) -> u32 {
        let shadows = decided
            .settled()
            .filter(|(charge, answer)| charge.is_shadow && !answer.verdict.allows());
        self.scratch.clear();
        for (charge, _) in decided.denial().into_iter().chain(shadows) {
            let rule = charge.rule as usize;
            if !self.scratch.contains(&rule) {
                self.scratch.push(rule);
            }
        }
        let blocks =
            decided.blocker_index(policy).into_iter().chain(decided.shadow_blockers(policy));
        self.scratch.extend(blocks.map(|resource| policy.rules().len() + resource as usize));
        let index = self.indices.get(&self.scratch).copied().unwrap_or_else(|| {
            self.indices.insert(self.scratch.clone(), self.sets.len() as u32);
            self.sets.push((self.scratch.clone(), 0));
            self.sets.len() as u32 - 1
        });
        self.sets[index as usize].1 += 1;
        index
    }
}
