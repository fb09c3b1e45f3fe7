//! Counts over time, in memory that does not grow with the logs.

use std::{cmp::Reverse, collections::BTreeMap, mem, ops::Range};

use serde::Serialize;
use tokenweir_core::driver::compact_collect;

const MOST_STEPS: u64 = 160;

/// In seconds. Each is a multiple of the one before, and beyond them a step doubles.
const STEPS_S: [u64; 11] = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 21_600, 86_400];

/// Counts in equal steps of time, of which there are at most 160.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Timeline {
    /// When the first step begins.
    pub start_ms: u64,
    /// The length of each.
    pub step_ms: u64,
    /// For each thing that was counted, its count in each step.
    pub counts: BTreeMap<String, Vec<u64>>,
}

/// Builds a [`Timeline`] of `N` things. Its steps lengthen as the times spread.
#[derive(Clone, Debug)]
pub(crate) struct Series<const N: usize> {
    step_ms: u64,
    /// The step that is being counted, which is not yet in `steps`.
    open: (Range<u64>, [u64; N]),
    /// By their start.
    steps: BTreeMap<u64, [u64; N]>,
}

impl<const N: usize> Default for Series<N> {
    fn default() -> Self {
        Self { step_ms: 1000, open: (0..0, [0; N]), steps: BTreeMap::new() }
    }
}

impl<const N: usize> Series<N> {
    #[inline(always)]
    pub(crate) fn count(&mut self, time: u64, thing: usize) {
        if !self.open.0.contains(&time) {
            self.close();
            let start = time - time % self.step_ms;
            self.open.0 = start..start.saturating_add(self.step_ms);
        }
        self.open.1[thing] += 1;
    }

    #[cold]
    fn close(&mut self) {
        let (times, counts) = mem::replace(&mut self.open, (0..0, [0; N]));
        if !times.is_empty() {
            self.add(times.start, counts);
        }
        while self.span().is_some_and(|(first, last)| (last - first) / self.step_ms >= MOST_STEPS) {
            let longer = STEPS_S.iter().map(|it| it * 1000).find(|&it| it > self.step_ms);
            self.step_ms = longer.unwrap_or(self.step_ms * 2);
            mem::take(&mut self.steps).into_iter().for_each(|(time, it)| self.add(time, it));
        }
    }

    fn add(&mut self, time: u64, counts: [u64; N]) {
        let sums = self.steps.entry(time - time % self.step_ms).or_insert([0; N]);
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }

    fn span(&self) -> Option<(u64, u64)> {
        Some((*self.steps.keys().next()?, *self.steps.keys().next_back()?))
    }

    pub(crate) fn into_timeline(mut self, names: [&str; N]) -> Timeline {
        self.close();
        let (first, last) = self.span().unwrap_or((0, 0));
        let count = if self.steps.is_empty() { 0 } else { (last - first) / self.step_ms + 1 };
        let counts_of = |thing: usize| {
            let at =
                |step| self.steps.get(&(first + step * self.step_ms)).map_or(0, |it| it[thing]);
            (0..count).map(at).collect()
        };
        let counts = names.iter().enumerate().map(|(at, &name)| (name.to_owned(), counts_of(at)));
        Timeline { start_ms: first, step_ms: self.step_ms, counts: compact_collect(counts) }
    }
}

/// The span of the clock that has the most requests, and the earliest among equals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BusiestSpan {
    /// When it begins.
    pub start_ms: u64,
    /// How many it has.
    pub requests: u64,
}

/// Finds the [`BusiestSpan`] of a length.
#[derive(Clone, Debug, Default)]
pub(crate) struct Busiest<const SPAN_MS: u64> {
    /// The number of the span that is being counted, and its count that is not yet in `recent`.
    open: (u64, u64),
    recent: BTreeMap<u64, u64>,
    best: BusiestSpan,
}

impl<const SPAN_MS: u64> Busiest<SPAN_MS> {
    /// Rows that are decided out of order still add up, unless this many spans came between.
    const MOST_RECENT: usize = 1 << 16;

    #[inline]
    pub(crate) fn count(&mut self, time: u64) {
        if time / SPAN_MS != self.open.0 {
            self.move_to(time / SPAN_MS);
        }
        self.open.1 += 1;
    }

    fn move_to(&mut self, span: u64) {
        let (left, count) = mem::replace(&mut self.open, (span, 0));
        let sum = self.recent.entry(left).or_default();
        *sum += count;
        let rank = |it: &BusiestSpan| (it.requests, Reverse(it.start_ms));
        let closed = BusiestSpan { start_ms: left * SPAN_MS, requests: *sum };
        self.best = std::cmp::max_by_key(self.best, closed, rank);
        if self.recent.len() > Self::MOST_RECENT {
            self.recent.pop_first();
        }
    }

    pub(crate) fn into_span(mut self) -> BusiestSpan {
        self.move_to(0);
        self.best
    }
}
