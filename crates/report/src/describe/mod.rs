//! What each report says, and the parts that several share.

mod diff;
mod inspect;
mod nginx;
mod replay;
mod tests;
mod tune;

use std::collections::BTreeMap;

use tokenweir_analysis::{BannedKey, RetryReport, Secrets, Waits, text};
use tokenweir_logs::{LogSummary, Reading};

pub use self::{diff::diff, inspect::inspect, replay::replay, tests::tests, tune::tune};
use crate::{
    Document,
    document::{Block, Tone, chart, table},
};

fn document(
    title: &'static str,
    (reading, left_out_rows): (&Reading, Option<u64>),
    figures: Vec<(String, &'static str)>,
    blocks: Vec<Block>,
) -> Document {
    let left_out = left_out_rows.map(|rows| {
        format!("\nNot chosen, and left out of this report: {}", text::counted(rows, "row"))
    });
    let notices = reading.notices.iter().map(|notice| notice.message.clone()).collect();
    Document {
        title,
        sources: sources(reading) + &left_out.unwrap_or_default(),
        figures,
        blocks,
        notices,
    }
}

/// Says which format and columns each log was read with. Neighbours that agree share a line.
fn sources(reading: &Reading) -> String {
    let describe = |logs: &[LogSummary]| {
        let LogSummary { name, format, columns, address, .. } = &logs[0];
        let more = match logs.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let rows = text::counted(logs.iter().map(|log| log.rows).sum(), "row");
        let read =
            text::safe(&format!("{name}{more}: {rows}, read as {format}{}", listed(columns)));
        let address =
            address.as_ref().map(|how| format!("\nEach row's address is {}", text::safe(how)));
        read + &address.unwrap_or_default()
    };
    let groups = reading
        .logs
        .chunk_by(|a, b| (a.format, &a.columns, &a.address) == (b.format, &b.columns, &b.address));
    groups.map(describe).collect::<Vec<_>>().join("\n")
}

fn listed(columns: &BTreeMap<String, String>) -> String {
    let mut columns: Vec<_> = columns.iter().collect();
    columns.sort_by_key(|(attribute, _)| *attribute != "time");
    let pairs: Vec<_> =
        columns.iter().map(|(attribute, name)| format!("{attribute}={name}")).collect();
    if pairs.is_empty() { String::new() } else { format!(" ({})", pairs.join(", ")) }
}

/// Introduces the second total of a log whose times are whole seconds.
const IF_SPREAD: &str = "If each client's requests were spread evenly over their second";

/// Says how many bans there were, and of how many keys.
fn ban_count(keys: &[BannedKey]) -> String {
    let bans = text::counted(keys.iter().map(|it| it.bans).sum(), "ban");
    format!("{bans} of {}", text::counted(keys.len() as u64, "key"))
}

/// The `headings` are those of the key, the rule and the denials.
fn banned_keys(
    [key, rule, denied]: [&str; 3],
    keys: &[BannedKey],
    secrets: &Secrets,
    top: usize,
) -> Block {
    let rows = keys.iter().map(|it| {
        [
            key_text(&it.key, secrets),
            it.rule.clone(),
            it.bans.to_string(),
            text::duration(it.banned_ms),
            text::duration(it.longest_ms),
            it.denied.to_string(),
            text::time(it.first_ban_ms),
        ]
    });
    table("Bans", &[key, rule, ">Bans", ">In all", ">Longest", denied, "First ban"], rows, top)
}

/// A key's attributes with their values, of which `secrets` are shortened.
pub fn key_text(key: &BTreeMap<String, String>, secrets: &Secrets) -> String {
    let parts = key.iter().map(|(name, value)| format!("{name}={}", secrets.shown(name, value)));
    parts.reduce(|list, part| format!("{list}, {part}")).unwrap_or("everyone".to_owned())
}

/// The table of `--by`. Each group has its values, and a cell for each of the `headings`.
fn groups<'a, const N: usize>(
    names: &[String],
    all: impl ExactSizeIterator<Item = (&'a BTreeMap<String, String>, [String; N])>,
    headings: [&str; N],
    secrets: &Secrets,
    top: usize,
) -> Block {
    let headings = Vec::from_iter(names.iter().map(String::as_str).chain(headings));
    let value = |by: &BTreeMap<String, String>, name: &String| match by[name].as_str() {
        "" => "(none)".to_owned(),
        value => secrets.shown(name, value).into(),
    };
    let rows = all.map(|(by, counts)| names.iter().map(move |name| value(by, name)).chain(counts));
    table("Groups", &headings, rows, top)
}

fn waits(waits: &Waits) -> String {
    let [median, p99, max] = [waits.median_ms, waits.p99_ms, waits.max_ms].map(text::duration);
    format!("{median} at the median, {p99} at p99 and {max} at most")
}

fn delays(delays: &Waits) -> String {
    match delays.count {
        0 => "no request".to_owned(),
        count => format!("{}, for {}", text::counted(count, "allowed request"), waits(delays)),
    }
}

/// What retries do to the load, and for whom they work.
fn retries(subject: &str, report: &RetryReport, rows: u64) -> String {
    let RetryReport { sent, denied, rescued, .. } = *report;
    if sent == 0 {
        return format!("{subject} add nothing, since no request is tried again");
    }
    let (without, with) =
        (report.busiest_second_without_retries.requests, report.busiest_second.requests);
    let busiest = if with > without {
        format!("goes from {without} to {with}")
    } else {
        format!("stays at {with}")
    };
    let waited =
        if rescued > 0 { format!(", after {}", waits(&report.waits)) } else { String::new() };
    format!(
        "{subject} add {} to the load ({:.1}% more), and the busiest second {busiest}\n\
         They get {} through{waited}. Of all tries, {denied} are rate-limited",
        text::counted(sent, "request"),
        100.0 * sent as f64 / rows as f64,
        text::counted(rescued, "request"),
    )
}

fn retry_chart(title: &'static str, report: &RetryReport) -> Block {
    chart(
        title,
        &report.load,
        &[("first", "first tries", Tone::Plain), ("retries", "retries", Tone::Notable)],
    )
}
