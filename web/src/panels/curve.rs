//! The curve of a tuned rule. It has a dozen points, so it is plain elements that can be focused and
//! read out, not a canvas.

use leptos::prelude::*;
use tokenweir_web_model::protocol::{Curve, Request, TunePoint};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::words::{counted, grouped};

use crate::state::App;

/// A label is left out if it is nearer than this to the last, in percent of the width.
const LABEL_ROOM: f64 = 6.0;

#[component]
pub(super) fn CurveChart(curve: Curve) -> impl IntoView {
    let app = App::get();
    let Curve { amount: field, refill: pace, against_hurt, keys, current, points, .. } = curve;
    let pair = |point: &TunePoint| match against_hurt {
        true => [point.amount, point.keys_hurt],
        false => [point.refill, point.amount],
    };
    // Nobody has counted whom the config's own amount hurts, so against that it is a line.
    let now = current
        .map(|[refill, amount]| if against_hurt { (amount, None) } else { (refill, Some(amount)) });
    let across = Scale::fitting(points.iter().map(|it| pair(it)[0]).chain(now.map(|it| it.0)));
    let up = Scale::fitting(points.iter().map(|it| pair(it)[1]).chain(now.and_then(|it| it.1)));
    let place = |[x, y]: [u64; 2]| format!("left: {}%; top: {}%", across.of(x), 100.0 - up.of(y));
    let line =
        points.iter().map(pair).map(|[x, y]| format!("{},{} ", across.of(x), 100.0 - up.of(y)));

    let is_current = |point: &TunePoint| current == Some([point.refill, point.amount]);
    let mut last_label = f64::NEG_INFINITY;
    let dot = |(index, point): (usize, &TunePoint)| {
        let [x, y] = pair(point);
        let has_label = across.of(x) - last_label >= LABEL_ROOM;
        last_label = if has_label { across.of(x) } else { last_label };
        let of_refill = pace.as_ref().map(|[name, _]| format!("{name} {} and ", point.refill));
        let label = format!("Apply {}{field} {}", of_refill.unwrap_or_default(), point.amount);
        let effect = format!(
            "{label}: it denies {} of {}",
            counted(point.denied, "request"),
            counted(point.keys_hurt, "key")
        );
        view! {
            <button
                class="point"
                class:spares=point.spares
                prop:style=place([x, y])
                aria-label=label
                title=effect
                aria-pressed=is_current(point).to_string()
                on:click=move |_| app.ask(Request::Apply(index))
            >
                <span>{has_label.then(|| grouped(y))}</span>
            </button>
            <span class="tick" prop:style=format!("left: {}%", across.of(x))>{has_label.then(|| grouped(x))}</span>
        }
    };
    let dots = points.iter().enumerate().map(dot).collect_view();
    let marker = now.filter(|_| !points.iter().any(is_current)).map(|(x, y)| {
        let style = y.map_or_else(|| format!("left: {}%; top: 0", across.of(x)), |y| place([x, y]));
        view! { <span class="now" class:upright-line=y.is_none() prop:style=style>"now"</span> }
    });
    let (upright, caption) = match (&pace, against_hurt) {
        (Some([name, per]), false) => (field.clone(), format!("{name} each {per}")),
        (Some([name, per]), true) => {
            let refill = points.first().map_or(0, |point| point.refill);
            ("keys hurt".into(), format!("{field}, at a {name} of {} each {per}", grouped(refill)))
        }
        (None, _) => ("keys hurt".into(), field.clone()),
    };
    view! {
        <div class="curve">
            <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
                <polyline points=String::from_iter(line) />
            </svg>
            {marker}
            {dots}
            <span class="upright quiet">{upright}</span>
        </div>
        <p class="quiet caption">{format!("{caption}, among {}. Click a point to apply it.", counted(keys, "key"))}</p>
    }
    .into_any()
}

/// A logarithmic scale that has room for zero.
#[derive(Clone, Copy)]
struct Scale(Span);

impl Scale {
    fn fitting(numbers: impl Iterator<Item = u64> + Clone) -> Self {
        let [low, high] =
            [numbers.clone().min(), numbers.max()].map(|end| (end.unwrap_or(1) as f64).ln_1p());
        let margin = ((high - low) * 0.08).max(0.1);
        Self(Span::between(low - margin, high + margin))
    }

    /// Returns a percentage of the plot.
    fn of(self, number: u64) -> f64 {
        self.0.fraction_of((number as f64).ln_1p()).clamp(0.0, 1.0) * 100.0
    }
}
