//! What an operation works with, once its locks are taken.

use tokenweir_core::{
    Policy,
    driver::{Bill, Moment, Shards, Standing},
};

use super::{Current, Memory, shards::SHARD_COUNT};
use crate::clock::Time;

/// Locked states, with the policy and the time that go with them.
pub(crate) struct Access<'a, S> {
    pub(crate) shards: &'a mut S,
    pub(crate) time: Time,
    pub(super) current: &'a Current,
    pub(super) memory: &'a Memory,
}

impl<'a, S: Shards> Access<'a, S> {
    #[inline]
    pub(crate) fn policy(&self) -> &'a Policy {
        &self.current.policy
    }

    #[inline]
    pub(crate) fn moment(&self) -> Moment {
        self.time.moment()
    }

    /// Counts a request in its client's stats. `is_settled` says that it was settled just now.
    #[inline(always)]
    pub(crate) fn count(&mut self, bill: &Bill, allowed: bool, is_settled: bool) {
        match bill.standing() {
            Standing::Listed(index) => self.current.count(index, allowed),
            Standing::Unlisted if bill.has_client() => {
                let most = self.memory.max_keys / SHARD_COUNT + 1024;
                let states = self.shards.shard(bill.client_hash());
                if is_settled {
                    states.count_unlisted(bill, self.time.now_ms, most);
                } else {
                    states.count_visit(bill, allowed, self.time.now_ms, most);
                }
            }
            Standing::Unlisted | Standing::Unknown => {}
        }
    }
}
