//! Watches the rows go by for what bends a result.

use std::collections::BTreeSet;

use tokenweir_core::Quoted;

use crate::{
    Batch, Needs, Notice, NoticeKind, ReadOptions, fields::Role, recorded::Event,
    time::PLAUSIBLE_SECONDS,
};

/// The steps that times may be rounded to, the coarsest first.
const STEPS: [(u64, &str); 3] = [(86_400_000, "days"), (60_000, "minutes"), (1000, "seconds")];

/// What the formats noticed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub(crate) rows_without_client: u64,
    pub(crate) title_lines: u64,
    pub(crate) comments: u64,
    pub(crate) server_messages: u64,
    pub(crate) repeated_columns: BTreeSet<String>,
    pub(crate) duration_without_unit: Option<String>,
    /// The columns of the first log that had rows without a client.
    pub(crate) columns: Option<String>,
    pub(crate) decision_log: OfDecisionLog,
}

/// What the lines of decision logs have shown.
#[derive(Clone, Debug, Default)]
pub(crate) struct OfDecisionLog {
    pub(crate) rows: u64,
    pub(crate) lost_rows: u64,
    /// Reloads and restarts.
    pub(crate) breaks: u64,
    /// Those since the last request. The next may be in the file that the log was rotated to.
    pub(crate) events: Vec<Event>,
}

impl OfDecisionLog {
    fn notices(&self) -> impl Iterator<Item = Notice> {
        let gap = format!("the service lost {}", counted(self.lost_rows, "row"));
        let breaks =
            format!("the service was reloaded or restarted {}", counted(self.breaks, "time"));
        let causes = [(self.lost_rows, gap), (self.breaks, breaks)];
        causes.into_iter().filter(|(count, _)| *count > 0).map(|(_, cause)| {
            let message = format!("{cause}, so later decisions may differ from those in its log");
            Notice::new(NoticeKind::BrokenRun, message)
        })
    }
}

/// What all rows so far have shown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Watch {
    pub(crate) findings: Findings,
    pub(crate) rows: u64,
    earliest_ms: u64,
    latest_ms: u64,
    late_rows: u64,
    most_late_ms: u64,
    /// How many of [`STEPS`] some time has fallen between.
    steps_refuted: usize,
    /// The needed attributes that no row has had.
    unseen: BTreeSet<String>,
}

impl Watch {
    pub(crate) fn new(needs: &Needs) -> Self {
        let unseen = needs.iter().map(|need| need.name.clone()).collect();
        Self { earliest_ms: u64::MAX, unseen, ..Self::default() }
    }

    pub(crate) fn see(&mut self, batch: &Batch) {
        for record in &batch.rows.records {
            let time = record.timestamp_ms;
            self.earliest_ms = self.earliest_ms.min(time);
            self.latest_ms = self.latest_ms.max(time);
            self.late_rows += u64::from(time < self.latest_ms);
            self.most_late_ms = self.most_late_ms.max(self.latest_ms - time);
            while STEPS.get(self.steps_refuted).is_some_and(|(step, _)| time % step != 0) {
                self.steps_refuted += 1;
            }
        }
        self.rows += batch.rows.records.len() as u64;
        self.unseen.retain(|name| !batch.has_any(name));
    }

    /// The notices for somebody with `needs`.
    pub(crate) fn notices(&self, needs: &Needs, options: &ReadOptions) -> Vec<Notice> {
        let mut notices = self.passed_over();
        notices.extend(self.findings.decision_log.notices());
        // Its order is that of the decisions, and it tells when each lease was released.
        let is_decision_log = self.findings.decision_log.rows == self.rows;
        if self.rows == 0 {
            notices.push(Notice::new(NoticeKind::NoRequests, "the log has no requests"));
            return notices;
        }
        notices.extend(self.no_client());
        let missing = needs.iter().filter(|it| !it.is_optional && self.unseen.contains(&it.name));
        let missing = missing.filter(|it| !(is_decision_log && it.name == "durationMs"));
        notices.extend(missing.map(|need| missing_attribute(&need.name)));
        let has_use = |name: &str| Role::of_attribute(name).is_some() || needs.get(name).is_some();
        notices.extend(options.columns.keys().filter(|name| !has_use(name)).map(|name| {
            let message = format!("`--column` sets {}, which nothing here uses", Quoted(name));
            Notice::new(NoticeKind::PassedOver, message)
        }));
        if !is_decision_log {
            notices.extend(self.about_times(options));
        }
        notices
    }

