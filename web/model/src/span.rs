//! A stretch of time, and the ways to zoom and pan one.

use serde::{Deserialize, Serialize};

/// The narrowest view, in milliseconds.
const NARROWEST: f64 = 1.0;

/// The times from `from` up to `to`, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    /// The start.
    pub from: f64,
    /// The end.
    pub to: f64,
}

impl Span {
    /// Returns the span between two times, given in either order.
    pub fn between(a: f64, b: f64) -> Self {
        Self { from: a.min(b), to: a.max(b) }
    }

    /// Returns the span that reaches `radius` to either side of `time`.
    pub fn around(time: f64, radius: f64) -> Self {
        Self { from: time - radius, to: time + radius }
    }

    /// Returns its length.
    #[inline]
    pub fn length(self) -> f64 {
        self.to - self.from
    }

    /// Returns the time at `fraction` of the way from its start to its end.
    #[inline]
    pub fn at(self, fraction: f64) -> f64 {
        self.from + self.length() * fraction
    }

    /// Returns how far `time` is along the way from its start to its end.
    #[inline]
    pub fn fraction_of(self, time: f64) -> f64 {
        (time - self.from) / self.length()
    }

    /// Returns whether `time` lies in it.
    #[inline]
    pub fn contains(self, time: f64) -> bool {
        self.from <= time && time < self.to
    }

    /// Returns whether the two share any time.
    pub fn overlaps(self, other: Self) -> bool {
        self.from < other.to && other.from < self.to
    }

    /// Adds a margin, so that the first and the last mark are drawn whole.
    pub fn padded(self) -> Self {
        let margin = if self.length() > 0.0 { (self.length() * 0.015).max(1.0) } else { 500.0 };
        Self { from: self.from - margin, to: self.to + margin }
    }

    /// Multiplies the length by `factor`, holding still the time at fraction `anchor`.
    pub fn zoomed(self, factor: f64, anchor: f64) -> Self {
        let length = (self.length() * factor).max(NARROWEST);
        let from = self.at(anchor) - length * anchor;
        Self { from, to: from + length }
    }

    /// Moves it by `fraction` of its own length.
    pub fn panned(self, fraction: f64) -> Self {
        Self { from: self.at(fraction), to: self.at(1.0 + fraction) }
    }

    /// Moves it into `bounds`, shrinking it only if it does not fit.
    pub fn within(self, bounds: Self) -> Self {
        let length = self.length().max(NARROWEST);
        if length >= bounds.length() {
            return bounds;
        }
        let from = self.from.min(bounds.to - length).max(bounds.from);
        Self { from, to: from + length }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zooming_holds_the_anchor_still() {
        assert_eq!(Span::between(0.0, 1000.0).zoomed(0.5, 0.2), Span::between(100.0, 600.0));
    }

    #[test]
    fn a_week_zooms_down_to_a_millisecond_and_no_further() {
        let week = Span::between(1.7e12, 1.7e12 + 7.0 * 86_400_000.0);
        let closest = (0..100).fold(week, |span, _| span.zoomed(0.5, 0.5));
        assert_eq!(closest.length(), 1.0);
        assert!(closest.contains(week.at(0.5)));
    }

    #[test]
    fn panning_stops_at_the_bounds_and_keeps_the_length() {
        let bounds = Span::between(0.0, 100.0);
        let span = Span::between(40.0, 60.0);
        assert_eq!(span.panned(9.0).within(bounds), Span::between(80.0, 100.0));
        assert_eq!(span.panned(-9.0).within(bounds), Span::between(0.0, 20.0));
        assert_eq!(span.zoomed(9.0, 0.5).within(bounds), bounds);
    }

    #[test]
    fn a_log_of_one_instant_still_has_a_width() {
        assert_eq!(Span::between(7.0, 7.0).padded().length(), 1000.0);
    }
}
