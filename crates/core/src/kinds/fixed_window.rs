use alloc::vec::Vec;

use super::{merged_usage, read, write};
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
    used: u64,
    /// For a window on the clock, the least that the wall clock has been ahead since it opened.
    wall_ahead_ms: i64,
}

impl Window {
    /// No window opens at the last millisecond, so that time stands for none, and saves a tag.
    const CLOSED: Self = Self { opened_at: u64::MAX, used: 0, wall_ahead_ms: 0 };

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
        if cost > self.limit {
            Verdict::Never
        } else if window.used > self.limit - cost {
            Verdict::Wait(self.closes_after(window, now))
        } else {
            Verdict::Allow
        }
    }

    fn take(&self, window: &mut Window, now: u64, grant: &Grant) {
        if !window.is_open() {
            let into_window = if self.on_the_clock { grant.wall_ms() % self.window_ms } else { 0 };
            window.opened_at = now.saturating_sub(into_window);
            window.wall_ahead_ms = grant.wall_ms().wrapping_sub(now).cast_signed();
        }
        window.used = window.used.saturating_add(grant.cost());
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
        window.used = window.used.saturating_sub(cost);
    }

    fn undo(&self, window: &mut Window, now: u64, taken: &Taken<'_, Window>) {
        if window.opened_at == taken.state().opened_at {
            self.give_back(window, now, taken.grant().cost());
            // A request that is denied in the end opens no window.
            if window.used == 0 {
                *window = Window::CLOSED;
            }
        }
    }

    /// What was added goes to the window that is open, or opens the one that it was taken in.
    fn merge(&self, window: &mut Window, _now: u64, before: &Window, after: &Window) {
        let used = merged_usage([&*window, before, after].map(|it| (it.opened_at, it.used)));
        // A request that is denied in the end opens no window.
        let opens = !window.is_open() && used > 0;
        if opens || used == 0 && !after.is_open() {
            *window = *after;
        }
        window.used = used;
    }

    fn level(&self, window: &Window, now: u64) -> Level {
        let reset_after_ms = if window.used == 0 { 0 } else { self.closes_after(window, now) };
        Level::new(self.limit.saturating_sub(window.used), self.limit, reset_after_ms)
    }

    fn fresh_after_ms(&self, window: &Window, now: u64) -> u64 {
        if window.is_open() { self.closes_after(window, now) } else { 0 }
    }

    fn window_ms(&self) -> Option<u64> {
        Some(self.window_ms)
    }

    fn encode(&self, window: &Window, bytes: &mut Vec<u8>) {
        let Window { opened_at, used, wall_ahead_ms } = *window;
        write(&window.is_open().then_some((opened_at, used, wall_ahead_ms)), bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Window> {
        let open = match version {
            1 => read::<Option<(u64, u64)>>(bytes)?.map(|(opened_at, used)| (opened_at, used, 0)),
            2 => read(bytes)?,
            _ => return None,
        };
        let window = |(opened_at, used, wall_ahead_ms)| Window { opened_at, used, wall_ahead_ms };
        Some(open.map_or(Window::CLOSED, window))
    }
}
