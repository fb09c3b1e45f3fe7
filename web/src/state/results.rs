use leptos::prelude::*;
use tokenweir_web_model::log::{LogName, LogOptions};
use tokenweir_web_model::protocol::{
    Explanation, Inspection, Levels, Preview, Problem, Progress, Rows, Severity, Spread, Summary,
    Timeline, Tuning,
};

/// What the worker last said.
#[derive(Clone, Copy, Default)]
pub(crate) struct Results {
    pub(crate) config_problems: RwSignal<Vec<Problem>>,
    pub(crate) plans: RwSignal<Vec<String>>,
    /// The attributes that the config reads from a log, and those that it gives a request itself.
    pub(crate) attributes: RwSignal<[Vec<String>; 2]>,
    pub(crate) preview: RwSignal<Preview>,
    pub(crate) log_error: RwSignal<Option<Problem>>,
    /// Why a good config and a good log still gave no result.
    pub(crate) replay_error: RwSignal<Option<Problem>>,
    /// How far the reading of a file has come.
    pub(crate) progress: RwSignal<Option<Progress>>,
    /// Whether the user has stopped the reading of the present log.
    pub(crate) is_cancelled: RwSignal<bool>,
    pub(crate) summary: RwSignal<Option<Summary>>,
    /// It may come later than the summary, and nothing else is drawn again then.
    pub(crate) spread: RwSignal<Spread>,
    /// The log that this is of, and how that was read.
    pub(crate) subject: RwSignal<Option<(LogName, LogOptions)>>,
    pub(crate) timeline: RwSignal<Option<Timeline>>,
    pub(crate) levels: RwSignal<Option<Levels>>,
    pub(crate) rows: RwSignal<Rows>,
    pub(crate) explanation: RwSignal<Option<Explanation>>,
    pub(crate) tuning: RwSignal<Option<Result<Tuning, String>>>,
    pub(crate) inspection: RwSignal<Option<Result<Inspection, Problem>>>,
    /// Fires when the worker has taken another config or log.
    pub(crate) taken: Trigger,
    /// Whether new totals are on their way.
    pub(crate) busy: RwSignal<bool>,
    /// Why the worker stopped.
    pub(crate) failure: RwSignal<Option<String>>,
}

impl Results {
    pub(super) fn new() -> Self {
        Self { busy: RwSignal::new(true), ..Self::default() }
    }

    pub(crate) fn has_rows(self) -> bool {
        self.of_summary(|summary| summary.times.is_some())
    }

    pub(crate) fn has_config_errors(self) -> bool {
        self.config_problems.read().iter().any(|problem| problem.severity == Severity::Error)
    }

    /// Returns whether what is shown was made from other texts than those in the editors.
    pub(crate) fn is_stale(self) -> bool {
        self.has_config_errors() || self.replay_error.read().is_some() || self.is_log_stale()
    }

    /// Returns whether the worker holds another log than the editor.
    pub(crate) fn is_log_stale(self) -> bool {
        self.log_error.read().is_some()
            || self.progress.read().is_some()
            || self.is_cancelled.get()
            || self.failure.read().is_some()
    }

    /// Reads a part of the summary, or its default before the first replay.
    pub(crate) fn of_summary<T: Default>(self, part: impl FnOnce(&Summary) -> T) -> T {
        self.summary.read().as_ref().map(part).unwrap_or_default()
    }
}
