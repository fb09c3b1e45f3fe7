//! The `time` of an override: days and a span of the local day.

use core::hash::{Hash, Hasher};

use crate::zone::Zone;

const MINUTES_IN_A_DAY: u16 = 24 * 60;

#[derive(Clone, Debug)]
pub(crate) struct Schedule {
    /// A bit for each day, from Monday.
    pub(crate) days: u8,
    /// Minutes of the local day. `to` is excluded, and is before `from` across midnight.
    pub(crate) from: u16,
    pub(crate) to: u16,
    pub(crate) zone: Zone,
}

impl Schedule {
    pub(super) fn holds(&self, timestamp_ms: u64) -> bool {
        let local = self.zone.local(timestamp_ms);
        let minute = local.hour() as u16 * 60 + local.minute() as u16;
        self.days & 1 << local.weekday().to_monday_zero_offset() != 0 && self.spans(minute)
    }

    fn spans(&self, minute: u16) -> bool {
        if self.from < self.to {
            (self.from..self.to).contains(&minute)
        } else {
            !(self.to..self.from).contains(&minute)
        }
    }

    /// Whether this holds whenever `other` does.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.zone.name == other.zone.name
            && other.days & !self.days == 0
            && (0..MINUTES_IN_A_DAY).all(|minute| self.spans(minute) || !other.spans(minute))
    }

    /// Whether both can hold at once. It may say so wrongly, but misses no case.
    pub(super) fn may_overlap(&self, other: &Self) -> bool {
        self.zone.name != other.zone.name
            || self.days & other.days != 0 && (self.spans(other.from) || other.spans(self.from))
    }

    /// A span that ends at `24:00` is the same as one that ends at `00:00`.
    fn meaning(&self) -> (u8, u16, u16, &str) {
        (self.days, self.from, self.to % MINUTES_IN_A_DAY, self.zone.name)
    }
}

impl PartialEq for Schedule {
    fn eq(&self, other: &Self) -> bool {
        self.meaning() == other.meaning()
    }
}

impl Eq for Schedule {}

impl Hash for Schedule {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.meaning().hash(state);
    }
}
