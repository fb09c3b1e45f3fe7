//! A naive model of a policy. It keeps every fraction and entry, and finds waits by trying each
//! millisecond, so it shares no arithmetic with the engine.

mod fraction;
mod random;
mod state;

use std::collections::HashMap;

pub(crate) use fraction::Fraction;
pub(crate) use random::{Ask, Kind, RuleSpec, Spec, Step, spec, steps};
use serde_json::{Value, json};
use state::State;

/// Longer than any wait under the random policies.
const NEVER_MS: u64 = 3000;

type StateId = (usize, Vec<String>);

pub(crate) struct Model {
    spec: Spec,
    states: HashMap<StateId, State>,
}

struct Charge {
    id: StateId,
    rule: RuleSpec,
    cost: u64,
}

impl Model {
    pub(crate) fn new(spec: Spec) -> Self {
        Self { spec, states: HashMap::new() }
    }

    pub(crate) fn reconfigure(&mut self, new: Spec) {
        let survives = |old: &RuleSpec, new: &RuleSpec| {
            old.key == new.key && old.kind.name() == new.kind.name()
        };
        self.states.retain(|(rule, _), _| survives(&self.spec.rules[*rule], &new.rules[*rule]));
        self.spec = new;
    }

    fn mentions(&self, name: usize, found: &mut Vec<usize>) {
        match name.checked_sub(self.spec.rules.len()) {
            Some(link) => self.spec.links[link].iter().for_each(|&n| self.mentions(n, found)),
            None => found.push(name),
        }
    }

    /// Each state that a request is charged to, advanced to its time.
    fn charges(&mut self, ask: &Ask, own_cost_first: bool) -> Vec<Charge> {
        let mut charges: Vec<Charge> = Vec::new();
        for (index, resource) in self.spec.resources.iter().enumerate() {
            if resource.method.is_some_and(|method| method != ask.method) {
                continue;
            }
            let cost = if own_cost_first {
                ask.cost.or(resource.cost)
            } else {
                resource.cost.or(ask.cost)
            };
            let mut mentions = Vec::new();
            resource.rules.iter().for_each(|&name| self.mentions(name, &mut mentions));
            for number in mentions {
                let Some(rule) = self.spec.rules[number].in_force_for(ask.client) else { continue };
                let value = |attribute: &&str| match *attribute {
                    "client" => ask.client.into(),
                    "org" => random::org_of(ask.client).into(),
                    _ => index.to_string(),
                };
                let id = (number, rule.key.iter().map(value).collect());
                match charges.iter_mut().find(|charge| charge.id == id) {
                    Some(twin) => twin.cost += cost.unwrap_or(1),
                    None => charges.push(Charge { id, rule, cost: cost.unwrap_or(1) }),
                }
            }
        }
        charges
    }

    pub(crate) fn handle(&mut self, ask: &Ask, lease: usize) -> Value {
        let charges = self.charges(ask, false);
        let mut waits = Vec::new();
        for Charge { id, rule, cost } in &charges {
            let state = self.states.entry(id.clone()).or_insert_with(|| State::new(ask.time));
            state.advance(rule, ask.time);
            waits.push(state.first_wait(rule, ask.time, |later| later.allows(rule, *cost)));
        }
        let enforced = || charges.iter().zip(&waits).filter(|(charge, _)| !charge.rule.shadow);
        let allowed = enforced().all(|(_, wait)| *wait == 0);

        let (mut delay, mut levels, mut shadow_denied) = (0, Vec::new(), Vec::new());
        for (Charge { id, rule, cost }, &wait) in charges.iter().zip(&waits) {
            let state = self.states.get_mut(id).unwrap();
            if allowed && wait == 0 && *cost > 0 {
                let own_delay = state.take(rule, *cost, lease, ask.duration);
                delay = if rule.shadow { delay } else { delay.max(own_delay) };
            }
            if !rule.shadow {
                let reset = state.first_wait(rule, ask.time, State::is_unused);
                levels.push((state.remaining(rule), State::new(0).remaining(rule), reset));
            } else if wait > 0 && !shadow_denied.contains(&format!("r{}", id.0)) {
                shadow_denied.push(format!("r{}", id.0));
            }
        }
        let tightest = levels.into_iter().min_by_key(|level| level.0);
        let longest = enforced().rev().max_by_key(|(_, wait)| **wait).filter(|_| !allowed);
        json!({
            "allowed": allowed,
            "reason": if allowed { "OK" } else { "RATE_LIMITED" },
            "remaining": tightest.map(|level| level.0),
            "limit": tightest.map(|level| level.1),
            "resetAfterMs": tightest.map(|level| level.2),
            "retryAfterMs": longest.map(|(_, wait)| *wait).filter(|&wait| wait < NEVER_MS),
            "rule": longest.map(|(charge, _)| format!("r{}", charge.id.0)),
            "delayMs": delay,
            "shadowDenied": shadow_denied,
            "degraded": false,
        })
    }

    pub(crate) fn give_back(&mut self, ask: &Ask) {
        for Charge { id, rule, cost } in self.charges(ask, true) {
            if let Some(state) = self.states.get_mut(&id) {
                state.advance(&rule, ask.time);
                state.give_back(cost);
            }
        }
    }

    pub(crate) fn release(&mut self, lease: usize) {
        self.states.values_mut().for_each(|state| state.release(lease));
    }
}
