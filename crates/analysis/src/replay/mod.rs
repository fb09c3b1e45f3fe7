//! Runs logs through a gateway.

mod blocks;
mod clients;
mod options;
mod report;
mod tally;
mod written;

use tokenweir_core::{Decision, Gateway, Policy, RequestError, driver::Detail};
use tokenweir_logs::{LogError, Needs, Reading, Row, RowSource};
use tokenweir_nginx::NginxConfig;

use self::tally::Tally;
pub use self::{
    options::ReplayOptions,
    report::{
        BlockReport, ClientReport, DenialRun, GroupReport, ReplayReport, ResourceReport,
        RuleReport, WorstMinute,
    },
    tally::all_unknown_notice,
    written::{replay_into, replay_into_with, write_decisions},
};
use crate::{
    Observer, Origin, Replayed, Replayer, Setup,
    nginx::{Comparing, count_unfollowed},
    observer::Source,
    replay_under,
};

/// Decides each row under `policy`. The crate's own page has an example.
pub fn replay(policy: &Policy, rows: &mut impl RowSource) -> Result<ReplayReport, LogError> {
    replay_with(policy, &ReplayOptions::default(), rows)
}

/// Like [`replay`], for a report on some of the rows, by groups, or with retries.
pub fn replay_with(
    policy: &Policy,
    options: &ReplayOptions,
    rows: &mut impl RowSource,
) -> Result<ReplayReport, LogError> {
    report_on(policy, &options.setup(&[policy], Needs::new(), rows)?, rows)
}

pub(crate) fn report_on(
    policy: &Policy,
    setup: &Setup,
    rows: &mut impl RowSource,
) -> Result<ReplayReport, LogError> {
    let compared = NginxConfig::of(policy).filter(|_| setup.waits.is_empty()).map(|_| policy);
    let mut tally = Comparing::new(Tally::new(policy, &setup.lens.by), compared);
    let Replayed { mut reading, if_spread, left_out_rows, mut retries } =
        replay_under([policy], rows, setup, &mut tally)?;
    Ok(ReplayReport {
        unfollowed: count_unfollowed(policy, setup, rows, &mut reading)?,
        agreement: tally.agreement(&reading),
        rate_limited_if_spread: if_spread.map(|totals| totals.rate_limited),
        left_out_rows,
        retries: retries.pop(),
        ..tally.observer.into_report(policy, reading)
    })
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
        Self {
            replayer: Replayer::new(Gateway::new(policy.clone())),
            tally: Tally::new(policy, &[]),
        }
    }

    /// Decides and counts a row. A lease is released after the row's `durationMs`.
    #[inline]
    pub fn decide(&mut self, row: &Row<'_>) -> Result<Decision, RequestError> {
        let request = row.request();
        let origin = Origin { number: 0, source: Source::Apart(&request, &[]) };
        match self.replayer.decide(row, Detail::Levels)? {
            Ok(outcome) => self.tally.decided(0, &outcome, origin),
            Err(answer) => self.tally.undecided(answer.reason),
        }
        Ok(self.replayer.decision(row))
    }

    /// The report on the rows so far, which were read as `reading` says.
    pub fn finish(self, reading: Reading) -> ReplayReport {
        self.tally.into_report(self.replayer.gateway.policy(), reading)
    }
}
