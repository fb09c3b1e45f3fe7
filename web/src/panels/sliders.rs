use leptos::prelude::*;
use tokenweir_web_model::amounts::{Amount, position_of, value_at};
use tokenweir_web_model::words::grouped;

use crate::state::App;

/// How many sliders are shown at once. A search finds the others.
const MAX_SLIDERS: usize = 60;

/// A slider for each amount of each plan or rule. Moving one rewrites the config.
#[component]
pub(super) fn Sliders() -> impl IntoView {
    let App { inputs, results, .. } = App::get();
    let search = RwSignal::new(String::new());
    // Keyed by name and not by value, so that a slider outlives the replays that it causes.
    let listed = Memo::new(move |_| {
        let (amounts, search) = (inputs.amounts.read(), search.read().to_lowercase());
        let found =
            amounts.iter().enumerate().filter(|(_, a)| a.rule.to_lowercase().contains(&search));
        let named = found.map(|(index, amount)| (index, amount.rule.clone(), field_of(amount)));
        named.take(MAX_SLIDERS).collect::<Vec<_>>()
    });
    let has_many = move || inputs.amounts.read().len() > MAX_SLIDERS || !search.read().is_empty();
    view! {
        <fieldset class="sliders" aria-label="Amounts" disabled=move || results.has_config_errors() && !inputs.can_set_amounts()>
            <input type="search" aria-label="Find a plan or rule" placeholder="Find a plan or rule" class:gone=move || !has_many() bind:value=search />
            <For each=move || listed.get() key=Clone::clone children=|(index, rule, field)| view! { <Slider index rule field /> } />
            <Show when=move || listed.read().is_empty()>
                <p class="nothing quiet">"There is no amount to move."</p>
            </Show>
        </fieldset>
    }
    .into_any()
}

fn field_of(amount: &Amount) -> String {
    let field = format!("{}{}", if amount.is_default { "default " } else { "" }, amount.field);
    match amount.in_override {
        Some(index) => format!("{field} in override {}", index + 1),
        None if let Some(line) = amount.line => format!("{field} in line {line}"),
        None => field,
    }
}

#[component]
fn Slider(index: usize, rule: String, field: String) -> impl IntoView {
    let inputs = App::get().inputs;
    let read = move |part: fn(&Amount) -> u64| inputs.amounts.read().get(index).map_or(1, part);
    let value = Memo::new(move |_| read(|amount| amount.value));
    // The scale leaves room to grow, and holds still while the value stays on it.
    let top = Memo::new(move |top: Option<&u64>| match top {
        Some(&top) if value.get() <= top => top,
        _ => value.get().saturating_mul(10).max(100).min(read(|amount| amount.most)),
    });
    let name = format!("{rule} {field}");
    let is_refused = RwSignal::new(false);
    let on_number = move |event| {
        let typed = event_target_value(&event).parse().ok();
        let fitting = typed.filter(|typed| (1..=read(|amount| amount.most)).contains(typed));
        is_refused.set(fitting.is_none());
        fitting.into_iter().for_each(|value| inputs.set_amount(index, value));
    };
    let on_leave = move |event: web_sys::FocusEvent| {
        event_target::<web_sys::HtmlInputElement>(&event).set_value(&value.get().to_string());
        is_refused.set(false);
    };
    let refusal = move || {
        let most = grouped(read(|amount| amount.most));
        is_refused.get().then(|| view! { <p class="refusal" role="alert">"It stays " {grouped(value.get())} ". Enter a whole number from 1 to " {most} "."</p> })
    };
    view! {
        <div class="slider">
            <span class="name" title=name.clone()><strong>{rule}</strong> " " {field}</span>
            <input
                type="range"
                aria-label=name.clone()
                aria-valuetext=value
                min="0"
                max=move || position_of(top.get())
                prop:value=move || top.with(|_| position_of(value.get()))
                on:input=move |event| {
                    if let Ok(position) = event_target_value(&event).parse() {
                        inputs.set_amount(index, value_at(position));
                    }
                }
            />
            <input
                type="number"
                aria-label=name
                min="1"
                prop:value=move || value.get().to_string()
                aria-invalid=move || is_refused.get().to_string()
                on:input=on_number
                on:blur=on_leave
            />
            {refusal}
        </div>
    }
    .into_any()
}
