use leptos::html::Div;
use leptos::prelude::*;
use tokenweir_web_model::protocol::{Outcome, Pick, Request, Row, RowsQuery};
use tokenweir_web_model::words::{grouped, short_duration};
use web_sys::KeyboardEvent;

use crate::browser::measure;
use crate::state::App;
use crate::widgets::{Mark, ROW_HEIGHT, Scroll, Scroller};

const HEADINGS: [&str; 7] =
    ["Time", "Client", "Request", "Decision", "Rule", "Remaining", "Retry in"];

/// Beside a longer id, a narrow table has no room for the word of a decision.
const SHORT_ID: usize = 18;

/// The table of decisions, of which only the rows on screen exist.
#[component]
pub(super) fn Decisions() -> impl IntoView {
    let app = App::get();
    let App { viewing, results, .. } = app;
    let rows = results.rows;
    let frame = NodeRef::<Div>::new();
    let height = measure(frame, web_sys::Element::client_height);
    let total = Memo::new(move |_| rows.read().total);
    let fitting = Memo::new(move |_| ((height.get() / ROW_HEIGHT) as usize).saturating_sub(1));
    let scroll = Scroll::new(total, fitting);
    app.keep_asking(move || {
        let is_bounded = viewing.is_zoomed() && !viewing.all_times.get();
        Some(Request::Rows(RowsQuery {
            filter: viewing.filter.get(),
            times: is_bounded.then(|| viewing.visible.get()),
            first: scroll.first(),
            count: fitting.get(),
            chosen: viewing.row.get(),
        }))
    });
    let chosen = Memo::new(move |_| rows.read().chosen);
    Effect::new(move || {
        viewing.filter.track();
        scroll.reveal(chosen.get_untracked().unwrap_or(0));
    });
    Effect::new(move |_| chosen.get().map(|position| scroll.reveal(position)));

    let on_key = move |event: KeyboardEvent| {
        let page = fitting.get().max(1);
        let position = match (event.key().as_str(), chosen.get()) {
            ("ArrowDown" | "ArrowUp" | "PageDown" | "PageUp", None) => scroll.first(),
            ("ArrowDown", Some(at)) => at + 1,
            ("ArrowUp", Some(at)) => at.saturating_sub(1),
            ("PageDown", Some(at)) => at + page,
            ("PageUp", Some(at)) => at.saturating_sub(page),
            ("Home", _) => 0,
            ("End", _) => total.get(),
            ("Escape", _) => return viewing.row.set(None),
            _ => return,
        };
        event.prevent_default();
        app.ask(Request::Explain(Pick::Listed(position)));
    };
    let longest_name = Memo::new(move |_| results.of_summary(|summary| summary.longest_name));
    let longest_rule = move || {
        results
            .of_summary(|it| it.rules.iter().map(|rule| rule.0.chars().count()).fold(5, usize::max))
    };
    let slots = Memo::new(move |_| rows.read().rows.len());
    view! {
        <div
            class="decisions"
            class:long-ids=move || { longest_name.get() > SHORT_ID }
            class:dated=move || viewing.clock.read().needs_dates()
            prop:style=move || format!("--id: {}ch; --rule: {}ch", longest_name.get(), longest_rule())
            node_ref=frame
        >
            <Scroller scroll>
                <table
                    role="grid"
                    aria-label="Decisions"
                    tabindex="0"
                    aria-rowcount=move || total.get() + 1
                    aria-activedescendant=move || {
                        let rows = rows.read();
                        let place = rows.chosen?.checked_sub(rows.first).filter(|&at| at < rows.rows.len())?;
                        Some(format!("decision-{place}"))
                    }
                    on:keydown=on_key
                >
                    <thead>
                        <tr aria-rowindex="1">{HEADINGS.map(|heading| view! { <th>{heading}</th> })}</tr>
                    </thead>
                    <tbody>
                        <For each=move || 0..slots.get() key=|place| *place let:place>
                            <DecisionRow place />
                        </For>
                    </tbody>
                </table>
                <Show when=move || total.get() == 0>
                    <p class="nothing quiet">"No decision passes these filters."</p>
                </Show>
            </Scroller>
        </div>
    }
    .into_any()
}

#[component]
fn DecisionRow(place: usize) -> impl IntoView {
    let App { viewing, results, .. } = App::get();
    let row = Memo::new(move |_| results.rows.read().rows.get(place).cloned());
    let cells = move || {
        let row = row.get()?;
        let (request, wait, verdict) =
            (format!("{} {}", row.method, row.path), wait(&row), row.verdict());
        let retry = (row.earlier_tries > 0).then(|| format!("Retry {}: ", row.earlier_tries));
        let cell = |text: String| view! { <td title=text.clone()>{text.clone()}</td> };
        Some(view! {
            <td>{viewing.clock.read().time(row.time as f64)}</td>
            {cell(row.client)}
            {cell(retry.unwrap_or_default() + &request)}
            <td class=row.outcome.name() title=verdict><Mark outcome=row.outcome /> <span>{verdict}</span></td>
            {cell(row.rule)}
            {cell(row.remaining.map(grouped).unwrap_or_default())}
            {cell(wait)}
        })
    };
    view! {
        <tr
            id=format!("decision-{place}")
            aria-rowindex=move || results.rows.read().first + place + 2
            aria-selected=move || (row.read().as_ref().map(|row| row.index) == viewing.row.get()).to_string()
            on:click=move |_| row.get().iter().for_each(|row| viewing.choose_row(row))
        >
            {cells}
        </tr>
    }
    .into_any()
}

fn wait(row: &Row) -> String {
    match (row.outcome, row.wait_ms) {
        (_, Some(ms)) if row.may_pass_sooner && row.outcome.is_limited() => {
            format!("≤ {}", short_duration(ms))
        }
        (outcome, Some(ms)) if outcome.is_limited() => short_duration(ms),
        (outcome, None) if outcome.is_limited() || outcome == Outcome::Blocked => "never".into(),
        (_, Some(ms @ 1..)) => format!("held {}", short_duration(ms)),
        _ => String::new(),
    }
}
