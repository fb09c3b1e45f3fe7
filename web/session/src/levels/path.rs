//! A level over time, as a line through points. Two points at one time make a step.

use tokenweir_web_model::protocol::{LevelColumn, Packed};
use tokenweir_web_model::span::Span;

/// Past this many points, a path gives up detail and keeps its extremes.
const MAX_POINTS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Point {
    pub(super) time: u64,
    pub(super) level: f64,
    pub(super) limit: f64,
}

impl Point {
    /// Where an override lifts the rule.
    pub(super) fn unlimited(time: u64) -> Self {
        Self { time, level: 0.0, limit: -1.0 }
    }
}

/// How a level moves while no request comes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Motion {
    Ramp,
    Steps,
    /// Steps that are only placed to within so many milliseconds.
    CoarseSteps(u64),
}

#[derive(Default)]
pub(super) struct Path {
    points: Vec<Point>,
    ceiling: f64,
    floor: f64,
}

impl Path {
    pub(super) fn last(&self) -> Option<Point> {
        self.points.last().copied()
    }

    /// Returns the highest level or limit.
    pub(super) fn ceiling(&self) -> f64 {
        self.ceiling
    }

    /// Returns the lowest level, if that is below zero.
    pub(super) fn floor(&self) -> f64 {
        self.floor
    }

    pub(super) fn push(&mut self, point: Point) {
        let is_level = |other: &Point| (other.level, other.limit) == (point.level, point.limit);
        match self.points.as_mut_slice() {
            [.., last] if *last == point => {}
            [.., before, last] if is_level(before) && is_level(last) => *last = point,
            _ => self.points.push(point),
        }
        self.ceiling = self.ceiling.max(point.level).max(point.limit);
        self.floor = self.floor.min(point.level);
        if self.points.len() >= MAX_POINTS {
            self.thin_out();
        }
    }

    /// Extends the path to `time`, asking `read` for as few levels as give its exact shape.
    pub(super) fn follow(
        &mut self,
        time: u64,
        motion: Motion,
        read: &mut impl FnMut(u64) -> Point,
    ) {
        let Some(from) = self.last().filter(|from| from.time < time) else { return };
        match motion {
            Motion::CoarseSteps(grain) if time - from.time < grain => {
                self.push(Point { time, ..from })
            }
            _ => {
                let to = read(time);
                self.bisect(from, to, motion, read);
            }
        }
    }

    fn bisect(
        &mut self,
        from: Point,
        to: Point,
        motion: Motion,
        read: &mut impl FnMut(u64) -> Point,
    ) {
        let gap = to.time - from.time;
        let grain = if let Motion::CoarseSteps(grain) = motion { grain.max(1) } else { 1 };
        if (from.level, from.limit) == (to.level, to.limit) {
            return self.push(to);
        }
        if gap <= grain {
            if motion != Motion::Ramp {
                self.push(Point { time: to.time, ..from });
            }
            return self.push(to);
        }
        let middle = read(from.time + gap / 2);
        let rounding = to.limit.max(-from.level) * 1e-9;
        // A ramp fills up part of the way through its last millisecond, which bends it by that much.
        let slack = (to.level - from.level).abs() / gap as f64 + rounding;
        let is_straight = (middle.level - between(from, to, middle.time as f64)).abs() <= slack;
        if motion == Motion::Ramp && from.limit == to.limit && is_straight {
            return self.push(to);
        }
        self.bisect(from, middle, motion, read);
        self.bisect(middle, to, motion, read);
    }

    /// Keeps the lowest and the highest of every four points, and the last.
    fn thin_out(&mut self) {
        let extremes = |four: &[Point]| {
            let by_level = |a: &&Point, b: &&Point| a.level.total_cmp(&b.level);
            let mut pair =
                [four.iter().min_by(by_level), four.iter().max_by(by_level)].map(|p| p.copied());
            if pair[0].map(|point| point.time) > pair[1].map(|point| point.time) {
                pair.reverse();
            }
            pair
        };
        self.points =
            self.points.chunks(4).flat_map(extremes).chain([self.last()]).flatten().collect();
    }

    /// Splits `span` into `columns`, and says what the level did in each.
    pub(super) fn columns(&self, span: Span, columns: usize) -> Packed<LevelColumn> {
        if self.points.is_empty() {
            return Packed::default();
        }
        let mut next = self.points.partition_point(|point| (point.time as f64) < span.from);
        let mut last = self.at(next, span.from).0;
        let column = |column: usize| {
            let edge = span.at((column + 1) as f64 / columns as f64);
            let (mut low, mut high) = (last, last);
            for point in self.points[next..].iter().take_while(|point| (point.time as f64) < edge) {
                (low, high, next) = (low.min(point.level), high.max(point.level), next + 1);
            }
            let limit;
            (last, limit) = self.at(next, edge);
            LevelColumn { low: low.min(last), high: high.max(last), last, limit, denied: 0 }
        };
        (0..columns).map(column).collect()
    }

    /// Returns the level and the limit at `time`, where `next` is the first point not before it.
    fn at(&self, next: usize, time: f64) -> (f64, f64) {
        let from = self.points[next.saturating_sub(1)];
        match self.points.get(next) {
            Some(&to) if next > 0 => (between(from, to, time), from.limit),
            _ => (from.level, from.limit),
        }
    }
}

fn between(from: Point, to: Point, time: f64) -> f64 {
    let fraction = Span { from: from.time as f64, to: to.time as f64 }.fraction_of(time);
    from.level + (to.level - from.level) * fraction
}

#[cfg(test)]
mod tests {
    use super::*;

    fn followed(motion: Motion, level: fn(u64) -> f64) -> Vec<(u64, f64)> {
        let mut read = |time| Point { time, level: level(time), limit: 10.0 };
        let mut path = Path::default();
        path.push(read(0));
        path.follow(1000, motion, &mut read);
        path.points.iter().map(|point| (point.time, point.level)).collect()
    }

    #[test]
    fn a_ramp_is_two_points() {
        assert_eq!(followed(Motion::Ramp, |time| time as f64 / 100.0), [(0, 0.0), (1000, 10.0)]);
    }

    #[test]
    fn a_debt_far_beyond_the_limit_is_a_ramp_too() {
        assert_eq!(followed(Motion::Ramp, |time| time as f64 * 0.3 - 1e9).len(), 2);
    }

    #[test]
    fn steps_are_found_to_the_millisecond() {
        assert_eq!(
            followed(Motion::Steps, |time| f64::from(time >= 333) + f64::from(time >= 667)),
            [(0, 0.0), (333, 0.0), (333, 1.0), (667, 1.0), (667, 2.0), (1000, 2.0)]
        );
    }

    #[test]
    fn thinning_out_keeps_a_single_dip() {
        let mut path = Path::default();
        for time in 0..1000 {
            let level = if time == 617 { 0.0 } else { 5.0 + (time % 3) as f64 };
            path.push(Point { time, level, limit: 10.0 });
        }
        (0..3).for_each(|_| path.thin_out());

        let columns = path.columns(Span::between(0.0, 1000.0), 10);
        assert_eq!(columns.iter().position(|column| column.low == 0.0), Some(6));
    }
}
