//! What goes to the compare-and-set script, and what comes back. `script.lua` has the layout.

use std::{ops::RangeInclusive, sync::LazyLock};

use redis::{Cmd, Script, Value};

use crate::{
    commit::{Commit, Entry, Found, Outcome},
    value::{LINGER_MS, NO_HEADER, Stored},
};

const SOURCE: &str = include_str!("script.lua");
static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(SOURCE));

/// A thousand years. Redis refuses a time to live that overflows its clock.
const MAX_TTL_MS: u64 = 1000 * 366 * 24 * 60 * 60 * 1000;

/// The circumstances of one run of the script.
pub(crate) struct Terms {
    /// The times at which it may run, on Redis's clock.
    pub(crate) span_ms: RangeInclusive<u64>,
    pub(crate) claim_ms: u64,
    pub(crate) extra_ttl_ms: u64,
    /// Whether to send the script's text, for a server that may not have it.
    pub(crate) with_source: bool,
}

/// One run of the script, for commits that may share a call.
pub(crate) fn invocation(commits: &[Commit], terms: &Terms) -> Cmd {
    let entries = || commits.iter().flat_map(|commit| &commit.entries);
    let keys = entries().count();
    let mut command = Cmd::with_capacity(4 + 3 * keys, 128 + 160 * keys);
    if terms.with_source {
        command.arg("EVAL").arg(SOURCE);
    } else {
        command.arg("EVALSHA").arg(SCRIPT.get_hash());
    }
    command.arg(keys);
    for entry in entries() {
        command.arg(entry.name.as_str());
    }

    let mut packed = Packed::terms(&terms.span_ms, terms.claim_ms);
    packed.0.reserve(32 * keys);
    for (commit, indices) in commits.iter().zip(key_indices(commits)) {
        commit.entries.iter().for_each(|entry| packed.record(entry, commit, &indices));
    }
    command.arg(packed.0);
    for Commit { entries, decided_at, .. } in commits {
        for entry in entries {
            command.arg(entry.new.as_ref().map_or(&[][..], Stored::bytes));
            match ttl_ms(entry, *decided_at, terms) {
                Some(ttl_ms) => command.arg(ttl_ms),
                None => command.arg(""),
            };
        }
    }
    command
}

/// Where each commit's keys stand among those of a run, counted from 1 as in Lua.
fn key_indices(commits: &[Commit]) -> impl Iterator<Item = RangeInclusive<usize>> {
    commits.iter().scan(0, |last, commit| {
        let first = *last + 1;
        *last += commit.entries.len();
        Some(first..=*last)
    })
}

/// The time to live of a new value, unless the key keeps its expiry.
fn ttl_ms(entry: &Entry, decided_at: u64, terms: &Terms) -> Option<u64> {
    let new = entry.new.as_ref().filter(|_| !entry.is_in_place(decided_at))?;
    Some(match new.fresh_at {
        Stored::DELETED => 0,
        at => at.saturating_sub(decided_at).min(MAX_TTL_MS) + LINGER_MS + terms.extra_ttl_ms,
    })
}

/// A run at no time that is in bounds, which touches none of its `keys`.
pub(crate) fn idle_run(keys: &[String]) -> Cmd {
    let packed = Packed::terms(&(0..=0), 0);
    redis::cmd("EVAL").arg(SOURCE).arg(keys.len()).arg(keys).arg(packed.0).take()
}

/// The script's first argument, in the formats of Lua's `struct`.
struct Packed(Vec<u8>);

impl Packed {
    fn terms(span_ms: &RangeInclusive<u64>, claim_ms: u64) -> Self {
        let mut packed = Self(Vec::new());
        packed.number(*span_ms.start());
        packed.number(*span_ms.end());
        // As digits, since Lua passes it on, and would be slow to turn it into text.
        packed.0.extend(itoa::Buffer::new().format(claim_ms).as_bytes());
        packed.0.push(0);
        packed
    }

    fn record(&mut self, entry: &Entry, commit: &Commit, group: &RangeInclusive<usize>) {
        let expected = entry.expected.as_ref();
        self.0.extend(expected.map_or(&NO_HEADER[..], Stored::header));
        // A key that has expired since was as good as missing, so that is no conflict.
        self.0.push(expected.is_none_or(|old| old.fresh_at <= commit.decided_at).into());
        for index in [group.start(), group.end()] {
            self.0.extend((*index as u32).to_le_bytes());
        }
        self.number(commit.lost_at.unwrap_or(0));
    }

    fn number(&mut self, number: u64) {
        self.0.extend((number as f64).to_le_bytes());
    }
}

/// Reads the script's reply: Redis's time in microseconds, and each commit's outcome.
pub(crate) fn read_reply(reply: &Value, commits: &[Commit]) -> Option<(u64, Vec<Outcome>)> {
    let [Value::Int(time), rest @ ..] = reply.as_sequence()? else { return None };
    let at_us = u64::try_from(*time).ok()?;
    let [Value::Int(1), conflicts @ ..] = rest else {
        return rest.is_empty().then(|| (at_us, commits.iter().map(|_| Outcome::Retry).collect()));
    };
    let mut outcomes: Vec<_> = commits.iter().map(|_| Outcome::Committed).collect();
    let mut firsts = key_indices(commits).map(|indices| *indices.start() as i64).enumerate();
    for conflict in conflicts {
        let [Value::Int(first), pairs @ ..] = conflict.as_sequence()? else { return None };
        let (index, _) = firsts.find(|(_, own)| own == first)?;
        let commit = commits.get(index).filter(|commit| pairs.len() == 2 * commit.entries.len())?;
        let found = pairs.chunks(2).map(|pair| read_found(pair, commit.decided_at));
        outcomes[index] = Outcome::Conflict { found: found.collect(), at_us };
    }
    Some((at_us, outcomes))
}

fn read_found(value_and_ttl: &[Value], now: u64) -> Found {
    match value_and_ttl {
        [Value::Nil, _] => Found::Nothing,
        [Value::BulkString(bytes), Value::Int(ttl_ms)] => {
            let expires_at = u64::try_from(*ttl_ms).map_or(u64::MAX, |ttl| now.saturating_add(ttl));
            // The key lingers, so a node that reckons it fresh only at its expiry errs safely.
            Stored::read(bytes, expires_at).map_or(Found::Unreadable, Found::Value)
        }
        _ => Found::Unreadable,
    }
}
