//! Runs the engine on a group's values, and works out what there is to write.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokenweir_core::driver::{Action, DamagedState, Operation, States, Time};

use super::{
    Work,
    group::Group,
    work::{StateAfter, Taken},
};
use crate::{
    stats::Monitor,
    value::{Stamps, Stored},
};

/// A state up to this size is saved after each charge, which makes an undo exact for buckets.
const SMALL_STATE_BYTES: usize = 128;

#[derive(Clone, Copy, Default)]
struct Use {
    /// The member and the charge through which the key's state is reached.
    by: Option<(usize, usize)>,
    /// Whether it is not committed yet.
    is_open: bool,
    is_large: bool,
    /// Whether anything happened that the next reader must see. Time passing is no such thing.
    has_changed: bool,
}

pub(super) struct Decider {
    /// Empty between groups.
    scratch: Option<States>,
    stamps: Stamps,
    uses: Vec<Use>,
    bytes: Vec<u8>,
    /// The member for which a kind's code was last called.
    suspect: usize,
}

/// Nothing is decided. The key that cannot be read, or the member that panicked, is marked.
pub(super) struct Undecided;

impl Decider {
    pub(super) fn new() -> Self {
        Self {
            scratch: None,
            stamps: Stamps::new(),
            uses: Vec::new(),
            bytes: Vec::new(),
            suspect: 0,
        }
    }

    /// Applies the members in order to the values seen, and sets the new value of each key that is
    /// not committed yet.
    pub(super) fn decide(
        &mut self,
        group: &mut Group,
        redis_ms: Option<u64>,
        monitor: &Monitor,
    ) -> Result<(), Undecided> {
        // A kind from outside may panic, and this thread serves every other request too.
        match catch_unwind(AssertUnwindSafe(|| self.run_engine(group, redis_ms, monitor))) {
            Ok(outcome) => outcome.or(Err(Undecided)),
            Err(_) => {
                group.members[self.suspect].has_panicked = true;
                monitor.warn("a kind of rule panicked, so its request counts as a store failure");
                Err(Undecided)
            }
        }
    }

    fn run_engine(
        &mut self,
        group: &mut Group,
        redis_ms: Option<u64>,
        monitor: &Monitor,
    ) -> Result<(), DamagedState> {
        // Redis refuses a commit at the time 0, and tells its own.
        let own_ms = || group.members.iter().filter_map(|it| Some(it.fallback?.now_ms)).max();
        let now = redis_ms.or_else(|| own_ms().filter(|_| group.is_local)).unwrap_or(0);
        let policy = group.members[0].op.policy();
        let kept =
            self.scratch.take().filter(|states| states.policy().instance() == policy.instance());
        let mut states = kept.unwrap_or_else(|| States::new(policy.clone(), 1));

        self.load(group, &mut states, redis_ms, monitor)?;
        for member in 0..group.members.len() {
            self.suspect = member;
            self.apply(group, member, &mut states, now);
        }
        self.unload(group, &mut states)?;
        self.scratch = Some(states);
        Ok(())
    }

    fn load(
        &mut self,
        group: &mut Group,
        states: &mut States,
        redis_ms: Option<u64>,
        monitor: &Monitor,
    ) -> Result<(), DamagedState> {
        self.uses.clear();
        self.uses.resize(group.keys.len(), Use::default());
        for (member, work) in group.members.iter().enumerate() {
            self.suspect = member;
            for (index, charge) in work.charges.iter().enumerate() {
                let (key, usage) = (&mut group.keys[charge.key], &mut self.uses[charge.key]);
                if usage.by.is_none() {
                    let (charge, name) = charge.within(&work.op);
                    let (seen, arrears) = (key.seen.as_ref(), key.arrears.as_deref_mut());
                    let state = seen.map(Stored::state);
                    usage.by = Some((member, index));
                    usage.is_open = !group.parts[key.part].is_committed();
                    usage.is_large = state.is_some_and(|bytes| bytes.len() > SMALL_STATE_BYTES);
                    let loaded = match arrears {
                        None => states.load(charge, name, state),
                        Some(arrears) => {
                            arrears.load(seen, states, (charge, name), redis_ms).inspect(|()| {
                                usage.has_changed = arrears.has_changes() && !group.is_local
                            })
                        }
                    };
                    loaded.inspect_err(|_| key.report_unreadable(monitor))?;
                }
            }
        }
        Ok(())
    }

    fn apply(&mut self, group: &mut Group, member: usize, states: &mut States, now: u64) {
        let is_last = member + 1 == group.members.len();
        let Work { op, charges, is_undo, .. } = &mut *group.members[member];
        if *is_undo {
            for charge in charges.iter() {
                if let Some(Taken { receipt, after }) = &charge.taken {
                    // The engine wrote these bytes itself. If it cannot read them, usage stays.
                    let is_undone = states.undo(receipt, charge.within(op).1, after.bytes(), now);
                    self.uses[charge.key].has_changed |= is_undone;
                }
            }
            return;
        }

        op.run(states, Time::at(now));
        for charge in charges.iter_mut() {
            let usage = &mut self.uses[charge.key];
            usage.has_changed |= op.answers()[charge.index].has_changed;
            if op.is_refused() && op.answers()[charge.index].is_taken {
                // A later step has refused it after all, and what an earlier one committed stands.
                charge.taken = None;
            }
            if !usage.is_open || op.action() != Action::Decide {
                continue;
            }
            charge.taken = op.receipt(charge.index).map(|receipt| {
                let mut after = StateAfter::OfBatch(None);
                if !usage.is_large && !is_last {
                    let (charge, key) = charge.within(op);
                    self.bytes.clear();
                    states.save(charge, key, &mut self.bytes);
                    usage.is_large = self.bytes.len() > SMALL_STATE_BYTES;
                    after = StateAfter::Own(self.bytes.as_slice().into());
                }
                Taken { receipt, after }
            });
        }
    }

    fn unload(&mut self, group: &mut Group, states: &mut States) -> Result<(), DamagedState> {
        for (key, usage) in group.keys.iter_mut().zip(&self.uses) {
            let Some((member, index)) = usage.by else { continue };
            self.suspect = member;
            let work = &group.members[member];
            let (charge, name) = work.charges[index].within(&work.op);
            if usage.is_open {
                key.new = None;
                if usage.has_changed {
                    Stored::begin(self.stamps.next(), key.seen.as_ref(), &mut self.bytes);
                    let fresh_at = states.save(charge, name, &mut self.bytes);
                    key.new = fresh_at.map(|fresh_at| Stored::new(&self.bytes, fresh_at));
                }
            }
            states.load(charge, name, None)?;
        }

        for work in group.members.iter_mut().filter(|work| !work.is_undo) {
            for charge in work.charges.iter_mut().filter(|charge| self.uses[charge.key].is_open) {
                if let Some(Taken { after: StateAfter::OfBatch(after), .. }) = &mut charge.taken {
                    after.clone_from(&group.keys[charge.key].new);
                }
            }
        }
        Ok(())
    }
}
