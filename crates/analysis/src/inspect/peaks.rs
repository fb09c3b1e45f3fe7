//! The most requests of one client within a span, in a few bytes.

/// The spans, from a second to a day.
pub(super) const SPANS_MS: [u64; 6] = [1000, 10_000, 60_000, 600_000, 3_600_000, 86_400_000];

/// The place of the minute. Shorter spans tell of page loads, and not of who is asking.
pub(super) const MINUTE: usize = 2;

#[derive(Clone, Default)]
pub(super) struct Peaks {
    /// That of the first request. Spans are counted from there, so a short visit falls in one.
    start_ms: Option<u64>,
    latest_ms: u64,
    counters: [Counter; SPANS_MS.len()],
}

#[derive(Clone, Copy, Default)]
struct Counter {
    now: u32,
    before: u32,
    peak: u32,
    peak_of_two: u32,
}

impl Peaks {
    #[inline]
    pub(super) fn count(&mut self, time: u64) {
        let time = time.saturating_sub(*self.start_ms.get_or_insert(time));
        if time / 1000 > self.latest_ms / 1000 {
            for (counter, span_ms) in self.counters.iter_mut().zip(SPANS_MS) {
                match time / span_ms - self.latest_ms / span_ms {
                    0 => break,
                    1 => (counter.before, counter.now) = (counter.now, 0),
                    _ => (counter.before, counter.now) = (0, 0),
                }
            }
            self.latest_ms = time;
        }
        for counter in &mut self.counters {
            counter.now = counter.now.saturating_add(1);
            counter.peak = counter.peak.max(counter.now);
            counter.peak_of_two =
                counter.peak_of_two.max(counter.now.saturating_add(counter.before));
        }
    }

    /// The most in one of the spans that follow each other.
    pub(super) fn peak(&self, span: usize) -> u64 {
        self.counters[span].peak.into()
    }

    /// No span of that length has more, wherever it begins.
    pub(super) fn bound(&self, span: usize) -> u64 {
        self.counters[span].peak_of_two.into()
    }
}
