//! The playground's page. It holds the texts and the view, and draws what its worker computes.

// `#[component]` makes its props `pub`, whatever the component is.
#![allow(unreachable_pub)]

mod browser;
mod charts;
mod header;
mod inputs;
mod inspect;
mod live;
mod panels;
mod state;
mod subject;
mod totals;
mod widgets;
mod zones;

use leptos::prelude::*;

use crate::charts::Charts;
use crate::header::Header;
use crate::inputs::{ConfigPane, Controls, DropZone, LogPane};
use crate::inspect::Inspect;
use crate::panels::Panels;
use crate::state::App;
use crate::totals::Totals;
use crate::widgets::Toasts;

fn main() {
    console_error_panic_hook::set_once();
    if let Some(splash) = document().get_element_by_id("splash") {
        splash.remove();
    }
    mount_to_body(Page);
}

#[component]
fn Page() -> impl IntoView {
    let app = App::start();
    provide_context(Controls::default());
    let shown = Memo::new(move |_| (app.viewing.inspects.get(), app.results.has_rows()));
    let results = move || match shown.get() {
        (true, _) => view! { <Inspect /> }.into_any(),
        (_, true) => view! { <Charts /> <Panels /> }.into_any(),
        _ => view! { <NoResults /> }.into_any(),
    };
    view! {
        <Header />
        <Toasts />
        <main class="workspace">
            <div class="results" class:stale=move || app.is_stale()>
                <Totals />
                {results}
            </div>
            <div class="inputs">
                <ConfigPane />
                <LogPane />
            </div>
        </main>
        <DropZone />
    }
}

/// Says why there are no charts, and what to do next.
#[component]
fn NoResults() -> impl IntoView {
    let results = App::get().results;
    let words = move || {
        if results.failure.read().is_some() {
            ("Nothing to show", "Restart the replay to see the decisions.")
        } else if results.is_cancelled.get() {
            (
                "Nothing to show yet",
                "Reading was cancelled. The log is still there, and can be read again.",
            )
        } else if results.progress.read().is_some() {
            ("Reading…", "The log never leaves this browser.")
        } else if results.is_stale() {
            ("Nothing to show yet", "The decisions appear as soon as the marked errors are mended.")
        } else if results.busy.get() {
            ("Replaying…", "Every decision is made in this browser.")
        } else {
            (
                "Drop an access log anywhere",
                "Or paste one, or load a sample. It may come from nginx, Apache, Caddy, Traefik, \
                 Envoy, AWS or IIS, or be CSV or JSON Lines, and may be gzipped. It never leaves \
                 this browser.",
            )
        }
    };
    view! {
        <div class="card empty">
            <h2>{move || words().0}</h2>
            <p>{move || words().1}</p>
        </div>
    }
}
