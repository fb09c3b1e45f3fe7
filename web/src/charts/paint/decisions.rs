//! The overview, the strip of all traffic, and the clients' lanes.

use leptos::prelude::*;
use tokenweir_web_model::protocol::{Counts, Outcome};

use super::{Columns, Ink, Pen, chosen_line, edges, grid};
use crate::charts::lanes::chosen_lane;
use crate::state::App;
use crate::widgets::ROW_HEIGHT;

/// How many columns make one bar of a histogram.
const BAR: usize = 4;

/// The height of a bar's part that would otherwise be too small to see.
const LEAST_HEIGHT: f64 = 2.0;

/// The room above the overview for the marks of denials.
const MARK_ROOM: f64 = 13.0;

pub(crate) fn overview(pen: &Pen, app: App) {
    let whole = app.viewing.whole.get();
    if let Some(timeline) = &*app.results.timeline.read() {
        let columns = Columns::new(pen, timeline.overview.len(), timeline.query.whole, whole);
        histogram(pen, &timeline.overview, columns, MARK_ROOM);
        for outcome in [Outcome::Blocked, Outcome::RateLimited] {
            pen.marks(outcome, points(&timeline.overview, outcome, columns, MARK_ROOM / 2.0));
        }
    }
    chosen_line(pen, app, whole);
}

pub(crate) fn traffic(pen: &Pen, app: App) {
    let visible = app.viewing.visible.get();
    grid(pen, app);
    if let Some(timeline) = &*app.results.timeline.read() {
        let columns = Columns::new(pen, timeline.traffic.len(), timeline.query.visible, visible);
        histogram(pen, &timeline.traffic, columns, LEAST_HEIGHT * 2.0);
    }
    chosen_line(pen, app, visible);
}

pub(crate) fn lanes(pen: &Pen, app: App) {
    let visible = app.viewing.visible.get();
    let timeline = app.results.timeline.read();
    let Some(timeline) = &*timeline else { return };
    let top_of = |name: &str| {
        timeline.lanes.iter().position(|lane| lane.name == name).map(|at| at as f64 * ROW_HEIGHT)
    };
    if let Some(top) = chosen_lane(app).and_then(|name| top_of(&name)) {
        pen.fill(Ink::Chosen);
        pen.rect(0.0, top, pen.width, ROW_HEIGHT);
    }
    grid(pen, app);

    let columns = Columns::new(pen, timeline.query.columns, timeline.query.visible, visible);
    let all = timeline.lanes.iter().flat_map(|lane| lane.columns.iter());
    let busiest = all.map(|counts| counts.passed()).max().unwrap_or(0);
    for (index, each) in timeline.lanes.iter().enumerate() {
        pen.within(0.0, index as f64 * ROW_HEIGHT, pen.width, ROW_HEIGHT, |pen| {
            for [left, right] in each.bans.iter().map(|&ban| edges(pen, ban, visible)) {
                pen.ban(Ink::Banned, left, right);
            }
            lane(pen, &each.columns, columns, busiest);
        });
    }
    if let Some((x, row)) = chosen_line(pen, app, visible)
        && let Some(top) = top_of(&row.lane)
    {
        pen.ring(x, top + height_in_lane(row.outcome));
    }
}

/// Stacks the outcomes, with the denials at the bottom. Any denial at all gets a sliver.
fn histogram(pen: &Pen, counts: &[Counts], columns: Columns, headroom: f64) {
    let bars = bars(counts);
    let tallest = bars.iter().map(|bar| bar.total()).max().unwrap_or(0).max(3);
    let scale = (pen.height - headroom) / f64::from(tallest);
    let mut tops = vec![pen.height; bars.len()];
    for outcome in [
        Outcome::RateLimited,
        Outcome::Blocked,
        Outcome::Retried,
        Outcome::ShadowDenied,
        Outcome::Unknown,
        Outcome::Held,
        Outcome::Allowed,
    ] {
        pen.fill(Ink::Of(outcome));
        pen.opacity(if outcome == Outcome::Allowed { 0.55 } else { 1.0 });
        for (index, count) in occurring(&bars, outcome) {
            let height = (f64::from(count) * scale).max(LEAST_HEIGHT);
            tops[index] -= height;
            pen.rect(
                columns.left_of(index * BAR),
                tops[index],
                columns.width * BAR as f64 - 1.0,
                height,
            );
        }
    }
}

/// Draws what was allowed in the upper half and the rest in the lower, on a tint as strong as its share.
fn lane(pen: &Pen, counts: &[Counts], columns: Columns, busiest: u32) {
    pen.fill(Ink::Grid);
    pen.rect(0.0, 0.0, pen.width, 1.0);
    let bars = bars(counts);
    for outcome in [Outcome::ShadowDenied, Outcome::Blocked, Outcome::RateLimited] {
        pen.fill(Ink::Of(outcome));
        for (index, count) in occurring(&bars, outcome) {
            pen.opacity(0.06 + 0.24 * f64::from(count) / f64::from(bars[index].total()));
            pen.rect(columns.left_of(index * BAR), 1.0, columns.width * BAR as f64, pen.height);
        }
    }
    // Past this, dots would run together into a line that says nothing.
    if occurring(counts, Outcome::Allowed).count() > counts.len() / 3 {
        skyline(pen, counts, columns, busiest);
    } else {
        let y = height_in_lane(Outcome::Allowed);
        pen.marks(Outcome::Allowed, points(counts, Outcome::Allowed, columns, y));
    }
    for outcome in Outcome::ALL.into_iter().filter(|&outcome| outcome != Outcome::Allowed) {
        pen.marks(outcome, points(counts, outcome, columns, height_in_lane(outcome)));
    }
}

/// Draws how much was allowed in each column of a lane, with one rectangle for each level stretch.
fn skyline(pen: &Pen, counts: &[Counts], columns: Columns, busiest: u32) {
    let height_of = |count| (LEAST_HEIGHT + 7.0 * f64::from(count) / f64::from(busiest)).round();
    let heights: Vec<_> =
        occurring(counts, Outcome::Allowed).map(|(at, count)| (at, height_of(count))).collect();
    pen.fill(Ink::Of(Outcome::Allowed));
    for stretch in heights.chunk_by(|&(at, height), &next| next == (at + 1, height)) {
        let ((first, height), width) = (stretch[0], columns.width * stretch.len() as f64);
        pen.rect(columns.left_of(first), pen.height / 2.0 - height, width, height);
    }
}

fn bars(counts: &[Counts]) -> Vec<Counts> {
    counts.chunks(BAR).map(|chunk| chunk.iter().copied().sum()).collect()
}

fn height_in_lane(outcome: Outcome) -> f64 {
    match outcome {
        Outcome::Allowed | Outcome::Held => 8.0,
        Outcome::Unknown => 12.5,
        _ => 17.0,
    }
}

/// Returns the columns in which an outcome occurs, with how often.
fn occurring(counts: &[Counts], outcome: Outcome) -> impl Iterator<Item = (usize, u32)> {
    counts.iter().map(move |counts| counts[outcome]).enumerate().filter(|&(_, count)| count > 0)
}

fn points(
    counts: &[Counts],
    outcome: Outcome,
    columns: Columns,
    y: f64,
) -> impl Iterator<Item = (f64, f64)> {
    occurring(counts, outcome).map(move |(index, _)| (columns.middle_of(index), y))
}
