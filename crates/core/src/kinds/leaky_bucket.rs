use alloc::vec::Vec;

use super::{read_v1, rescale, saturate, write};
use crate::kind::{Field, FieldError, Fields, Grant, Level, RuleKind, Taken, Verdict};

/// `leakyBucket`: spaces requests evenly, by delaying each until the earlier ones have drained.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LeakyBucket {
    /// Tokens for each `per`, and so also units for each millisecond.
    rate: u128,
    per_ms: u64,
    /// The largest backlog that drains within `maxDelay`.
    most_units: u128,
}

/// What has yet to drain, in units of which `per` in milliseconds make a token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Backlog(u128);

impl LeakyBucket {
    fn units(&self, cost: u64) -> u128 {
        u128::from(cost) * u128::from(self.per_ms)
    }

    fn drains_in_ms(&self, units: u128) -> u64 {
        saturate(units.div_ceil(self.rate))
    }

    /// How many requests of cost 1 would pass at once. The last may find the backlog at its most.
    fn room(&self, backlog: u128) -> u64 {
        self.most_units.checked_sub(backlog).map_or(0, |free| saturate(free / self.units(1) + 1))
    }
}

impl RuleKind for LeakyBucket {
    const NAME: &'static str = "leakyBucket";
    const FIELDS: &'static [Field] = &[
        Field::amount("rate", "The tokens that drain each `per`.").overridable(),
        Field::duration("per", "The time in which `rate` tokens drain.").or(r#""1s""#),
        Field::duration_or_zero("maxDelay", "The longest that a request is held, not denied."),
    ];

    type State = Backlog;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        let rate = u128::from(fields.number("rate")?);
        let most_units = rate * u128::from(fields.number("maxDelay")?);
        Ok(Self { rate, per_ms: fields.number("per")?, most_units })
    }

    fn advance(&self, backlog: &mut Backlog, from: u64, now: u64) {
        backlog.0 = backlog.0.saturating_sub(u128::from(now - from) * self.rate);
    }

    fn check(&self, backlog: &Backlog, _now: u64, _cost: u64) -> Verdict {
        match backlog.0 {
            0 => Verdict::Allow,
            units if units <= self.most_units => Verdict::Delay(self.drains_in_ms(units)),
            units => Verdict::Wait(self.drains_in_ms(units - self.most_units)),
        }
    }

    fn take(&self, backlog: &mut Backlog, _now: u64, grant: &Grant) {
        backlog.0 += self.units(grant.cost());
    }

    fn overdraw(&self, backlog: &mut Backlog, _now: u64, grant: &Grant) {
        // Half of the range leaves room for anything that is taken afterwards.
        backlog.0 = backlog.0.saturating_add(self.units(grant.cost())).min(u128::MAX / 2);
    }

    fn give_back(&self, backlog: &mut Backlog, _now: u64, cost: u64) {
        backlog.0 = backlog.0.saturating_sub(self.units(cost));
    }

    fn undo(&self, backlog: &mut Backlog, now: u64, taken: &Taken<'_, Backlog>) {
        // Whatever may have drained since then must not come back twice.
        let mut undrained = *taken.state();
        self.advance(&mut undrained, taken.at(), now);
        backlog.0 = backlog.0.saturating_sub(self.units(taken.grant().cost()).min(undrained.0));
    }

    fn merge(&self, backlog: &mut Backlog, _now: u64, before: &Backlog, after: &Backlog) {
        backlog.0 = backlog.0.saturating_add(after.0).saturating_sub(before.0);
    }

    fn level(&self, backlog: &Backlog, _now: u64) -> Level {
        Level::new(self.room(backlog.0), self.room(0), self.drains_in_ms(backlog.0))
    }

    fn tokens(&self, backlog: &Backlog, _now: u64) -> f64 {
        let free = (self.most_units + self.units(1)).saturating_sub(backlog.0);
        (free as f64 / self.per_ms as f64).min(self.room(0) as f64)
    }

    fn window_ms(&self) -> Option<u64> {
        Some(self.drains_in_ms(self.units(self.room(0))))
    }

    /// The time in which a token drains, in fractions of a millisecond. A faster config drains
    /// what a slower one still counts.
    fn horizon(&self) -> u64 {
        saturate((u128::from(self.per_ms) << 28) / self.rate)
    }

    fn encode(&self, backlog: &Backlog, bytes: &mut Vec<u8>) {
        write(&(backlog.0, self.per_ms), bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Backlog> {
        let (units, per_ms) = read_v1(version, bytes)?;
        rescale(units, per_ms, self.per_ms).map(Backlog)
    }
}
