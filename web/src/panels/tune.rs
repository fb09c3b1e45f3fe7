//! Limits that fit the log: what to tune, the curve, and its points as a table.

use leptos::prelude::*;
use tokenweir_web_model::protocol::{Curve, Request, TunePoint, TuneQuery};
use tokenweir_web_model::words::grouped;

use super::curve::CurveChart;
use crate::state::App;
use crate::widgets::{Select, choices, prose};

const SHARES: [&str; 4] = ["99.9%", "99%", "95%", "90%"];

#[component]
pub(super) fn Tune() -> impl IntoView {
    let app = App::get();
    let (tuning, query) = (app.results.tuning, app.viewing.tune);
    tuning.set(None);
    app.keep_asking(move || Some(Request::Tune(query.get())));
    let curve = Memo::new(move |_| tuning.get()?.ok()?.curve);
    let has_curve = Memo::new(move |_| curve.read().is_some());
    let notices = move || {
        tuning.get().and_then(Result::ok).map(|it| it.notices.join("; ")).unwrap_or_default()
    };
    let left_out = move || {
        let has_any = app.results.of_summary(|summary| summary.left_out_rows > 0);
        has_any.then_some(
            "So may the rows that are left out, which use up tokens and are not tuned for. ",
        )
    };
    let cause = move || match tuning.get() {
        None if app.results.is_stale() => "The curves come once the errors are mended.".into(),
        None => "Finding the least limits…".into(),
        Some(Err(cause)) => format!("There is no curve: {cause}."),
        Some(Ok(_)) => format!("No request meets a rule that can be tuned. {}", notices()),
    };
    move || {
        match has_curve.get() {
        false => view! { <p class="nothing quiet">{move || prose(&cause())}</p> }.into_any(),
        true => view! {
            <div class="tune">
                <Choices curve />
                {move || curve.get().map(|curve| view! { <CurveChart curve /> })}
            </div>
            <section class="side" aria-label="Points of the curve" tabindex="0">
                {move || curve.get().map(|curve| view! { <Points curve /> })}
                <p class="quiet">"Each is tuned alone, so other rules and overrides may still deny. " {left_out} {move || prose(&notices())}</p>
            </section>
        }
        .into_any(),
    }
    }
}

#[component]
fn Choices(curve: Memo<Option<Curve>>) -> impl IntoView {
    let App { viewing, results, .. } = App::get();
    let query = viewing.tune;
    let titles = move || {
        let titles = results.tuning.get().and_then(Result::ok).unwrap_or_default().titles;
        titles.into_iter().map(|title| (title.clone(), title)).collect::<Vec<_>>()
    };
    let switch = move |label: &'static str,
                       is_idle: Signal<bool>,
                       field: fn(&mut TuneQuery) -> &mut bool| {
        view! {
            <label class="check" class:gone=is_idle>
                <input
                    type="checkbox"
                    prop:checked=move || *field(&mut query.get())
                    on:change=move |event| *field(&mut query.write()) = event_target_checked(&event)
                />
                {label}
            </label>
        }
    };
    let is_no_bucket =
        Signal::derive(move || curve.read().as_ref().is_none_or(|it| it.refill.is_none()));
    let has_no_routes =
        Signal::derive(move || !results.attributes.read()[1].iter().any(|it| it == "resource"));
    view! {
        <div class="actions">
            <Select
                label="Plan or rule to tune"
                choices=Signal::derive(titles)
                chosen=Signal::derive(move || curve.get().map(|it| it.title).unwrap_or_default())
                on_choice=move |title| query.write().title = title
            />
            <label class="field">
                <span aria-hidden="true">"sparing"</span>
                <Select
                    label="Share of the keys to spare"
                    choices=choices("every key", SHARES)
                    chosen=Signal::derive(move || query.get().spare)
                    on_choice=move |share| query.write().spare = share
                />
            </label>
            {switch("By route", has_no_routes, |it| &mut it.by_route)}
            {switch("Against who is hurt", is_no_bucket, |it| &mut it.against_hurt)}
        </div>
    }
    .into_any()
}

#[component]
fn Points(curve: Curve) -> impl IntoView {
    let Curve { amount, refill, against_hurt, current, points, .. } = curve;
    let headings = match (against_hurt, refill) {
        (false, Some([refill, _])) => ["Set by".into(), refill, amount],
        _ => ["Last to be hurt".into(), amount, "Keys hurt".into()],
    };
    let hurts_any = points.iter().any(|point| point.denied > 0);
    let row = |TunePoint { refill, amount, keys_hurt, denied, neediest, last_hurt, .. }| {
        let (name, numbers) = if against_hurt {
            (last_hurt, [amount, keys_hurt])
        } else {
            (neediest, [refill, amount])
        };
        view! {
            <tr class:current={current == Some([refill, amount])}>
                <th scope="row">{if denied > 0 && !against_hurt { format!("{} keys hurt", grouped(keys_hurt)) } else { name }}</th>
                {numbers.map(|number| view! { <td>{grouped(number)}</td> })}
                {hurts_any.then(|| view! { <td>{grouped(denied)}</td> })}
            </tr>
        }
    };
    view! {
        <table class="figures">
            <thead>
                <tr>{headings.map(|heading| view! { <th>{heading}</th> })} {hurts_any.then(|| view! { <th>"Denied"</th> })}</tr>
            </thead>
            <tbody>{points.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
    .into_any()
}
