//! The circumstances of an operation that its driver knows.

use super::Charge;
use crate::kind::{Grant, LeaseToken};

/// One instant on both clocks. They differ only where the wall clock was stepped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Time {
    /// The steady clock, which states follow.
    pub now_ms: u64,
    /// The wall clock, which places times of day and windows on the clock.
    pub wall_ms: u64,
}

impl Time {
    /// An instant at which the two clocks agree.
    #[inline]
    pub fn at(now_ms: u64) -> Self {
        Self { now_ms, wall_ms: now_ms }
    }

    /// The instant `ms` later.
    #[inline]
    pub fn later_by(self, ms: u64) -> Self {
        Self { now_ms: self.now_ms.saturating_add(ms), wall_ms: self.wall_ms.saturating_add(ms) }
    }

    #[inline]
    pub(crate) fn wall_ahead_ms(self) -> i64 {
        self.wall_ms.wrapping_sub(self.now_ms).cast_signed()
    }
}

/// How much of a decision to work out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// Each rule's verdict, and no levels.
    Verdicts,
    /// All that a [`Decision`](crate::Decision) has.
    #[default]
    Levels,
    /// Its explanation too.
    Explanation,
}

/// What settling needs to know beside the charges.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    pub(crate) time: Time,
    pub(crate) detail: Detail,
    /// Names the lease that the request holds if it passes.
    pub(crate) lease: LeaseToken,
    /// That lease ends by itself after this long.
    pub(crate) duration_ms: Option<u64>,
    /// Whether a denial is no more than a wait, which has no penalty.
    pub(crate) is_waiting: bool,
}

impl Moment {
    #[inline(always)]
    pub(super) fn of_replay(now_ms: u64) -> Self {
        Self { time: Time::at(now_ms), detail: Detail::Verdicts, ..Self::default() }
    }

    /// What a charge takes from a state whose clock reads `clock`.
    #[inline(always)]
    pub(crate) fn grant(&self, charge: &Charge, clock: u64) -> Grant {
        Grant {
            cost: charge.spend,
            lease: self.lease,
            ends_at: self.duration_ms.map(|duration| clock.saturating_add(duration)),
            wall_ms: clock.saturating_add_signed(self.time.wall_ahead_ms()),
        }
    }
}
