//! Reads keys with no script, which costs Redis a small part of what a lost commit does.

use redis::{Cmd, Value};

use crate::{
    commit::{Commit, Outcome},
    value::Stored,
};

pub(crate) fn command(commits: &[Commit]) -> Cmd {
    let mut command = redis::cmd("MGET");
    for entry in commits.iter().flat_map(|commit| &commit.entries) {
        command.arg(entry.name.as_str());
    }
    command
}

pub(crate) fn outcomes(reply: &Value, commits: &[Commit]) -> Option<Vec<Outcome>> {
    let mut values = reply.as_sequence()?.iter();
    // Its expiry is not told, so it is never taken for fresh.
    let read = |value: &Value| match value {
        Value::BulkString(bytes) => Stored::read(bytes, u64::MAX),
        _ => None,
    };
    let of_commit = |commit: &Commit| {
        let found = commit.entries.iter().map(|_| values.next().map(read));
        found.collect::<Option<_>>().map(Outcome::Read)
    };
    commits.iter().map(of_commit).collect()
}
