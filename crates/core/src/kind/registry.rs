use alloc::{sync::Arc, vec, vec::Vec};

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

/// [`verify_kind`], for one kind.
pub(super) type Verify = fn(&[Fields]) -> Result<(), Violation>;

/// A kind with its type erased.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KindEntry {
    pub(crate) name: &'static str,
    pub(crate) fields: &'static [Field],
    pub(crate) holds_leases: bool,
    pub(crate) can_count_denied: bool,
    pub(crate) can_reserve: bool,
    pub(crate) can_credit: bool,
    pub(crate) parse: Parse,
    /// `None` for a built-in kind, so that only a program which runs the suite links it.
    pub(super) verify: Option<Verify>,
}

impl KindEntry {
    pub(crate) fn of<K: RuleKind, const WITH_SUITE: bool>() -> Self {
        Self {
            name: K::NAME,
            fields: K::FIELDS,
            holds_leases: K::HOLDS_LEASES,
            can_count_denied: K::CAN_COUNT_DENIED,
            can_reserve: K::CAN_RESERVE,
            can_credit: K::CAN_CREDIT,
            parse: parse_parameters::<K>,
            verify: if WITH_SUITE { Some(verify_kind::<K>) } else { None },
        }
    }

    pub(super) fn built_in<const WITH_SUITE: bool>() -> Vec<Self> {
        vec![
            Self::of::<TokenBucketRule, WITH_SUITE>(),
            Self::of::<FixedWindow, WITH_SUITE>(),
            Self::of::<CalendarWindow, WITH_SUITE>(),
            Self::of::<SlidingWindow, WITH_SUITE>(),
            Self::of::<LeakyBucket, WITH_SUITE>(),
            Self::of::<Concurrency, WITH_SUITE>(),
            Self::of::<NginxBucket, WITH_SUITE>(),
        ]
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
        Self { kinds: KindEntry::built_in::<false>() }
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
        self.kinds.push(KindEntry::of::<K, true>());
        self
    }

    pub(crate) fn kinds(&self) -> &[KindEntry] {
        &self.kinds
    }
}
