//! The level of one rule's state over time.

use leptos::prelude::*;
use tokenweir_web_model::protocol::Outcome;
use tokenweir_web_model::words::compact;

use super::{Align, Columns, Ink, Pen, chosen_line, grid};
use crate::state::App;

const TOP: f64 = 18.0;
const BOTTOM: f64 = 9.0;
const LINE: f64 = 1.5;
const DASH: f64 = 4.0;

/// Paints track number `index` of the chosen client.
pub(crate) fn level(pen: &Pen, app: App, index: usize) {
    let visible = app.viewing.visible.get();
    let levels = app.results.levels.read();
    let Some(levels) = &*levels else { return };
    let Some(track) = levels.tracks.get(index) else { return };
    let columns = Columns::new(pen, track.columns.len(), levels.visible, visible);
    let scale = (pen.height - TOP - BOTTOM) / f64::from(track.ceiling.max(1.0));
    let y = |level: f32| pen.height - BOTTOM - f64::from(level) * scale;
    let each =
        || track.columns.iter().enumerate().map(|(at, column)| (columns.left_of(at), column));

    grid(pen, app);
    pen.rect(0.0, y(0.0), pen.width, 1.0);

    pen.fill(Ink::Of(Outcome::Allowed));
    pen.opacity(0.13);
    for (x, column) in each() {
        pen.strip(x, y(column.high), columns.width, y(0.0) - y(column.high));
    }
    // A column's range starts where the last one ended, so the ranges join up into the line.
    pen.opacity(1.0);
    for (x, column) in each() {
        pen.strip(
            x,
            y(column.high) - LINE / 2.0,
            columns.width,
            y(column.low) - y(column.high) + LINE,
        );
    }

    pen.fill(Ink::Quiet);
    for (x, column) in each().filter(|(x, _)| x.rem_euclid(2.0 * DASH) < DASH) {
        pen.rect(x, y(column.limit) - 2.0, columns.width, 1.0);
    }
    let mut limits =
        each().filter(|(x, _)| (0.0..pen.width).contains(x)).map(|(_, column)| column.limit);
    let (first, last) = (limits.next(), limits.next_back());
    let label = |limit: f32, x: f64, align| {
        pen.text(&format!("limit {}", compact(limit.into())), x, y(limit) - 9.0, align, Ink::Quiet);
    };
    if let Some(first) = first {
        label(first, 4.0, Align::Left);
    }
    if let Some(last) = last.filter(|_| last != first) {
        label(last, pen.width - 4.0, Align::Right);
    }
    pen.text("0", 4.0, y(0.0) - 7.0, Align::Left, Ink::Quiet);

    let denials = each().filter(|(_, column)| column.denied > 0);
    let outcome = if track.shadow { Outcome::ShadowDenied } else { Outcome::RateLimited };
    pen.marks(outcome, denials.map(|(x, column)| (x + columns.width / 2.0, y(column.low))));

    if let Some((x, _)) =
        chosen_line(pen, app, visible).filter(|(_, row)| row.client == levels.client)
        && let Some((_, column)) = each().find(|(left, _)| x < left + columns.width)
    {
        pen.ring(x, y(column.last));
    }
}
