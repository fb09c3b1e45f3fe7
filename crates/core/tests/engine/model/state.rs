//! One key's usage under one rule, and what an edit of the config hides of it.

use super::{
    Unspecified,
    ban::Ban,
    rule::{Kind, Rule},
    usage::Usage,
};

#[derive(Clone)]
pub(super) struct State {
    pub(super) usage: Usage,
    /// The amounts and the config of the last request.
    rule: Rule,
    config: String,
    hidden: Option<Hidden>,
    pub(super) ban: Option<Ban>,
    /// Whether something has happened to it that has no one right result.
    pub(super) is_unspecified: bool,
}

/// The usage as it counts under a config that is no longer in force.
#[derive(Clone)]
struct Hidden {
    usage: Usage,
    rule: Rule,
    runs_out: u64,
    /// Whether the rules fix what it counts for when its config is back.
    is_specified: bool,
}

impl State {
    pub(super) fn new(rule: &Rule, config: &str, time: u64) -> Self {
        let (usage, config) = (Usage::new(time), config.into());
        Self { usage, rule: *rule, config, hidden: None, ban: None, is_unspecified: false }
    }

    pub(super) fn is_under(&self, rule: &Rule, config: &str) -> bool {
        self.rule == *rule && self.config == config
    }

    /// Moves the clock, under the amounts of a request.
    pub(super) fn advance(
        &mut self,
        rule: &Rule,
        config: &str,
        time: u64,
    ) -> Result<(), Unspecified> {
        if self.is_unspecified {
            return Err(Unspecified);
        }
        let now = time.max(self.usage.clock);
        self.hidden.take_if(|hidden| hidden.runs_out <= now);
        if config != self.config && rule.reach() != self.rule.reach() {
            self.change_reach(rule, now)?;
        }
        self.usage.advance(rule, now);
        (self.rule, self.config) = (*rule, config.into());
        Ok(())
    }

    /// Moves the clock, under the amounts that it has.
    pub(super) fn move_clock(&mut self, time: u64) -> Result<(), Unspecified> {
        self.advance(&{ self.rule }, &self.config.clone(), time)
    }

    fn change_reach(&mut self, rule: &Rule, now: u64) -> Result<(), Unspecified> {
        let (usage, old) = (self.usage.clone(), self.rule);
        let (runs_out, is_lowered) = (usage.runs_out(&old), rule.reach() < old.reach());
        // Whether a lower config that comes back sees all the usage or only its own is left open.
        let leaving = Hidden { usage, rule: old, runs_out, is_specified: is_lowered };
        match self.hidden.take() {
            None => self.hidden = is_lowered.then_some(leaving),
            Some(mut hidden) if hidden.is_specified && hidden.rule.reach() == rule.reach() => {
                hidden.usage.advance(rule, now);
                self.usage.advance(rule, now);
                if hidden.usage.used() >= self.usage.used() {
                    (self.usage, self.hidden) = (hidden.usage, Some(leaving));
                } else if hidden.usage.remaining(rule) == self.usage.remaining(rule) {
                    // Both leave as much, and either may say for how long.
                    return Err(Unspecified);
                }
            }
            Some(_) => return Err(Unspecified),
        }
        Ok(())
    }

    /// What passes now also counts under the config that may come back.
    pub(super) fn take(&mut self, cost: u64, lease: usize, duration: Option<u64>) {
        if let Some(Hidden { usage, rule, .. }) = &mut self.hidden {
            usage.advance(rule, self.usage.clock);
            // That config would not have let more pass than it has room for.
            let cost = cost.min(usage.remaining(rule));
            if cost > 0 {
                usage.take(rule, cost, lease, duration);
            }
        }
        self.usage.take(&self.rule, cost, lease, duration);
    }

    pub(super) fn correct(&mut self, by: i64, charged_at: u64) {
        if let Some(Hidden { usage, rule, .. }) = &mut self.hidden {
            usage.advance(rule, self.usage.clock);
            usage.correct(rule, by, charged_at);
        }
        self.usage.correct(&self.rule, by, charged_at);
    }

    /// The config of the charge is gone, so the state stays under the amounts of its last request.
    pub(super) fn correct_after_edit(
        &mut self,
        charged: &Rule,
        by: i64,
        charged_at: u64,
        time: u64,
    ) -> Result<(), Unspecified> {
        self.move_clock(time)?;
        // A driver may have forgotten an unused state, and with it those amounts.
        let is_calendar = matches!(charged.kind, Kind::Calendar { .. });
        self.is_unspecified =
            by > 0 && (self.usage.is_unused() || is_calendar && self.rule != *charged);
        self.correct(by, charged_at);
        Ok(())
    }

    pub(super) fn give_back(&mut self, cost: u64) {
        if let Some(Hidden { usage, rule, .. }) = &mut self.hidden {
            usage.advance(rule, self.usage.clock);
            usage.give_back(cost);
        }
        self.usage.give_back(cost);
    }
}
