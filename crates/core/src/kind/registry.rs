use alloc::{sync::Arc, vec::Vec};

use super::{
    Field, FieldError, Fields, RuleKind,
    contract::{Violation, verify_kind},
};
use crate::{
    kinds::{
        CalendarWindow, Concurrency, FixedWindow, LeakyBucket, NginxBucket, SlidingWindow,
        TokenBucketRule,
    },
    policy::ConfigId,
    state::{Parameters, Penalties, parse_parameters},
};

/// [`parse_parameters`], for one kind.
type Parse =
    fn(&[Fields], ConfigId, bool, &Penalties) -> Result<Arc<dyn Parameters>, (usize, FieldError)>;

/// A kind with its type erased.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KindEntry {
    pub(crate) name: &'static str,
    pub(crate) fields: &'static [Field],
    pub(crate) holds_leases: bool,
    pub(crate) can_count_denied: bool,
    pub(crate) parse: Parse,
    pub(super) verify: fn(&[Fields]) -> Result<(), Violation>,
}

impl KindEntry {
    pub(crate) fn of<K: RuleKind>() -> Self {
        Self {
            name: K::NAME,
            fields: K::FIELDS,
            holds_leases: K::HOLDS_LEASES,
            can_count_denied: K::CAN_COUNT_DENIED,
            parse: parse_parameters::<K>,
            verify: verify_kind::<K>,
        }
    }
}

/// The kinds that a policy may name. The default holds the built-in ones.
///
/// Give it to [`ConfigReader::registry`](crate::ConfigReader::registry). The policy that comes
/// out carries its kinds with it, into a replay, onto threads and to Redis.
#[derive(Clone, Debug)]
#[must_use]
pub struct Registry {
    kinds: Vec<KindEntry>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { kinds: Vec::new() }
            .with::<TokenBucketRule>()
            .with::<FixedWindow>()
            .with::<CalendarWindow>()
            .with::<SlidingWindow>()
            .with::<LeakyBucket>()
            .with::<Concurrency>()
            .with::<NginxBucket>()
    }
}

impl Registry {
    /// The built-in kinds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a kind, in place of any other of its name.
    pub fn with<K: RuleKind>(mut self) -> Self {
        self.kinds.retain(|kind| kind.name != K::NAME);
        self.kinds.push(KindEntry::of::<K>());
        self
    }

    pub(crate) fn kinds(&self) -> &[KindEntry] {
        &self.kinds
    }
}
