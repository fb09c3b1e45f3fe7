//! The page's state. What the user made is in [`Inputs`] and [`Viewing`], and [`Results`] follow
//! from those by way of the worker.

mod connection;
mod files;
mod inputs;
mod keeping;
mod results;
mod storage;
mod sync;
mod theme;
mod viewing;

use leptos::prelude::*;
use tokenweir_web_model::protocol::{Explanation, Request};
use tokenweir_web_model::work::{Work, as_edited};

use self::connection::Connection;
use self::files::Files;
pub(crate) use self::inputs::Inputs;
use self::keeping::Keeper;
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
    connection: Connection,
    files: Files,
    keeper: Keeper,
}

impl App {
    /// Restores the user's work, starts the worker, and provides the state to all components.
    pub(crate) fn start() -> Self {
        let results = Results::new();
        let app = Self {
            inputs: Inputs::new(),
            viewing: Viewing::new(results.summary),
            results,
            theme: Theme::new(),
            toaster: Toaster::new(),
            connection: Connection::new(),
            files: Files::new(),
            keeper: Keeper::new(),
        };
        provide_context(app);
        app.start_worker();
        app.restore_and_keep();
        app.keep_worker_in_step();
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

    /// Returns everything that the user has made.
    pub(crate) fn work(self) -> Work {
        let Inputs { config, pinned, default_plan, log, options, .. } = self.inputs;
        Work {
            config: config.get(),
            pinned: pinned.get(),
            default_plan: default_plan.get(),
            log: log.get(),
            options: options.get(),
            view: self.viewing.view(),
        }
    }

    fn set_work(self, work: Work) {
        self.inputs.config.set(as_edited(&work.config));
        self.inputs.pinned.set(work.pinned);
        self.inputs.default_plan.set(work.default_plan);
        self.inputs.log.set(work.log);
        self.inputs.options.set(work.options);
        self.viewing.set_view(work.view);
    }
}
