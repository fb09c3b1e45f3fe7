use leptos::prelude::*;
use tokenweir_web_model::protocol::Reason;
use tokenweir_web_model::words::{counted, grouped};

use crate::state::App;

const REASONS: [(Reason, &str); 8] = [
    (Reason::Allowed, "Allowed"),
    (Reason::RateLimited, "Rate-limited"),
    (Reason::Banned, "Banned"),
    (Reason::Unknown, "Unknown client"),
    (Reason::Blocked, "Blocked"),
    (Reason::ShadowDenied, "Shadow-denied"),
    (Reason::NewlyDenied, "Newly denied"),
    (Reason::NewlyAllowed, "Newly allowed"),
];

/// Narrows the table by client, reason, rule and time.
#[component]
pub(super) fn Filters() -> impl IntoView {
    let App { viewing, results, inputs, .. } = App::get();
    let filter = viewing.filter;
    let reason = move |(reason, name): (Reason, &'static str)| {
        let needs_pin = matches!(reason, Reason::NewlyDenied | Reason::NewlyAllowed);
        view! {
            <option
                disabled=move || needs_pin && inputs.pinned.read().is_none()
                prop:selected=move || filter.read().reason == Some(reason)
            >
                {name}
            </option>
        }
    };
    let set_reason = move |event| {
        let name = event_target_value(&event);
        filter.write().reason =
            REASONS.iter().find(|(_, each)| *each == name).map(|(reason, _)| *reason);
    };
    // A chosen rule that no longer denies stays listed, so that the choice can be seen and undone.
    let rules = Memo::new(move |_| {
        let mut rules = results.of_summary(|summary| summary.rules.clone());
        let lost = filter.get().rule.filter(|chosen| rules.iter().all(|(rule, _)| rule != chosen));
        rules.extend(lost.map(|rule| (rule, 0)));
        rules
    });
    let rule = move |(rule, denials): (String, u32)| {
        let (value, text) = (rule.clone(), format!("{rule} ({})", grouped(denials.into())));
        view! { <option value=value prop:selected=move || filter.read().rule.as_ref() == Some(&rule)>{text}</option> }
    };
    let set_rule = move |event| {
        filter.write().rule = Some(event_target_value(&event)).filter(|rule| !rule.is_empty())
    };
    view! {
        <div class="filters push">
            <span class="quiet listed">{move || counted(results.rows.read().total as u64, "decision")}</span>
            <input
                type="search"
                aria-label="Filter by client"
                placeholder="Any client"
                prop:value=move || filter.get().client
                on:input=move |event| filter.write().client = event_target_value(&event)
            />
            <select aria-label="Filter by reason" on:change=set_reason>
                <option prop:selected=move || filter.read().reason.is_none()>"Any reason"</option>
                {REASONS.map(reason)}
            </select>
            <select aria-label="Filter by rule" on:change=set_rule>
                <option value="" prop:selected=move || filter.read().rule.is_none()>"Any rule"</option>
                {move || rules.get().into_iter().map(rule).collect_view()}
            </select>
            <label class="check">
                <input
                    type="checkbox"
                    prop:checked=move || !viewing.all_times.get()
                    on:change=move |event| viewing.all_times.set(!event_target_checked(&event))
                />
                "Visible range"
            </label>
        </div>
    }
    .into_any()
}
