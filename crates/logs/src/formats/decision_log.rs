//! The JSON Lines that `tokenweir serve --decision-log` writes. Every value is taken as written.

use std::{collections::BTreeMap, mem, sync::Arc};

use serde::Deserialize;
use smallvec::SmallVec;
use tokenweir_core::{LeaseId, OwnedRequest, ParseError, Reason, limits::MAX_TIMESTAMP_MS};

use super::{
    Context, Format,
    gateway::{COLUMNS, ROLES},
    jsonl,
};
use crate::{
    LogFormat,
    batch::Value,
    error::Fault,
    fields::Mapper,
    lines::{Line, Lines},
    recorded::{Call, Event, Manner, Recorded, Time, Undecided},
};

const VERSION: u64 = 1;

pub(super) struct DecisionLog;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    version: u64,
    timestamp_ms: u64,
    wall_ms: Option<u64>,
    event: Option<String>,
    #[serde(default)]
    client_id: String,
    #[serde(default)]
    method: String,
    #[serde(default)]
    path: String,
    attributes: Option<BTreeMap<String, String>>,
    reason: Option<Reason>,
    #[serde(default)]
    degraded: bool,
    lease_id: Option<String>,
    #[serde(default)]
    passed_over: Vec<String>,
    #[serde(default)]
    check_only: bool,
    call: Option<Place>,
    #[serde(default)]
    lost_rows: u64,
}

/// A row's place among those of one Envoy call.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
struct Place {
    index: usize,
    size: usize,
}

impl DecisionLog {
    pub(super) fn new(mapper: &mut Mapper) -> Self {
        ROLES.into_iter().zip(COLUMNS).for_each(|(role, name)| mapper.columns.set_used(role, name));
        Self
    }

    /// By its names alone, so that a damaged value is an error and not another format.
    pub(super) fn recognises(line: Line<'_>) -> bool {
        const EVENTS: [&str; 5] = ["release", "giveBack", "gap", "reload", "restart"];
        let entry: serde_json::Value =
            serde_json::from_str(jsonl::object(line)).unwrap_or_default();
        let has = |names: &[&str]| names.iter().all(|name| entry.get(name).is_some());
        let is_event = EVENTS.iter().any(|event| entry["event"] == *event);
        has(&["version", "timestampMs"]) && (is_event || has(&["reason", "attributes"]))
    }
}

impl Format for DecisionLog {
    fn name(&self) -> LogFormat {
        LogFormat::Jsonl
    }

    fn read<'a>(&mut self, line: Line<'a>, context: &mut Context<'a>) -> Result<(), Fault> {
        if jsonl::says_nothing(line) {
            return Ok(());
        }
        let entry = Entry::read(line)?;
        if entry.version > VERSION {
            let cause =
                format!("the decision log has version {}, from a later release", entry.version);
            return Err(Fault::Log(line.error(line.text, cause).with_hint("update tokenweir")));
        }
        let found = &mut context.mapper.findings.decision_log;
        match entry.event.as_deref() {
            None => return entry.write_row(line, context),
            Some("release") => found.events.extend(entry.lease(line)?.map(Event::Release)),
            Some("giveBack") => found.events.push(Event::GiveBack(entry.time(), entry.request())),
            Some("gap") => found.lost_rows = found.lost_rows.saturating_add(entry.lost_rows.max(1)),
            Some("reload" | "restart") => found.breaks += 1,
            // A later release may tell of more, and raises the version if that changes a decision.
            Some(_) => {}
        }
        Ok(())
    }
}

impl Entry {
    fn read(line: Line<'_>) -> Result<Self, ParseError> {
        let text = jsonl::object(line);
        let entry: Self =
            serde_json::from_str(text).map_err(|it| jsonl::invalid(line, text, &it))?;
        if entry.timestamp_ms.max(entry.time().wall_ms) > MAX_TIMESTAMP_MS {
            return Err(line.error(text, "the time has more than 15 digits"));
        }
        Ok(entry)
    }

    fn time(&self) -> Time {
        Time { now_ms: self.timestamp_ms, wall_ms: self.wall_ms.unwrap_or(self.timestamp_ms) }
    }

    fn attribute(&self, name: &str) -> &str {
        self.attributes.as_ref().and_then(|all| all.get(name)).map_or("", String::as_str)
    }

    fn request(&self) -> OwnedRequest {
        let request: OwnedRequest = self.attributes.iter().flatten().collect();
        request
            .with("client", &self.client_id)
            .with("method", &self.method)
            .with("path", &self.path)
    }

    fn manner(&self) -> Manner {
        Manner { passed_over: self.passed_over.clone(), checks_only: self.check_only }
    }

    fn lease(&self, line: Line<'_>) -> Result<Option<LeaseId>, ParseError> {
        let lease = self.lease_id.as_deref().map(str::parse).transpose();
        lease.map_err(|_| line.error(line.text, "`leaseId` is not a lease id"))
    }

    fn write_row<'a>(&self, line: Line<'a>, context: &mut Context<'a>) -> Result<(), Fault> {
        let reason = self.reason.ok_or_else(|| line.error(line.text, "the row has no `reason`"))?;
        let lease = self.lease(line)?.map(|lease| lease.token());
        let call = match self.call {
            Some(Place { index: 0, size: size @ 2.. }) => {
                let (others, is_cut_short) = rest_of_call(size, context.lines.clone());
                if is_cut_short && context.lines.postpone(line) {
                    return Ok(());
                }
                Call::First(others)
            }
            Some(Place { index: 1.., .. }) => Call::Later,
            _ => Call::Alone,
        };
        let others =
            context.rows.needs.others().map(|need| Value::Text(self.attribute(&need.name)));
        let others: SmallVec<[_; 8]> = others.collect();
        let basics = [&*self.client_id, &self.method, &self.path];
        context.rows.push(line, self.timestamp_ms, basics, &others)?;

        let found = &mut context.mapper.findings.decision_log;
        found.rows += 1;
        let (degraded, before) = (self.degraded, mem::take(&mut found.events));
        let is_undecided = degraded || reason == Reason::StoreUnavailable;
        let undecided = is_undecided.then_some(Undecided { reason, degraded });
        let recorded =
            Recorded { time: self.time(), before, manner: self.manner(), call, lease, undecided };
        // The service holds a lease until it is released, whatever the request says of its duration.
        let is_plain = recorded.is_plain() && self.attribute("durationMs").is_empty();
        context.rows.rows.recorded.push((!is_plain).then(|| Arc::new(recorded)));
        Ok(())
    }
}

/// The rows of a call after its first, and whether the block ended before they did.
fn rest_of_call(size: usize, mut lines: Lines<'_>) -> (Vec<(OwnedRequest, Manner)>, bool) {
    let mut others = Vec::new();
    for index in 1..size {
        let Some(line) = lines.find(|line| !jsonl::says_nothing(*line)) else {
            return (others, true);
        };
        match Entry::read(line) {
            Ok(entry) if entry.call == Some(Place { index, size }) => {
                others.push((entry.request(), entry.manner()));
            }
            _ => break,
        }
    }
    (others, false)
}
