//! Decisions, give-backs and releases.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{
    Ask, Unspecified,
    charges::{Charge, StateId, mentions},
    resources::{Admission, Selection},
    state::State,
    usage::{NEVER_MS, Usage},
};

/// It never drops a state, so a rule that comes back finds its usage.
#[derive(Default)]
pub(super) struct Model {
    policy: Value,
    config: String,
    states: HashMap<StateId, State>,
    /// Redis does not write a state from which nothing is taken, unless its amounts have changed.
    /// So such a request does not move its clock, which shows if the next one has another rate.
    skips_writes: bool,
}

impl Model {
    pub(super) fn new(config: &str, skips_writes: bool) -> Self {
        let mut model = Self { skips_writes, ..Self::default() };
        model.set_config(config);
        model
    }

    pub(super) fn set_config(&mut self, config: &str) {
        (self.policy, self.config) = (serde_json::from_str(config).unwrap(), config.into());
    }

    /// Whether the request is an error, as a request or as a give-back.
    pub(super) fn is_error(&self, ask: &Ask) -> bool {
        Selection::of(&self.policy, ask).and_then(|it| mentions(&it, false)).is_none()
    }

    /// The `resources` of the request's explanation.
    pub(super) fn resources(&self, ask: &Ask) -> Value {
        Selection::of(&self.policy, ask).map_or(Value::Null, |it| it.explained())
    }

    /// The decision, or null if the request is an error.
    pub(super) fn handle(&mut self, ask: &Ask, lease: usize) -> Result<Value, Unspecified> {
        let Some(selection) = Selection::of(&self.policy, ask) else { return Ok(Value::Null) };
        let mut shadow_denied = selection.shadow_blocks();
        let refusal = |reason: &str, rule: Option<&str>| {
            Ok(json!({
                "allowed": false, "reason": reason, "remaining": 0, "limit": null,
                "resetAfterMs": null, "retryAfterMs": null, "rule": rule, "delayMs": 0,
                "shadowDenied": shadow_denied, "degraded": false,
            }))
        };
        match selection.admission {
            Admission::BlockedBy(resource) => return refusal("BLOCKED", Some(resource)),
            Admission::UnknownClient => return refusal("UNKNOWN_CLIENT", None),
            Admission::Exempt | Admission::ByRules => {}
        }
        let Some(mentions) = mentions(&selection, false) else { return Ok(Value::Null) };
        let charges = added_up(mentions)?;
        let (mut waits, mut unwritten) = (Vec::new(), HashMap::new());
        for Charge { id, rule, cost } in &charges {
            let stored = self.states.get(id);
            if self.skips_writes && stored.is_none_or(|state| state.is_under(rule, &self.config)) {
                unwritten.insert(id, stored.cloned());
            }
            let fresh = State::new(rule, &self.config, ask.time);
            let state = self.states.entry(id.clone()).or_insert(fresh);
            state.advance(rule, &self.config, ask.time)?;
            waits.push(state.usage.first_wait(rule, ask.time, |later| later.allows(rule, *cost)));
        }
        let enforced = || charges.iter().zip(&waits).filter(|(charge, _)| !charge.rule.shadow);
        let allowed = enforced().all(|(_, wait)| *wait == 0);

        let (mut delay, mut levels) = (0, Vec::new());
        for (Charge { id, rule, cost }, &wait) in charges.iter().zip(&waits) {
            let state = self.states.get_mut(id).unwrap();
            if allowed && wait == 0 && *cost > 0 {
                unwritten.remove(id);
                let own_delay = state.take(*cost, lease, ask.get("durationMs").parse().ok());
                delay = if rule.shadow { delay } else { delay.max(own_delay) };
            }
            if !rule.shadow {
                let reset = state.usage.first_wait(rule, ask.time, Usage::is_unused);
                levels.push((state.usage.remaining(rule), Usage::new(0).remaining(rule), reset));
            } else if wait > 0 && !shadow_denied.contains(&id.rule.as_str()) {
                shadow_denied.push(&id.rule);
            }
        }
        for (id, stored) in unwritten {
            self.states.remove(id);
            self.states.extend(stored.map(|state| (id.clone(), state)));
        }
        let tightest = levels.into_iter().min_by_key(|level| level.0);
        let longest = enforced().rev().max_by_key(|(_, wait)| **wait).filter(|_| !allowed);
        Ok(json!({
            "allowed": allowed,
            "reason": if allowed { "OK" } else { "RATE_LIMITED" },
            "remaining": tightest.map(|level| level.0),
            "limit": tightest.map(|level| level.1),
            "resetAfterMs": tightest.map(|level| level.2),
            "retryAfterMs": longest.map(|(_, wait)| *wait).filter(|&wait| wait < NEVER_MS),
            "rule": longest.map(|(charge, _)| &charge.id.rule),
            "delayMs": delay,
            "shadowDenied": shadow_denied,
            "degraded": false,
        }))
    }

    pub(super) fn give_back(&mut self, ask: &Ask) -> Result<(), Unspecified> {
        let selection = Selection::of(&self.policy, ask).unwrap();
        for Charge { id, rule, cost } in added_up(mentions(&selection, true).unwrap())? {
            if let Some(state) = self.states.get_mut(&id) {
                state.advance(&rule, &self.config, ask.time)?;
                state.give_back(cost);
            }
        }
        Ok(())
    }

    pub(super) fn release(&mut self, lease: usize) -> Result<(), Unspecified> {
        for (id, state) in &mut self.states {
            // A known gap: a release does not reach a rule while an edit has it removed.
            if state.usage.release(lease) && !id.is_in_force(&self.policy) {
                return Err(Unspecified);
            }
        }
        Ok(())
    }
}

/// One charge for each state, in the order of their first mentions.
fn added_up(mentions: Vec<Charge>) -> Result<Vec<Charge>, Unspecified> {
    let mut charges: Vec<Charge> = Vec::new();
    for mention in mentions {
        match charges.iter_mut().find(|charge| charge.id == mention.id) {
            Some(charge) if charge.rule == mention.rule => charge.cost += mention.cost,
            // Two resources give one state different overrides.
            Some(_) => return Err(Unspecified),
            None => charges.push(mention),
        }
    }
    Ok(charges)
}
