//! The zone in which times are shown. The browser knows its rules, so the page need not carry them.

use crate::span::Span;

/// No zone changes twice within this time.
const PROBE_MS: i64 = 7 * 86_400_000;

/// A log of more than twenty years is probed less closely.
const MAX_PROBES: i64 = 1000;

/// A zone's distance from UTC during one log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone {
    name: String,
    /// Each offset, after the time from which it holds. All are in milliseconds.
    offsets: Vec<(i64, i64)>,
}

impl Default for Zone {
    fn default() -> Self {
        Self { name: "UTC".into(), offsets: vec![(i64::MIN, 0)] }
    }
}

impl Zone {
    /// Finds where `offset_at` changes during `times`.
    pub fn probed(name: &str, times: Span, offset_at: impl Fn(i64) -> i64) -> Self {
        let (mut time, end) = (times.from as i64, times.to as i64);
        let step = PROBE_MS.max((end - time) / MAX_PROBES);
        let (mut offset, mut offsets) = (offset_at(time), vec![(i64::MIN, offset_at(time))]);
        while time < end {
            let mut next = end.min(time + step);
            if offset_at(next) != offset {
                while next - time > 1 {
                    let middle = time.midpoint(next);
                    if offset_at(middle) == offset { time = middle } else { next = middle }
                }
                offset = offset_at(next);
                offsets.push((next, offset));
            }
            time = next;
        }
        Self { name: name.into(), offsets }
    }

    /// Returns its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns how far its clocks are ahead of UTC at a time.
    pub fn offset_ms(&self, time: i64) -> i64 {
        self.offsets[self.offsets.partition_point(|&(from, _)| from <= time) - 1].1
    }
}
