//! What goes to the compare-and-set script, and what comes back. `commit.lua` has the layout.

use std::{ops::RangeInclusive, sync::LazyLock};

use redis::{Cmd, Script, Value};

use crate::{
    key_name::KeyName,
    url::Address,
    value::{LINGER_MS, NO_HEADER, Stored},
};

const SOURCE: &str = include_str!("commit.lua");
static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(SOURCE));

/// A thousand years. Redis refuses a time to live that overflows its clock.
const MAX_TTL_MS: u64 = 1000 * 366 * 24 * 60 * 60 * 1000;

/// Keys of one slot that are confirmed and written together, or not at all.
pub(crate) struct Commit {
    pub(crate) entries: Vec<Entry>,
    /// The server's time, as estimated when this was decided.
    pub(crate) decided_at: u64,
    /// When it first lost a race, in microseconds of Redis's time. The oldest wins the next.
    pub(crate) ticket: Option<u64>,
    /// Whether it goes to a Cluster node that is still importing the slot.
    pub(crate) asking: bool,
}

pub(crate) struct Entry {
    pub(crate) name: KeyName,
    pub(crate) expected: Option<Stored>,
    pub(crate) new: Option<Stored>,
}

/// What a key holds.
pub(crate) enum Found {
    Nothing,
    Value(Stored),
    Unreadable,
}

pub(crate) enum Outcome {
    /// The keys held what was expected, and the new values are written.
    Committed,
    /// Nothing is written. This is what each key held, at this time in microseconds.
    Conflict { found: Vec<Found>, at_us: u64 },
    /// Nothing is written, and it can be decided and sent again.
    Retry,
    /// As `Retry`, but the slot is half migrated, so there is no hurry.
    RetrySoon,
    /// Nothing is written, since another node has the keys.
    Redirected { to: Address, asking: bool },
    /// Nothing is written, since Redis is down.
    NotSent,
    /// It may or may not be written.
    InDoubt,
}

impl Commit {
    pub(crate) fn writes(&self) -> bool {
        self.entries.iter().any(|entry| entry.new.is_some())
    }

    /// What the outcome of a second sending means, when the reply to the first was lost.
    pub(crate) fn after_resending(&self, outcome: Outcome) -> Outcome {
        let is_ours = |(entry, found): (&Entry, &Found)| match (&entry.new, found) {
            (Some(new), Found::Value(value)) => new.header() == value.header(),
            _ => false,
        };
        match &outcome {
            Outcome::Committed => outcome,
            Outcome::Conflict { found, .. } if self.entries.iter().zip(found).any(is_ours) => {
                Outcome::Committed
            }
            // The first may have landed and been written over, so a third could charge twice.
            _ if self.writes() => Outcome::InDoubt,
            _ => outcome,
        }
    }
}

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
    let mut command = Cmd::with_capacity(6 + 6 * keys, 128 * keys);
    if terms.with_source {
        command.arg("EVAL").arg(SOURCE);
    } else {
        command.arg("EVALSHA").arg(SCRIPT.get_hash());
    }
    command.arg(keys);
    for entry in entries() {
        command.arg(&*entry.name);
    }
    command.arg(terms.span_ms.start()).arg(terms.span_ms.end()).arg(terms.claim_ms);

    let mut expected = Vec::new();
    for commit in commits {
        command.arg(commit.entries.len()).arg(commit.ticket.unwrap_or(0));
        for entry in &commit.entries {
            expected.clear();
            expected.extend(entry.expected.as_ref().map_or(&NO_HEADER[..], Stored::header));
            // A key that has expired since was as good as missing, so that is no conflict.
            if entry.expected.as_ref().is_none_or(|old| old.fresh_at <= commit.decided_at) {
                expected.push(b'?');
            }
            command.arg(&expected[..]);
            if let Some(new) = &entry.new {
                let in_use_ms = new.fresh_at.saturating_sub(commit.decided_at).min(MAX_TTL_MS);
                command.arg(new.bytes()).arg(in_use_ms + LINGER_MS + terms.extra_ttl_ms);
            } else {
                command.arg("").arg("");
            }
        }
    }
    command
}

/// Reads the script's reply: Redis's time in microseconds, and each commit's outcome.
pub(crate) fn read_reply(reply: &Value, commits: &[Commit]) -> Option<(u64, Vec<Outcome>)> {
    let Value::Array(items) = reply else { return None };
    let [Value::Int(time), results @ ..] = &items[..] else { return None };
    let at_us = u64::try_from(*time).ok()?;
    if results.is_empty() {
        return Some((at_us, commits.iter().map(|_| Outcome::Retry).collect()));
    }
    let outcome = |(result, commit): (&Value, &Commit)| match result {
        Value::Int(1) => Some(Outcome::Committed),
        Value::Array(pairs) if pairs.len() == 2 * commit.entries.len() => {
            let found = pairs.chunks(2).map(|pair| read_found(pair, commit.decided_at));
            Some(Outcome::Conflict { found: found.collect(), at_us })
        }
        _ => None,
    };
    let outcomes = results.iter().zip(commits).map(outcome).collect::<Option<Vec<_>>>()?;
    (outcomes.len() == commits.len()).then_some((at_us, outcomes))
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
