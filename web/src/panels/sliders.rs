use leptos::prelude::*;
use tokenweir_web_model::amounts::{Amount, position_of, value_at};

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
                on:input=move |event| {
                    if let Ok(value @ 1..) = event_target_value(&event).parse() {
                        inputs.set_amount(index, value);
                    }
                }
            />
        </div>
    }
    .into_any()
}
