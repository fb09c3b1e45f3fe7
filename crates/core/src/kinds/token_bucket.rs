use alloc::vec::Vec;

use super::{read, rescale, saturate, write};
use crate::kind::{Field, FieldError, Fields, Grant, Level, RuleKind, Taken, Verdict};

/// `tokenBucket`: holds up to `capacity` tokens, and gains `refill` each `per`, continuously.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TokenBucketRule {
    capacity: u64,
    /// Tokens for each `per`, and so also units for each millisecond.
    refill: u64,
    per_ms: u64,
    capacity_units: u64,
    /// Usage above this is forgotten.
    ceiling_units: u64,
}

/// What is spent, in units of which `per` in milliseconds make a token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spent {
    used: u64,
    /// What was overdrawn beyond the capacity. Refill pays it first, and no ceiling cuts it.
    debt: u64,
}

impl Spent {
    #[inline(always)]
    fn total(self) -> u64 {
        self.used.saturating_add(self.debt)
    }

    #[inline(always)]
    fn lower(&mut self, units: u64) {
        self.used = self.used.saturating_sub(units.saturating_sub(self.debt));
        self.debt = self.debt.saturating_sub(units);
    }
}

impl TokenBucketRule {
    /// `None` if a number is zero, or the capacity in units is not below 2^63.
    pub fn new(capacity: u64, refill: u64, per_ms: u64) -> Option<Self> {
        let capacity_units = capacity.checked_mul(per_ms)?;
        let is_valid = refill > 0 && (1..1 << 63).contains(&capacity_units);
        is_valid.then_some(Self {
            capacity,
            refill,
            per_ms,
            capacity_units,
            ceiling_units: capacity_units,
        })
    }

    #[inline]
    fn units_left(&self, spent: Spent) -> u64 {
        self.capacity_units.saturating_sub(spent.total())
    }

    /// Adds usage, and what passes the capacity as debt.
    fn raise(&self, spent: &mut Spent, units: u64) {
        let fitting = units.min(self.units_left(*spent));
        spent.used += fitting;
        spent.debt = spent.debt.saturating_add(units - fitting).min(u64::MAX - spent.used);
    }
}

impl RuleKind for TokenBucketRule {
    const NAME: &'static str = "tokenBucket";
    const FIELDS: &'static [Field] = &[
        Field::amount("capacity", "The most tokens that the bucket holds.").overridable(),
        Field::amount("refill", "The tokens that it gains each `per`.").overridable(),
        Field::duration("per", "The time in which it gains `refill` tokens.").or(r#""1s""#),
    ];

    const CAN_RESERVE: bool = true;
    const STATE_VERSION: u8 = 2;

    type State = Spent;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        let (refill, per_ms) = (fields.number("refill")?, fields.number("per")?);
        let with_capacity = |capacity| {
            Self::new(capacity, refill, per_ms).ok_or_else(|| {
                FieldError::new("capacity", "`capacity` times `per` in ms must be below 2^63")
                    .with_hint("give the same rate over a shorter `per`")
            })
        };
        let ceiling_units = with_capacity(fields.ceiling("capacity")?)?.capacity_units;
        Ok(Self { ceiling_units, ..with_capacity(fields.number("capacity")?)? })
    }

    #[inline(always)]
    fn advance(&self, spent: &mut Spent, from: u64, now: u64) {
        let refilled = match (u32::try_from(now - from), u32::try_from(self.refill)) {
            // In wasm, a product that may overflow takes a library call.
            (Ok(elapsed), Ok(refill)) => u64::from(elapsed) * u64::from(refill),
            // One that saturates is no less than any bucket can have spent, so this is exact too.
            _ => (now - from).saturating_mul(self.refill),
        };
        spent.used = spent.used.min(self.ceiling_units);
        spent.lower(refilled);
    }

    #[inline(always)]
    fn check(&self, spent: &Spent, _now: u64, cost: u64) -> Verdict {
        if cost > self.capacity {
            return Verdict::Never;
        }
        match spent.total().saturating_sub(self.capacity_units - cost * self.per_ms) {
            0 => Verdict::Allow,
            lacking => Verdict::Wait(lacking.div_ceil(self.refill)),
        }
    }

    #[inline(always)]
    fn take(&self, spent: &mut Spent, _now: u64, grant: &Grant) {
        spent.used += grant.cost() * self.per_ms;
    }

    fn give_back(&self, spent: &mut Spent, _now: u64, cost: u64) {
        spent.lower(cost.saturating_mul(self.per_ms));
    }

    fn overdraw(&self, spent: &mut Spent, _now: u64, grant: &Grant) {
        self.raise(spent, grant.cost().saturating_mul(self.per_ms));
    }

    /// A token counts from when it is taken, and belongs to no window.
    fn reserve_lasts_ms(&self, _spent: &Spent, _now: u64) -> u64 {
        u64::MAX
    }

    fn undo(&self, spent: &mut Spent, now: u64, taken: &Taken<'_, Spent>) {
        // Whatever the refill may have covered since then must not come back twice.
        let mut uncovered = *taken.state();
        self.advance(&mut uncovered, taken.at(), now);
        let owed = taken.grant().cost().saturating_mul(self.per_ms).min(uncovered.total());
        spent.lower(owed);
    }

    fn merge(&self, spent: &mut Spent, _now: u64, before: &Spent, after: &Spent) {
        match after.total().checked_sub(before.total()) {
            Some(more) => self.raise(spent, more),
            None => spent.lower(before.total() - after.total()),
        }
    }

    #[inline(always)]
    fn level(&self, spent: &Spent, _now: u64) -> Level {
        let counted = Spent { used: spent.used.min(self.ceiling_units), ..*spent };
        let reset_after_ms = counted.total().div_ceil(self.refill);
        Level::new(self.units_left(*spent) / self.per_ms, self.capacity, reset_after_ms)
    }

    fn tokens(&self, spent: &Spent, _now: u64) -> f64 {
        let left =
            i128::from(self.capacity_units.saturating_sub(spent.used)) - i128::from(spent.debt);
        left as f64 / self.per_ms as f64
    }

    fn window_ms(&self) -> Option<u64> {
        Some(self.capacity_units.div_ceil(self.refill))
    }

    fn horizon(&self) -> u64 {
        self.ceiling_units / self.per_ms
    }

    fn encode(&self, spent: &Spent, bytes: &mut Vec<u8>) {
        write(&(spent.used, self.per_ms, spent.debt), bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Spent> {
        let (used, per_ms, debt): (u64, u64, u64) = match version {
            1 => read(bytes).map(|(used, per_ms)| (used, per_ms, 0))?,
            2 => read(bytes)?,
            _ => return None,
        };
        let own = |units: u128| rescale(units, per_ms, self.per_ms).map(saturate);
        // Rounding each up by itself could add up to more than rounding their sum does.
        let (total, debt) = (own(u128::from(used) + u128::from(debt))?, own(debt.into())?);
        Some(Spent { used: total - debt, debt })
    }
}
