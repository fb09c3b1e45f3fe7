//! The level of one rule's state over time.

use leptos::prelude::*;
use tokenweir_web_model::protocol::{LevelColumn, Outcome, Track};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::words::short_duration;

use super::{Align, Columns, Ink, Pen, chosen_line, edges, grid};
use crate::charts::levels::exactly;
use crate::state::App;

const TOP: f64 = 18.0;
const BOTTOM: f64 = 9.0;
const LINE: f64 = 1.5;
const DASH: f64 = 4.0;
const LABEL_ROOM: f64 = 12.0;

/// The room at the left for the label of the limit.
const LIMIT_ROOM: f64 = 64.0;

/// Paints track number `index` of the chosen client.
pub(crate) fn level(pen: &Pen, app: App, index: usize) {
    let visible = app.viewing.visible.get();
    let levels = app.results.levels.read();
    let Some(levels) = &*levels else { return };
    let Some(track) = levels.tracks.get(index) else { return };
    let columns = Columns::new(pen, track.columns.len(), levels.visible, visible);
    let scale = (pen.height - TOP - BOTTOM) / (track.ceiling.max(1.0) - track.floor);
    let y = |level: f64| pen.height - BOTTOM - (level - track.floor) * scale;
    let each = || {
        let limited = track.columns.iter().enumerate().filter(|(_, column)| column.limit >= 0.0);
        limited.map(|(at, column)| (columns.left_of(at), column))
    };

    grid(pen, app);
    pen.rect(0.0, y(0.0), pen.width, 1.0);
    bans(pen, track, visible);

    // A column's range starts where the last one ended, so the ranges join up into the line.
    let part = |x: f64, low: f64, high: f64| {
        pen.opacity(0.13);
        let (top, bottom) = (y(high.max(0.0)), y(low.min(0.0)));
        pen.strip(x, top, columns.width, bottom - top);
        pen.opacity(1.0);
        pen.strip(x, y(high) - LINE / 2.0, columns.width, y(low) - y(high) + LINE);
    };
    pen.fill(Ink::Of(Outcome::Allowed));
    for (x, column) in each().filter(|(_, column)| column.high >= 0.0) {
        part(x, column.low.max(0.0), column.high);
    }
    pen.fill(Ink::Of(Outcome::RateLimited));
    for (x, column) in each().filter(|(_, column)| column.low < 0.0) {
        part(x, column.low, column.high.min(0.0));
    }

    pen.fill(Ink::Quiet);
    for (x, column) in each().filter(|(x, _)| x.rem_euclid(2.0 * DASH) < DASH) {
        pen.rect(x, y(column.limit) - 2.0, columns.width, 1.0);
    }
    let mut limits =
        each().filter(|(x, _)| (0.0..pen.width).contains(x)).map(|(_, column)| column.limit);
    let (first, last) = (limits.next(), limits.next_back());
    let label = |limit: f64, x: f64, align| {
        let word = if track.is_wait { "maxDelay" } else { "limit" };
        pen.text(
            &format!("{word} {}", exactly(track, limit)),
            x,
            y(limit) - 9.0,
            align,
            Ink::Quiet,
        );
    };
    if let Some(first) = first {
        label(first, 4.0, Align::Left);
    }
    if let Some(last) = last.filter(|_| last != first) {
        label(last, pen.width - 4.0, Align::Right);
    }
    // Under a deep debt, zero is too near the limit for a label between them.
    if y(0.0) - y(track.ceiling) > LABEL_ROOM {
        pen.text("0", 4.0, y(0.0) - 7.0, Align::Left, Ink::Quiet);
    }
    if track.floor < 0.0 {
        let words = format!("debt up to {}", exactly(track, -track.floor));
        let at = y(track.floor).max(y(0.0) + 3.0);
        pen.text(&words, pen.width - 4.0, at, Align::Right, Ink::Of(Outcome::RateLimited));
    }

    let denials = each().filter(|(_, column)| column.denied > 0);
    let outcome = if track.shadow { Outcome::ShadowDenied } else { Outcome::RateLimited };
    let worst = |column: &LevelColumn| if track.is_wait { column.high } else { column.low };
    pen.marks(outcome, denials.map(|(x, column)| (x + columns.width / 2.0, y(worst(column)))));

    if chosen_line(pen, app, visible).is_some_and(|(_, row)| row.client == levels.client) {
        let steps = app.chosen_decision().into_iter().flat_map(|decision| decision.steps);
        for mark in steps.filter_map(|step| step.mark).filter(|mark| mark.state == track.state) {
            pen.ring(visible.fraction_of(mark.time as f64) * pen.width, y(mark.level));
        }
    }
}

/// Paints each ban of a track's key, with its length where that fits.
fn bans(pen: &Pen, track: &Track, visible: Span) {
    let (ink, word) = match track.shadow {
        true => (Ink::Of(Outcome::ShadowDenied), "shadow ban"),
        false => (Ink::Banned, "banned"),
    };
    for &ban in &track.bans {
        let [left, right] = edges(pen, ban, visible);
        pen.ban(ink, left, right);
        let (words, x) =
            (format!("{word} {}", short_duration(ban.length() as u64)), left.max(LIMIT_ROOM) + 5.0);
        if x + pen.width_of(&words) < right.min(pen.width) {
            pen.text(&words, x, 10.0, Align::Left, ink);
        }
    }
}
