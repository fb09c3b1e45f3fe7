//! Lets work start as soon as its keys are free, in order on each key, in groups that share none.

use std::collections::VecDeque;

use ahash::{AHashMap, AHashSet};

use tokenweir_core::driver::Operation;

use super::{
    slot_order::SlotOrder,
    work::{Work, Works},
};
use crate::{
    key_name::{Fingerprint, KeyName},
    link::Routes,
};

/// Bounds how long a batch takes to decide, and how much one call carries.
const MAX_BATCH: usize = 512;

#[derive(Default)]
pub(super) struct Queue {
    /// Work that was looked at, and has to wait. It all came before `unseen`.
    waiting: VecDeque<Box<Work>>,
    unseen: VecDeque<Box<Work>>,
    /// The keys of the groups that are under way.
    held: AHashSet<Fingerprint>,
    /// The keys of `waiting`, on which nothing later may overtake.
    wanted: AHashSet<Fingerprint>,
}

impl Queue {
    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.unseen.is_empty()
    }

    /// An undo goes first, so that this node's later requests never see what it takes back. Work
    /// that is resumed goes first too, since it has had its turn.
    pub(super) fn push(&mut self, work: Box<Work>) {
        if work.is_undo || work.is_local || work.refusal.is_some() {
            self.look_again();
            self.unseen.push_front(work);
        } else {
            self.unseen.push_back(work);
        }
    }

    pub(super) fn free(&mut self, name: &KeyName) {
        self.held.remove(&name.fingerprint());
        if self.wanted.contains(&name.fingerprint()) {
            self.look_again();
        }
    }

    fn look_again(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        self.waiting.append(&mut self.unseen);
        std::mem::swap(&mut self.waiting, &mut self.unseen);
        self.wanted.clear();
    }

    /// Takes work that can start, all of one sort, and holds its keys until they are freed.
    pub(super) fn next_groups(&mut self, routes: &Routes) -> Vec<Works> {
        let mut order = SlotOrder::default();
        let mut batch = Works::with_capacity(self.unseen.len().min(MAX_BATCH));
        while batch.len() < MAX_BATCH
            && let Some(work) = self.unseen.pop_front()
        {
            if work.keys().any(|key| self.held.contains(&key) || self.wanted.contains(&key)) {
                self.wanted.extend(work.keys());
                self.waiting.push_back(work);
            } else if batch.first().is_none_or(|first| sort_of(first) == sort_of(&work))
                && order.admits(&work, routes)
            {
                batch.push(work);
            } else {
                self.unseen.push_front(work);
                break;
            }
        }
        self.held.extend(batch.iter().flat_map(|work| work.keys()));
        split_by_shared_keys(batch)
    }
}

/// Work can share a group if it has one policy, and all or none of it is local.
fn sort_of(work: &Work) -> (usize, bool) {
    (work.op.policy().instance(), work.is_local)
}

/// Parts a batch into the most groups that share no key, each in the batch's order.
fn split_by_shared_keys(batch: Works) -> Vec<Works> {
    // Each work points at an earlier one of its group, and the first at itself.
    let mut earlier: Vec<usize> = (0..batch.len()).collect();
    let first_of = |earlier: &[usize], mut index: usize| {
        while earlier[index] != index {
            index = earlier[index];
        }
        index
    };
    let mut first_user = AHashMap::with_capacity(batch.len());
    for (index, work) in batch.iter().enumerate() {
        for key in work.keys() {
            let user = *first_user.entry(key).or_insert(index);
            let (one, other) = (first_of(&earlier, user), first_of(&earlier, index));
            earlier[one.max(other)] = one.min(other);
        }
    }

    let mut groups: Vec<Works> = batch.iter().map(|_| Works::new()).collect();
    for (index, work) in batch.into_iter().enumerate() {
        groups[first_of(&earlier, index)].push(work);
    }
    groups.retain(|group| !group.is_empty());
    groups
}
