//! Leases: releasing them, and finishing them with an outcome.

use serde_json::Value;

use super::{
    Ask, Unspecified,
    charges::{Charge, StateId},
    decide::Model,
    milliseconds,
    path::{Parameters, Reading},
    resources::Got,
    rule::Kind,
    state::State,
    view::View,
};

const USUAL_FINISH_WITHIN_MS: u64 = 600_000;

/// What an allowed request leaves open.
pub(super) struct Lease {
    pub(super) ask: Ask,
    pub(super) config: String,
    /// The states of `concurrency` rules in which it took something.
    pub(super) held: Vec<StateId>,
    /// A release or a finish empties it.
    pub(super) unfinished: Vec<Unfinished>,
}

/// A resource with `countIf` or `finalCost`, as one request got it.
pub(super) struct Unfinished {
    name: String,
    reading: Reading,
    parameters: Parameters,
    deadline: u64,
    /// Each mention that was charged, with its state's clock at the time.
    mentions: Vec<(Charge, u64)>,
}

impl Unfinished {
    pub(super) fn of(got: &Got, charged: &[(Charge, u64)]) -> Option<Self> {
        let Got { view, fields, .. } = got;
        let is_own = |(it, _): &&(Charge, u64)| {
            it.resource == view.resource && it.rule.kind != Kind::Concurrency
        };
        let within = milliseconds(&fields["finishWithin"]).unwrap_or(USUAL_FINISH_WITHIN_MS);
        (!fields["countIf"].is_null() || !fields["finalCost"].is_null()).then(|| Self {
            name: view.resource.into(),
            reading: view.reading.clone(),
            parameters: view.parameters.clone(),
            deadline: view.ask.time + within,
            mentions: charged.iter().filter(is_own).cloned().collect(),
        })
    }

    /// `None` where the first charge stands.
    fn final_cost(&self, policy: &Value, own: &Ask, outcome: &Ask) -> Option<u64> {
        let (mut ask, mut parameters) = (own.clone(), self.parameters.clone());
        ask.attributes.extend(outcome.attributes.clone());
        parameters.retain(|(name, _)| outcome.get(name).is_empty());
        let (resource, reading) = (self.name.as_str(), self.reading.clone());
        let view = View { policy, ask: &ask, resource, reading, parameters };
        let fields = &policy["resources"][resource];
        if !view.holds_if_known(&fields["countIf"])? {
            return Some(0);
        }
        view.cost(fields.get("finalCost")?)
    }
}

/// The sum of a finish's corrections to one state.
struct Correction {
    charge: Charge,
    charged_at: u64,
    by: i64,
}

impl Model {
    /// Says whether the lease held anything.
    pub(super) fn release(&mut self, index: usize) -> Result<bool, Unspecified> {
        let Some(lease) = self.leases.get_mut(&index) else { return Ok(false) };
        lease.unfinished.clear();
        let mut has_freed = false;
        for id in &lease.held {
            let was_held = self.states.get_mut(id).unwrap().usage.release(index);
            // A known gap: a release does not reach a rule while an edit has it removed.
            if was_held && !id.is_in_force(&self.policy) {
                return Err(Unspecified);
            }
            has_freed |= was_held;
        }
        Ok(has_freed)
    }

    /// Says whether there was anything to do.
    pub(super) fn finish(&mut self, index: usize, outcome: &Ask) -> Result<bool, Unspecified> {
        let Some(lease) = self.leases.get(&index) else { return Ok(false) };
        let in_time: Vec<_> =
            lease.unfinished.iter().filter(|it| outcome.time < it.deadline).collect();
        let counts = !in_time.is_empty();
        // A request may be forgotten as soon as any other has shown that its time is up.
        if counts && in_time.iter().all(|it| it.deadline <= self.latest) {
            return Err(Unspecified);
        }
        let mut corrections: Vec<Correction> = Vec::new();
        for resource in in_time {
            let cost = resource.final_cost(&self.policy, &lease.ask, outcome);
            for (charge, charged_at) in resource.mentions.iter().cloned() {
                let by = cost.map_or(0, |cost| cost as i64 - charge.cost as i64);
                match corrections.iter_mut().find(|it| it.charge.id == charge.id) {
                    Some(sum) => sum.by += by,
                    None => corrections.push(Correction { charge, charged_at, by }),
                }
            }
        }
        for id in lease.held.iter().filter(|id| id.is_in_force(&self.policy)) {
            self.states.get_mut(id).unwrap().move_clock(outcome.time)?;
        }
        let is_edited = lease.config != self.config;
        for correction in corrections {
            self.correct(correction, is_edited, outcome.time)?;
        }
        Ok(self.release(index)? | counts)
    }

    /// In a replay each row is its own outcome. This makes the finishes up to and including `time`.
    pub(super) fn finish_rows_until(&mut self, time: u64) {
        while let Some(&(end, index)) = self.running_rows.first().filter(|(end, _)| *end <= time) {
            self.running_rows.pop_first();
            let finished = self.finish(index, &Ask { time: end, attributes: Default::default() });
            assert!(finished.is_ok(), "a log has no edits and no late rows");
        }
    }

    fn correct(&mut self, sum: Correction, is_edited: bool, time: u64) -> Result<(), Unspecified> {
        let Correction { charge: Charge { id, rule, .. }, charged_at, by } = sum;
        let stored = self.states.get(&id);
        let is_as_it_was = is_edited || stored.is_none_or(|it| it.is_under(&rule, &self.config));
        if self.skips_writes && by == 0 && is_as_it_was {
            return Ok(());
        }
        let fresh = State::new(&rule, &self.config, time);
        let state = self.states.entry(id.clone()).or_insert(fresh);
        if !id.is_in_force(&self.policy) {
            // The same gap as for a release. It shows only if the rule comes back.
            state.is_unspecified = true;
        } else if is_edited {
            state.correct_after_edit(&rule, by, charged_at, time)?;
        } else {
            state.advance(&rule, &self.config, time)?;
            state.correct(by, charged_at);
        }
        Ok(())
    }
}
