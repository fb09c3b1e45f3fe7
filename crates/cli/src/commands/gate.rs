//! The bounds that make `diff` a gate in CI.

use tokenweir_analysis::DiffReport;

use crate::{failure::Failure, print::text::counted};

/// A gate trusts logs that lack up to this many of each hundred rows.
const MOST_MISSING_PERCENT: u128 = 1;

#[derive(clap::Args)]
pub(super) struct GateArgs {
    /// Exit with status 1 if more than this many requests are newly denied
    #[arg(long, value_name = "N")]
    max_newly_denied: Option<u64>,

    /// Exit with status 1 if the configs differ in something that no row met
    #[arg(long)]
    require_coverage: bool,
}

impl GateArgs {
    /// Under a bound, refuses logs that say too little, since those would let any change pass.
    pub(super) fn check_evidence(&self, report: &DiffReport) -> Result<(), Failure> {
        if self.max_newly_denied.is_none() && !self.require_coverage {
            return Ok(());
        }
        let DiffReport { old, reading, .. } = report;
        let decided = old.allowed() + old.rate_limited() + old.unknown_client() + old.blocked();
        let (lost, skipped) = (reading.lost_rows, reading.skipped_rows);
        // Rows that a service answered without its store are read, and neither decided nor skipped.
        let read = reading.logs.iter().map(|log| log.rows).sum::<u64>().max(decided + skipped);
        let (missing, all) = (lost.saturating_add(skipped), lost.saturating_add(read));
        let cause = if decided == 0 {
            "no row was decided".to_owned()
        } else if u128::from(missing) * 100 > u128::from(all) * MOST_MISSING_PERCENT {
            format!(
                "over {MOST_MISSING_PERCENT}% of the rows are missing ({lost} lost and {skipped} \
                 skipped, of {all})"
            )
        } else {
            return Ok(());
        };
        Err(Failure::Message(format!(
            "{cause}, so the gate cannot judge the change: give it a complete log of typical traffic"
        )))
    }

    /// Fails if the report is beyond any bound, and names each.
    pub(super) fn judge(&self, report: &DiffReport) -> Result<(), Failure> {
        let mut causes = Vec::new();
        if let Some(most) = self.max_newly_denied.filter(|&most| report.newly_denied > most) {
            causes.push(format!(
                "the change newly denies {}, and `--max-newly-denied` allows {most}",
                counted(report.newly_denied, "request")
            ));
        }
        if self.require_coverage && !report.unmet_changes.is_empty() {
            causes.push(format!(
                "the configs have {} that no row met, and `--require-coverage` allows none",
                counted(report.unmet_changes.len() as u64, "change")
            ));
        }
        if causes.is_empty() { Ok(()) } else { Err(Failure::Gate(causes.join("; "))) }
    }
}
