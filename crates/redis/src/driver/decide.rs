//! Runs the engine on a group's values, and works out what there is to write.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
};

use tokenweir_core::driver::{Action, DamagedState, Operation, States, Time};

use super::{
    Work,
    group::Group,
    lease_records,
    reserves::{Demand, Holding},
    slot::Key,
    tickets::{Pocket, WithPocket},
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
    /// The last member and charge that are on the key. A lease's record has none, and a ticket's key may not.
    by: Option<(usize, usize)>,
    /// Whether it is not committed yet.
    is_open: bool,
    is_large: bool,
    /// Whether anything happened that the next reader must see. Time passing is no such thing.
    has_changed: bool,
    demand: Demand,
    /// Whether the members do more to it than take tokens or be denied.
    needs_redis: bool,
}

pub(super) struct Decider {
    /// Empty between groups.
    scratch: Option<States>,
    stamps: Stamps,
    /// For a key in arrears of which only the tickets change. That counts as another node's write, or
    /// it would replace the stamp of a commit that is in doubt.
    pocket_stamps: Stamps,
    uses: Vec<Use>,
    /// By the index of their key. There may be more than there are keys.
    pockets: Vec<Pocket>,
    bytes: Vec<u8>,
    /// The member for which a kind's code was last called.
    suspect: usize,
}

/// Nothing is decided. The key that cannot be read, the member that panicked or the reserve that
/// fell short is marked.
pub(super) struct Undecided;

impl From<DamagedState> for Undecided {
    fn from(_: DamagedState) -> Self {
        Self
    }
}

