//! What the script does to its keys, without claims and expiry.

use std::collections::HashMap;

use crate::{
    commit::{Commit, Entry, Found, Outcome},
    value::Stored,
};

#[derive(Default)]
pub(super) struct Redis {
    values: HashMap<String, Stored>,
}

impl Redis {
    pub(super) fn run(&mut self, commit: &Commit) -> Outcome {
        let held =
            |entry: &Entry| Stored::read(self.values.get(entry.name.as_str())?.bytes(), u64::MAX);
        if commit.only_reads {
            return Outcome::Read(commit.entries.iter().map(held).collect());
        }
        let holds = |entry: &Entry| match (held(entry), &entry.expected) {
            (Some(value), expected) => {
                expected.as_ref().map(Stored::header) == Some(value.header())
            }
            (None, expected) => expected.as_ref().is_none_or(|it| it.fresh_at <= commit.decided_at),
        };
        if !commit.entries.iter().all(holds) {
            let found =
                commit.entries.iter().map(|it| held(it).map_or(Found::Nothing, Found::Value));
            return Outcome::Conflict { found: found.collect(), at_us: commit.decided_at * 1000 };
        }
        for Entry { name, new, .. } in &commit.entries {
            self.values.extend(new.clone().map(|new| (name.to_string(), new)));
        }
        Outcome::Committed
    }

    pub(super) fn largest_value(&self) -> usize {
        self.values.values().map(|value| value.bytes().len()).max().unwrap_or(0)
    }
}
