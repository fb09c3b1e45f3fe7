//! A key's value: a format version, a write stamp, and then the engine's own bytes.
//!
//! Where several nodes have written a key, the last stamp of each of the others stands before the
//! state. From those a node learns whether a commit of its own landed, if the reply was lost.
//! Any tickets that the key keeps stand after the state.

use std::{ops::Deref, sync::Arc};

use tokenweir_core::{driver::Ticket, kind::LeaseToken};

const ONE_WRITER: u8 = 1;

/// The header is followed by a count, and by that many stamps, the latest first.
const SEVERAL_WRITERS: u8 = 2;

/// Added to either format: the value ends with tickets, the time from which its state alone is fresh,
/// and the number of those tickets.
const HAS_POCKET: u8 = 0x10;

/// A ticket's token and its expiry.
type SavedTicket = [[u8; 8]; 3];

const MOST_OTHER_WRITERS: usize = 15;

/// The first half of a stamp tells nodes apart, and the second counts a node's writes.
pub(crate) type Stamp = [u8; 8];
const WRITER_BYTES: usize = 4;

/// The script compares this much of a value: the format and the stamp.
const HEADER_BYTES: usize = 9;

/// The header of no value. It is not zeros, since damage leaves those.
pub(crate) const NO_HEADER: [u8; HEADER_BYTES] = *b"\xFFno value";

/// A claim is this mark and two times, as `script.lua` writes them.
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

    /// The `fresh_at` of a value whose key is deleted in place of being written.
    pub(crate) const DELETED: u64 = 0;

    /// `bytes` are those of [`Self::begin`], and then the engine's.
    pub(crate) fn new(bytes: &[u8], fresh_at: u64) -> Self {
        Self { bytes: bytes.into(), fresh_at, is_own: true, reads_left: 0 }
    }

    /// Like [`Self::new`], for a key that also keeps tickets. It may have no state.
    pub(crate) fn with_pocket(
        bytes: &mut Vec<u8>,
        state_fresh_at: u64,
        tickets: &[Ticket],
    ) -> Self {
        bytes[0] |= HAS_POCKET;
        for ticket in tickets {
            bytes.extend(ticket.token().to_bytes());
            bytes.extend(ticket.expires_at.to_le_bytes());
        }
        bytes.extend(state_fresh_at.to_le_bytes());
        bytes.extend((tickets.len() as u32).to_le_bytes());
        Self::new(bytes, tickets.iter().fold(state_fresh_at, |at, it| at.max(it.expires_at)))
    }

    /// `None` if the bytes are not a value of a format that is known.
    pub(crate) fn read(bytes: &[u8], expires_at: u64) -> Option<Self> {
        let is_known =
            Parts::of(bytes).is_some_and(|it| !it.state.is_empty() || it.state_fresh_at.is_some());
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
        self.parts().state
    }

    /// From when it would equal a fresh state if it had no tickets.
    pub(crate) fn state_fresh_at(&self) -> u64 {
        self.parts().state_fresh_at.unwrap_or(self.fresh_at)
    }

    /// Its tickets, expired ones too.
    pub(crate) fn tickets(&self) -> impl Iterator<Item = Ticket> {
        self.parts().tickets.iter().map(|saved| {
            let [low, high, expires_at] = saved.map(u64::from_le_bytes);
            Ticket::new(LeaseToken::from_words([low, high]), expires_at)
        })
    }

    fn parts(&self) -> Parts<'_> {
        Parts::of(&self.bytes).unwrap_or_default()
    }

    /// Whether `write` is this value, or the last that its node wrote on the way to this one.
    pub(crate) fn follows_from(&self, write: &Self) -> bool {
        self.stamps().any(|stamp| stamp == write.header()[1..])
    }

    fn stamps(&self) -> impl Iterator<Item = Stamp> {
        self.header()[1..].as_chunks().0.iter().chain(self.parts().other_writers).copied()
    }
}

/// What follows a value's header.
#[derive(Default)]
struct Parts<'a> {
    other_writers: &'a [Stamp],
    state: &'a [u8],
    tickets: &'a [SavedTicket],
    /// Only a value with a pocket says.
    state_fresh_at: Option<u64>,
}

impl<'a> Parts<'a> {
    fn of(bytes: &'a [u8]) -> Option<Self> {
        let (&[format, ..], rest) = bytes.split_first_chunk::<HEADER_BYTES>()?;
        let (others, mut state) = match (format & !HAS_POCKET, rest) {
            (ONE_WRITER, _) => (&[][..], rest),
            (SEVERAL_WRITERS, [count, rest @ ..]) => {
                rest.split_at_checked(usize::from(*count) * size_of::<Stamp>())?
            }
            _ => return None,
        };
        let mut parts = Self { other_writers: others.as_chunks().0, ..Self::default() };
        if format & HAS_POCKET != 0 {
            let (rest, &count) = state.split_last_chunk()?;
            let (rest, &fresh_at) = rest.split_last_chunk()?;
            let length =
                (u32::from_le_bytes(count) as usize).checked_mul(size_of::<SavedTicket>())?;
            let tickets;
            (state, tickets) = rest.split_at(rest.len().checked_sub(length)?);
            parts.tickets = tickets.as_chunks().0.as_chunks().0;
            parts.state_fresh_at = Some(u64::from_le_bytes(fresh_at));
        }
        Some(Self { state, ..parts })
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
