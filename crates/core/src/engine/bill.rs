use alloc::{string::String, vec::Vec};

use super::charge::{Charge, Charges, StoredKey};
use crate::{
    LeaseId, Policy, Reason,
    policy::Cleaned,
    state::{Key, Reading},
};

/// Parts the values of a key. No UTF-8 text holds this byte, so two keys never run together.
pub(super) const KEY_SEPARATOR: u8 = 0xFF;

/// What a policy makes of a request's client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    /// The policy lists it, at this index.
    Listed(usize),
    /// The policy does not list it, and applies its rules to it.
    #[default]
    Unlisted,
    /// The policy does not list it, and refuses it.
    Unknown,
}

/// All that one request is charged. Keep one and resolve each request into it, and nothing is
/// allocated.
#[derive(Clone, Debug, Default)]
pub struct Bill {
    pub(super) charges: Charges,
    /// Rules that an override lifts. They are only explained.
    pub(super) lifted: Vec<Charge>,
    passed_over: Vec<usize>,
    pub(super) resources: Vec<u32>,
    pub(super) client: StoredKey,
    pub(super) standing: Standing,

    pub(super) reason: Reason,
    pub(super) settled_at: u64,
    /// For each charge, the level before and after. Written only for an explanation.
    pub(super) readings: Vec<[Reading; 2]>,

    pub(super) cleaned: Cleaned,
    pub(super) candidates: Vec<u32>,
    pub(super) key_buffer: Vec<u8>,
}

impl Bill {
    /// An empty bill.
    pub fn new() -> Self {
        Self::default()
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.charges.clear();
        self.lifted.clear();
        self.passed_over.clear();
        self.resources.clear();
    }

    /// The charges, in the order of their first mention. No two are on one state.
    #[inline]
    pub fn charges(&self) -> &[Charge] {
        &self.charges.list
    }

    /// The indices of the resources that the request got, in the policy's order.
    #[inline]
    pub fn resources(&self) -> &[u32] {
        &self.resources
    }

    /// Whether the client is listed.
    #[inline]
    pub fn standing(&self) -> Standing {
        self.standing
    }

    /// The hash of the client, which is also that of a key made of the client alone.
    #[inline]
    pub fn client_hash(&self) -> u64 {
        self.client.digest.hash
    }

    /// Whether the request names a client at all.
    #[inline]
    pub fn has_client(&self) -> bool {
        !self.client.digest.is_empty()
    }

    /// Once settled: whether the request passed, or why not.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.reason
    }

    #[inline]
    pub(crate) fn key(&self, charge: &Charge) -> Key<'_> {
        self.charges.key(&charge.key)
    }

    #[inline]
    pub(crate) fn client_key(&self) -> Key<'_> {
        self.charges.key(&self.client)
    }

    /// A charge of nothing on the client, which only moves a clock, and the buffer of long keys.
    #[inline]
    pub(crate) fn visit(&self) -> (Charge, &[u8]) {
        (Charge::new(0, 0, self.client, 0, false), &self.charges.long_keys)
    }

    /// The bytes of a charge's key: its values, with the byte 0xFF between them.
    pub fn key_bytes(&self, charge: &Charge) -> Vec<u8> {
        self.key(charge).to_bytes()
    }

    /// The values of a charge's key, in the order of its rule's `key`. An empty key has one, "".
    pub fn key_values(&self, charge: &Charge) -> Vec<String> {
        let bytes = self.key_bytes(charge);
        let values = bytes.split(|&byte| byte == KEY_SEPARATOR);
        values.map(|value| String::from_utf8_lossy(value).into_owned()).collect()
    }

    /// Passes over the charges for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(&Charge) -> bool) {
        for charge in self.charges.list.extract_if(.., |charge| !keep(charge)) {
            if !self.passed_over.contains(&charge.rule) {
                self.passed_over.push(charge.rule);
            }
        }
    }

    /// The indices of the rules that were passed over.
    pub fn passed_over(&self) -> &[usize] {
        &self.passed_over
    }

    /// Passes over the rules that hold leases, for a caller that never says when a request ends.
    #[inline]
    pub fn pass_over_leases(&mut self, policy: &Policy) {
        if policy.has_leases() {
            self.retain(|charge| !policy.rules()[charge.rule].holds_leases());
        }
    }

    /// Whether the request is refused whatever the states hold, so that waiting cannot help.
    pub fn can_never_pass(&self, policy: &Policy) -> bool {
        let is_hopeless = |charge: &Charge| {
            let parameters = &policy.rules()[charge.rule].parameters;
            !charge.shadow && parameters.never_allows(charge.variant, charge.cost)
        };
        self.standing == Standing::Unknown || self.charges().iter().any(is_hopeless)
    }

    /// Has the request decided at its cost, with nothing taken.
    pub fn check_only(&mut self) {
        self.charges.list.iter_mut().for_each(|charge| charge.spend = 0);
    }

    /// Lists the states in which a lease may hold something, for [`Self::release`].
    pub fn resolve_lease(&mut self, policy: &Policy, lease: &LeaseId) {
        self.clear();
        (self.client, self.standing) = Default::default();
        for (name, key) in lease.holdings() {
            let rule = policy.rule_index(name).filter(|&rule| policy.rules()[rule].holds_leases());
            if let Some(rule) = rule {
                let key = self.charges.store(policy.hasher().key(key));
                self.charges.merge(Charge::new(rule, 0, key, 0, false));
            }
        }
    }
}
