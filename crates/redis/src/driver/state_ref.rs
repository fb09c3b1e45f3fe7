//! A state that the driver has to come back to, whether or not a request does.

use tokenweir_core::{
    Policy,
    driver::{Charge, Op, Operation},
};

use super::work::Work;

#[derive(Clone)]
pub(super) struct StateRef {
    pub(super) policy: Policy,
    rule: u32,
    pub(super) key: Box<[u8]>,
}

impl StateRef {
    pub(super) fn new(op: &Op, charge: &Charge) -> Self {
        let key = op.key(charge).with_bytes(|bytes| bytes.into());
        Self { policy: op.policy().clone(), rule: charge.rule, key }
    }

    /// Lets go of an earlier policy, unless `policy` has no rule for the same state.
    pub(super) fn follow(&mut self, policy: &Policy) {
        if self.policy.instance() == policy.instance() {
            return;
        }
        let old = self.policy.rule(self.rule);
        let heir = policy.rule_index(&old.name).filter(|&index| {
            let new = policy.rule(index as u32);
            new.kind() == old.kind() && new.key_names == old.key_names
        });
        if let Some(rule) = heir {
            (self.policy, self.rule) = (policy.clone(), rule as u32);
        }
    }

    /// Work that does nothing but bring the key to a commit.
    pub(super) fn visit(&self, prefix: &str) -> Box<Work> {
        Work::new(Box::new(Op::reading(self.policy.clone(), self.rule, &self.key)), None, prefix)
    }
}