impl Decider {
    pub(super) fn new() -> Self {
        Self {
            scratch: None,
            stamps: Stamps::new(),
            pocket_stamps: Stamps::new(),
            uses: Vec::new(),
            pockets: Vec::new(),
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
            Ok(outcome) => outcome,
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
    ) -> Result<(), Undecided> {
        // Redis refuses a commit at the time 0, and tells its own.
        let own_ms = || group.members.iter().filter_map(|it| Some(it.fallback?.now_ms)).max();
        let now = redis_ms.or_else(|| own_ms().filter(|_| group.is_local)).unwrap_or(0);
        let policy = group.members[0].op.policy();
        let kept =
            self.scratch.take().filter(|states| states.policy().instance() == policy.instance());
        let mut states = kept.unwrap_or_else(|| States::new(policy.clone(), 1));

        self.load(group, &mut states, redis_ms, monitor)?;
        self.pockets.resize_with(self.pockets.len().max(group.keys.len()), Pocket::default);
        self.pockets.iter_mut().zip(&group.keys).for_each(|(pocket, key)| pocket.fill(key, now));
        for member in 0..group.members.len() {
            self.suspect = member;
            self.apply(group, member, &mut states, now);
        }
        let is_covered = self.check_reserves(group, now);
        if is_covered {
            self.save(group, &mut states, now);
        }
        for (member, index) in self.uses.iter().filter_map(|usage| usage.by) {
            let work = &group.members[member];
            let (charge, name) = work.charges[index].within(&work.op);
            states.load(charge, name, None)?;
        }
        self.scratch = Some(states);
        is_covered.then_some(()).ok_or(Undecided)
    }

    fn load(
        &mut self,
        group: &mut Group,
        states: &mut States,
        redis_ms: Option<u64>,
        monitor: &Monitor,
    ) -> Result<(), DamagedState> {
        self.uses.clear();
        for key in &mut group.keys {
            let is_open = !group.parts[key.part].is_committed();
            key.new.take_if(|_| is_open);
            self.uses.push(Use { is_open, ..Use::default() });
        }
        for (member, work) in group.members.iter().enumerate() {
            self.suspect = member;
            for (index, charge) in work.charges.iter().enumerate() {
                let (key, usage) = (&mut group.keys[charge.key], &mut self.uses[charge.key]);
                if usage.by.replace((member, index)).is_some() {
                    continue;
                }
                let (charge, name) = charge.within(&work.op);
                let (seen, reserve) =
                    (key.seen.as_ref(), key.reserve.as_ref().map(|it| &it.reserve));
                let state = seen.map(Stored::state);
                usage.is_large = state.is_some_and(|bytes| bytes.len() > SMALL_STATE_BYTES);
                let loaded = match (key.arrears.as_deref_mut(), reserve) {
                    (_, Some(reserve)) if key.draws_on_reserve => {
                        states.load(charge, name, Some(&reserve.view))
                    }
                    (None, _) => states.load(charge, name, state),
                    (Some(arrears), _) => arrears
                        .load(seen, states, (charge, name), redis_ms)
                        .inspect(|()| usage.has_changed = arrears.has_changes() && !group.is_local),
                };
                if let Some(reserve) = reserve.filter(|_| !key.draws_on_reserve && !group.is_local)
                {
                    usage.has_changed |=
                        states.hand_back(charge, name, reserve, redis_ms.unwrap_or(0));
                }
                loaded.inspect_err(|_| key.report_unreadable(monitor))?;
            }
        }
        Ok(())
    }

    fn apply(&mut self, group: &mut Group, member: usize, states: &mut States, now: u64) {
        let is_last = member + 1 == group.members.len();
        group.members[member].rejoin_leases(&group.keys, states, |key, record| {
            self.uses[key].has_changed = true;
            !std::mem::replace(&mut self.uses[record].has_changed, true)
        });
        let Work { op, charges, ticket, is_undo, .. } = &mut *group.members[member];
        if *is_undo {
            for charge in charges.iter() {
                if let Some(Taken { receipt, after }) = &charge.taken {
                    // The engine wrote these bytes itself. If it cannot read them, usage stays.
                    let is_undone = states.undo(receipt, charge.within(op).1, after.bytes(), now);
                    self.uses[charge.key].has_changed |= is_undone;
                    self.uses[charge.key].needs_redis = true;
                }
            }
            return;
        }

        // Only Redis can say that a ticket is redeemed.
        let ticket = ticket.as_ref().filter(|_| !group.is_local || op.action() == Action::Decide);
        op.run(&mut WithPocket(states, ticket.map(|it| &mut self.pockets[it.key])), Time::at(now));
        for charge in charges.iter_mut() {
            let (usage, answer) = (&mut self.uses[charge.key], op.answers()[charge.index]);
            let (own, key) = charge.within(op);
            let decides = op.action() == Action::Decide;
            usage.has_changed |= answer.has_changed;
            usage.needs_redis |= !decides || answer.has_changed && !answer.is_taken;
            usage.demand.add(own.spend, answer.is_taken);
            if op.is_refused() && answer.is_taken {
                // A later step has refused it after all, and what an earlier one committed stands.
                charge.taken = None;
            }
            if !usage.is_open || !decides {
                continue;
            }
            // What is drawn on a reserve is in no commit, so there is nothing to undo.
            let receipt =
                op.receipt(charge.index).filter(|_| !group.keys[charge.key].draws_on_reserve);
            charge.taken = receipt.map(|receipt| {
                let mut after = StateAfter::OfBatch(None);
                let is_saved_as_it_is = is_last && op.policy().rule(own.rule).reserve == 0;
                if !usage.is_large && !is_saved_as_it_is {
                    self.bytes.clear();
                    states.save(own, key, &mut self.bytes);
                    usage.is_large = self.bytes.len() > SMALL_STATE_BYTES;
                    after = StateAfter::Own(self.bytes.as_slice().into());
                }
                Taken { receipt, after }
            });
        }
    }

    /// Says whether each reserve that the group has drawn on covers it.
    fn check_reserves(&self, group: &mut Group, now: u64) -> bool {
        let mut is_covered = true;
        for (index, usage) in self.uses.iter().enumerate().filter(|(_, it)| it.is_open) {
            let Key { reserve, draws_on_reserve, .. } = &group.keys[index];
            let covers = |it: &Holding| {
                it.is_good(group.members[0].op.policy(), now)
                    && !usage.needs_redis
                    && usage.demand.spent <= it.reserve.tokens
            };
            if *draws_on_reserve && usage.by.is_some() && !reserve.as_deref().is_some_and(covers) {
                group.stop_drawing(index);
                is_covered = false;
            }
        }
        is_covered
    }

    fn save(&mut self, group: &mut Group, states: &mut States, now: u64) {
        let Self { uses, pockets, stamps, pocket_stamps, bytes, suspect, .. } = self;
        for work in &group.members {
            work.set_leases_apart(
                &mut group.keys,
                |key| uses[key].is_open,
                states,
                (stamps, bytes),
            );
        }
        let keys = group.keys.iter_mut().zip(&*pockets).zip(&*uses);
        for ((key, pocket), usage) in keys.filter(|(_, usage)| usage.is_open) {
            key.keeps_state = usage.by.is_none();
            let Some((member, index)) = usage.by else {
                key.next_reserve.clone_from(&key.reserve);
                if pocket.has_changed {
                    let stamps =
                        if key.arrears.is_some() { &mut *pocket_stamps } else { &mut *stamps };
                    key.new = Some(pocket.beside(key, stamps, bytes, now));
                } else if usage.has_changed {
                    key.new = Some(lease_records::released(stamps, bytes, now));
                }
                continue;
            };
            *suspect = member;
            let Work { op, charges, .. } = &*group.members[member];
            let ((charge, name), last) = (charges[index].within(op), key.reserve.as_deref());
            if let Some(last) = last.filter(|_| key.draws_on_reserve) {
                let mut view = Vec::new();
                states.save(charge, name, &mut view);
                key.next_reserve = Some(Rc::new(last.after(usage.demand, view)));
                continue;
            }
            let may_reserve = op.policy().rule(charge.rule).reserve > 0 && !group.is_local;
            let next = match may_reserve && !usage.needs_redis {
                true => Holding::take(last, usage.demand, (op, charge), states, now),
                false => last.map(Holding::emptied),
            };
            key.next_reserve = next.map(Rc::new);
            if usage.has_changed || pocket.has_changed {
                Stored::begin(stamps.next(), key.seen.as_ref(), bytes);
                let (state_start, fresh_at) = (bytes.len(), states.save(charge, name, bytes));
                if let Some(seen) = key.seen.as_ref().filter(|_| !usage.has_changed) {
                    // Its clock stays too, so that no decision depends on where a ticket is kept.
                    bytes.truncate(state_start);
                    bytes.extend_from_slice(seen.state());
                }
                // Redis would stall on the expiry of all the keys of a large reset.
                let is_deleted = |fresh_at| op.action() == Action::Adjust && fresh_at <= now;
                let fresh_at = fresh_at.map(|it| if is_deleted(it) { Stored::DELETED } else { it });
                key.new = fresh_at.map(|fresh_at| pocket.after_state(bytes, fresh_at));
            }
        }

        for work in group.members.iter_mut().filter(|work| !work.is_undo) {
            for charge in work.charges.iter_mut().filter(|charge| uses[charge.key].is_open) {
                if let Some(Taken { after: StateAfter::OfBatch(after), .. }) = &mut charge.taken {
                    after.clone_from(&group.keys[charge.key].new);
                }
            }
        }
    }
}
