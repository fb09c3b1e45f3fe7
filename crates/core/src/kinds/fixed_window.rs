use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Quota, read, write};
use crate::kind::{Field, FieldError, Fields, Grant, Level, RuleKind, Taken, Verdict};

/// `fixedWindow`: at most `limit` tokens in each window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixedWindow {
    limit: u64,
    window_ms: u64,
    on_the_clock: bool,
}

/// A key's window. It stays open when all of its usage is given back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    opened_at: u64,
    quota: Quota,
    /// For a window on the clock, the least that the wall clock has been ahead since it opened.
    wall_ahead_ms: i64,
}

/// A window as it is stored. Few have credit, so the others leave it out.
#[derive(Serialize, Deserialize)]
enum SavedWindow {
    Closed,
    Open { opened_at: u64, used: u64, wall_ahead_ms: i64 },
    Credited { opened_at: u64, quota: Quota, wall_ahead_ms: i64 },
}

impl Window {
    /// No window opens at the last millisecond, so that time stands for none, and saves a tag.
    const CLOSED: Self = Self { opened_at: u64::MAX, quota: Quota::UNUSED, wall_ahead_ms: 0 };

    fn is_open(&self) -> bool {
        self.opened_at != Self::CLOSED.opened_at
    }
}

impl Default for Window {
    fn default() -> Self {
        Self::CLOSED
    }
}

impl FixedWindow {
    fn closes_after(&self, window: &Window, now: u64) -> u64 {
        window.opened_at.saturating_add(self.window_ms).saturating_sub(now)
    }

    fn open(&self, window: &mut Window, now: u64, grant: &Grant) {
        if !window.is_open() {
            let into_window = if self.on_the_clock { grant.wall_ms() % self.window_ms } else { 0 };
            window.opened_at = now.saturating_sub(into_window);
            window.wall_ahead_ms = grant.wall_ms().wrapping_sub(now).cast_signed();
        }
    }
}

impl RuleKind for FixedWindow {
    const NAME: &'static str = "fixedWindow";
    const FIELDS: &'static [Field] = &[
        Field::amount("limit", "The most tokens in one window.").overridable().suppliable(),
        Field::duration("window", "The length of a window."),
        Field::choice(
            "align",
            "Whether a window opens with its first request, or on multiples of `window` since the epoch.",
            &["firstRequest", "clock"],
        )
        .or(r#""firstRequest""#),
    ];
    const CAN_COUNT_DENIED: bool = true;
    const CAN_RESERVE: bool = true;
    const CAN_CREDIT: bool = true;
    const STATE_VERSION: u8 = 2;

    type State = Window;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        Ok(Self {
            limit: fields.number("limit")?,
            window_ms: fields.number("window")?,
            on_the_clock: fields.choice("align")? == "clock",
        })
    }

    fn with_supplied(&self, _field: &str, limit: u64) -> Option<Self> {
        Some(Self { limit, ..*self })
    }

    /// After a step back, a window on the clock stays shut until the wall clock's next boundary.
    /// A step forward ends none early.
    fn follow_wall_clock(&self, window: &mut Window, wall_ahead_ms: i64) {
        if wall_ahead_ms < window.wall_ahead_ms && self.on_the_clock && window.is_open() {
            let delay = wall_ahead_ms.abs_diff(window.wall_ahead_ms) % self.window_ms;
            window.opened_at = window.opened_at.saturating_add(delay);
            window.wall_ahead_ms = wall_ahead_ms;
        }
    }

    fn advance(&self, window: &mut Window, _from: u64, now: u64) {
        if self.closes_after(window, now) == 0 {
            *window = Window::CLOSED;
        }
    }

    fn check(&self, window: &Window, now: u64, cost: u64) -> Verdict {
        window.quota.check(self.limit, cost, || self.closes_after(window, now))
    }

    fn take(&self, window: &mut Window, now: u64, grant: &Grant) {
        self.open(window, now, grant);
        window.quota.take(grant.cost());
    }

    fn credit(&self, window: &mut Window, now: u64, grant: &Grant) {
        self.open(window, now, grant);
        window.quota.credit(grant.cost());
    }

    fn overdraw(&self, window: &mut Window, now: u64, grant: &Grant) {
        self.take(window, now, grant);
    }

    fn refund(&self, window: &mut Window, now: u64, cost: u64, charged_at: u64) {
        if window.opened_at <= charged_at {
            self.give_back(window, now, cost);
        }
    }

    fn give_back(&self, window: &mut Window, _now: u64, cost: u64) {
        window.quota.give_back(cost);
    }

    fn undo(&self, window: &mut Window, now: u64, taken: &Taken<'_, Window>) {
        if window.opened_at == taken.state().opened_at {
            self.give_back(window, now, taken.grant().cost());
            // A request that is denied in the end opens no window.
            if window.quota == Quota::UNUSED {
                *window = Window::CLOSED;
            }
        }
    }

    /// What was added goes to the window that is open, or opens the one that it was taken in.
    fn merge(&self, window: &mut Window, _now: u64, before: &Window, after: &Window) {
        let quota = Quota::merged([&*window, before, after].map(|it| (it.opened_at, it.quota)));
        // A request that is denied in the end opens no window.
        let follows_after =
            if quota == Quota::UNUSED { !after.is_open() } else { !window.is_open() };
        *window = Window { quota, ..if follows_after { *after } else { *window } };
    }

    fn level(&self, window: &Window, now: u64) -> Level {
        window.quota.level(self.limit, || self.closes_after(window, now))
    }

    fn fresh_after_ms(&self, window: &Window, now: u64) -> u64 {
        if window.is_open() { self.closes_after(window, now) } else { 0 }
    }

    fn window_ms(&self) -> Option<u64> {
        Some(self.window_ms)
    }

    fn encode(&self, window: &Window, bytes: &mut Vec<u8>) {
        let Window { opened_at, quota, wall_ahead_ms } = *window;
        let saved = match quota {
            _ if !window.is_open() => SavedWindow::Closed,
            Quota { used, credit: 0 } => SavedWindow::Open { opened_at, used, wall_ahead_ms },
            _ => SavedWindow::Credited { opened_at, quota, wall_ahead_ms },
        };
        write(&saved, bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Window> {
        let of_v1 = |(opened_at, used)| SavedWindow::Open { opened_at, used, wall_ahead_ms: 0 };
        let saved = match version {
            1 => read::<Option<(u64, u64)>>(bytes)?.map_or(SavedWindow::Closed, of_v1),
            2 => read(bytes)?,
            _ => return None,
        };
        Some(match saved {
            SavedWindow::Closed => Window::CLOSED,
            SavedWindow::Open { opened_at, used, wall_ahead_ms } => {
                Window { opened_at, quota: Quota { used, credit: 0 }, wall_ahead_ms }
            }
            SavedWindow::Credited { opened_at, quota, wall_ahead_ms } => {
                Window { opened_at, quota, wall_ahead_ms }
            }
        })
    }
}
