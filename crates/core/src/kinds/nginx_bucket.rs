use alloc::vec::Vec;

use super::{read_v1, saturate, write};
use crate::kind::{Field, FieldError, Fields, Grant, Level, RuleKind, Taken, Verdict};

/// nginx counts in thousandths of a request.
const REQUEST: u128 = 1000;
const SECOND_MS: u128 = 1000;

/// `nginxBucket`: the arithmetic of nginx's `limit_req`, with its rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NginxBucket {
    /// Thousandths of a request each second.
    rate: u64,
    burst: u64,
    delay: u64,
}

/// What nginx keeps of a key. It drains only when a request passes, and then loses any fraction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Excess {
    /// Thousandths: nginx's excess, and the request that last passed.
    held: u128,
    /// The time since then.
    idle_ms: u64,
}

impl NginxBucket {
    /// `None` if the rate rounds down to nothing.
    pub fn new(rate: u64, per_ms: u64, burst: u64, delay: u64) -> Option<Self> {
        let rate = saturate((u128::from(rate) * REQUEST * SECOND_MS).checked_div(per_ms.into())?);
        (rate > 0).then_some(Self { rate, burst, delay })
    }

    fn undrained(&self, state: &Excess) -> u128 {
        state.held.saturating_sub(u128::from(self.rate) * u128::from(state.idle_ms) / SECOND_MS)
    }

    fn excess_after(&self, state: &Excess, cost: u64) -> u128 {
        self.undrained(state) + u128::from(cost.saturating_sub(1)) * REQUEST
    }

    /// How long until at most `left` has not drained.
    fn falls_to_in_ms(&self, state: &Excess, left: u128) -> u64 {
        let since_last = (state.held.saturating_sub(left) * SECOND_MS).div_ceil(self.rate.into());
        saturate(since_last.saturating_sub(state.idle_ms.into()))
    }

    fn hold(&self, state: &mut Excess, held: u128) {
        // This leaves room for the products above.
        *state = Excess { held: held.min(1 << 100), idle_ms: 0 };
    }
}

impl RuleKind for NginxBucket {
    const NAME: &'static str = "nginxBucket";
    const FIELDS: &'static [Field] = &[
        Field::amount("rate", "The requests that drain each `per`.").overridable(),
        Field::duration("per", "The time in which `rate` requests drain.").or(r#""1s""#),
        Field::count("burst", "How many requests may be ahead of the rate.").or("0").overridable(),
        Field::count("delay", "How many of those pass at once. The rest are held.")
            .or("0")
            .overridable(),
    ];

    type State = Excess;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        let [rate, per_ms, burst, delay] =
            ["rate", "per", "burst", "delay"].map(|it| fields.number(it));
        Self::new(rate?, per_ms?, burst?, delay?).ok_or_else(|| {
            FieldError::new("rate", "the rate is below the least, which is one in 1,000 seconds")
        })
    }

    fn advance(&self, state: &mut Excess, from: u64, now: u64) {
        state.idle_ms = state.idle_ms.saturating_add(now - from);
        if self.undrained(state) == 0 {
            *state = Excess::default();
        }
    }

    fn check(&self, state: &Excess, _now: u64, cost: u64) -> Verdict {
        let Some(room) = self.burst.checked_sub(cost - 1) else { return Verdict::Never };
        let excess = self.excess_after(state, cost);
        if excess > u128::from(self.burst) * REQUEST {
            return Verdict::Wait(self.falls_to_in_ms(state, u128::from(room) * REQUEST));
        }
        let late = excess.saturating_sub(u128::from(self.delay) * REQUEST);
        match saturate(late * SECOND_MS / u128::from(self.rate)) {
            0 => Verdict::Allow,
            delay_ms => Verdict::Delay(delay_ms),
        }
    }

    fn take(&self, state: &mut Excess, _now: u64, grant: &Grant) {
        self.hold(state, self.undrained(state) + u128::from(grant.cost()) * REQUEST);
    }

    fn overdraw(&self, state: &mut Excess, now: u64, grant: &Grant) {
        self.take(state, now, grant);
    }

    fn give_back(&self, state: &mut Excess, now: u64, cost: u64) {
        state.held = state.held.saturating_sub(u128::from(cost) * REQUEST);
        self.advance(state, now, now);
    }

    fn undo(&self, state: &mut Excess, now: u64, taken: &Taken<'_, Excess>) {
        // Whatever may have drained since then must not come back twice.
        let mut since = *taken.state();
        self.advance(&mut since, taken.at(), now);
        let cost = u128::from(taken.grant().cost()) * REQUEST;
        state.held = state.held.saturating_sub(cost.min(self.undrained(&since)));
        self.advance(state, now, now);
    }

    fn merge(&self, state: &mut Excess, _now: u64, before: &Excess, after: &Excess) {
        let [own, before, after] = [&*state, before, after].map(|it| self.undrained(it));
        self.hold(state, (own + after).saturating_sub(before));
    }

    fn level(&self, state: &Excess, _now: u64) -> Level {
        let (limit, used) = (self.burst + 1, saturate(self.undrained(state).div_ceil(REQUEST)));
        Level::new(limit.saturating_sub(used), limit, self.falls_to_in_ms(state, 0))
    }

    fn tokens(&self, state: &Excess, _now: u64) -> f64 {
        (self.burst + 1) as f64 - self.undrained(state) as f64 / REQUEST as f64
    }

    fn window_ms(&self) -> Option<u64> {
        let full = Excess { held: u128::from(self.burst + 1) * REQUEST, idle_ms: 0 };
        Some(self.falls_to_in_ms(&full, 0))
    }

    /// A faster config drains what a slower one still counts.
    fn horizon(&self) -> u64 {
        u64::MAX / self.rate
    }

    fn encode(&self, state: &Excess, bytes: &mut Vec<u8>) {
        write(&(state.held, state.idle_ms), bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Excess> {
        let (held, idle_ms) = read_v1(version, bytes)?;
        (held <= 1 << 100).then_some(Excess { held, idle_ms })
    }
}
