use leptos::prelude::*;
use tokenweir_web_model::protocol::{
    Counts, Lane, Outcome, Pick, Request, Timeline, TimelineQuery,
};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::words::{grouped, short_duration};
use web_sys::{KeyboardEvent, PointerEvent};

use super::canvas::Canvas;
use super::gestures::{Pointing, REACH, Role, Surface, position};
use super::paint;
use crate::state::App;
use crate::widgets::{Mark, ROW_HEIGHT, Scroll, Scroller, Select, choices};

/// How many lanes are on screen at most.
const MAX_LANES: usize = 8;

/// The same in a window that is not tall.
const FEW_LANES: usize = 4;

/// Chooses what has a lane for each of its values.
#[component]
pub(super) fn LaneChoice() -> impl IntoView {
    let App { viewing, results, .. } = App::get();
    let attributes = Memo::new(move |_| {
        let (format, preview) =
            (results.of_summary(|it| it.log.format.clone()), results.preview.read());
        let of_log = match format.as_str() {
            "gateway" => Vec::new(),
            _ if preview.rows.is_empty() => {
                Vec::from(["ip", "userAgent", "status"].map(String::from))
            }
            _ => preview.columns.clone(),
        };
        let own = ["route", "rule", "method"].map(String::from).into_iter();
        let all = own.chain(results.attributes.get().into_iter().rev().flatten()).chain(of_log);
        choices(
            "client",
            all.filter(|name| !["client", "time", "timestampMs"].contains(&name.as_str())),
        )
    });
    let choose = move |attribute| {
        viewing.filter.write().lane = None;
        viewing.search.set(String::new());
        viewing.lanes.set(attribute);
    };
    view! {
        <label class="field">
            <span aria-hidden="true">"Lanes"</span>
            <Select label="Lanes by" choices=attributes chosen=viewing.lanes on_choice=choose />
        </label>
    }
    .into_any()
}

/// Returns the name of the lane that is marked as chosen.
pub(super) fn chosen_lane(App { viewing, results, .. }: App) -> Option<String> {
    match viewing.lanes.read().is_empty() {
        true => results.levels.read().as_ref().map(|levels| levels.client.clone()),
        false => viewing.filter.read().lane.clone(),
    }
}

/// A lane for each client or value, the most throttled first.
#[component]
pub(super) fn Lanes() -> impl IntoView {
    let app = App::get();
    let App { viewing, results, theme, .. } = app;
    let most = move || if theme.is_low() { FEW_LANES } else { MAX_LANES };
    let timeline = results.timeline;
    let total =
        Memo::new(move |_| timeline.read().as_ref().map_or(0, |timeline| timeline.lane_count));
    let scroll = Scroll::new(total, Memo::new(move |_| total.get().clamp(1, most())));
    let height = Signal::derive(move || scroll.fitting.get() as f64 * ROW_HEIGHT);
    app.keep_asking(move || {
        let columns = viewing.width.get() as usize;
        (columns > 0).then(|| {
            Request::Timeline(TimelineQuery {
                whole: viewing.whole.get(),
                visible: viewing.visible.get(),
                columns,
                search: viewing.search.get(),
                first_lane: scroll.first(),
                lanes: most(),
                chosen: if viewing.lanes.read().is_empty() {
                    viewing.client.get()
                } else {
                    viewing.filter.get().lane
                },
            })
        })
    });
    reveal_each_choice(timeline, scroll);

    let lane_at =
        move |y: f64| Some(timeline.read().as_ref()?.lanes.get((y / ROW_HEIGHT) as usize)?.clone());
    let pick = move |(times, y): (Span, f64)| {
        if let Some(Lane { name, .. }) = lane_at(y) {
            viewing.choose_lane(name.clone());
            app.ask(Request::Explain(Pick::Near { client: None, lane: Some(name), times }));
        }
    };
    let remark = expect_context::<Pointing>().remark;
    // Zooming changes what is under a pointer that stands still.
    let pointer = RwSignal::new(None::<(f64, f64)>);
    Effect::new(move || {
        let words = pointer.get().and_then(|(across, y)| Some(describe(&lane_at(y)?, across)));
        remark.set(words.unwrap_or_default());
    });
    // The labels are fixed slots whose text changes, so that the focus stays put while they scroll.
    let slots = move || 0..scroll.fitting.get();
    view! {
        <div class="chart-row lanes">
            <div class="gutter" style:height=move || format!("{}px", height.get())>
                <Scroller scroll>
                    <For each=slots key=|slot| *slot let:slot>
                        <LaneLabel place=slot scroll />
                    </For>
                </Scroller>
            </div>
            <div on:pointermove=move |event: PointerEvent| pointer.set(Some(position(&event))) on:pointerleave=move |_| pointer.set(None)>
                <Surface role=Role::Plot on_pick=pick>
                    <Canvas label="Decisions of each client" height paint=paint::lanes />
                </Surface>
            </div>
        </div>
    }
    .into_any()
}

