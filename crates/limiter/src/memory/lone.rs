//! The short way through the shards, for a request that comes to one charge.

use std::{
    hint::cold_path,
    sync::{MutexGuard, atomic::Ordering::Relaxed},
};

use tokenweir_core::{
    Decision, Request,
    driver::{Charge, Detail, LoneCharge},
};

use super::{
    Memory,
    shards::{Shard, shard_of},
};

/// A settled charge, with its shard still locked. The caller has the decision written straight to
/// where it is wanted, which a `Decision` in an `Option` would not be.
pub(crate) struct Settled<'a> {
    shard: MutexGuard<'a, Shard>,
    charge: Charge,
    now_ms: u64,
}

impl Settled<'_> {
    #[inline(always)]
    pub(crate) fn decision(&self) -> Decision {
        self.charge.lone_decision(self.shard.states.policy(), self.now_ms)
    }
}

impl Memory {
    /// A lone charge is under the client's own key, so its shard is known before the policy is read.
    /// `None` if the request has no such charge, or the store is close to its cap.
    #[inline(always)]
    pub(crate) fn settle_lone(&self, request: &Request<'_>) -> Option<Settled<'_>> {
        if !self.has_lone_charges.load(Relaxed) {
            return None;
        }
        let [client, ..] = request.client_method_path();
        let (client, time) = (self.hasher.key(client.as_bytes()), self.timeline.now());
        let mut guard = self.shards.lock_one(shard_of(client.hash()));
        let shard = &mut *guard;
        if !self.is_far_from_full(1) || time.now_ms < shard.forgot_at {
            cold_path();
            return None;
        }
        let lone = LoneCharge::of(&shard.current.policy, request, client)?;
        let charge = lone.settle(&mut shard.states, &time.moment(), Detail::Levels);
        if let Some(listed) = lone.listed() {
            shard.current.count(listed, charge.lone_reason().allows());
        }
        self.tidy(shard, time.now_ms);
        Some(Settled { shard: guard, charge, now_ms: time.now_ms })
    }
}
