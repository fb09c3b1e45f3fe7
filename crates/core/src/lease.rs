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
//! | What a finish needs, if there is to be one | The place of the ticket, a list of [`UnfinishedResource`]s, and one of their [`Share`]s |
//! | A checksum | 8 bytes |
//!
//! Format 1 ended after the holdings.

use alloc::{boxed::Box, vec::Vec};
use core::{fmt, hash::Hasher, str::FromStr};

use base64::{Engine, display::Base64Display, engine::general_purpose::URL_SAFE_NO_PAD};
use fnv::FnvHasher;
use postcard::take_from_bytes;
use serde::{Deserialize, Serialize, Serializer};
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::{
    kind::LeaseToken,
    kinds::write,
    policy::Supplied,
    state::{OwnedKey, Ticket},
};

const FORMAT: u8 = 2;

/// Names what an allowed request holds, so that it can be released or finished.
///
/// It carries its rules, keys and costs with it, so any node can release or finish it. As text it
/// is safe in a URL. It is not encrypted: whoever has it can read its keys, and those of the
/// request's attributes that a `countIf` or a `finalCost` reads.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LeaseId {
    pub(crate) token: LeaseToken,
    pub(crate) holdings: Vec<Holding>,
    pub(crate) resources: SmallVec<[UnfinishedResource; 2]>,
    /// Those of each resource in turn.
    pub(crate) shares: SmallVec<[Share; 3]>,
    /// Where a shared store keeps its ticket.
    pub(crate) ticket_place: Box<str>,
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
    /// Where it stood in its config, which mostly spares a finish the search for its name.
    pub(crate) index: u32,
    /// The id of the config under which it was charged.
    pub(crate) config: u32,
    pub(crate) cost: u64,
    /// From this time on, its first charge stands.
    pub(crate) deadline: u64,
    /// The names and values of the request's own attributes that its outcome may need.
    pub(crate) attributes: SmallVec<[(SmolStr, SmolStr); 1]>,
    pub(crate) share_count: u32,
}

/// One state that a resource was charged to.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Share {
    pub(crate) rule: SmolStr,
    /// Where the rule stood in its config.
    pub(crate) index: u32,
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

impl LeaseId {
    #[inline(always)]
    pub(crate) fn empty(token: LeaseToken) -> Self {
        let (holdings, ticket_place) = Default::default();
        Self { token, holdings, resources: SmallVec::new(), shares: SmallVec::new(), ticket_place }
    }

    /// What tells this lease from others on the same keys.
    #[doc(hidden)]
    pub fn token(&self) -> LeaseToken {
        self.token
    }

    /// What the lists of its parts take, which is far more than their text if they are short.
    #[doc(hidden)]
    pub fn parts_bytes(&self) -> usize {
        let attributes: usize = self.resources.iter().map(|it| it.attributes.capacity()).sum();
        attributes * size_of::<(SmolStr, SmolStr)>()
            + self.holdings.capacity() * size_of::<Holding>()
            + self.resources.capacity() * size_of::<UnfinishedResource>()
            + self.shares.capacity() * size_of::<Share>()
    }

    /// The ticket that lets it be finished, if it has any resource to finish.
    #[inline]
    pub(crate) fn ticket(&self) -> Option<Ticket> {
        Some(Ticket::new(self.token, self.resources.iter().map(|it| it.deadline).max()?))
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(256);
        write(&(FORMAT, self.token.to_bytes(), &self.holdings), &mut bytes);
        if !self.resources.is_empty() {
            write(&(&self.ticket_place, &self.resources, &self.shares), &mut bytes);
        }
        bytes
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let ((format, token, holdings), mut rest): ((u8, _, _), _) = take_from_bytes(bytes).ok()?;
        let mut id = Self { holdings, ..Self::empty(LeaseToken::from_bytes(token)) };
        if format == FORMAT && !rest.is_empty() {
            ((id.ticket_place, id.resources, id.shares), rest) = take_from_bytes(rest).ok()?;
        }
        rest.is_empty().then_some(id)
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
