use leptos::prelude::*;
use tokenweir_web_model::protocol::{LevelsQuery, Outcome, Pick, Request, Track};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::words::{counted, duration, tokens};

use super::canvas::Canvas;
use super::gestures::{Pointing, Role, Surface};
use super::lanes::in_words;
use super::paint;
use crate::state::{App, Theme};

/// Returns the height of each of `count` level charts.
pub(super) fn track_height(count: usize, theme: Theme) -> f64 {
    if count > 1 || theme.is_low() { 76.0 } else { 112.0 }
}

/// Writes a level or a limit of a track, exactly enough to check a verdict by hand.
pub(super) fn exactly(track: &Track, number: f64) -> String {
    if track.is_wait { duration(number.ceil() as u64) } else { tokens(number) }
}

/// The chosen client's level in each rule that it meets.
#[component]
pub(super) fn LevelCharts() -> impl IntoView {
    let app = App::get();
    let App { viewing, results, theme, .. } = app;
    let levels = results.levels;
    app.keep_asking(move || {
        let columns = (viewing.width.get() * theme.density().clamp(1.0, 2.0)).round() as usize;
        let query =
            LevelsQuery { client: viewing.client.get(), visible: viewing.visible.get(), columns };
        (columns > 0).then_some(Request::Levels(query))
    });
    let whose = Memo::new(move |_| {
        levels
            .read()
            .as_ref()
            .map(|levels| (levels.client.clone(), levels.totals))
            .unwrap_or_default()
    });
    let count = Memo::new(move |_| levels.read().as_ref().map_or(0, |levels| levels.tracks.len()));
    let remark = move || {
        let levels = levels.read();
        let levels = levels.as_ref()?;
        let text = match (levels.tracks.len(), levels.omitted) {
            (0, _) if levels.totals[Outcome::Unknown] > 0 => {
                "The config does not list this client, so it has no tokens.".into()
            }
            (0, _) if levels.totals[Outcome::Blocked] > 0 => {
                "Blocked requests meet no rule, so this client has no tokens.".into()
            }
            (0, _) => "No rule applies to this client's requests.".into(),
            (_, 0) => return None,
            (_, more) => {
                format!("It also meets {}, with fewer denials.", counted(more as u64, "other key"))
            }
        };
        Some(view! { <p class="no-levels quiet">{text}</p> })
    };
    let was_denied = move || {
        whose.read().1[Outcome::Allowed] + whose.read().1[Outcome::Held] < whose.read().1.total()
    };
    let explain = move |_| {
        viewing.choose_client(whose.get().0);
        viewing.reveals_explanation.set_value(true);
        app.ask(Request::Explain(Pick::FirstDenial(whose.get().0)));
    };
    view! {
        <div class="bar levels-bar">
            <h2>"Token level"</h2>
            <strong class="name" title=move || whose.get().0>{move || whose.get().0}</strong>
            <span class="quiet hint">{move || in_words(whose.read().1)}</span>
            <button class="push" class:gone=move || !was_denied() on:click=explain>"Explain first denial"</button>
        </div>
        <For each=move || 0..count.get() key=|index| *index let:index>
            <LevelChart index count />
        </For>
        {remark}
    }
    .into_any()
}

#[component]
fn LevelChart(index: usize, count: Memo<usize>) -> impl IntoView {
    let app = App::get();
    let levels = app.results.levels;
    let cursor = expect_context::<Pointing>().cursor;
    let of_track = move |part: &dyn Fn(&Track) -> Option<String>| {
        part(levels.read().as_ref()?.tracks.get(index)?)
    };
    let rule = move || of_track(&|track| Some(track.rule.clone())).unwrap_or_default();
    // The kind comes last, since the key is what tells two charts of one rule apart.
    let about = move || {
        of_track(&|track| {
            let parts = track.about.split_once(", ");
            Some(parts.map_or_else(|| track.about.clone(), |(kind, key)| format!("{key}, {kind}")))
        })
    };
    let reading = move || {
        of_track(&|track| {
            let column =
                track.columns.get((cursor.get()? * track.columns.len() as f64) as usize)?;
            let [level, limit] = [column.last, column.limit].map(|number| exactly(track, number));
            Some(match track.is_wait {
                _ if column.limit < 0.0 => "no limit".into(),
                true => format!("waits {level} of {limit}"),
                false => format!("{level} of {limit}"),
            })
        })
    };
    let pick = move |(times, _): (Span, f64)| {
        let client = levels.read().as_ref().map(|levels| levels.client.clone());
        app.ask(Request::Explain(Pick::Near { client, lane: None, times }));
    };
    view! {
        <div class="chart-row track">
            <div class="gutter">
                <strong class="name" title=rule>{rule}</strong>
                <span class="about quiet" title=about>{about}</span>
                <span class="reading">{reading}</span>
            </div>
            <Surface role=Role::Plot on_pick=pick>
                <Canvas
                    label=move || format!("Token level of {}", rule())
                    height=Signal::derive(move || track_height(count.get(), app.theme))
                    paint=move |pen, app| paint::level(pen, app, index)
                />
            </Surface>
        </div>
    }
    .into_any()
}
