//! The total with requests spread over their second. It takes another pass, which nothing waits for.

use tokenweir_analysis::{Setup, SteppedSpread};
use tokenweir_core::Policy;
use tokenweir_logs::Table;
use tokenweir_web_model::protocol::Spread;

/// Some tens of milliseconds of work, after which the page's other requests get their turn.
const ROWS_IN_A_STEP: usize = 16_384;

#[derive(Default)]
pub(crate) struct SecondTotal {
    pending: Option<SteppedSpread>,
    rate_limited: Option<u64>,
}

impl SecondTotal {
    /// A small log gets it at once. Of a large one, the first rows tell whether there will be any.
    pub(crate) fn begin(policy: &Policy, setup: Setup, table: &Table) -> Self {
        let mut total =
            Self { pending: Some(SteppedSpread::new(policy, setup)), rate_limited: None };
        total.decide(table, if table.len() <= ROWS_IN_A_STEP { ROWS_IN_A_STEP } else { 1 });
        total
    }

    pub(crate) fn step(&mut self, table: &Table) {
        self.decide(table, ROWS_IN_A_STEP);
    }

    fn decide(&mut self, table: &Table, rows: usize) {
        if let Some(done) = self.pending.take_if(|it| !it.step(table, rows)) {
            self.rate_limited = done.finish().map(|it| it.rate_limited);
        }
    }

    pub(crate) fn known(&self) -> Spread {
        match self.pending {
            Some(_) => Spread::Pending,
            None => self.rate_limited.map_or(Spread::None, Spread::RateLimited),
        }
    }
}
