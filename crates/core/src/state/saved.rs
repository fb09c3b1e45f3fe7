//! A cell as bytes, for a store that keeps it elsewhere.
//!
//! | Part | Holds |
//! |---|---|
//! | The format | One byte |
//! | Sections | Their number, and for each a tag, a length and its bytes |
//! | The head | The kind's version, the clock, and the terms with their length |
//! | The state | The kind's own bytes, up to the end, so that it can grow by appending |
//!
//! Format 1 had no sections and no terms.

use alloc::{sync::Arc, vec::Vec};

use postcard::take_from_bytes;

use super::{
    cell::Cell,
    envelope::{Envelope, Kept, Notes},
    terms::{Terms, Variant},
};
use crate::{
    kind::RuleKind,
    kinds::{read, write},
};

const FORMAT: u8 = 2;

/// The section of a state that is kept for another config: until when, a head and a state.
const KEPT: u8 = 1;

/// The section of a key's latest ban.
const BAN: u8 = 2;

/// The section of its [`Notes`].
const NOTES: u8 = 3;

/// The section that says which override its terms are of, if any.
const VARIANT: u8 = 4;

type Sections<'a> = Vec<(u8, &'a [u8])>;
type Head<'a> = (u8, u64, &'a [u8]);

impl<K: RuleKind> Cell<K> {
    pub(super) fn save(&self, bytes: &mut Vec<u8>) {
        let Envelope { terms, kept, ban, notes } = &*self.envelope;
        let section = |other: &Kept<K>| {
            let mut section = Vec::new();
            write(&other.until, &mut section);
            write_state(&other.terms, other.clock, &other.state, &mut section);
            (KEPT, section)
        };
        let mut sections: Vec<_> = kept.iter().map(section).collect();
        if let Some(ban) = ban {
            write(ban, &mut sections.push_mut((BAN, Vec::new())).1);
        }
        if *notes != Notes::default() {
            write(notes, &mut sections.push_mut((NOTES, Vec::new())).1);
        }
        if terms.place[0] > 0 {
            write(&terms.place, &mut sections.push_mut((VARIANT, Vec::new())).1);
        }
        write(&(FORMAT, sections), bytes);
        write_state(terms, self.clock, &self.state, bytes);
    }

    /// `variant` is what it is about to be charged under. `None` if the bytes are damaged.
    pub(super) fn load(bytes: &[u8], variant: &Variant<K>) -> Option<Self> {
        let (sections, (version, clock, terms), rest): (Sections<'_>, Head<'_>, _) =
            match bytes.split_first()? {
                (1, rest) => {
                    let ((version, clock), rest) = take_from_bytes(rest).ok()?;
                    (Vec::new(), (version, clock, &[]), rest)
                }
                (&FORMAT, rest) => {
                    let ((sections, head), rest) = take_from_bytes(rest).ok()?;
                    (sections, head, rest)
                }
                _ => return None,
            };
        let (mut kept, mut ban, mut notes, mut place) =
            (Vec::new(), None, Notes::default(), [0; 2]);
        for (tag, section) in sections {
            match tag {
                BAN => ban = Some(read(section)?),
                NOTES => notes = read(section)?,
                VARIANT => place = read(section)?,
                KEPT => {
                    let ((until, (version, clock, terms)), rest): ((u64, Head<'_>), _) =
                        take_from_bytes(section).ok()?;
                    if let Some(terms) = Terms::<K>::decode(terms) {
                        let state = terms.kind.decode(version, rest)?;
                        kept.push(Kept { terms: Arc::new(terms), clock, state, until });
                    }
                }
                _ => return None,
            }
        }
        let envelope = match *terms == *variant.terms.bytes {
            true if kept.is_empty() && ban.is_none() && notes == Notes::default() => {
                variant.plain.clone()
            }
            true => Arc::new(Envelope { terms: variant.terms.clone(), kept, ban, notes }),
            false => {
                let mut terms =
                    Terms::decode(terms).or_else(|| variant.terms.of_unknown_config())?;
                terms.place = place;
                Arc::new(Envelope { terms: Arc::new(terms), kept, ban, notes })
            }
        };
        Some(Self { clock, state: envelope.terms.kind.decode(version, rest)?, envelope })
    }
}

/// The terms that a saved cell was last charged under.
pub(super) fn terms_of(bytes: &[u8]) -> Option<&[u8]> {
    let ((_, _, (_, _, terms)), _): ((u8, Sections<'_>, Head<'_>), _) =
        take_from_bytes(bytes).ok()?;
    Some(terms)
}

fn write_state<K: RuleKind>(terms: &Terms<K>, clock: u64, state: &K::State, bytes: &mut Vec<u8>) {
    write(&(K::STATE_VERSION, clock, terms.bytes.len()), bytes);
    bytes.extend_from_slice(&terms.bytes);
    terms.kind.encode(state, bytes);
}
