//! A replay that writes each decision.

use std::io::{self, Write};

use tokenweir_core::{Gateway, Policy, driver::Detail};
use tokenweir_logs::{LogError, Needs, RowSource};

use super::{ReplayOptions, ReplayReport, report_on};
use crate::{DecisionWriter, Replayer, pass::Setup, retries::Retries, selection::Marks};

/// Like [`replay`](super::replay), and writes each decision to `decisions`. It goes through the rows
/// twice, so that nothing is written of logs that turn out to be at fault.
pub fn replay_into(
    policy: &Policy,
    rows: &mut impl RowSource,
    decisions: &mut DecisionWriter<impl Write>,
) -> Result<ReplayReport, LogError> {
    replay_into_with(policy, &ReplayOptions::default(), rows, decisions)
}

/// Like [`replay_into`], and writes each try of each row that `options` choose.
pub fn replay_into_with(
    policy: &Policy,
    options: &ReplayOptions,
    rows: &mut impl RowSource,
    decisions: &mut DecisionWriter<impl Write>,
) -> Result<ReplayReport, LogError> {
    let setup = options.setup(&[policy], Needs::new().optional("path"), rows)?;
    let report = report_on(policy, &setup, rows)?;
    write_decisions(policy, &setup, rows, decisions).map(|()| report)
}

/// The second pass of [`replay_into_with`], for rows that are known to replay.
#[doc(hidden)]
pub fn write_decisions(
    policy: &Policy,
    setup: &Setup,
    rows: &mut impl RowSource,
    decisions: &mut DecisionWriter<impl Write>,
) -> Result<(), LogError> {
    let mut replayer = Replayer::new(Gateway::new(policy.clone()));
    let (mut retries, mut marks) = (Retries::new(&setup.waits), Marks::default());
    rows.scan(&setup.needs, |row| {
        if !row.continues_a_call() {
            write_retries(row.timestamp_ms(), &mut retries, &mut replayer, decisions)?;
        }
        marks.clear();
        setup.lens.mark(&row.request(), &mut marks);
        if let Ok(outcome) = replayer.decide(row, Detail::Levels)? {
            retries.follow(&outcome, (row, 0), (&marks, 0));
        }
        if marks.is_chosen(0) {
            decisions.write(&row.request(), &replayer.decision(row))?;
        }
        Ok(())
    })?;
    write_retries(u64::MAX, &mut retries, &mut replayer, decisions).map_err(LogError::Write)
}

fn write_retries(
    until_ms: u64,
    retries: &mut Retries<'_>,
    replayer: &mut Replayer,
    decisions: &mut DecisionWriter<impl Write>,
) -> io::Result<()> {
    let mut written = Ok(());
    retries.decide_until(until_ms, (replayer, Detail::Levels), |replayer, retry, _| {
        if retry.shares.is_some() && written.is_ok() {
            let request = retry.request.as_request().time(replayer.outcome().now_ms);
            written = decisions.write(&request, &replayer.last_decision());
        }
    });
    written
}
