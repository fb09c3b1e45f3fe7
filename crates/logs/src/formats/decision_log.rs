//! The JSON Lines that `tokenweir serve --decision-log` writes. Every value is taken as written.

use std::{borrow::Cow, sync::Arc};

use smallvec::SmallVec;
use tokenweir_core::{
    LeaseId, OwnedRequest, ParseError, Reason,
    driver::{CallPlace, Record, without_port},
    limits::MAX_TIMESTAMP_MS,
};

use super::{
    Context, Format,
    gateway::{COLUMNS, ROLES},
    jsonl,
};
use crate::{
    LogFormat, ReadOptions,
    batch::Value,
    error::Fault,
    fields::Mapper,
    lines::{Line, Lines},
    recorded::{Call, Event, Omissions, Recorded, Undecided},
};

#[derive(Clone)]
pub(super) struct DecisionLog;

impl DecisionLog {
    pub(super) fn new(mapper: &mut Mapper) -> Self {
        ROLES.into_iter().zip(COLUMNS).for_each(|(role, name)| mapper.columns.set_used(role, name));
        Self
    }

    /// By its names alone, so that a damaged value is an error and not another format.
    pub(super) fn recognises(line: Line<'_>) -> bool {
        const EVENTS: [&str; 9] = [
            Record::RESET,
            Record::CREDIT,
            Record::BAN,
            Record::RELEASE,
            Record::FINISH,
            Record::GIVE_BACK,
            Record::GAP,
            Record::RELOAD,
            Record::RESTART,
        ];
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

    fn has_order_of_decisions(&self) -> bool {
        true
    }

    fn read<'a>(&mut self, line: Line<'a>, context: &mut Context<'a>) -> Result<(), Fault> {
        if jsonl::says_nothing(line) {
            return Ok(());
        }
        let record = parse(line)?;
        if record.version > Record::VERSION {
            let cause =
                format!("the decision log has version {}, from a later release", record.version);
            return Err(Fault::Log(line.error(line.text, cause).with_hint("update tokenweir")));
        }
        let found = &mut context.mapper.findings;
        found.is_decision_log = true;
        let event = match record.event.as_deref() {
            None => return write_row(&record, line, context),
            Some(Record::RELEASE) => lease(&record, line)?.map(Event::Release),
            Some(Record::FINISH) => {
                let outcome = attributes(&record, [], &context.mapper.options);
                lease(&record, line)?.map(|lease| Event::Finish(record.time(), lease, outcome))
            }
            Some(Record::GIVE_BACK) => {
                Some(Event::GiveBack(record.time(), request(&record, &context.mapper.options)))
            }
            Some(Record::RESET | Record::CREDIT | Record::BAN) => Some(adjustment(&record, line)?),
            Some(notice) => {
                // A later release may tell of more, and raises the version if that changes a decision.
                let lost_rows =
                    if notice == Record::GAP { record.lost_rows.unwrap_or(0).max(1) } else { 0 };
                found.lost_rows = found.lost_rows.saturating_add(lost_rows);
                found.reloads += u64::from(notice == Record::RELOAD);
                found.restarts += u64::from(notice == Record::RESTART);
                None
            }
        };
        let Some(event) = event else { return Ok(()) };
        let others = context.rows.needs.others().map(|_| Value::Text(""));
        context.rows.push(
            line,
            record.timestamp_ms,
            [""; 3],
            &others.collect::<SmallVec<[_; 8]>>(),
        )?;
        context.rows.rows.recorded.push(Some(Arc::new(Recorded::of_event(event))));
        Ok(())
    }
}

fn parse(line: Line<'_>) -> Result<Record<'static>, ParseError> {
    let text = jsonl::object(line);
    let record: Record =
        serde_json::from_str(text).map_err(|it| jsonl::invalid(line, text, &it))?;
    if record.timestamp_ms.max(record.time().wall_ms) > MAX_TIMESTAMP_MS {
        return Err(line.error(text, "the time has more than 15 digits"));
    }
    Ok(record)
}

fn attribute<'r>(record: &'r Record<'_>, name: &str) -> &'r str {
    record.attributes.as_ref().and_then(|all| all.get(name)).map_or("", Cow::as_ref)
}

fn client_method_path<'r>(record: &'r Record<'_>) -> [&'r str; 3] {
    let [client, method, path] =
        [&record.client_id, &record.method, &record.path].map(|it| it.as_deref().unwrap_or(""));
    // The first release left the client out where the address stood for it.
    let client = if client.is_empty() { without_port(attribute(record, "ip")) } else { client };
    [client, method, path]
}

