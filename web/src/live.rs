//! The controls for a service's config and traffic, where `tokenweir playground` has opened those.

use leptos::prelude::*;
use tokenweir_web_model::words::{counted, short_duration};

use crate::browser::{download, text_blob};
use crate::state::App;

/// Says how much traffic the result rests on, and fetches newer.
#[component]
pub(crate) fn History() -> impl IntoView {
    let app = App::get();
    let App { launched, results, viewing, .. } = app;
    let title = move || launched.launch.read().traffic_title();
    let words = move || {
        let is_of_traffic = results.subject.get().map(|(name, _)| name.title) == title();
        let (times, rows) = results.of_summary(|it| (it.times, it.totals.total()));
        match times.filter(|_| is_of_traffic) {
            Some(times) => format!(
                "This rests on {} of traffic: {}, up to {}. Limits over a longer time may deny more.",
                short_duration(times.length() as u64),
                counted(rows.into(), "request"),
                viewing.clock.read().time(times.to),
            ),
            None if launched.is_fetching.get() => "Fetching the recent traffic…".into(),
            None => "No recent traffic is open.".into(),
        }
    };
    move || {
        title()?;
        let fetch = move |_| app.fetch_newer_traffic();
        Some(
            view! {
                <div class="history">
                    <p class="quiet">{words}</p>
                    <button disabled=move || launched.is_fetching.get() on:click=fetch>"Fetch newer traffic"</button>
                </div>
            }
            .into_any(),
        )
    }
}

/// Stands in for Share, whose link would hold the secret of this run and open nowhere else.
#[component]
pub(crate) fn SaveConfig() -> impl IntoView {
    let App { inputs, launched, toaster, .. } = App::get();
    let save = move |_| {
        let config = inputs.config.get_untracked();
        let is_json = config.trim_start().starts_with(['{', '/']);
        let name = if is_json { "policy.json" } else { "limits.conf" };
        if text_blob(&config).and_then(|blob| download(&blob, name)).is_err() {
            toaster.warn(format!("The browser has no room for {name}."));
        } else if launched.launch.read_untracked().in_force.is_some() {
            toaster.tell(format!("To put it into force, run: tokenweir admin config push {name}"));
        }
    };
    view! { <button class="primary" on:click=save>"Save config"</button> }.into_any()
}
