//! The charts as one picture, with the labels that on the page are not part of a canvas.

use leptos::prelude::*;
use tokenweir_web_model::protocol::Outcome;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, HtmlCanvasElement};

use super::levels::track_height;
use super::paint::{self, Align, Ink, Pen};
use super::{AXIS_HEIGHT, TRAFFIC_HEIGHT};
use crate::browser::download;
use crate::state::App;
use crate::widgets::ROW_HEIGHT;

const GUTTER: f64 = 200.0;
const MARGIN: f64 = 12.0;
const TITLE_HEIGHT: f64 = 32.0;
const DENSITY: f64 = 2.0;

/// Offers the timeline and the levels as a PNG file.
pub(crate) fn save_png(app: App) {
    let report = move || app.toaster.warn("The picture could not be made.".into());
    let on_blob = Closure::once_into_js(move |blob: Option<Blob>| {
        if blob.is_none_or(|blob| download(&blob, "tokenweir-charts.png").is_err()) {
            report();
        }
    });
    if picture(app).is_none_or(|canvas| canvas.to_blob(on_blob.unchecked_ref()).is_err()) {
        report();
    }
}

fn picture(app: App) -> Option<HtmlCanvasElement> {
    let (timeline, levels) = (app.results.timeline.get()?, app.results.levels.get()?);
    let width = app.viewing.width.get();
    let lanes_height = timeline.lanes.len() as f64 * ROW_HEIGHT;
    let track_height = track_height(levels.tracks.len());
    let tracks_height = levels.tracks.len() as f64 * track_height;
    let height = 2.0 * TITLE_HEIGHT + AXIS_HEIGHT + TRAFFIC_HEIGHT + lanes_height + tracks_height;

    let canvas: HtmlCanvasElement = document().create_element("canvas").ok()?.unchecked_into();
    let sheet = Pen::new(&canvas, GUTTER + width + MARGIN, height + MARGIN, DENSITY)?;
    sheet.fill(Ink::Paper);
    sheet.rect(0.0, 0.0, sheet.width, sheet.height);

    let mut top = 0.0;
    let mut row = |height: f64, labels: &[&str], paint: &dyn Fn(&Pen)| {
        sheet.within(MARGIN, top, GUTTER - 2.0 * MARGIN, height, |gutter| {
            for (line, label) in labels.iter().enumerate() {
                gutter.text(label, 0.0, (line as f64 + 0.5) * ROW_HEIGHT, Align::Left, Ink::Text);
            }
        });
        sheet.within(GUTTER, top, width, height, paint);
        top += height;
    };
    let caption = app.viewing.clock.get().caption(app.viewing.visible.get());
    let clients: Vec<_> = timeline.lanes.iter().map(|lane| lane.client.as_str()).collect();
    row(TITLE_HEIGHT, &["Timeline"], &|pen| legend(pen, app));
    row(AXIS_HEIGHT, &[&caption], &|pen| paint::axis(pen, app));
    row(TRAFFIC_HEIGHT, &["All clients"], &|pen| paint::traffic(pen, app));
    row(lanes_height, &clients, &|pen| paint::lanes(pen, app));
    row(TITLE_HEIGHT, &["Token level"], &|pen| {
        pen.text(&levels.client, 0.0, ROW_HEIGHT / 2.0, Align::Left, Ink::Text);
    });
    for (index, track) in levels.tracks.iter().enumerate() {
        row(track_height, &[&track.rule, &track.about], &|pen| paint::level(pen, app, index));
    }
    Some(canvas)
}

fn legend(pen: &Pen, app: App) {
    let totals = app.results.of_summary(|summary| summary.totals);
    let occurring = Outcome::ALL.into_iter().filter(|&outcome| totals[outcome] > 0);
    if app.results.of_summary(|summary| summary.bans.count > 0) {
        let x = occurring.clone().count() as f64 * 100.0;
        pen.within(x, 6.0, 12.0, 12.0, |pen| pen.ban(Ink::Banned, 0.0, 12.0));
        pen.text("banned", x + 16.0, ROW_HEIGHT / 2.0, Align::Left, Ink::Quiet);
    }
    for (place, outcome) in occurring.enumerate() {
        let x = 6.0 + place as f64 * 100.0;
        pen.marks(outcome, [(x, ROW_HEIGHT / 2.0)]);
        pen.text(outcome.name(), x + 10.0, ROW_HEIGHT / 2.0, Align::Left, Ink::Quiet);
    }
}
