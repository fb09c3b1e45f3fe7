//! The page's state. What the user made is in [`Inputs`] and [`Viewing`], and [`Results`] follow
//! from those by way of the worker.

mod acts;
mod connection;
mod files;
mod inputs;
mod keeping;
mod launch;
mod results;
mod storage;
mod sync;
mod tabs;
mod theme;
mod viewing;

use leptos::prelude::*;
use tokenweir_web_model::protocol::{Explanation, Request};
use tokenweir_web_model::work::{Work, as_edited};

use self::acts::Acts;
pub(crate) use self::acts::Cause;
use self::connection::Connection;
use self::files::Files;
pub(crate) use self::inputs::Inputs;
use self::keeping::Keeper;
pub(crate) use self::keeping::{Entry, Whereabouts};
use self::launch::Launched;
pub(crate) use self::launch::is_launched;
pub(crate) use self::results::Results;
pub(crate) use self::theme::Theme;
pub(crate) use self::viewing::Viewing;
use crate::widgets::Toaster;

/// Handles to all of the page's state.
#[derive(Clone, Copy)]
pub(crate) struct App {
    pub(crate) inputs: Inputs,
    pub(crate) viewing: Viewing,
    pub(crate) results: Results,
    pub(crate) theme: Theme,
    pub(crate) toaster: Toaster,
    pub(crate) launched: Launched,
    acts: Acts,
    connection: Connection,
    files: Files,
    keeper: Keeper,
}

impl App {
    /// Restores the user's work, starts the worker, and provides the state to all components.
    pub(crate) fn start() -> Self {
        let results = Results::new();
        let app = Self {
            inputs: Inputs::default(),
            viewing: Viewing::new(results.summary),
            results,
            theme: Theme::new(),
            toaster: Toaster::new(),
            launched: Launched::default(),
            acts: Acts::default(),
            connection: Connection::new(),
            files: Files::new(),
            keeper: Keeper::new(),
        };
        provide_context(app);
        app.start_worker();
        app.restore_and_keep();
        app.keep_worker_in_step();
        if is_launched() {
            app.open_launch();
        }
        app
    }

    /// Returns the state, from within a component.
    pub(crate) fn get() -> Self {
        expect_context()
    }

    /// Sends the request that `request` returns, now and after each replay or change of what it reads.
    pub(crate) fn keep_asking(self, request: impl Fn() -> Option<Request> + Send + Sync + 'static) {
        let request = Memo::new(move |_| request());
        Effect::new(move || {
            self.results.summary.track();
            if let Some(request) = request.get() {
                self.ask(request);
            }
        });
    }

    /// Returns the explanation of the chosen decision. The last one stands in while the next is made.
    pub(crate) fn chosen_decision(self) -> Option<Explanation> {
        self.viewing.row.get().and_then(|_| self.results.explanation.get())
    }

    /// Zooms about the chosen decision, so that it stays in view, or else about the middle.
    pub(crate) fn zoom(self, factor: f64) {
        let chosen = self.chosen_decision().map(|it| it.row.time as f64);
        self.viewing.move_to(|visible| {
            let anchor = chosen.filter(|&time| visible.contains(time));
            visible.zoomed(factor, anchor.map_or(0.5, |time| visible.fraction_of(time)))
        });
    }

    /// Returns everything that the user has made.
    pub(crate) fn work(self) -> Work {
        let inputs = self.inputs;
        Work {
            config: inputs.config.get(),
            default_plan: inputs.default_plan.get(),
            pinned: inputs.pinned.get(),
            pinned_plan: inputs.pinned_plan.get(),
            log: inputs.log.get(),
            log_name: inputs.log_name.get(),
            options: inputs.options.get(),
            scenario: inputs.scenario.get(),
            view: self.viewing.view(),
        }
    }

    fn set_work(self, work: Work) {
        let inputs = self.inputs;
        change(inputs.config, as_edited(&work.config));
        change(inputs.default_plan, work.default_plan);
        change(inputs.pinned, work.pinned);
        change(inputs.pinned_plan, work.pinned_plan);
        change(inputs.log, work.log);
        change(inputs.log_name, work.log_name);
        change(inputs.options, work.options);
        change(inputs.scenario, work.scenario);
        self.viewing.set_view(work.view);
    }
}

/// Sets a signal, unless it has that value. A log that is set again would be read again.
fn change<T: PartialEq + Send + Sync + 'static>(signal: RwSignal<T>, value: T) {
    if *signal.read_untracked() != value {
        signal.set(value);
    }
}
