//! What holds for a log of any format.

use std::sync::LazyLock;

use tokenweir_analysis::{Replay, ReplayReport, add_needs};
use tokenweir_core::Policy;
use tokenweir_logs::{
    DateOrder, Log, LogError, LogFormat, Logs, Needs, ReadOptions, RowSource, TimeUnit,
};

use crate::EVERY_KIND;

/// Under a plan file, a replay takes its quickest way.
static PLANS: LazyLock<Policy> = LazyLock::new(|| {
    Policy::parse(include_str!("../seeds/plan_file/plans.conf")).expect("the plans are valid")
});

/// Replays a log at once and row by row, which must give the same report or the same error.
pub fn replay(format: LogFormat, log: &[u8]) {
    // The length picks the options, so that an input is a log and nothing else.
    let is_on = |bit: u32| log.len() >> bit & 1 == 1;
    let policy = if is_on(0) { &*PLANS } else { &*EVERY_KIND };
    let mut options = ReadOptions::default();
    options.log_format = format;
    options.skip_bad_rows = is_on(1);
    options.sort = is_on(2) && is_on(3);
    if is_on(4) && is_on(5) {
        options.time_unit = Some(if is_on(6) { TimeUnit::Excel } else { TimeUnit::Seconds });
        options.date_order = Some(DateOrder::MonthFirst);
        options.time_zone = Some("-03:30".to_owned());
    }
    let logs = || Logs::new([Log::from_bytes("log", log)], options.clone());

    let outcomes = [tokenweir_analysis::replay(policy, &mut logs()), row_by_row(policy, logs())];
    let [at_once, by_row] = outcomes.map(|outcome| outcome.map_err(|error| error.to_string()));
    assert_eq!(at_once, by_row);
}

fn row_by_row(policy: &Policy, mut logs: Logs<'_>) -> Result<ReplayReport, LogError> {
    let mut replay = Replay::new(policy);
    let needs = add_needs(Needs::new(), policy);
    let reading = logs.scan(&needs, |row| Ok(replay.decide(row).map(drop)?))?;
    Ok(replay.finish(reading))
}
