use leptos::prelude::*;
use tokenweir_web_model::Sort;
use tokenweir_web_model::highlight::Syntax;

use super::editor::Editor;
use super::opening::take_drop;
use super::problems::Problems;
use super::scenario::ReplayOptions;
use crate::state::App;
use crate::widgets::{Select, choices};

#[component]
pub(crate) fn ConfigPane() -> impl IntoView {
    let app = App::get();
    let (config, problems) = (app.inputs.config, app.results.config_problems.into());
    let go_to = RwSignal::new(None);
    let form = move || match Syntax::PlanFile.or_json(&config.read()) {
        Syntax::Json => "JSON policy",
        Syntax::Nginx => "nginx config",
        _ => "Plan file",
    };
    let on_input = move |text| {
        // Inspect stands in for a config, and so makes way for the first.
        if !untrack(|| app.inputs.has_own_config()) {
            app.viewing.inspects.set(false);
        }
        config.set(text);
    };
    view! {
        <section class="card pane" on:drop=move |event| take_drop(app, &event, Sort::Config)>
            <div class="bar">
                <h2><label for="config">"Config"</label></h2>
                <span class="quiet">{form}</span>
                <DefaultPlan />
            </div>
            <Editor
                id="config"
                placeholder="plan=starter capacity=3 refill=1\nclient=acme-shop plan=starter"
                syntax=Syntax::PlanFile
                text=config.into()
                problems
                go_to
                on_input=Callback::new(on_input)
            />
            <Problems problems go_to />
            <ReplayOptions />
        </section>
    }
    .into_any()
}

/// The page's `--default-plan`.
#[component]
fn DefaultPlan() -> impl IntoView {
    let App { inputs, results, .. } = App::get();
    let chosen = inputs.default_plan;
    view! {
        <label class="field push" title="The plan for clients that are not listed" class:gone=move || results.plans.read().is_empty() && chosen.read().is_empty()>
            <span aria-hidden="true">"Default plan"</span>
            <Select label="Default plan" choices=Signal::derive(move || choices("none", results.plans.get())) chosen on_choice=move |plan| chosen.set(plan) />
        </label>
    }
    .into_any()
}
