//! What a node asks Redis to confirm and write, and what comes of it.

use smallvec::SmallVec;

use crate::{key_name::KeyName, url::Address, value::Stored};

/// Keys of one slot that are confirmed and written together, or not at all.
pub(crate) struct Commit {
    pub(crate) entries: SmallVec<[Entry; 1]>,
    /// The server's time, as estimated when this was decided.
    pub(crate) decided_at: u64,
    /// When it first lost a race, in microseconds of Redis's time. The oldest wins the next.
    pub(crate) lost_at: Option<u64>,
    /// Whether it goes to a Cluster node that is still importing the slot.
    pub(crate) asking: bool,
    /// Whether it only asks what its keys hold.
    pub(crate) only_reads: bool,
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
    /// What each key held, if that was a plain value. Only the script can tell what else it was.
    Read(SmallVec<[Option<Stored>; 1]>),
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

impl Entry {
    /// Whether the key must still exist, and keeps its length and its expiry, as in a window.
    /// Redis then writes it for a third less.
    pub(crate) fn is_in_place(&self, decided_at: u64) -> bool {
        let (Some(old), Some(new)) = (&self.expected, &self.new) else { return false };
        let has_same_shape = old.fresh_at == new.fresh_at && old.bytes().len() == new.bytes().len();
        old.is_own && has_same_shape && old.fresh_at > decided_at
    }
}

impl Commit {
    pub(crate) fn writes(&self) -> bool {
        self.entries.iter().any(|entry| entry.new.is_some())
    }

    /// About how much Redis has to read and write for it.
    pub(crate) fn bytes(&self) -> usize {
        let of_entry = |Entry { name, expected, new }: &Entry| {
            let values = [expected, new].into_iter().flatten();
            name.as_str().len() + values.map(|value| value.bytes().len()).sum::<usize>()
        };
        self.entries.iter().map(of_entry).sum()
    }

    /// What it means that no reply came, where it may have been sent.
    pub(crate) fn unanswered(&self) -> Outcome {
        if self.writes() { Outcome::InDoubt } else { Outcome::NotSent }
    }

    /// What the outcome of a second sending means, when the reply to the first was lost.
    pub(crate) fn after_resending(&self, outcome: Outcome) -> Outcome {
        let is_ours = |(entry, found): (&Entry, &Found)| match (&entry.new, found) {
            (Some(new), Found::Value(value)) => value.follows_from(new),
            _ => false,
        };
        let is_overtaken = |(entry, found): (&Entry, &Found)| {
            let expected = entry.expected.as_ref().map(Stored::header);
            matches!(found, Found::Value(value) if Some(value.header()) != expected)
        };
        let deletes =
            |it: &Entry| it.new.as_ref().is_some_and(|new| new.fresh_at == Stored::DELETED);
        match &outcome {
            Outcome::Committed => outcome,
            // A deletion leaves no stamp, and another would clear what has been charged since.
            _ if self.entries.iter().any(deletes) => Outcome::InDoubt,
            Outcome::Conflict { found, .. } if self.entries.iter().zip(found).any(is_ours) => {
                Outcome::Committed
            }
            // Another node has written instead, so the first has not landed and never will.
            Outcome::Conflict { found, .. } if self.entries.iter().zip(found).any(is_overtaken) => {
                outcome
            }
            // The first may have landed, or may still, so a third could charge twice.
            _ if self.writes() => Outcome::InDoubt,
            _ => outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use tokenweir_core::Policy;

    use super::*;

    #[test]
    fn only_a_write_that_is_known_to_keep_length_and_expiry_is_in_place() {
        let policy = Policy::parse("plan=p capacity=1 refill=1").unwrap();
        let own = |length, fresh_at| Some(Stored::new(&vec![1; length], fresh_at));
        let read = Stored::read(own(20, 0).unwrap().bytes(), 1000);
        for (expected, decided_at, is_in_place) in [
            (own(20, 1000), 999, true),
            (own(20, 1000), 1000, false),
            (own(20, 999), 0, false),
            (own(21, 1000), 0, false),
            (read, 0, false),
            (None, 0, false),
        ] {
            let name = KeyName::new("", &policy.rules()[0], b"a");
            let entry = Entry { name, expected, new: own(20, 1000) };
            assert_eq!(entry.is_in_place(decided_at), is_in_place, "{:?}", entry.expected);
        }
    }
}
