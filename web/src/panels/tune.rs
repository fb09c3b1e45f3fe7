//! The curve of refill against least capacity. It has a dozen points, so it is plain elements that
//! can be focused and read out, not a canvas.

use leptos::prelude::*;
use tokenweir_web_model::protocol::{Curve, Request, TunePoint};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::words::{compact, grouped};

use crate::state::App;

#[component]
pub(super) fn Tune() -> impl IntoView {
    let app = App::get();
    app.results.curves.set(None);
    app.keep_asking(|| Some(Request::Tune));
    let curves = Memo::new(move |_| app.results.curves.get());
    let chosen = RwSignal::new(None::<String>);
    let nothing = |text: String| view! { <p class="nothing quiet">{text}</p> }.into_any();
    move || match curves.get() {
        None => nothing("Finding the least capacities…".into()),
        Some(Err(cause)) => nothing(format!("There is no curve: {cause}.")),
        Some(Ok(curves)) => {
            let curve = curves.iter().find(|curve| Some(curve.title()) == chosen.get());
            match curve.or(curves.first()).cloned() {
                Some(curve) => {
                    let rules = curves.iter().map(Curve::title).collect();
                    view! { <TuneCurve curve rules chosen /> }.into_any()
                }
                None => {
                    nothing("No request meets a token bucket, so there is nothing to tune.".into())
                }
            }
        }
    }
}

#[component]
fn TuneCurve(curve: Curve, rules: Vec<String>, chosen: RwSignal<Option<String>>) -> impl IntoView {
    let App { inputs, toaster, .. } = App::get();
    let covered = {
        let curve = StoredValue::new(curve.clone());
        move |field: &str| -> Vec<(usize, u64)> {
            let amounts = inputs.amounts.read();
            let covered = amounts
                .iter()
                .enumerate()
                .filter(|(_, a)| a.field == field && curve.read_value().covers(a));
            covered.map(|(index, amount)| (index, amount.value)).collect()
        }
    };
    let current =
        Memo::new(move |_| Some((covered("refill").first()?.1, covered("capacity").first()?.1)));
    let apply = move |refill, capacity| {
        if current.get().is_none() || !inputs.can_set_amounts() {
            return toaster.tell("To take a point, the config must be free of errors, and write a capacity and a refill there.".into());
        }
        for (field, value) in [("refill", refill), ("capacity", capacity)] {
            covered(field).into_iter().for_each(|(index, _)| inputs.set_amount(index, value));
        }
    };
    let scales = Scales::fitting(&curve.points, current.get_untracked());
    let line: String = curve
        .points
        .iter()
        .map(|p| format!("{},{} ", scales.x(p.refill), scales.y(p.capacity)))
        .collect();
    let dot = |&TunePoint { refill, capacity, .. }: &TunePoint| {
        view! {
            <button
                class="point"
                style=scales.place(refill, capacity)
                aria-label=format!("Apply refill {refill} and capacity {capacity}")
                aria-pressed=move || (current.get() == Some((refill, capacity))).to_string()
                on:click=move |_| apply(refill, capacity)
            >
                <span>{compact(capacity as f64)}</span>
            </button>
            <span class="tick" style=format!("left: {}%", scales.x(refill))>{compact(refill as f64)}</span>
        }
    };
    let row = |TunePoint { refill, capacity, set_by }: TunePoint| {
        view! {
            <tr class:current=move || current.get() == Some((refill, capacity))>
                <th scope="row">{set_by}</th>
                <td>{grouped(refill)}</td>
                <td>{grouped(capacity)}</td>
            </tr>
        }
    };
    let points = curve.points.clone();
    let now = move || {
        let (refill, capacity) = current.get()?;
        let is_a_point =
            points.iter().any(|point| (point.refill, point.capacity) == (refill, capacity));
        Some(
            view! { <span class="now" class:gone=is_a_point style=scales.place(refill, capacity)>"now"</span> },
        )
    };
    let option = |name: String| view! { <option value=name.clone() selected=name == curve.title()>{name.clone()}</option> };
    view! {
        <div class="tune">
            <p>
                "The least capacity with which "
                <select aria-label="Plan or rule to tune" on:change=move |event| chosen.set(Some(event_target_value(&event)))>
                    {rules.into_iter().map(option).collect_view()}
                </select>
                " denies nothing. Click a point to apply it."
            </p>
            <div class="curve">
                <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
                    <polyline points=line />
                </svg>
                {now}
                {curve.points.iter().map(dot).collect_view()}
                <span class="upright quiet">"capacity"</span>
            </div>
            <p class="quiet caption">"refill each " {curve.per.clone()}</p>
        </div>
        <section class="side" aria-label="Points of the curve" tabindex="0">
            <table class="figures">
                <thead>
                    <tr>
                        <th>"Set by"</th>
                        <th>"Refill"</th>
                        <th>"Capacity"</th>
                    </tr>
                </thead>
                <tbody>{curve.points.iter().cloned().map(row).collect_view()}</tbody>
            </table>
        </section>
    }
    .into_any()
}

/// Logarithmic scales from a refill and a capacity to percentages of the plot.
#[derive(Clone, Copy)]
struct Scales {
    refills: Span,
    capacities: Span,
}

impl Scales {
    fn fitting(points: &[TunePoint], current: Option<(u64, u64)>) -> Self {
        let pairs = || points.iter().map(|point| (point.refill, point.capacity)).chain(current);
        let range = |part: fn((u64, u64)) -> u64| {
            let ends = [pairs().map(part).min(), pairs().map(part).max()];
            let [low, high] = ends.map(|end| (end.unwrap_or(1).max(1) as f64).ln());
            let margin = ((high - low) * 0.08).max(0.1);
            Span::between(low - margin, high + margin)
        };
        Self { refills: range(|pair| pair.0), capacities: range(|pair| pair.1) }
    }

    fn x(self, refill: u64) -> f64 {
        self.refills.fraction_of((refill as f64).ln()).clamp(0.0, 1.0) * 100.0
    }

    fn y(self, capacity: u64) -> f64 {
        100.0 - self.capacities.fraction_of((capacity as f64).ln()).clamp(0.0, 1.0) * 100.0
    }

    fn place(self, refill: u64, capacity: u64) -> String {
        format!("left: {}%; top: {}%", self.x(refill), self.y(capacity))
    }
}
