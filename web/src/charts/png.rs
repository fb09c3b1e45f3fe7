//! The charts as one picture, with the labels that on the page are not part of a canvas.

use leptos::prelude::*;
use tokenweir_web_model::protocol::{Lane, Outcome};
use tokenweir_web_model::words::grouped;
use wasm_bindgen::prelude::*;
use web_sys::{Blob, HtmlCanvasElement};

use super::lanes::worst;
use super::levels::track_height;
use super::paint::{self, Align, Ink, Pen};
use super::{AXIS_HEIGHT, TRAFFIC_HEIGHT};
use crate::state::App;
use crate::subject::{STALE, remarks};
use crate::widgets::ROW_HEIGHT;

const MARGIN: f64 = 12.0;
const TITLE_HEIGHT: f64 = 32.0;
const DENSITY: f64 = 2.0;

/// The room for labels follows the longest, up to this.
const MAX_GUTTER: f64 = 900.0;

/// A phone's charts are stretched to this, for the legend and the title.
const LEAST_WIDTH: f64 = 720.0;

/// Offers the timeline and the levels as a PNG file.
pub(crate) fn save_png(app: App) {
    let offer = move |blob: Option<Blob>| app.offer_file(blob.as_ref(), "charts.png");
    let on_blob = Closure::once_into_js(offer);
    if picture(app).is_none_or(|canvas| canvas.to_blob(on_blob.unchecked_ref()).is_err()) {
        app.toaster.warn("The picture could not be made.".into());
    }
}

/// A strip of the picture.
struct Strip<'a> {
    height: f64,
    labels: Vec<String>,
    paint: Box<dyn Fn(&Pen) + 'a>,
}

fn strip<'a>(height: f64, labels: Vec<String>, paint: impl Fn(&Pen) + 'a) -> Strip<'a> {
    Strip { height, labels, paint: Box::new(paint) }
}

fn picture(app: App) -> Option<HtmlCanvasElement> {
    let (timeline, levels) = (app.results.timeline.get()?, app.results.levels.get()?);
    let name = app.results.subject.get()?.0.to_string();
    let about = [name, if app.is_stale() { STALE.into() } else { String::new() }, remarks(app)];
    let about = Vec::from_iter(about.into_iter().filter(|part| !part.is_empty())).join(" · ");
    let words = |text: String| {
        move |pen: &Pen| pen.text(&text, 0.0, ROW_HEIGHT / 2.0, Align::Left, Ink::Text)
    };
    let caption = app.viewing.clock.read().caption(app.viewing.visible.get());
    let lanes = Vec::from_iter(timeline.lanes.iter().map(lane_label));
    let mut strips = vec![
        strip(TITLE_HEIGHT, vec!["Log".into()], words(about)),
        strip(TITLE_HEIGHT, vec!["Timeline".into()], move |pen| legend(pen, app)),
        strip(AXIS_HEIGHT, vec![caption], move |pen| paint::axis(pen, app)),
        strip(TRAFFIC_HEIGHT, vec!["All requests".into()], move |pen| paint::traffic(pen, app)),
        strip(lanes.len() as f64 * ROW_HEIGHT, lanes, move |pen| paint::lanes(pen, app)),
        strip(TITLE_HEIGHT, vec!["Token level".into()], words(levels.client)),
    ];
    let height = track_height(levels.tracks.len(), app.theme);
    for (index, track) in levels.tracks.into_iter().enumerate() {
        strips.push(strip(height, vec![track.rule, track.about], move |pen| {
            paint::level(pen, app, index)
        }));
    }

    let canvas: HtmlCanvasElement = document().create_element("canvas").ok()?.unchecked_into();
    let ruler = Pen::new(&canvas, 1.0, 1.0, DENSITY)?;
    let widths = strips.iter().flat_map(|strip| &strip.labels).map(|label| ruler.width_of(label));
    let gutter = (widths.fold(0.0, f64::max).ceil() + 2.0 * MARGIN).min(MAX_GUTTER);
    let width = app.viewing.width.get().max(LEAST_WIDTH);
    let height: f64 = strips.iter().map(|strip| strip.height).sum();
    let sheet = Pen::new(&canvas, gutter + width + MARGIN, height + MARGIN, DENSITY)?;
    sheet.fill(Ink::Paper);
    sheet.rect(0.0, 0.0, sheet.width, sheet.height);
    let mut top = MARGIN / 2.0;
    for Strip { height, labels, paint } in strips {
        sheet.within(MARGIN, top, gutter - MARGIN, height, |pen| {
            for (line, label) in labels.iter().enumerate() {
                pen.text(label, 0.0, (line as f64 + 0.5) * ROW_HEIGHT, Align::Left, Ink::Text);
            }
        });
        sheet.within(gutter, top, width, height, paint);
        top += height;
    }
    Some(canvas)
}

fn lane_label(Lane { name, totals, .. }: &Lane) -> String {
    let count =
        worst(*totals).map(|it| format!("  ({} {})", grouped(totals[it].into()), it.name()));
    format!("{name}{}", count.unwrap_or_default())
}

fn legend(pen: &Pen, app: App) {
    let (totals, mut x) = (app.results.of_summary(|summary| summary.totals), 6.0);
    for outcome in Outcome::ALL.into_iter().filter(|&outcome| totals[outcome] > 0) {
        let words = format!("{} {}", grouped(totals[outcome].into()), outcome.name());
        pen.marks(outcome, [(x, ROW_HEIGHT / 2.0)]);
        pen.text(&words, x + 10.0, ROW_HEIGHT / 2.0, Align::Left, Ink::Quiet);
        x += pen.width_of(&words) + 28.0;
    }
    if app.results.of_summary(|summary| summary.bans.count > 0) {
        pen.within(x - 6.0, 6.0, 12.0, 12.0, |pen| pen.ban(Ink::Banned, 0.0, 12.0));
        pen.text("banned", x + 10.0, ROW_HEIGHT / 2.0, Align::Left, Ink::Quiet);
    }
}
