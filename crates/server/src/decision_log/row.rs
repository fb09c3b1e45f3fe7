//! The lines of the log. `tokenweir-logs` reads them, and `docs/decision-log.md` describes them.

use serde::{Serialize, Serializer, ser::SerializeMap};
use tokenweir::{
    Decision, LeaseId, Request,
    driver::{Decided, Event, Time},
};

const VERSION: u32 = 1;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    version: u32,
    timestamp_ms: u64,
    /// The time of day, where the wall clock was stepped away from the limiter's.
    #[serde(skip_serializing_if = "Option::is_none")]
    wall_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<&'static str>,
    #[serde(flatten)]
    request: Option<Basics<'a>>,
    #[serde(flatten)]
    decision: Option<&'a Decision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes: Option<Others<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passed_over: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call: Option<Call>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    check_only: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    lease_id: Option<&'a LeaseId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lost_rows: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Basics<'a> {
    client_id: &'a str,
    method: &'a str,
    path: &'a str,
}

/// A row's place among those of one Envoy call, which stand together.
#[derive(Serialize)]
struct Call {
    index: usize,
    size: usize,
}

/// A request's attributes, but for those of [`Basics`].
struct Others<'a>(&'a Request<'a>);

impl Serialize for Others<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut map, mut outcome) = (serializer.serialize_map(None)?, Ok(()));
        self.0.visit_attributes(&mut |name, value| {
            if outcome.is_ok() && !matches!(name, "client" | "method" | "path") {
                outcome = map.serialize_entry(name, value);
            }
        });
        outcome.and_then(|()| map.end())
    }
}

impl<'a> Line<'a> {
    fn at(time: Time) -> Self {
        let wall_ms = (time.wall_ms != time.now_ms).then_some(time.wall_ms);
        Self { version: VERSION, timestamp_ms: time.now_ms, wall_ms, ..Self::default() }
    }

    fn event(self, name: &'static str) -> Self {
        Self { event: Some(name), ..self }
    }

    fn request(self, request: &'a Request<'a>) -> Self {
        let [client_id, method, path] =
            ["client", "method", "path"].map(|name| request.get(name).unwrap_or_default());
        let attributes = Some(Others(request));
        Self { request: Some(Basics { client_id, method, path }), attributes, ..self }
    }

    fn decided(self, decided: &Decided<'a>) -> Self {
        Self {
            decision: Some(decided.decision),
            passed_over: decided.passed_over().collect(),
            check_only: decided.checks_only,
            ..self.request(decided.request)
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(&mut *out, self).expect("a line has only text for keys");
        out.push(b'\n');
    }
}

pub(super) fn write(out: &mut Vec<u8>, time: Time, event: Event<'_>) {
    let line = || Line::at(time);
    match event {
        Event::Decided(decided) => line().decided(decided).write(out),
        Event::DecidedTogether(rows) => {
            for (index, decided) in rows.iter().enumerate() {
                let call = Some(Call { index, size: rows.len() });
                Line { call, ..line().decided(decided) }.write(out);
            }
        }
        Event::GaveBack(request) => line().event("giveBack").request(request).write(out),
        Event::Released(lease) => {
            Line { lease_id: Some(lease), ..line().event("release") }.write(out)
        }
        Event::Reconfigured => line().event("reload").write(out),
    }
}

/// Marks the place of rows that were lost, the last of them at `now_ms`.
pub(super) fn write_gap(out: &mut Vec<u8>, now_ms: u64, lost_rows: u64) {
    let line = Line::at(Time { now_ms, wall_ms: now_ms }).event("gap");
    Line { lost_rows: Some(lost_rows), ..line }.write(out);
}

/// Marks where a run begins in a file that has the rows of an earlier one.
pub(super) fn write_restart(out: &mut Vec<u8>, now_ms: u64) {
    Line::at(Time { now_ms, wall_ms: now_ms }).event("restart").write(out);
}
