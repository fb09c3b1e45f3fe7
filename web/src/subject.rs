//! What the result on screen is of.

use leptos::prelude::*;
use tokenweir_web_model::log::LogOptions;
use tokenweir_web_model::words::counted;
use tokenweir_web_model::work::{Scenario, Work};

use crate::state::{App, Cause};

/// Names the log, and all that keeps the result from being plainly that log's.
#[component]
pub(crate) fn Subject() -> impl IntoView {
    let app = App::get();
    let App { viewing, results, .. } = app;
    let name = Memo::new(move |_| {
        results.subject.get().map(|(name, _)| name).filter(|_| app.has_result())
    });
    let named = move || {
        let name = name.get()?;
        Some(
            view! { <strong class:badge=name.is_sample class:sample=name.is_sample>{name.to_string()}</strong> },
        )
    };
    let stale = move || {
        (app.is_stale() && name.read().is_some())
            .then(|| view! { <span class="badge">{STALE}</span> })
    };
    let sample_config = move || {
        let is_borrowed =
            !app.inputs.has_own_config() && !app.inputs.config.read().trim().is_empty();
        (is_borrowed && name.read().as_ref().is_some_and(|it| !it.is_sample))
            .then(|| view! { <span class="badge sample">"Sample config"</span> " " })
    };
    let reset = move |_| {
        app.replace_work(Cause::Reset, "The options are reset.".into(), |mut work| {
            work.view.row = None;
            Work { options: LogOptions::default(), scenario: Scenario::default(), ..work }
        });
    };
    let remarks = Memo::new(move |_| remarks(app));
    let mode = move |inspects: bool, label: &'static str| {
        view! {
            <button aria-pressed=move || (viewing.inspects.get() == inspects).to_string() on:click=move |_| viewing.inspects.set(inspects)>
                {label}
            </button>
        }
    };
    view! {
        <div class="subject">
            <p>
                {named} " " {sample_config} {stale} " " <span class="quiet">{remarks}</span> " "
                <button class="link" class:gone=move || remarks.read().is_empty() on:click=reset>"Reset"</button>
            </p>
            <div class="joined">{mode(false, "Replay")} {mode(true, "Inspect")}</div>
        </div>
    }
    .into_any()
}

pub(crate) const STALE: &str = "Stale: the last good result";

impl App {
    fn has_result(self) -> bool {
        self.results.has_rows() || self.results.inspection.read().is_some()
    }
}

/// Lists the options that the result depends on.
pub(crate) fn remarks(App { inputs, results, .. }: App) -> String {
    let mut remarks = inputs.scenario.read().changed();
    let left_out =
        Some(results.of_summary(|summary| summary.left_out_rows)).filter(|&rows| rows > 0);
    remarks.extend(left_out.map(|rows| format!("{} left out", counted(rows, "row"))));
    remarks.extend(inputs.options.read().changed());
    remarks.join(" · ")
}
