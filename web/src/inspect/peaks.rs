//! How the clients' peaks spread, with limits drawn across. Both scales are logarithmic, so that one
//! client far out is seen beside thousands.

use leptos::prelude::*;
use tokenweir_web_model::protocol::Peaks;
use tokenweir_web_model::words::{counted, duration, grouped};

const BARS: usize = 28;

/// A limit that is further than this many times beyond the highest peak stands at the edge.
const FAR: u64 = 8;

#[component]
pub(super) fn PeakChart(peaks: Peaks) -> impl IntoView {
    let Peaks { span_ms, ranks, clients, limits } = peaks;
    let [median, p90, p99, most] = ranks.map(grouped);
    let top = limits.iter().map(|(_, limit)| (*limit).min(FAR * ranks[3])).fold(ranks[3], u64::max);
    let bar_of = |peak: u64| ((peak as f64).ln() / (top as f64 + 1.0).ln() * BARS as f64) as usize;
    let mut bars = [0; BARS];
    clients.iter().for_each(|&(peak, count)| bars[bar_of(peak).min(BARS - 1)] += count);
    let height = |count: u64| (count as f64).ln_1p();
    let tallest = height(bars.into_iter().max().unwrap_or(1));
    let bar = |count| view! { <span prop:style=format!("height: {}%", height(count) / tallest * 100.0) /> };
    let line = |(_, limit): &(String, u64)| {
        let left = (bar_of(*limit) + 1).min(BARS) as f64 / BARS as f64 * 100.0;
        view! { <i prop:style=format!("left: {left}%") /> }
    };
    let words = |(rule, limit): &(String, u64)| {
        let above: u64 =
            clients.iter().filter(|(peak, _)| peak > limit).map(|(_, count)| count).sum();
        let above = (above > 0)
            .then(|| view! { ", " <strong>{counted(above, "client")} " above"</strong> });
        view! { <li>{format!("{rule}: {}", grouped(*limit))} {above}</li> }
    };
    view! {
        <figure>
            <figcaption><strong>"In " {duration(span_ms)}</strong></figcaption>
            <div class="bars" aria-hidden="true">{bars.map(bar)} {limits.iter().map(line).collect_view()}</div>
            <p class="ends quiet" aria-hidden="true"><span>"1"</span><span>{grouped(top)}</span></p>
            <p>{format!("Median {median}, p90 {p90}, p99 {p99}, most {most}")}</p>
            <ul>{limits.iter().map(words).collect_view()}</ul>
        </figure>
    }
    .into_any()
}
