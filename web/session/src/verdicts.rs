//! What a replay leaves of each decision: 5 bytes.

use std::collections::BTreeMap;

use tokenweir_core::{Policy, Reason, driver};
use tokenweir_web_model::protocol::Outcome;

/// Returns the name of each objector, which is a rule or a resource that may block. They are numbered
/// in this order, so a rule's number is its index.
pub(crate) fn objector_names(policy: &Policy) -> impl Iterator<Item = &str> {
    policy.rule_names().chain(policy.resource_names())
}

pub(crate) fn objector_name(policy: &Policy, objector: usize) -> &str {
    objector_names(policy).nth(objector).unwrap_or_default()
}

/// What was decided for each row, and who objected.
#[derive(Clone)]
pub(crate) struct Verdicts {
    /// `None` for a row that was skipped or left out.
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

    /// Adds a row that was decided. Those that were passed over since the last one were not.
    #[inline(always)]
    pub(crate) fn add(
        &mut self,
        row: usize,
        decided: &driver::Outcome<'_>,
        is_last_try: bool,
        policy: &Policy,
    ) -> Outcome {
        let has_objection = decided.answers.iter().any(|it| !it.verdict.allows())
            || decided.reason == Reason::Blocked
            || decided.shadow_blockers(policy).next().is_some();
        let outcome = match decided.reason {
            Reason::Ok if has_objection => Outcome::ShadowDenied,
            Reason::Ok if decided.delay_ms() > 0 => Outcome::Held,
            Reason::Ok => Outcome::Allowed,
            Reason::Blocked => Outcome::Blocked,
            Reason::UnknownClient => Outcome::Unknown,
            _ if is_last_try => Outcome::RateLimited,
            _ => Outcome::Retried,
        };
        let objection = if has_objection { self.objections.note(decided, policy) } else { 0 };
        if self.outcomes.len() < row {
            self.skip_until(row);
        }
        self.outcomes.push(Some(outcome));
        self.objection_of_row.push(objection);
        outcome
    }

    /// Marks the rows from the last one that was added up to `row` as not decided.
    pub(crate) fn skip_until(&mut self, row: usize) {
        self.outcomes.resize(row, None);
        self.objection_of_row.resize(row, 0);
    }

    /// Returns the objectors that denied a row, the one with the longest wait first, or else the
    /// shadow ones that would have.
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
        // What a shadow says counts only where it would have made a difference.
        let passed = decided.reason.allows();
        let objecting = decided
            .settled()
            .filter(|(charge, answer)| charge.is_shadow == passed && !answer.verdict.allows());
        self.scratch.clear();
        for (charge, _) in decided.denial().into_iter().chain(objecting) {
            let rule = charge.rule as usize;
            if !self.scratch.contains(&rule) {
                self.scratch.push(rule);
            }
        }
        let shadows = decided.shadow_blockers(policy).filter(|_| passed);
        let blocks = decided.blocker_index(policy).into_iter().chain(shadows);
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
