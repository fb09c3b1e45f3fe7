//! The readers, through the public API.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod bytes;
mod clf;
mod csv;
mod detection;
mod elb_w3c;
mod json_shapes;
mod jsonl;
mod layouts;
mod mangled;
mod meaning;
mod messages;
mod order;
mod patterns;
mod proxies;
mod sources;
mod synonyms;
mod wrappers;

use tokenweir_logs::{Log, LogError, Logs, Needs, NoticeKind, ReadOptions, Reading, RowSource};

/// 2026-01-31T10:00:00Z, from which [`Read::rows`] counts times.
const START: u64 = 1_769_853_600_000;

/// A way of reading, and the attributes to show beside the usual ones.
#[derive(Default)]
struct Setup {
    options: ReadOptions,
    needs: Needs,
    shown: Vec<&'static str>,
}

/// What was read. A row is `time|client|method|path`, and then the attributes asked for.
#[derive(Debug)]
struct Read {
    rows: Vec<String>,
    reading: Reading,
}

impl Setup {
    fn showing(attributes: &[&'static str]) -> Self {
        let needs = attributes.iter().fold(Needs::new(), |needs, name| needs.attribute(name));
        Self { needs, shown: attributes.to_vec(), ..Self::default() }
    }

    fn with(mut self, change: impl FnOnce(&mut ReadOptions)) -> Self {
        change(&mut self.options);
        self
    }

    fn column(self, attribute: &str, name: &str) -> Self {
        self.with(|options| drop(options.columns.insert(attribute.into(), name.into())))
    }

    fn skipping(self) -> Self {
        self.with(|options| options.skip_bad_rows = true)
    }

    fn try_all(&self, logs: &[&[u8]]) -> Result<Read, LogError> {
        let logs = logs.iter().zip(1..).map(|(bytes, n)| Log::from_bytes(format!("log{n}"), bytes));
        let mut rows = Vec::new();
        let needs = self.needs.clone().optional("path");
        let reading = Logs::new(logs, self.options.clone()).scan(&needs, |row| {
            let time = row.timestamp_ms().checked_sub(START).unwrap_or(row.timestamp_ms());
            let mut text = format!("{time}|{}|{}|{}", row.client(), row.method(), row.path());
            for name in &self.shown {
                text = format!("{text}|{}", row.request().get(name).unwrap_or_default());
            }
            rows.push(text);
            Ok(())
        })?;
        Ok(Read { rows, reading })
    }

    #[track_caller]
    fn read(&self, log: impl AsRef<[u8]>) -> Read {
        self.try_all(&[log.as_ref()]).expect("the log is read")
    }

    #[track_caller]
    fn refuses(&self, log: impl AsRef<[u8]>, parts: &[&str]) {
        let message = self.try_all(&[log.as_ref()]).expect_err("the log is refused").to_string();
        assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} not in: {message}");
    }
}

impl Read {
    fn format(&self) -> &str {
        self.reading.logs[0].format.name()
    }

    fn notice(&self, kind: NoticeKind) -> Option<&str> {
        self.reading.notices.iter().find(|it| it.kind == kind).map(|it| it.message.as_str())
    }
}

#[track_caller]
fn read(log: impl AsRef<[u8]>) -> Read {
    Setup::default().read(log)
}

#[track_caller]
fn refuses(log: impl AsRef<[u8]>, parts: &[&str]) {
    Setup::default().refuses(log, parts);
}
