//! What the page shows of a replay before it asks for anything.

use std::cmp::Reverse;

use tokenweir_analysis::all_unknown_notice;
use tokenweir_core::driver::CompactSort;
use tokenweir_web_model::protocol::{
    Counts, LogSummary, Outcome, Problem, Retries, Severity, Summary,
};
use tokenweir_web_model::words::counted;

use crate::problems::{self, in_page_terms};
use crate::run::Run;

impl Run {
    pub(crate) fn summary(&self) -> Summary {
        let (reading, clients) = (&self.replayed.reading, &self.clients.counts);
        let mut rules = self.verdicts.objections_by_name(&self.config.policy);
        rules.compact_sort_by_key(|&(_, count)| Reverse(count));
        let skipped = Some(reading.skipped_rows).filter(|&rows| rows > 0);
        let skipped = skipped.map(|rows| format!("skipped {}", counted(rows, "bad row")));
        let totals: Counts = clients.iter().copied().sum();
        let all_unknown =
            (totals[Outcome::Unknown] == totals.total().max(1)).then(all_unknown_notice);
        let notices =
            reading.notices.iter().chain(&all_unknown).map(|it| in_page_terms(&it.message));
        let undecided = self.source.table.len() as u64 - u64::from(totals.requests());
        let retries = self.replayed.retries.first().map(|report| {
            let spans = [&report.busiest_second_without_retries, &report.busiest_second];
            Retries { busiest_second: spans.map(|span| span.requests), ..self.retries }
        });
        Summary {
            totals,
            times: self.log.times,
            clients: clients.iter().filter(|it| it[Outcome::Unknown] < it.total()).count(),
            throttled_clients: clients.iter().filter(|it| it[Outcome::RateLimited] > 0).count(),
            longest_name: self.clients.longest_name(),
            longest_lane: self.lanes().longest_name(),
            left_out_rows: if self.leaves_rows_out() { undecided } else { 0 },
            held: self.held,
            retries,
            bans: self.ban_summary(),
            spread: self.spread.known(),
            rules,
            log: self.log_summary(),
            notices: skipped.into_iter().chain(notices).collect(),
            comparison: None,
        }
    }

    fn log_summary(&self) -> LogSummary {
        let reading = &self.replayed.reading;
        let logs = &reading.logs;
        let mut formats: Vec<_> = logs.iter().map(|log| log.format.name()).collect();
        formats.dedup();
        let columns = logs.first().into_iter().flat_map(|log| &log.columns);
        let renamed = columns
            .filter(|_| formats != ["gateway"])
            .filter(|(attribute, column)| attribute != column);
        let address = logs.iter().find_map(|log| log.address.as_ref());
        let skipped = reading.first_skipped_rows.iter().map(|row| {
            let problem = Problem {
                excerpt: problems::excerpt(&self.secrets.shown_error(&row.error)),
                ..problems::of(Severity::Warning, &row.error)
            };
            if logs.len() == 1 { problem } else { problems::in_file(problem, &logs[row.log].name) }
        });
        LogSummary {
            format: formats.join(", "),
            columns: renamed
                .map(|(attribute, column)| format!("{attribute} from {column}"))
                .chain(address.map(|how| format!("address is {how}")))
                .collect(),
            skipped: skipped.collect(),
            has_secret_ids: self.has_secret_ids(),
        }
    }
}
