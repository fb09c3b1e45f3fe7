//! Which rows a result is about, how clients react, and the zone of its times.

use leptos::prelude::*;
use tokenweir_web_model::work::Scenario;

use super::options::{Entry, Fold};
use crate::state::App;
use crate::widgets::{Select, choices};
use crate::zones;

#[component]
pub(super) fn ReplayOptions() -> impl IntoView {
    let App { inputs, viewing, .. } = App::get();
    let (scenario, open) = (inputs.scenario, RwSignal::new(false));
    let changed = move || (*scenario.read() != Scenario::default()).then_some(" (changed)");
    let entry = move |flag, example, field: fn(&mut Scenario) -> &mut String| {
        let on_change = move |text| {
            // A row is known by its place among all tries.
            viewing.row.set(None);
            *field(&mut scenario.write()) = text;
        };
        view! { <Entry flag example value=Signal::derive(move || field(&mut scenario.get()).clone()) on_change /> }
    };
    let zones =
        Memo::new(move |_| choices("UTC", if open.get() { zones::names() } else { Vec::new() }));
    view! {
        <Fold open>
            <summary>"Replay options" {changed}</summary>
            <div class="option-grid">
                {entry("--where", "path=/login", |it| &mut it.only)}
                {entry("--exclude", "userAgent~bot", |it| &mut it.exclude)}
                {entry("--retry", "1s,2s,after", |it| &mut it.retry)}
                <label>
                    <span aria-hidden="true">"Show times in"</span>
                    <Select label="Show times in" choices=zones chosen=viewing.zone on_choice=move |zone| viewing.zone.set(zone) />
                </label>
            </div>
        </Fold>
    }
    .into_any()
}