fn request(record: &Record<'_>, options: &ReadOptions) -> OwnedRequest {
    let basics = ["client", "method", "path"].into_iter().zip(client_method_path(record));
    attributes(record, basics, options)
}

fn attributes<'r>(
    record: &'r Record<'_>,
    basics: impl IntoIterator<Item = (&'r str, &'r str)>,
    options: &'r ReadOptions,
) -> OwnedRequest {
    let attributes = record.attributes.iter().flatten().map(|(name, value)| (&**name, &**value));
    let set = options.set.iter().map(|(name, value)| (&**name, &**value));
    attributes.chain(basics).chain(set).collect()
}

fn adjustment(record: &Record<'_>, line: Line<'_>) -> Result<Event, ParseError> {
    let (Some(adjustment), Some(rule), Some(key)) =
        (record.adjustment(), &record.rule, &record.key)
    else {
        return Err(line.error(line.text, "the event lacks its `rule`, `key`, `amount` or `forMs`"));
    };
    let key = key.iter().map(|(name, value)| (&**name, &**value)).collect();
    Ok(Event::Adjust { time: record.time(), rule: rule.to_string(), key, adjustment })
}

fn omissions(record: &Record<'_>) -> Omissions {
    let passed_over = record.passed_over.iter().map(ToString::to_string).collect();
    Omissions { passed_over, checks_only: record.check_only, is_from_proxy: record.from_proxy }
}

fn lease(record: &Record<'_>, line: Line<'_>) -> Result<Option<LeaseId>, ParseError> {
    let lease = record.lease_id.as_deref().map(str::parse).transpose();
    lease.map_err(|_| line.error(line.text, "`leaseId` is not a lease id"))
}

fn write_row<'a>(
    record: &Record<'_>,
    line: Line<'a>,
    context: &mut Context<'a>,
) -> Result<(), Fault> {
    let reason = record.reason.ok_or_else(|| line.error(line.text, "the row has no `reason`"))?;
    let lease = lease(record, line)?.map(|lease| lease.token());
    let call = match record.call {
        Some(CallPlace { index: 0, size: size @ 2.. }) => {
            let (others, is_cut_short) =
                rest_of_call(size, context.lines.clone(), &context.mapper.options);
            if is_cut_short && context.lines.postpone(line) {
                return Ok(());
            }
            Call::First(others)
        }
        Some(CallPlace { index: 1.., .. }) => Call::Later,
        _ => Call::Alone,
    };
    let others = context.rows.needs.others().map(|need| Value::Text(attribute(record, &need.name)));
    let others: SmallVec<[_; 8]> = others.collect();
    context.rows.push(line, record.timestamp_ms, client_method_path(record), &others)?;

    let degraded = record.degraded;
    let is_undecided = degraded || reason == Reason::StoreUnavailable;
    let undecided = is_undecided.then_some(Undecided { reason, degraded });
    let (time, omissions) = (record.time(), omissions(record));
    let recorded = Recorded { time, omissions, call, lease, undecided, ..Recorded::default() };
    // The service holds a lease until it is released, whatever the request says of its duration.
    let is_plain = recorded.is_plain() && attribute(record, "durationMs").is_empty();
    context.rows.rows.recorded.push((!is_plain).then(|| Arc::new(recorded)));
    Ok(())
}

/// The rows of a call after its first, and whether the block ended before they did.
fn rest_of_call(
    size: usize,
    mut lines: Lines<'_>,
    options: &ReadOptions,
) -> (Vec<(OwnedRequest, Omissions)>, bool) {
    let mut others = Vec::new();
    for index in 1..size {
        let Some(line) = lines.find(|line| !jsonl::says_nothing(*line)) else {
            return (others, true);
        };
        match parse(line) {
            Ok(record) if record.call == Some(CallPlace { index, size }) => {
                others.push((request(&record, options), omissions(&record)));
            }
            _ => break,
        }
    }
    (others, false)
}
