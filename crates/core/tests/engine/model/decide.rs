//! Decisions and give-backs.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::{
    Ask, Unspecified,
    answer::{Answer, decision},
    ban::Ban,
    charges::{Charge, StateId, mentions},
    finish::{Lease, Unfinished},
    resources::{Admission, Selection},
    rule::Kind,
    state::State,
    usage::Usage,
};

/// It never drops a state, so a rule that comes back finds its usage.
#[derive(Default)]
pub(super) struct Model {
    pub(super) policy: Value,
    pub(super) config: String,
    pub(super) states: HashMap<StateId, State>,
    /// By the index of their step.
    pub(super) leases: HashMap<usize, Lease>,
    /// The rows of a replay that are yet to finish: when they do, and their index.
    pub(super) running_rows: BTreeSet<(u64, usize)>,
    /// The latest time of any step, where steps may be late.
    pub(super) latest: u64,
    /// Redis does not write a state from which nothing is taken, unless its amounts have changed.
    /// So such a request does not move its clock, which shows if the next one has another rate.
    pub(super) skips_writes: bool,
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

    /// Decides a row of a log, which is its own outcome.
    pub(super) fn replay(&mut self, row: &Ask, index: usize) -> Result<Value, Unspecified> {
        self.finish_rows_until(row.time);
        let decision = self.handle(row, index)?;
        if self.leases.get(&index).is_some_and(|lease| !lease.unfinished.is_empty()) {
            let duration = row.get("durationMs").parse().unwrap_or(0);
            self.running_rows.insert((row.time + duration, index));
        }
        Ok(decision)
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
        let charges = added_up(&mentions)?;
        let (mut objections, mut unwritten) = (Vec::new(), HashMap::new());
        for Charge { id, rule, judged, .. } in &charges {
            let stored = self.states.get(id);
            if self.skips_writes && stored.is_none_or(|state| state.is_under(rule, &self.config)) {
                unwritten.insert(id, stored.cloned());
            }
            let fresh = State::new(rule, &self.config, ask.time);
            let state = self.states.entry(id.clone()).or_insert(fresh);
            state.advance(rule, &self.config, ask.time)?;
            let (ban, now) = (&self.policy["rules"][&id.rule]["ban"], state.usage.clock);
            let has_room = state.usage.allows(rule, *judged);
            let could_pass = Usage::new(0).allows(rule, *judged);
            let is_banned = !ban.is_null() && state.ban.as_ref().is_some_and(|it| now < it.ends);
            if !ban.is_null() && !has_room && could_pass && !is_banned {
                unwritten.remove(id);
                state.ban = Some(Ban::after(state.ban.as_ref(), ban, now)?);
            }
            objections.push(is_banned || !has_room);
        }
        let allowed =
            charges.iter().zip(&objections).all(|(it, objects)| it.rule.shadow || !objects);

        let (mut delay, mut answers, mut charged) = (0, Vec::new(), Vec::new());
        for (charge @ Charge { id, rule, cost, judged, .. }, objects) in
            charges.iter().zip(objections)
        {
            let (state, fields) =
                (self.states.get_mut(id).unwrap(), &self.policy["rules"][&id.rule]);
            let (passes, now) = (allowed && !objects, state.usage.clock);
            if passes {
                let own = mentions.iter().filter(|mention| mention.id == *id);
                charged.extend(own.map(|mention| (mention.clone(), now)));
            }
            if passes && *judged > 0 && !rule.shadow {
                delay = delay.max(state.usage.delay(rule));
            }
            if *cost > 0 && (passes || fields["countDenied"] == true) {
                unwritten.remove(id);
                match passes {
                    true => state.take(*cost, lease, ask.get("durationMs").parse().ok()),
                    false => state.correct(*cost as i64, now),
                }
            }
            if !rule.shadow {
                answers.push(Answer::of(charge, state, fields, objects, ask.time));
            } else if objects && !shadow_denied.contains(&id.rule.as_str()) {
                shadow_denied.push(&id.rule);
            }
        }
        for (id, stored) in unwritten {
            self.states.remove(id);
            self.states.extend(stored.map(|state| (id.clone(), state)));
        }
        let holds = |it: &&Charge| it.rule.kind == Kind::Concurrency && it.cost > 0;
        let held = charged.iter().map(|(it, _)| it).filter(holds).map(|it| it.id.clone()).collect();
        let unfinished =
            selection.got.iter().filter_map(|it| Unfinished::of(it, &charged)).collect();
        if allowed {
            let (ask, config) = (ask.clone(), self.config.clone());
            self.leases.insert(lease, Lease { ask, config, held, unfinished });
        }
        Ok(decision(&answers, delay, &shadow_denied))
    }

    pub(super) fn give_back(&mut self, ask: &Ask) -> Result<(), Unspecified> {
        let selection = Selection::of(&self.policy, ask).unwrap();
        for Charge { id, rule, cost, .. } in added_up(&mentions(&selection, true).unwrap())? {
            if let Some(state) = self.states.get_mut(&id) {
                state.advance(&rule, &self.config, ask.time)?;
                state.give_back(cost);
            }
        }
        Ok(())
    }
}

/// One charge for each state, in the order of their first mentions.
fn added_up(mentions: &[Charge]) -> Result<Vec<Charge>, Unspecified> {
    let mut charges: Vec<Charge> = Vec::new();
    for mention in mentions {
        match charges.iter_mut().find(|charge| charge.id == mention.id) {
            Some(charge) if charge.rule == mention.rule => {
                charge.cost += mention.cost;
                charge.judged += mention.judged;
            }
            // Two resources give one state different overrides.
            Some(_) => return Err(Unspecified),
            None => charges.push(mention.clone()),
        }
    }
    Ok(charges)
}
