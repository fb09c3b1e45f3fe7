//! What goes on each canvas. The work follows the width in pixels, and never the number of rows.

mod decisions;
mod level;
mod pen;

use leptos::prelude::*;
use tokenweir_web_model::protocol::Row;
use tokenweir_web_model::span::Span;

pub(super) use self::decisions::{lanes, overview, traffic};
pub(super) use self::level::level;
pub(super) use self::pen::{Align, Ink, Pen};
use crate::state::App;

/// Places the worker's columns on the screen. While the user zooms they are of slightly other times
/// than the screen shows, and are stretched to fit until the next ones come.
#[derive(Clone, Copy)]
struct Columns {
    left: f64,
    width: f64,
}

impl Columns {
    fn new(pen: &Pen, count: usize, covered: Span, shown: Span) -> Self {
        let left = shown.fraction_of(covered.from) * pen.width;
        Self { left, width: covered.length() / shown.length() * pen.width / count as f64 }
    }

    fn left_of(self, column: usize) -> f64 {
        self.left + column as f64 * self.width
    }

    fn middle_of(self, column: usize) -> f64 {
        self.left_of(column) + self.width / 2.0
    }
}

/// Paints the labels of the time axis.
pub(super) fn axis(pen: &Pen, App { viewing, .. }: App) {
    let visible = viewing.visible.get();
    for tick in viewing.clock.read().ticks(visible, pen.width) {
        let x = visible.fraction_of(tick.time) * pen.width;
        pen.fill(Ink::Grid);
        pen.rect(x, 5.0, 1.0, pen.height);
        if x + 4.0 + pen.width_of(&tick.label) <= pen.width {
            pen.text(&tick.label, x + 4.0, pen.height / 2.0, Align::Left, Ink::Quiet);
        }
    }
}

/// Paints a line under each tick of the axis.
fn grid(pen: &Pen, App { viewing, .. }: App) {
    let visible = viewing.visible.get();
    pen.fill(Ink::Grid);
    for tick in viewing.clock.read().ticks(visible, pen.width) {
        pen.rect(visible.fraction_of(tick.time) * pen.width, 0.0, 1.0, pen.height);
    }
}

/// Returns where a span of time begins and ends on the canvas.
fn edges(pen: &Pen, span: Span, shown: Span) -> [f64; 2] {
    [span.from, span.to].map(|time| shown.fraction_of(time) * pen.width)
}

/// Paints a line at the chosen decision, and returns where it stands and whose it is.
fn chosen_line(pen: &Pen, app: App, shown: Span) -> Option<(f64, Row)> {
    let row = app.chosen_decision()?.row;
    let x = shown.fraction_of(row.time as f64) * pen.width;
    pen.fill(Ink::Text);
    pen.rect(x - 0.5, 0.0, 1.0, pen.height);
    Some((x, row))
}