    fn passed_over(&self) -> Vec<Notice> {
        let kinds = [
            (self.findings.title_lines, "above the header"),
            (self.findings.comments, "with `#` in front"),
            (
                self.findings.server_messages,
                "with the server's own messages, which are not requests",
            ),
        ];
        let found = kinds.into_iter().filter(|(count, _)| *count > 0);
        let lines =
            found.map(|(count, which)| format!("passed over {} {which}", counted(count, "line")));
        let columns = self.findings.repeated_columns.iter().map(|name| {
            format!(
                "several columns are called {}, and the first counts: rename it to use another",
                Quoted(name)
            )
        });
        lines.chain(columns).map(|message| Notice::new(NoticeKind::PassedOver, message)).collect()
    }

    fn no_client(&self) -> Option<Notice> {
        let cause = match self.findings.rows_without_client {
            0 => return None,
            count if count == self.rows => "the log has no user or address, so every row is".into(),
            count => format!("no user or address in {}, counted as", counted(count, "row")),
        };
        let columns = self.findings.columns.as_deref().unwrap_or_default();
        let message =
            format!("{cause} the one client `all`. `--column client=NAME` takes one of {columns}");
        Some(Notice::new(NoticeKind::NoClient, message))
    }

    fn about_times(&self, options: &ReadOptions) -> Vec<Notice> {
        let mut notices = Vec::new();
        if self.late_rows > 0 && !options.sort {
            let message = format!(
                "{} out of order, by up to {} ms. A late row gets no refill, so more may be denied \
                 than in time order: `--sort` orders the rows by time",
                counted(self.late_rows, "row"),
                self.most_late_ms
            );
            notices.push(Notice::new(NoticeKind::OutOfOrder, message));
        }
        if let Some((_, step)) = STEPS.get(self.steps_refuted).filter(|_| self.rows > 1) {
            let coarser =
                if *step == "seconds" { String::new() } else { format!(", even whole {step}") };
            let message = format!(
                "all times are whole seconds{coarser}, which makes bursts look sharper than they were"
            );
            notices.push(Notice::new(NoticeKind::CoarseTimes, message));
        }
        let look_like_seconds =
            [self.earliest_ms, self.latest_ms].map(|it| PLAUSIBLE_SECONDS.contains(&it));
        if look_like_seconds == [true; 2] && options.time_unit.is_none() {
            let message = "the times were read as milliseconds, and all fall in early 1970. If they \
                           are seconds, pass `--time-unit s`, and do not call their column `timestampMs`";
            notices.push(Notice::new(NoticeKind::DoubtfulUnit, message));
        }
        if let Some(column) = &self.findings.duration_without_unit {
            let message = format!(
                "the durations in {} have no unit, and were read as milliseconds: \
                 `--duration-unit` gives another",
                Quoted(column)
            );
            notices.push(Notice::new(NoticeKind::DoubtfulUnit, message));
        }
        notices
    }
}

fn missing_attribute(name: &str) -> Notice {
    let effect = match name {
        "durationMs" => "each lease is held until its `leaseTtl`",
        _ => "it counts as empty",
    };
    let message = format!(
        "the config uses {}, which no row has, so {effect}. `--column {}=NAME` takes it from a column",
        Quoted(name),
        name.escape_debug()
    );
    Notice::new(NoticeKind::MissingAttribute, message)
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
