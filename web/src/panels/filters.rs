use leptos::prelude::*;
use tokenweir_web_model::protocol::Reason;
use tokenweir_web_model::words::{counted, grouped};

use crate::state::App;
use crate::widgets::{Icon, Select};

const REASONS: [(Reason, &str); 10] = [
    (Reason::Allowed, "Allowed"),
    (Reason::RateLimited, "Rate-limited"),
    (Reason::Held, "Held"),
    (Reason::Retry, "With retries"),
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
    let rules = move || {
        let rules = results.of_summary(|summary| summary.rules.clone()).into_iter();
        let rules = rules
            .map(|(rule, denials)| (rule.clone(), format!("{rule} ({})", grouped(denials.into()))));
        [(String::new(), "Any rule".into())].into_iter().chain(rules).collect::<Vec<_>>()
    };
    let lane = move || {
        let name = filter.read().lane.clone()?;
        Some(view! {
            <button class="chosen-lane" title=format!("List other lanes than {name} too") on:click=move |_| filter.write().lane = None>
                <span class="name">{name.clone()}</span>
                <Icon path="M4 4l8 8M12 4l-8 8" />
            </button>
        })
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
            <Select
                label="Filter by rule"
                choices=Signal::derive(rules)
                chosen=Signal::derive(move || filter.get().rule.unwrap_or_default())
                on_choice=move |rule: String| filter.write().rule = (!rule.is_empty()).then_some(rule)
            />
            {lane}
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
