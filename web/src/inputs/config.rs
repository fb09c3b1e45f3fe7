use leptos::prelude::*;
use tokenweir_web_model::highlight::Syntax;

use super::editor::Editor;
use super::opening::{dropped_files, open_config};
use super::problems::Problems;
use crate::state::App;

#[component]
pub(crate) fn ConfigPane() -> impl IntoView {
    let app = App::get();
    let (config, problems) = (app.inputs.config, app.results.config_problems.into());
    let go_to = RwSignal::new(None);
    let form = move || match Syntax::PlanFile.or_json(&config.read()) {
        Syntax::Json => "JSON policy",
        _ => "Plan file",
    };
    let on_drop = move |event: web_sys::DragEvent| {
        if let Some(file) = dropped_files(&event).pop() {
            event.prevent_default();
            open_config(app, file);
        }
    };
    view! {
        <section class="card pane" on:drop=on_drop>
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
                on_input=Callback::new(move |text| config.set(text))
            />
            <Problems problems go_to />
        </section>
    }
    .into_any()
}

/// The page's `--default-plan`.
#[component]
fn DefaultPlan() -> impl IntoView {
    let App { inputs, results, .. } = App::get();
    let chosen = inputs.default_plan;
    // A chosen plan that the config has lost stays listed, so that the choice can be seen and undone.
    let plans = Memo::new(move |_| {
        let mut plans = results.plans.get();
        if !chosen.read().is_empty() && !plans.contains(&chosen.read()) {
            plans.push(chosen.get());
        }
        plans
    });
    let option = move |plan: String| {
        let (value, text) = (plan.clone(), plan.clone());
        view! { <option value=value prop:selected=move || *chosen.read() == plan>{text}</option> }
    };
    view! {
        <div class="field push" class:gone=move || plans.read().is_empty()>
            <label for="default-plan" title="The plan for clients that are not listed">"Default plan"</label>
            <select id="default-plan" on:change=move |event| chosen.set(event_target_value(&event))>
                <option value="" prop:selected=move || chosen.read().is_empty()>"none"</option>
                {move || plans.get().into_iter().map(option).collect_view()}
            </select>
        </div>
    }
    .into_any()
}
