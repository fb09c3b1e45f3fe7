use leptos::prelude::*;
use tokenweir_web_model::protocol::{
    Curve, Explanation, Levels, Problem, Progress, Rows, Severity, Summary, Timeline,
};

/// What the worker last said.
#[derive(Clone, Copy)]
pub(crate) struct Results {
    pub(crate) config_problems: RwSignal<Vec<Problem>>,
    pub(crate) plans: RwSignal<Vec<String>>,
    pub(crate) log_error: RwSignal<Option<Problem>>,
    /// Why a good config and a good log still gave no result.
    pub(crate) replay_error: RwSignal<Option<Problem>>,
    /// How far the reading of a file has come.
    pub(crate) progress: RwSignal<Option<Progress>>,
    pub(crate) summary: RwSignal<Option<Summary>>,
    pub(crate) has_rows: Memo<bool>,
    pub(crate) timeline: RwSignal<Option<Timeline>>,
    pub(crate) levels: RwSignal<Option<Levels>>,
    pub(crate) rows: RwSignal<Rows>,
    pub(crate) explanation: RwSignal<Option<Explanation>>,
    pub(crate) curves: RwSignal<Option<Result<Vec<Curve>, String>>>,
    /// Whether new totals are on their way.
    pub(crate) busy: RwSignal<bool>,
    /// Why the worker stopped.
    pub(crate) failure: RwSignal<Option<String>>,
}

impl Results {
    pub(super) fn new() -> Self {
        let summary = RwSignal::<Option<Summary>>::default();
        Self {
            config_problems: RwSignal::default(),
            plans: RwSignal::default(),
            log_error: RwSignal::default(),
            replay_error: RwSignal::default(),
            progress: RwSignal::default(),
            summary,
            has_rows: Memo::new(move |_| {
                summary.read().as_ref().is_some_and(|s| s.times.is_some())
            }),
            timeline: RwSignal::default(),
            levels: RwSignal::default(),
            rows: RwSignal::default(),
            explanation: RwSignal::default(),
            curves: RwSignal::default(),
            busy: RwSignal::new(true),
            failure: RwSignal::default(),
        }
    }

    pub(crate) fn has_config_errors(self) -> bool {
        self.config_problems.read().iter().any(|problem| problem.severity == Severity::Error)
    }

    /// Returns whether what is shown was made from other texts than those in the editors.
    pub(crate) fn is_stale(self) -> bool {
        self.has_config_errors()
            || self.log_error.read().is_some()
            || self.replay_error.read().is_some()
            || self.failure.read().is_some()
    }

    /// Reads a part of the summary, or its default before the first replay.
    pub(crate) fn of_summary<T: Default>(self, part: impl FnOnce(&Summary) -> T) -> T {
        self.summary.read().as_ref().map(part).unwrap_or_default()
    }
}
