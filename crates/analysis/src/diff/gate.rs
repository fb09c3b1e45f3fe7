//! The bounds that make a diff a gate in CI.

use serde::{Deserialize, Serialize};
use tokenweir_logs::LogError;

use super::DiffReport;
use crate::{Bound, amounts::duration_ms, text};

/// A gate trusts logs that lack up to this many of each hundred rows.
const MOST_MISSING_PERCENT: u128 = 1;

/// What a change of config may do. The default has no bound.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Gate {
    /// How many of the reported rows may be newly denied: a count, or a share such as `0.1%`.
    #[cfg_attr(feature = "typescript", tsify(type = "string | number"))]
    pub max_newly_denied: Option<Bound>,
    /// How many may be newly allowed.
    #[cfg_attr(feature = "typescript", tsify(type = "string | number"))]
    pub max_newly_allowed: Option<Bound>,
    /// For how long the new config may hold a request, such as `2s`.
    pub max_delay: Option<String>,
    /// Whether some row must meet each change between the configs.
    pub require_coverage: bool,
}

/// What a gate has made of a change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GateVerdict {
    /// Whether the change keeps to every bound.
    pub passed: bool,
    /// Each bound that it breaks, in words.
    pub failures: Vec<String>,
}

impl Gate {
    /// Fails if a bound cannot be read, which is best learnt before the logs are.
    pub fn check(&self) -> Result<(), LogError> {
        self.max_delay_ms().map(drop)
    }

    /// Sets the report's `gate`, if there is any bound. Logs that say too little are an error, since
    /// those would let any change pass.
    pub fn judge(&self, report: &mut DiffReport) -> Result<(), LogError> {
        if *self == Self::default() {
            return Ok(());
        }
        let DiffReport { old, newly_denied, newly_allowed, new_delays, .. } = *report;
        let rows = old.allowed() + old.rate_limited() + old.unknown_client() + old.blocked();
        check_evidence(report, rows)?;

        let mut failures = Vec::new();
        for (bound, count, verb, flag) in [
            (self.max_newly_denied, newly_denied, "denies", "--max-newly-denied"),
            (self.max_newly_allowed, newly_allowed, "allows", "--max-newly-allowed"),
        ] {
            if let Some(most) = bound.map(|it| it.of(rows)).filter(|&most| count > most) {
                let count = text::counted(count, "request");
                failures
                    .push(format!("the change newly {verb} {count}, and `{flag}` allows {most}"));
            }
        }
        let longest_ms = new_delays.map_or(0, |delays| delays.max_ms);
        if let Some(most_ms) = self.max_delay_ms()?.filter(|&most_ms| longest_ms > most_ms) {
            failures.push(format!(
                "the new config holds a request for {longest_ms} ms, and `--max-delay` allows {most_ms} ms"
            ));
        }
        if self.require_coverage && !report.unmet_changes.is_empty() {
            failures.push(format!(
                "the configs have {} that no row met, and `--require-coverage` allows none",
                text::counted(report.unmet_changes.len() as u64, "change")
            ));
        }
        report.gate = Some(GateVerdict { passed: failures.is_empty(), failures });
        Ok(())
    }

    fn max_delay_ms(&self) -> Result<Option<u64>, LogError> {
        let read =
            self.max_delay.as_deref().map(|it| if it == "0" { Ok(0) } else { duration_ms(it) });
        read.transpose().map_err(|cause| LogError::Options(format!("`--max-delay`: {cause}")))
    }
}

fn check_evidence(
    DiffReport { reading, left_out_rows, .. }: &DiffReport,
    reported: u64,
) -> Result<(), LogError> {
    let (lost, skipped) = (reading.lost_rows, reading.skipped_rows);
    // Rows that a service answered without its store are read, and neither decided nor skipped.
    let read = reading.logs.iter().map(|log| log.rows).sum::<u64>().max(reported + skipped);
    let (missing, all) = (lost.saturating_add(skipped), lost.saturating_add(read));
    let cause = if reported == 0 {
        if left_out_rows.is_some_and(|it| it > 0) {
            "no row was chosen"
        } else {
            "no row was decided"
        }
        .to_owned()
    } else if u128::from(missing) * 100 > u128::from(all) * MOST_MISSING_PERCENT {
        format!(
            "over {MOST_MISSING_PERCENT}% of the rows are missing ({lost} lost and {skipped} \
             skipped, of {all})"
        )
    } else {
        return Ok(());
    };
    Err(LogError::Options(format!(
        "{cause}, so the gate cannot judge the change: give it a complete log of typical traffic"
    )))
}
