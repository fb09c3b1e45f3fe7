use leptos::prelude::*;
use tokenweir_web_model::protocol::{self, Resource, Step};

use crate::state::App;
use crate::widgets::Mark;

/// The chosen decision, rule by rule.
#[component]
pub(super) fn Explanation() -> impl IntoView {
    let app = App::get();
    let step = move |Step { rule, context, verdict, sentence, banned_until }| {
        let until = banned_until.map(|time| app.viewing.clock.get().date_and_time(time as f64));
        let sentence =
            sentence + &until.map(|time| format!(" The ban ends at {time}.")).unwrap_or_default();
        view! {
            <li class=verdict.name()>
                <p>
                    <Mark outcome=verdict />
                    <strong>{rule}</strong>
                    " "
                    <span class="quiet">{context}</span>
                </p>
                <p>{sentence}</p>
            </li>
        }
    };
    let resource = |Resource { name, group, hid }| {
        let group = group.map(|group| format!(" of group {group}"));
        let hid =
            (!hid.is_empty()).then(|| view! { ", which hides " <strong>{hid.join(", ")}</strong> });
        view! { <p>"Resource " <strong>{name}</strong> {group} {hid}</p> }
    };
    let content = move || {
        let Some(protocol::Explanation { row, remark, resources, steps, attributes }) =
            app.chosen_decision()
        else {
            let hint = "Choose a decision, in the table or on a chart, to see why it was made.";
            return view! { <p class="nothing quiet">{hint}</p> }.into_any();
        };
        let time = app.viewing.clock.get().date_and_time(row.time as f64);
        let request = format!("{} {}\n{}", row.method, row.path, attributes.join("\n"));
        view! {
            <h3>
                <span class=format!("verdict {}", row.outcome.name())>{row.verdict()}</span>
                " "
                {row.client}
            </h3>
            <p class="quiet">{time}</p>
            {resources.into_iter().map(resource).collect_view()}
            <ol class="steps">{steps.into_iter().map(step).collect_view()}</ol>
            <p>{remark}</p>
            <code>{request}</code>
        }
        .into_any()
    };
    view! { <section class="side" aria-label="Explanation" aria-live="polite" tabindex="0">{content}</section> }.into_any()
}
