//! The playground's page. It holds the texts and the view, and draws what its worker computes.

// `#[component]` makes its props `pub`, whatever the component is.
#![allow(unreachable_pub)]

mod browser;
mod charts;
mod header;
mod inputs;
mod panels;
mod state;
mod totals;
mod widgets;

use leptos::prelude::*;

use crate::charts::Charts;
use crate::header::Header;
use crate::inputs::{ConfigPane, DropZone, LogPane};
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
    view! {
        <Header />
        <main class="workspace">
            <div class="results" class:stale=move || app.results.is_stale()>
                <Totals />
                <Show when=move || app.results.has_rows.get() fallback=NoResults>
                    <Charts />
                    <Panels />
                </Show>
            </div>
            <div class="inputs">
                <ConfigPane />
                <LogPane />
            </div>
        </main>
        <DropZone />
        <Toasts />
    }
}

/// Says why there are no charts, and what to do next.
#[component]
fn NoResults() -> impl IntoView {
    let results = App::get().results;
    let words = move || {
        if results.failure.read().is_some() {
            ("Nothing to show", "Restart the replay to see the decisions.")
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
