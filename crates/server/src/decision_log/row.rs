//! The lines of the log. `tokenweir-logs` reads them, and `docs/decision-log.md` describes them.

use std::{borrow::Cow, collections::BTreeMap};

use tokenweir::{LeaseId, Request, driver::Event};
use tokenweir_core::driver::{
    CallPlace, Ending, Op, Operation, Query, Record, Task, Time, path_end,
};

/// What the lines of an event are.
pub(super) struct Written {
    pub(super) lines: u16,
    /// Whether a request was denied, or a shadow rule would have denied it.
    pub(super) has_denial: bool,
}

pub(super) fn write(out: &mut Vec<u8>, time: Time, event: Event<'_>) -> Written {
    let mut written = Written { lines: 1, has_denial: false };
    match event {
        Event::Ran(Task::Decide(queries, _), op) => return write_decisions(out, time, queries, op),
        Event::Ran(Task::GiveBack(request), _) => {
            write_line(
                out,
                &Record { event: Some(Record::GIVE_BACK.into()), ..about(request, time) },
            );
        }
        Event::Ran(Task::Release(lease), _) => {
            write_line(out, &end_of(lease, Record::RELEASE, time));
        }
        Event::Ran(Task::Finish(lease, outcome), _) => {
            let attributes = Some(attributes_of(outcome));
            write_line(out, &Record { attributes, ..end_of(lease, Record::FINISH, time) });
        }
        Event::Ran(Task::Adjust(_, adjustment), op) => {
            written.lines = op.changed().count() as u16;
            for charge in op.changed() {
                let rule = op.policy().rule(charge.rule);
                let values = |key: &[u8]| {
                    rule.values_of_key(key).map(|it| (it.0.into(), it.1.into())).collect()
                };
                let (rule, key) =
                    (Some(rule.name.as_str().into()), Some(op.key(charge).with_bytes(values)));
                write_line(
                    out,
                    &Record { rule, key, ..Record::new(time, None).with_adjustment(adjustment) },
                );
            }
        }
        Event::Ran(Task::Read(_) | Task::ReadClient(_), _) => written.lines = 0,
        Event::Reconfigured => write_line(out, &notice(Record::RELOAD, time)),
    }
    written
}

fn write_decisions(out: &mut Vec<u8>, time: Time, queries: &[Query<'_>], op: &Op) -> Written {
    let mut has_denial = false;
    for (index, query) in queries.iter().enumerate() {
        let decision = op.decision(index);
        has_denial |= !decision.allowed() || decision.shadow_denied().next().is_some();
        let record = Record {
            decision: Some(&decision),
            passed_over: op.passed_over(index).into_iter().map(Cow::from).collect(),
            call: (queries.len() > 1).then_some(CallPlace { index, size: queries.len() }),
            check_only: query.options.checks_only,
            from_proxy: query.options.ending == Ending::Untold,
            ..about(query.request, time)
        };
        write_line(out, &record);
    }
    Written { lines: queries.len() as u16, has_denial }
}

/// Marks the place of rows that were lost, the last of them at `now_ms`.
pub(super) fn write_gap(out: &mut Vec<u8>, now_ms: u64, lost_rows: u64) {
    let gap = notice(Record::GAP, Time::at(now_ms));
    write_line(out, &Record { lost_rows: Some(lost_rows), ..gap });
}

/// Marks where a run begins in a file that has the rows of an earlier one.
pub(super) fn write_restart(out: &mut Vec<u8>, now_ms: u64) {
    write_line(out, &notice(Record::RESTART, Time::at(now_ms)));
}

fn about<'a>(request: &Request<'a>, time: Time) -> Record<'a> {
    let record = Record::new(time, Some(request)).with_attributes(request);
    Record { path: record.path.map(without_query), ..record }
}

fn end_of(lease: &LeaseId, event: &'static str, time: Time) -> Record<'static> {
    let lease_id = Some(lease.to_string().into());
    Record { lease_id, ..notice(event, time) }
}

/// An outcome has all of its attributes in one place, since nothing stands in for a missing one.
fn attributes_of<'a>(outcome: &Request<'a>) -> BTreeMap<Cow<'a, str>, Cow<'a, str>> {
    let mut all = Record::default().with_attributes(outcome).attributes.unwrap_or_default();
    for name in ["client", "method", "path"] {
        if let Some(value) = outcome.get(name).map(Cow::from) {
            all.insert(name.into(), if name == "path" { without_query(value) } else { value });
        }
    }
    all
}

/// A query or a fragment may hold a secret, and decides nothing.
fn without_query(path: Cow<'_, str>) -> Cow<'_, str> {
    // The mark stays where it comes first, or a replay would see a request with no path.
    let end = path_end(path.as_bytes()).max(1);
    if end < path.len() { path[..end].to_owned().into() } else { path }
}

fn notice(event: &'static str, time: Time) -> Record<'static> {
    Record { event: Some(event.into()), ..Record::new(time, None) }
}

fn write_line(out: &mut Vec<u8>, record: &Record<'_>) {
    serde_json::to_writer(&mut *out, record).expect("a line has only text for keys");
    out.push(b'\n');
}
