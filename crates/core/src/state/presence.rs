//! A column of clocks alone, which holds the stats of unlisted clients where no rule's column can.

use alloc::{sync::Arc, vec::Vec};

use super::{AnyColumn, Parameters, table::Variants};
use crate::kind::{Field, FieldError, Fields, Grant, Level, RuleKind, Verdict};

pub(super) fn new_column() -> AnyColumn {
    Variants(Arc::new([Presence])).new_column()
}

struct Presence;

impl RuleKind for Presence {
    const NAME: &'static str = "presence";
    const FIELDS: &'static [Field] = &[];

    type State = ();

    fn parse(_: &Fields) -> Result<Self, FieldError> {
        Ok(Self)
    }

    fn advance(&self, (): &mut (), _from: u64, _now: u64) {}

    fn check(&self, (): &(), _now: u64, _cost: u64) -> Verdict {
        Verdict::Allow
    }

    fn take(&self, (): &mut (), _now: u64, _: &Grant) {}

    fn give_back(&self, (): &mut (), _now: u64, _cost: u64) {}

    fn level(&self, (): &(), _now: u64) -> Level {
        Level::default()
    }

    fn encode(&self, (): &(), _: &mut Vec<u8>) {}

    fn decode(&self, _version: u8, _: &[u8]) -> Option<()> {
        Some(())
    }
}