/// Scrolls to a client's lane when it is chosen, and then leaves the scrolling to the user.
fn reveal_each_choice(timeline: RwSignal<Option<Timeline>>, scroll: Scroll) {
    let chosen = Memo::new(move |_| {
        timeline.read().as_ref().map(|t| (t.query.chosen.clone(), t.query.search.clone()))
    });
    Effect::new(move || {
        chosen.track();
        scroll.reveal(timeline.read_untracked().as_ref().and_then(|t| t.chosen_lane).unwrap_or(0));
    });
}

#[component]
fn LaneLabel(place: usize, scroll: Scroll) -> impl IntoView {
    let app = App::get();
    let App { viewing, results, .. } = app;
    let lane = Memo::new(move |_| {
        let timeline = results.timeline.read();
        timeline
            .as_ref()?
            .lanes
            .get(place)
            .map(|lane| (lane.name.clone(), lane.totals, lane.banned_ms))
    });
    let client = move || lane.get().map(|(client, ..)| client);
    let is_chosen = move || chosen_lane(app) == client();
    let count = move || {
        let totals = lane.get()?.1;
        let outcome = worst(totals)?;
        Some(view! {
            <span class="unseen">" "</span>
            <span class=format!("count {}", outcome.name())>
                {grouped(totals[outcome].into())}
                <span class="unseen">" " {outcome.name()}</span>
                <Mark outcome />
            </span>
        })
    };
    let title = move || {
        let (client, totals, banned_ms) = lane.get()?;
        let banned = (banned_ms > 0).then(|| format!(", banned for {}", short_duration(banned_ms)));
        Some(format!("{client}: {}{}", in_words(totals), banned.unwrap_or_default()))
    };
    let on_key = move |event: KeyboardEvent| {
        let button: web_sys::Element = event_target(&event);
        let (neighbour, row) = match event.key().as_str() {
            "ArrowDown" => (button.next_element_sibling(), scroll.first() + place + 1),
            "ArrowUp" => {
                (button.previous_element_sibling(), (scroll.first() + place).saturating_sub(1))
            }
            _ => return,
        };
        event.prevent_default();
        scroll.reveal(row);
        if let Some(neighbour) = neighbour {
            _ = wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>(neighbour).focus();
        }
    };
    view! {
        <button
            class="lane"
            disabled=move || lane.read().is_none()
            title=title
            aria-pressed=move || is_chosen().to_string()
            on:click=move |_| client().into_iter().for_each(|client| viewing.choose_lane(client))
            on:keydown=on_key
        >
            <span class="name">{move || client().unwrap_or_else(|| "None is found".into())}</span>
            {count}
        </button>
    }
    .into_any()
}

/// Returns the most severe outcome that occurs, whose count stands beside a lane.
pub(super) fn worst(counts: Counts) -> Option<Outcome> {
    Outcome::ALL.into_iter().rfind(|&outcome| counts[outcome] > 0)
}

/// Says what a lane holds around a fraction of its width.
fn describe(lane: &Lane, across: f64) -> String {
    let first = (across * lane.columns.len() as f64 - REACH) as usize;
    in_words(lane.columns.iter().copied().skip(first).take(2 * REACH as usize).sum())
}

/// Lists the outcomes that occur: "12 allowed, 3 rate-limited".
pub(super) fn in_words(counts: Counts) -> String {
    let occurring = Outcome::ALL.into_iter().filter(|&outcome| counts[outcome] > 0);
    let words =
        occurring.map(|outcome| format!("{} {}", grouped(counts[outcome].into()), outcome.name()));
    words.collect::<Vec<_>>().join(", ")
}
