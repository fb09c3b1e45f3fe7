//! The id of a lease, which says all that releasing or finishing it needs.
//!
//! It is kept as its parts, so a lease that stays in its process is never written or parsed. Its text is
//! these bytes in base64:
//!
//! | Part | Holds |
//! |---|---|
//! | The format | One byte |
//! | The token | 16 bytes |
//! | Holdings | Their number, and for each the name of a rule and a key |
//! | Unfinished resources | Up to the end, each an [`UnfinishedResource`], the number of its [`Share`]s, and those |
//! | A checksum | 8 bytes |
//!
//! Format 1 ended after the holdings.

use alloc::{boxed::Box, vec::Vec};
use core::{fmt, hash::Hasher, str::FromStr};

use base64::{Engine, display::Base64Display, engine::general_purpose::URL_SAFE_NO_PAD};
use fnv::FnvHasher;
use serde::{Deserialize, Serialize, Serializer};
use smol_str::SmolStr;

use crate::{kind::LeaseToken, kinds::write, policy::Supplied, state::OwnedKey};

const FORMAT: u8 = 2;

/// Names what an allowed request holds, so that it can be released or finished.
///
/// It carries its rules, keys and costs with it, so any node can release or finish it. As text it
/// is safe in a URL. It is not encrypted: whoever has it can read its keys, and those of the
/// request's attributes that a `countIf` or a `finalCost` reads.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LeaseId {
    pub(crate) token: LeaseToken,
    /// In the order of the text. One list costs one allocation.
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Holding(Holding),
    Resource(UnfinishedResource),
    /// Of the resource before it.
    Share(Share),
}

/// A state that holds something under the lease's token.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Holding {
    pub(crate) rule: SmolStr,
    pub(crate) key: OwnedKey,
}

/// A resource whose cost may be corrected.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct UnfinishedResource {
    pub(crate) name: SmolStr,
    /// The id of the config under which it was charged.
    pub(crate) config: u32,
    pub(crate) cost: u64,
    /// From this time on, its first charge stands.
    pub(crate) deadline: u64,
    /// The names and values of the request's own attributes that its outcome may need.
    pub(crate) attributes: Box<[u8]>,
}

/// One state that a resource was charged to.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Share {
    pub(crate) rule: SmolStr,
    /// Tells the rule from one of the same name with another kind or key.
    pub(crate) fingerprint: u32,
    pub(crate) key: OwnedKey,
    pub(crate) variant: u32,
    pub(crate) supplied: Supplied,
    /// How often the resource mentions the rule.
    pub(crate) times: u64,
    /// The state's clock when it was charged.
    pub(crate) charged_at: u64,
}

/// Reads values that follow each other.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn next<T: Deserialize<'a>>(&mut self) -> Option<T> {
        if self.0.is_empty() {
            return None;
        }
        let value;
        (value, self.0) = postcard::take_from_bytes(self.0).ok()?;
        Some(value)
    }

    /// Adds a number of parts, which that number comes before.
    fn list<T: Deserialize<'a>>(&mut self, part: fn(T) -> Part, to: &mut Vec<Part>) -> Option<()> {
        (0..self.next::<usize>()?).try_for_each(|_| self.next().map(|it| to.push(part(it))))
    }
}

impl LeaseId {
    /// What tells this lease from others on the same keys.
    #[doc(hidden)]
    pub fn token(&self) -> LeaseToken {
        self.token
    }

    /// What the list of its parts takes, which is far more than their text if they are short.
    #[doc(hidden)]
    pub fn parts_bytes(&self) -> usize {
        self.parts.capacity() * size_of::<Part>()
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(256);
        write(&(FORMAT, self.token.to_bytes()), &mut bytes);
        write(&self.parts.partition_point(|it| matches!(it, Part::Holding(_))), &mut bytes);
        for (index, part) in self.parts.iter().enumerate() {
            match part {
                Part::Holding(holding) => write(holding, &mut bytes),
                Part::Share(share) => write(share, &mut bytes),
                Part::Resource(resource) => {
                    let later = self.parts[index + 1..].iter();
                    let shares = later.take_while(|it| matches!(it, Part::Share(_)));
                    write(&(resource, shares.count()), &mut bytes);
                }
            }
        }
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (mut reader, mut parts) = (Reader(bytes), Vec::new());
        let (format, token): (u8, _) = reader.next()?;
        reader.list(Part::Holding, &mut parts)?;
        while format == FORMAT && !reader.0.is_empty() {
            parts.push(Part::Resource(reader.next()?));
            reader.list(Part::Share, &mut parts)?;
        }
        reader.0.is_empty().then(|| Self { token: LeaseToken::from_bytes(token), parts })
    }
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    let mut hasher = FnvHasher::default();
    hasher.write(bytes);
    hasher.finish().to_le_bytes()
}

impl fmt::Display for LeaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = self.to_bytes();
        bytes.extend(checksum(&bytes));
        Base64Display::new(&bytes, &URL_SAFE_NO_PAD).fmt(f)
    }
}

impl fmt::Debug for LeaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LeaseId({self})")
    }
}

/// Text that no [`LeaseId`] was written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is not a lease id")]
#[non_exhaustive]
pub struct InvalidLeaseId;

impl FromStr for LeaseId {
    type Err = InvalidLeaseId;

    fn from_str(text: &str) -> Result<Self, InvalidLeaseId> {
        let bytes = URL_SAFE_NO_PAD.decode(text).map_err(|_| InvalidLeaseId)?;
        let body = match (bytes.first(), bytes.split_last_chunk()) {
            (Some(1), _) => &bytes[..],
            (Some(&FORMAT), Some((body, sum))) if *sum == checksum(body) => body,
            _ => return Err(InvalidLeaseId),
        };
        Self::from_bytes(body).ok_or(InvalidLeaseId)
    }
}

impl Serialize for LeaseId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
