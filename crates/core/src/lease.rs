//! The id of a lease, which says all that releasing or finishing it needs.
//!
//! | Part | Holds |
//! |---|---|
//! | The format | One byte |
//! | The token | 16 bytes |
//! | Holdings | Their number, and for each the name of a rule and a key |
//! | Unfinished resources | Up to the end, each an [`UnfinishedResource`] and then its [`Share`]s |
//! | A checksum | 8 bytes, in the text alone |
//!
//! Format 1 ended after the holdings.

use alloc::{boxed::Box, vec::Vec};
use core::{fmt, hash::Hasher, iter, str::FromStr};

use base64::{Engine, display::Base64Display, engine::general_purpose::URL_SAFE_NO_PAD};
use fnv::FnvHasher;
use serde::{Deserialize, Serialize, Serializer};

use crate::{kind::LeaseToken, kinds::write, policy::Supplied};

const FORMAT: u8 = 2;
const HEAD_BYTES: usize = 17;

/// Names what an allowed request holds, so that it can be released or finished.
///
/// It carries its rules, keys and costs with it, so any node can release or finish it. As text it
/// is safe in a URL. It is not encrypted: whoever has it can read its keys, and those of the
/// request's attributes that a `countIf` or a `finalCost` reads.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LeaseId(Box<[u8]>);

/// A resource whose cost may be corrected.
#[derive(Serialize, Deserialize)]
pub(crate) struct UnfinishedResource<'a> {
    pub(crate) name: &'a str,
    /// The id of the config under which it was charged.
    pub(crate) config: u32,
    pub(crate) cost: u64,
    /// From this time on, its first charge stands.
    pub(crate) deadline: u64,
    /// The names and values of the request's own attributes that its outcome may need.
    #[serde(serialize_with = "as_bytes")]
    pub(crate) attributes: &'a [u8],
    /// How many shares follow it.
    pub(crate) shares: usize,
}

/// One state that a resource was charged to.
#[derive(Serialize, Deserialize)]
pub(crate) struct Share<'a> {
    pub(crate) rule: &'a str,
    /// Tells the rule from one of the same name with another kind or key.
    pub(crate) fingerprint: u32,
    #[serde(serialize_with = "as_bytes")]
    pub(crate) key: &'a [u8],
    pub(crate) variant: u32,
    pub(crate) supplied: Supplied,
    /// How often the resource mentions the rule.
    pub(crate) times: u64,
    /// The state's clock when it was charged.
    pub(crate) charged_at: u64,
}

/// A state that holds something under the lease's token.
#[derive(Serialize, Deserialize)]
pub(crate) struct Holding<'a> {
    pub(crate) rule: &'a str,
    #[serde(serialize_with = "as_bytes")]
    pub(crate) key: &'a [u8],
}

/// Copies the bytes at once, where serde would take them one by one.
fn as_bytes<S: Serializer>(bytes: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// Writes the parts of an id in their order.
pub(crate) struct LeaseWriter(Vec<u8>);

impl LeaseWriter {
    pub(crate) fn new(token: LeaseToken, holdings: usize) -> Self {
        let mut bytes = Vec::with_capacity(256);
        bytes.push(FORMAT);
        bytes.extend_from_slice(&token.to_bytes());
        write(&holdings, &mut bytes);
        Self(bytes)
    }

    pub(crate) fn add(&mut self, part: &impl Serialize) {
        write(part, &mut self.0);
    }

    pub(crate) fn into_id(self) -> LeaseId {
        LeaseId(self.0.into())
    }
}

/// Reads parts that follow each other.
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a>(pub(crate) &'a [u8]);

impl<'a> Parts<'a> {
    pub(crate) fn next<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let part;
        (part, self.0) = postcard::take_from_bytes(self.0).ok()?;
        Some(part)
    }

    /// The next `count` parts, or as many of them as can be read.
    pub(crate) fn several<T: Deserialize<'a>>(&mut self, count: usize) -> impl Iterator<Item = T> {
        iter::from_fn(|| self.next()).take(count)
    }
}

impl LeaseId {
    /// What tells this lease from others on the same keys.
    #[doc(hidden)]
    pub fn token(&self) -> LeaseToken {
        LeaseToken::from_bytes(self.0[1..].first_chunk().copied().unwrap_or_default())
    }

    /// The number of its holdings, and all of its parts from those on.
    pub(crate) fn parts(&self) -> (usize, Parts<'_>) {
        let mut parts = Parts(&self.0[HEAD_BYTES..]);
        (parts.next().unwrap_or(0), parts)
    }

    fn is_well_formed(bytes: &[u8], may_be_unfinished: bool) -> Option<()> {
        let mut parts = Parts(bytes.get(HEAD_BYTES..)?);
        let holdings = parts.next()?;
        (parts.several::<Holding<'_>>(holdings).count() == holdings).then_some(())?;
        while may_be_unfinished && !parts.0.is_empty() {
            let UnfinishedResource { shares, .. } = parts.next()?;
            (parts.several::<Share<'_>>(shares).count() == shares).then_some(())?;
        }
        parts.0.is_empty().then_some(())
    }
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    let mut hasher = FnvHasher::default();
    hasher.write(bytes);
    hasher.finish().to_le_bytes()
}

impl fmt::Display for LeaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Base64Display::new(&[&self.0[..], &checksum(&self.0)].concat(), &URL_SAFE_NO_PAD).fmt(f)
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
        Self::is_well_formed(body, bytes[0] == FORMAT).ok_or(InvalidLeaseId)?;
        Ok(Self([&[FORMAT], &body[1..]].concat().into()))
    }
}

impl Serialize for LeaseId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
