use leptos::html::Section;
use leptos::prelude::*;
use tokenweir_web_model::protocol::{self, Resource, Step};

use crate::browser::reveal;
use crate::state::App;
use crate::widgets::Mark;

/// The chosen decision, rule by rule.
#[component]
pub(super) fn Explanation() -> impl IntoView {
    let app = App::get();
    let section = NodeRef::<Section>::new();
    Effect::new(move || {
        if let (Some(_), Some(section)) = (app.chosen_decision(), section.get())
            && std::mem::take(&mut *app.viewing.reveals_explanation.write_value())
        {
            section.set_scroll_top(0);
            request_animation_frame(move || reveal(&section));
        }
    });
    let step = move |Step { rule, context, verdict, mut sentence, banned_until, mark },
                     own_time| {
        let clock = app.viewing.clock.read();
        if let Some(time) = banned_until {
            sentence += &format!(" The ban ends at {}.", clock.date_and_time(time as f64));
        }
        if let Some(time) = mark.map(|mark| mark.time).filter(|&time| time > own_time) {
            sentence += &format!(
                " It came after a later row, so it was decided at {}.",
                clock.time(time as f64)
            );
        }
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
        let retry = (row.earlier_tries > 0).then(|| format!(", retry {}", row.earlier_tries));
        let time =
            app.viewing.clock.read().date_and_time(row.time as f64) + &retry.unwrap_or_default();
        let request = format!("{} {}\n{}", row.method, row.path, attributes.join("\n"));
        view! {
            <h3>
                <span class=format!("verdict {}", row.outcome.name())>{row.verdict()}</span>
                " "
                {row.client}
            </h3>
            <p class="quiet">{time}</p>
            <ol class="steps">{steps.into_iter().map(|it| step(it, row.time)).collect_view()}</ol>
            <p>{remark}</p>
            {resources.into_iter().map(resource).collect_view()}
            <code>{request}</code>
        }
        .into_any()
    };
    view! { <section class="side" aria-label="Explanation" aria-live="polite" tabindex="0" node_ref=section>{content}</section> }.into_any()
}
