//! The timeline and the levels, which share one axis and one cursor.

mod canvas;
mod gestures;
mod lanes;
mod levels;
mod paint;
mod png;

use leptos::html::Div;
use leptos::prelude::*;
use tokenweir_web_model::protocol::{Outcome, Pick, Request};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::words::{grouped, short_duration};

use self::canvas::Canvas;
use self::gestures::{Pointing, Role, Surface};
use self::lanes::{LaneChoice, Lanes};
use self::levels::LevelCharts;
pub(crate) use self::png::save_png;
use crate::browser::measure;
use crate::state::App;
use crate::widgets::{BanMark, Icon, Mark};

const OVERVIEW_HEIGHT: f64 = 44.0;
const AXIS_HEIGHT: f64 = 24.0;
const TRAFFIC_HEIGHT: f64 = 32.0;

const KEYS: &str = "Timeline. Plus and minus zoom, the left and right arrows pan, and 0 shows all.";

#[component]
pub(crate) fn Charts() -> impl IntoView {
    let app = App::get();
    let viewing = app.viewing;
    let pointing = Pointing::provide();
    let ruler = NodeRef::<Div>::new();
    let width = measure(ruler, web_sys::Element::client_width);
    Effect::new(move || viewing.width.set(width.get()));

    let pick = move |(times, _): (Span, f64)| {
        app.ask(Request::Explain(Pick::Near { client: None, lane: None, times }))
    };
    // The gutter is wide enough for the longest name and the largest count, so it stays put as lanes scroll.
    let widths = move || {
        app.results.of_summary(|it| {
            let count = grouped(it.totals.total().into()).len();
            format!("--name: {}ch; --count: {count}ch", it.longest_lane)
        })
    };
    view! {
        <section class="card charts" prop:style=widths>
            <Toolbar />
            <div class="chart-row overview">
                <div class="gutter quiet">"Whole log"</div>
                <Surface role=Role::Overview on_pick=pick>
                    <Canvas label="All decisions in the whole log" height=OVERVIEW_HEIGHT paint=paint::overview />
                    <Window />
                </Surface>
            </div>
            <div class="zoomed" tabindex="0" role="group" aria-label=KEYS on:keydown=move |event| gestures::on_key(app, &event)>
                <div class="chart-row axis">
                    <div class="gutter quiet">{move || viewing.clock.read().caption(viewing.visible.get())}</div>
                    <div node_ref=ruler>
                        <Surface role=Role::Axis>
                            <Canvas label="Time axis" height=AXIS_HEIGHT paint=paint::axis />
                        </Surface>
                    </div>
                </div>
                <div class="chart-row traffic">
                    <div class="gutter">
                        <input type="search" aria-label="Find a client" placeholder=move || if viewing.lanes.read().is_empty() { "All clients" } else { "All lanes" } bind:value=viewing.search />
                    </div>
                    <Surface role=Role::Plot on_pick=pick>
                        <Canvas label="All decisions in view" height=TRAFFIC_HEIGHT paint=paint::traffic />
                    </Surface>
                </div>
                <Lanes />
                <LevelCharts />
                {pointing.overlay(app)}
            </div>
        </section>
    }
    .into_any()
}

#[component]
fn Toolbar() -> impl IntoView {
    let app = App::get();
    let App { viewing, results, .. } = app;
    let key = move |outcome: Outcome| {
        let is_rare =
            !matches!(outcome, Outcome::Allowed | Outcome::RateLimited | Outcome::Unknown);
        let is_unused = move || is_rare && !results.of_summary(|s| s.totals[outcome] > 0);
        view! { <li class:gone=is_unused><Mark outcome /> {outcome.name()}</li> }
    };
    let zoom = move |factor| move |_| app.zoom(factor);
    let shows_all = move || !viewing.is_zoomed();
    view! {
        <div class="bar">
            <h2>"Timeline"</h2>
            <ul class="legend">
                {Outcome::ALL.map(key)}
                <li class:gone=move || results.of_summary(|s| s.bans.count == 0)><BanMark /> "banned"</li>
            </ul>
            <span class="quiet push hint">"Scroll to zoom, drag to select or pan"</span>
            <LaneChoice />
            <span class="in-view">{move || short_duration(viewing.visible.get().length().round() as u64)}</span>
            <div class="joined">
                <button aria-label="Zoom out" title="Zoom out (-)" disabled=shows_all on:click=zoom(2.0)>
                    <Icon path="M3.5 8h9" />
                </button>
                <button aria-label="Zoom in" title="Zoom in (+)" on:click=zoom(0.5)>
                    <Icon path="M3.5 8h9M8 3.5v9" />
                </button>
                <button title="Show the whole log (0)" disabled=shows_all on:click=move |_| viewing.show_all()>
                    "Fit"
                </button>
            </div>
        </div>
    }
    .into_any()
}

/// Frames the part of the overview that the other charts show.
#[component]
fn Window() -> impl IntoView {
    let viewing = App::get().viewing;
    let style = move || gestures::extent(viewing.visible.get(), viewing.whole.get());
    view! { <div class="window" class:gone=move || !viewing.is_zoomed() prop:style=style /> }
}
