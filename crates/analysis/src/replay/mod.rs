//! Runs logs through a gateway.

mod blocks;
mod clients;
mod report;
mod tally;

use std::io::Write;

use tokenweir_core::{Decision, Gateway, Policy, RequestError, driver::Detail};
use tokenweir_logs::{LogError, Needs, Reading, Row, RowSource};

pub use self::report::{
    BlockReport, ClientReport, DenialRun, ReplayReport, ResourceReport, RuleReport, WorstMinute,
};
use self::tally::Tally;
pub use self::tally::all_unknown_notice;
use crate::{DecisionWriter, Observer, Replayed, Replayer, add_needs, replay_under};

/// Decides each row under `policy`. The crate's own page has an example.
pub fn replay(policy: &Policy, rows: &mut impl RowSource) -> Result<ReplayReport, LogError> {
    replay_with(policy, rows, &add_needs(Needs::new(), policy))
}

fn replay_with(
    policy: &Policy,
    rows: &mut impl RowSource,
    needs: &Needs,
) -> Result<ReplayReport, LogError> {
    let mut tally = Tally::new(policy);
    let Replayed { reading, if_spread } = replay_under([policy], rows, needs, &mut tally)?;
    let rate_limited_if_spread = if_spread.map(|totals| totals.rate_limited);
    Ok(ReplayReport { rate_limited_if_spread, ..tally.into_report(policy, reading) })
}

/// Like [`replay`], and writes each decision to `decisions`. It goes through the rows twice, so
/// that nothing is written of logs that turn out to be at fault.
pub fn replay_into(
    policy: &Policy,
    rows: &mut impl RowSource,
    decisions: &mut DecisionWriter<impl Write>,
) -> Result<ReplayReport, LogError> {
    let mut replay = Replay::new(policy);
    let needs = add_needs(Needs::new().optional("path"), policy);
    let ReplayReport { rate_limited_if_spread, .. } = replay_with(policy, rows, &needs)?;
    let reading =
        rows.scan(&needs, |row| Ok(decisions.write(&row.request(), &replay.decide(row)?)?))?;
    Ok(ReplayReport { rate_limited_if_spread, ..replay.finish(reading) })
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
    replayer: Replayer,
    tally: Tally,
}

impl Replay {
    /// A replay that has seen no row.
    pub fn new(policy: &Policy) -> Self {
        Self { replayer: Replayer::new(Gateway::new(policy.clone())), tally: Tally::new(policy) }
    }

    /// Decides and counts a row. A lease is released after the row's `durationMs`.
    #[inline]
    pub fn decide(&mut self, row: &Row<'_>) -> Result<Decision, RequestError> {
        match self.replayer.decide(row, Detail::Levels)? {
            Ok(outcome) => self.tally.decided(0, &outcome),
            Err(answer) => self.tally.undecided(answer.reason),
        }
        Ok(self.replayer.decision(row))
    }

    /// The report on the rows so far, which were read as `reading` says.
    pub fn finish(self, reading: Reading) -> ReplayReport {
        self.tally.into_report(self.replayer.gateway.policy(), reading)
    }
}
