//! A `leakyBucket` decides by the wait that a request finds, and not by its cost. So that is what
//! the page shows of it.

use tokenweir_core::driver::{Answer, Rule};

#[derive(Clone, Copy)]
pub(crate) struct Queue {
    pub(crate) max_delay_ms: u64,
    ms_for_each_token: f64,
}

impl Queue {
    /// Returns it if that is the rule's kind.
    pub(crate) fn of(rule: &Rule, variant: u32) -> Option<Self> {
        let number = |field| rule.variants[variant as usize].number(field).ok();
        let max_delay_ms = number("maxDelay").filter(|_| rule.kind() == "leakyBucket")?;
        Some(Self {
            max_delay_ms,
            ms_for_each_token: number("per")? as f64 / number("rate")? as f64,
        })
    }

    /// Returns the wait of the next request, where `answer` has left `tokens`.
    pub(crate) fn wait_ms(self, answer: &Answer, tokens: f64) -> u64 {
        let drained_ms = answer.level.reset_after_ms();
        // A ban that outlasts the queue hides when that is empty, and leaves only its room to go by.
        if answer.penalty.ban_ms().is_none_or(|ban_ms| drained_ms > ban_ms) {
            drained_ms
        } else if tokens < answer.level.limit() as f64 {
            (self.max_delay_ms as f64 + (1.0 - tokens) * self.ms_for_each_token).round() as u64
        } else {
            0
        }
    }
}
