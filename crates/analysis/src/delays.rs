//! The allowed requests that rules held.

use serde::Serialize;
use tokenweir_core::{
    Policy,
    driver::{KeyMap, Outcome, Rule},
    kind::Verdict,
};

use crate::waits::{WaitCounts, Waits};

/// The requests of one client that were held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Held {
    /// How many there were.
    pub count: u64,
    /// The longest delay.
    pub max_ms: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Delays {
    all: WaitCounts,
    clients: KeyMap<Held>,
}

impl Delays {
    #[inline(always)]
    pub(crate) fn count(&mut self, outcome: &Outcome<'_>) {
        if outcome.answers.iter().any(|it| matches!(it.verdict, Verdict::Delay(_))) {
            self.count_held(outcome);
        }
    }

    #[inline(never)]
    fn count_held(&mut self, outcome: &Outcome<'_>) {
        if let delay_ms @ 1.. = outcome.delay_ms() {
            self.all.count(delay_ms);
            let held = self.clients.get_or_default(outcome.bill.client);
            *held = Held { count: held.count + 1, max_ms: held.max_ms.max(delay_ms) };
        }
    }

    /// `None` if none of `policies` can hold a request.
    pub(crate) fn report(&self, policies: &[&Policy]) -> Option<Waits> {
        let can_hold = policies.iter().flat_map(|it| it.rules()).any(Rule::can_delay);
        Some(self.all.report()).filter(|waits| can_hold || waits.count > 0)
    }

    pub(crate) fn clients(&self) -> impl Iterator<Item = (String, Held)> {
        self.clients.iter().map(|(id, &held)| (id.text(), held))
    }
}
