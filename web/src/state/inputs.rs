use leptos::prelude::*;
use tokenweir_web_model::amounts::{self, Amount};
use tokenweir_web_model::log::{Log, LogName, LogOptions};
use tokenweir_web_model::work::{Scenario, is_own_config};

/// The texts and options that decide the result.
#[derive(Clone, Copy, Default)]
pub(crate) struct Inputs {
    pub(crate) config: RwSignal<String>,
    pub(crate) pinned: RwSignal<Option<String>>,
    pub(crate) pinned_plan: RwSignal<String>,
    pub(crate) default_plan: RwSignal<String>,
    pub(crate) log: RwSignal<Log>,
    pub(crate) log_name: RwSignal<LogName>,
    pub(crate) options: RwSignal<LogOptions>,
    pub(crate) scenario: RwSignal<Scenario>,
    /// The numbers of the last good config.
    pub(crate) amounts: RwSignal<Vec<Amount>>,
    /// The text in which `amounts` have their places. Typing gets ahead of it for a moment.
    amounts_text: RwSignal<String>,
}

impl Inputs {
    /// Makes the running effect depend on every input, without copying any.
    pub(super) fn track(self) {
        self.config.track();
        self.pinned.track();
        self.default_plan.track();
        self.log.track();
        self.options.track();
        self.pinned_plan.track();
        self.scenario.track();
    }

    pub(crate) fn has_own_config(self) -> bool {
        is_own_config(&self.config.read())
    }

    /// Takes the amounts that the worker found in `text`, unless the config has moved on since.
    pub(super) fn found_amounts(self, text: &str, amounts: Vec<Amount>) {
        if *self.config.read_untracked() == text {
            self.amounts.set(amounts);
            self.amounts_text.set(text.into());
        }
    }

    /// Returns whether the amounts are those of the config as it stands.
    pub(crate) fn can_set_amounts(self) -> bool {
        *self.config.read() == *self.amounts_text.read()
    }

    /// Writes a new value for an amount into the config.
    pub(crate) fn set_amount(self, index: usize, value: u64) {
        if untrack(|| self.can_set_amounts()) {
            let mut text = self.config.get_untracked();
            self.amounts.update(|all| amounts::rewrite(&mut text, all, index, value));
            self.amounts_text.set(text.clone());
            self.config.set(text);
        }
    }
}
