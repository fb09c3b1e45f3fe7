//! `minimumGap`: at least `gap` between two calls. It uses the public API alone.

use tokenweir_core::kind::{Field, FieldError, Fields, Grant, Level, RuleKind, Verdict};

/// One rule's parameters.
pub(crate) struct MinimumGap {
    gap_ms: u64,
}

impl MinimumGap {
    fn wait_ms(&self, last_call: Option<u64>, now: u64) -> u64 {
        last_call.map_or(0, |at| self.gap_ms.saturating_sub(now.saturating_sub(at)))
    }
}

impl RuleKind for MinimumGap {
    const NAME: &'static str = "minimumGap";
    const FIELDS: &'static [Field] =
        &[Field::duration("gap", "The least time between two calls.").overridable()];

    /// The time of the last call, while it still matters.
    type State = Option<u64>;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        Ok(Self { gap_ms: fields.number("gap")? })
    }

    fn advance(&self, last_call: &mut Option<u64>, _from: u64, now: u64) {
        if self.wait_ms(*last_call, now) == 0 {
            *last_call = None;
        }
    }

    /// A call is a call, whatever it costs.
    fn check(&self, last_call: &Option<u64>, now: u64, _cost: u64) -> Verdict {
        match self.wait_ms(*last_call, now) {
            0 => Verdict::Allow,
            wait => Verdict::Wait(wait),
        }
    }

    fn take(&self, last_call: &mut Option<u64>, now: u64, _grant: &Grant) {
        *last_call = Some(now);
    }

    fn give_back(&self, last_call: &mut Option<u64>, _now: u64, cost: u64) {
        last_call.take_if(|_| cost > 0);
    }

    fn level(&self, last_call: &Option<u64>, now: u64) -> Level {
        let wait = self.wait_ms(*last_call, now);
        Level::new(u64::from(wait == 0), 1, wait)
    }

    fn encode(&self, last_call: &Option<u64>, bytes: &mut Vec<u8>) {
        bytes.extend(last_call.iter().flat_map(|at| at.to_le_bytes()));
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Option<u64>> {
        match (version, bytes) {
            (1, []) => Some(None),
            (1, _) => Some(Some(u64::from_le_bytes(bytes.try_into().ok()?))),
            _ => None,
        }
    }
}
