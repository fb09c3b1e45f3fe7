//! What the user is told of how logs were read.

use tokenweir_core::Quoted;

use crate::{
    LogError, Needs, Notice, NoticeKind, ReadOptions, Reading,
    fields::Role,
    findings::{Findings, LogFacts, STEPS},
    reading::Skipped,
    unclear,
};

/// How `logs` were read for somebody with `needs`, who has refused the rows in `refused`.
/// It fails if the logs cannot tell what is needed.
pub(crate) fn reading(
    logs: &[LogFacts],
    refused: Skipped,
    needs: &Needs,
    options: &ReadOptions,
) -> Result<Reading, LogError> {
    let mut all = Findings { skipped: refused, ..Findings::default() };
    logs.iter().for_each(|log| all.add(log.findings.clone()));
    unclear::check(logs, &all, needs, options)?;
    let mut notices = all.notices(needs, options);
    notices.extend(out_of_order(logs));
    let Findings { lost_rows, reloads, restarts, .. } = all;
    let logs = logs.iter().map(|log| log.summary.clone()).collect();
    Ok(Reading { logs, lost_rows, reloads, restarts, notices, ..all.skipped.into_reading() })
}

fn out_of_order(logs: &[LogFacts]) -> Option<Notice> {
    // A decision log's times step back a little where threads raced, and that is how they decided.
    let late = logs.iter().filter(|log| !log.findings.is_decision_log).map(|log| log.late_rows);
    let (count, most_ms) =
        late.fold((0, 0), |(count, most), it| (count + it.count, it.most_ms.max(most)));
    let message = format!(
        "{} out of order, by up to {most_ms} ms, and decided as they stand. `--sort` orders them by time",
        counted(count, "row")
    );
    (count > 0).then(|| Notice::new(NoticeKind::OutOfOrder, message))
}

impl Findings {
    fn notices(&self, needs: &Needs, options: &ReadOptions) -> Vec<Notice> {
        let mut notices = self.passed_over();
        notices.extend(self.broken_runs());
        if self.rows == 0 {
            notices.push(Notice::new(NoticeKind::NoRequests, "the log has no requests"));
            return notices;
        }
        notices.extend(self.no_client());
        let has_use = |name: &str| Role::of_attribute(name).is_some() || needs.get(name).is_some();
        notices.extend(
            options.columns.keys().chain(options.set.keys()).filter(|name| !has_use(name)).map(
                |name| {
                    let message = format!("nothing here uses {}, so it was not read", Quoted(name));
                    Notice::new(NoticeKind::PassedOver, message)
                },
            ),
        );
        if !self.is_decision_log {
            notices.extend(self.defaults_used(needs));
            notices.extend(self.coarse_times());
        }
        notices
    }

    fn defaults_used(&self, needs: &Needs) -> impl Iterator<Item = Notice> {
        let lacking = needs.iter().filter(|it| it.has_default && !self.present.contains(&it.name));
        lacking.map(|need| {
            let (quoted, flag) = (Quoted(&need.name), need.name.escape_debug());
            let message = format!(
                "the log has no column for {quoted}, so every row gets the config's default. \
                 `--column {flag}=NAME` takes it from a column, and `--set {flag}=VALUE` gives all rows one"
            );
            Notice::new(NoticeKind::DefaultUsed, message)
        })
    }

    fn broken_runs(&self) -> impl Iterator<Item = Notice> {
        let gap = format!("the service lost {}", counted(self.lost_rows, "row"));
        let count = self.reloads + self.restarts;
        let breaks = format!("the service was reloaded or restarted {}", counted(count, "time"));
        let causes = [(self.lost_rows, gap), (count, breaks)];
        causes.into_iter().filter(|(count, _)| *count > 0).map(|(_, cause)| {
            let message = format!("{cause}, so later decisions may differ from those in its log");
            Notice::new(NoticeKind::BrokenRun, message)
        })
    }

    fn passed_over(&self) -> Vec<Notice> {
        let kinds = [
            (self.title_lines, "above the header"),
            (self.comments, "with `#` in front"),
            (self.server_messages, "with the server's own messages, which are not requests"),
        ];
        let found = kinds.into_iter().filter(|(count, _)| *count > 0);
        let lines =
            found.map(|(count, which)| format!("passed over {} {which}", counted(count, "line")));
        lines.map(|message| Notice::new(NoticeKind::PassedOver, message)).collect()
    }

    fn no_client(&self) -> Option<Notice> {
        let cause = match self.rows_without_client {
            0 => return None,
            count if count == self.rows => "the log has no user or address, so every row is".into(),
            count => format!("no user or address in {}, counted as", counted(count, "row")),
        };
        let columns = &self.listed_columns;
        let message =
            format!("{cause} the one client `all`. `--column client=NAME` takes one of {columns}");
        Some(Notice::new(NoticeKind::NoClient, message))
    }

    fn coarse_times(&self) -> Option<Notice> {
        let (_, step) = STEPS.get(self.steps_refuted).filter(|_| self.rows > 1)?;
        let coarser =
            if *step == "seconds" { String::new() } else { format!(", even whole {step}") };
        let message = format!(
            "all times are whole seconds{coarser}, so requests that share a time are decided as simultaneous"
        );
        Some(Notice::new(NoticeKind::CoarseTimes, message))
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
