//! Runs logs through a gateway.

mod clients;
mod report;
mod tally;

use std::io::Write;

use tokenweir_core::{
    Decision, Gateway, Policy, Reason, RequestError,
    driver::{Detail, LoneCharge},
};
use tokenweir_logs::{Halt, LogError, Needs, Reading, Row, RowSource, Visitor};

pub use self::report::{
    ClientReport, DenialRun, ReplayReport, ResourceReport, RuleReport, WorstMinute,
};
use self::tally::Tally;
pub use self::tally::all_unknown_notice;
use crate::{DecisionWriter, add_needs};

/// Decides each row under `policy`. The crate's own page has an example.
pub fn replay(policy: &Policy, rows: &mut impl RowSource) -> Result<ReplayReport, LogError> {
    let mut replay = Replay::new(policy);
    let reading = rows.scan_resolved(&add_needs(Needs::new(), policy), policy, &mut replay)?;
    Ok(replay.finish(reading))
}

/// Like [`replay`], and writes each decision to `decisions`.
pub fn replay_into(
    policy: &Policy,
    rows: &mut impl RowSource,
    decisions: &mut DecisionWriter<impl Write>,
) -> Result<ReplayReport, LogError> {
    let mut replay = Replay::new(policy);
    let needs = add_needs(Needs::new().optional("path"), policy);
    let reading =
        rows.scan(&needs, |row| Ok(decisions.write(&row.request(), &replay.decide(row)?)?))?;
    Ok(replay.finish(reading))
}

/// A replay that its caller steps through, to see each decision on the way.
///
/// ```
/// use tokenweir_analysis::{Replay, add_needs};
/// use tokenweir_core::Policy;
/// use tokenweir_logs::{Log, Logs, Needs, ReadOptions, RowSource};
///
/// let policy = Policy::parse("plan=p capacity=1 refill=1\nclient=acme plan=p")?;
/// let log = Log::from_bytes("requests.csv", b"0,acme,GET,/\n100,acme,GET,/");
/// let (mut replay, mut waits) = (Replay::new(&policy), Vec::new());
/// let reading = Logs::new([log], ReadOptions::default()).scan(&add_needs(Needs::new(), &policy), |row| {
///     waits.push(replay.decide(row)?.retry_after_ms());
///     Ok(())
/// })?;
/// assert_eq!((waits, replay.finish(reading).allowed), (vec![None, Some(900)], 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Replay {
    gateway: Gateway,
    tally: Tally,
}

impl Replay {
    /// A replay that has seen no row.
    pub fn new(policy: &Policy) -> Self {
        Self { gateway: Gateway::new(policy.clone()), tally: Tally::new(policy) }
    }

    /// Decides and counts a row. A lease is released after the row's `durationMs`.
    #[inline]
    pub fn decide(&mut self, row: &Row<'_>) -> Result<Decision, RequestError> {
        self.settle(row, Detail::Levels)?;
        Ok(row.decision(&self.gateway, Detail::Levels))
    }

    /// The report on the rows so far, which were read as `reading` says.
    pub fn finish(self, reading: Reading) -> ReplayReport {
        self.tally.into_report(self.gateway.policy(), reading)
    }
}

/// For the playground, which reads the gateway's bill in place of a [`Decision`].
#[doc(hidden)]
impl Replay {
    /// Decides and counts a row, and works out no more than `detail`.
    #[inline]
    pub fn settle(&mut self, row: &Row<'_>, detail: Detail) -> Result<Reason, RequestError> {
        let reason = row.settle(&mut self.gateway, detail)?;
        if let Some(answer) = row.undecided() {
            self.tally.count_undecided(answer.reason);
            return Ok(reason);
        }
        let client_index = self.gateway.client_index();
        self.tally.count_bill(self.gateway.bill(), row.client(), client_index, row.timestamp_ms());
        Ok(reason)
    }

    /// The gateway, with the last row's bill.
    #[inline]
    pub fn gateway(&mut self) -> &mut Gateway {
        &mut self.gateway
    }
}

#[doc(hidden)]
impl Visitor for Replay {
    #[inline]
    fn gateway(&mut self) -> &mut Gateway {
        &mut self.gateway
    }

    #[inline(always)]
    fn lone_charge(&mut self, lone: &LoneCharge<'_>, timestamp_ms: u64) -> bool {
        let (charge, client_index) = self.gateway.settle_lone(lone, timestamp_ms);
        self.tally.count_lone(lone, &charge, client_index, timestamp_ms);
        true
    }

    fn row(&mut self, row: &Row<'_>) -> Result<(), Halt> {
        self.settle(row, Detail::Verdicts)?;
        Ok(())
    }
}
