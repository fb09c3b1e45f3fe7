//! A key's value: a format version, a write stamp, and then the engine's own bytes.
//!
//! Where several nodes have written a key, the last stamp of each of the others stands before the
//! state. From those a node learns whether a commit of its own landed, if the reply was lost.

use std::{ops::Deref, sync::Arc};

const ONE_WRITER: u8 = 1;

/// The header is followed by a count, and by that many stamps, the latest first.
const SEVERAL_WRITERS: u8 = 2;

const MOST_OTHER_WRITERS: usize = 15;

/// The first half of a stamp tells nodes apart, and the second counts a node's writes.
pub(crate) type Stamp = [u8; 8];
const WRITER_BYTES: usize = 4;

/// The script compares this much of a value: the format and the stamp.
const HEADER_BYTES: usize = 9;

/// The header of no value. It is not zeros, since damage leaves those.
pub(crate) const NO_HEADER: [u8; HEADER_BYTES] = *b"\xFFno value";

/// A claim is this mark, a ticket and an end, as `script.lua` writes them.
const CLAIM: &[u8] = b"\xFFclaim";
const CLAIM_TERMS_BYTES: usize = 16;

/// A key outlives its usage by this much, so that a commit which was decided a moment ago still
/// meets the usage of that moment.
pub(crate) const LINGER_MS: u64 = 50;

/// A bucket's value fits in this, and a fixed window's, if one node writes it.
const INLINE_BYTES: usize = 54;

/// Bytes that are cheap to clone, and take no allocation if they are few.
#[derive(Clone, Debug)]
pub(crate) enum Bytes {
    Inline { length: u8, padded: [u8; INLINE_BYTES] },
    Shared(Arc<[u8]>),
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        let mut padded = [0; INLINE_BYTES];
        let Some(start) = padded.get_mut(..bytes.len()) else { return Self::Shared(bytes.into()) };
        start.copy_from_slice(bytes);
        Self::Inline { length: bytes.len() as u8, padded }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Inline { length, padded } => &padded[..usize::from(*length)],
            Self::Shared(bytes) => bytes,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Stored {
    bytes: Bytes,
    /// From when it equals a fresh state, by the config under which it was written.
    pub(crate) fresh_at: u64,
    /// Whether this node made it. Of any other it knows only the expiry, which stands in for
    /// `fresh_at` and is a little later.
    pub(crate) is_own: bool,
    /// How many more times this node reads the key first, since others have been writing it.
    pub(crate) reads_left: u8,
}

impl Stored {
    /// Begins the value that is to replace `old`. The engine then appends its bytes.
    pub(crate) fn begin(stamp: Stamp, old: Option<&Self>, bytes: &mut Vec<u8>) {
        bytes.clear();
        bytes.push(ONE_WRITER);
        bytes.extend(stamp);
        let is_others = |other: &Stamp| other[..WRITER_BYTES] != stamp[..WRITER_BYTES];
        let others = old.into_iter().flat_map(Self::stamps).filter(is_others);
        for (count, other) in (1..).zip(others.take(MOST_OTHER_WRITERS)) {
            if count == 1 {
                bytes[0] = SEVERAL_WRITERS;
                bytes.push(0);
            }
            bytes[HEADER_BYTES] = count;
            bytes.extend(other);
        }
    }

    /// `bytes` are those of [`Self::begin`], and then the engine's.
    /// The `fresh_at` of a value whose key is deleted in place of being written.
    pub(crate) const DELETED: u64 = 0;

    pub(crate) fn new(bytes: &[u8], fresh_at: u64) -> Self {
        Self { bytes: bytes.into(), fresh_at, is_own: true, reads_left: 0 }
    }

    /// `None` if the bytes are not a value of a format that is known.
    pub(crate) fn read(bytes: &[u8], expires_at: u64) -> Option<Self> {
        let is_known = split(bytes).is_some_and(|(_, state)| !state.is_empty());
        is_known.then(|| Self {
            bytes: bytes.into(),
            fresh_at: expires_at,
            is_own: false,
            reads_left: 0,
        })
    }

    /// Like [`Self::read`], for a value that the script may have put a claim before.
    pub(crate) fn read_unclaimed(bytes: &[u8]) -> Option<Self> {
        let claimed = bytes.strip_prefix(CLAIM).and_then(|rest| rest.get(CLAIM_TERMS_BYTES..));
        Self::read(claimed.unwrap_or(bytes), u64::MAX)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn header(&self) -> &[u8] {
        &self.bytes()[..HEADER_BYTES]
    }

    pub(crate) fn state(&self) -> &[u8] {
        split(&self.bytes).map_or(&[], |(_, state)| state)
    }

    /// Whether `write` is this value, or the last that its node wrote on the way to this one.
    pub(crate) fn follows_from(&self, write: &Self) -> bool {
        self.stamps().any(|stamp| stamp == write.header()[1..])
    }

    fn stamps(&self) -> impl Iterator<Item = Stamp> {
        let others = split(&self.bytes).map_or(&[][..], |(others, _)| others);
        self.header()[1..].as_chunks().0.iter().chain(others).copied()
    }
}

/// The stamps of a value's earlier writers, and its state.
fn split(bytes: &[u8]) -> Option<(&[Stamp], &[u8])> {
    match bytes.split_at_checked(HEADER_BYTES)? {
        ([ONE_WRITER, ..], state) => Some((&[], state)),
        ([SEVERAL_WRITERS, ..], [count, rest @ ..]) => {
            let (others, state) =
                rest.split_at_checked(usize::from(*count) * size_of::<Stamp>())?;
            Some((others.as_chunks().0, state))
        }
        _ => None,
    }
}

/// Counts from a random start, so that no two writes of any nodes are likely to share a stamp.
pub(crate) struct Stamps(u64);

impl Stamps {
    pub(crate) fn new() -> Self {
        Self(rand::random())
    }

    pub(crate) fn next(&mut self) -> Stamp {
        self.0 = self.0.wrapping_add(1);
        self.0.to_be_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written_by(node: u8, write: u8, old: Option<&Stored>) -> Stored {
        let mut bytes = Vec::new();
        Stored::begin([node, 0, 0, 0, 0, 0, 0, write], old, &mut bytes);
        bytes.extend(b"state");
        Stored::read(&bytes, 0).unwrap()
    }

    #[test]
    fn a_value_remembers_the_last_write_of_each_of_sixteen_nodes() {
        let landed = written_by(0, 2, Some(&written_by(0, 1, None)));
        let lost = written_by(0, 3, Some(&landed));
        assert_eq!(landed.bytes().len(), HEADER_BYTES + b"state".len());

        let mut value = landed.clone();
        for write in 0..100 {
            value = written_by(1 + write % 15, write, Some(&value));
            assert!(value.follows_from(&landed) && !value.follows_from(&lost));
            assert_eq!(value.state(), b"state");
        }
        let crowded = written_by(16, 0, Some(&value));
        assert_eq!(crowded.bytes().len(), value.bytes().len());
    }
}
