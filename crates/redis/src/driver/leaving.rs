//! How work leaves its group: answered, refused, or passed on to run without Redis.

use smallvec::SmallVec;
use tokenweir::driver::StoreFailure;
use tokenweir_core::driver::{Action, Operation};

use super::{
    group::Group,
    route_snapshot::RouteSnapshot,
    slot::Progress,
    work::{KeyCharge, Work, Works},
};
use crate::stats::Monitor;

/// Work that waits and retries for this many timeouts in all is refused, though Redis answers.
const MOST_TIMEOUTS: u32 = 8;

/// A lease from an outage is in Redis only once its own node has caught up. So a release that has
/// waited through one, and then finds no lease, is sent this many times more.
const RELEASE_REPEATS: u8 = 4;

/// What a group leaves for the driver to do.
#[derive(Default)]
pub(super) struct Aftermath {
    pub(super) undos: Works,
    /// Work that goes on in another group: on the values last seen if Redis has failed it, or else
    /// with what is left of a refusal.
    pub(super) resumed: Works,
    /// Releases to send again. Repeating one is harmless.
    pub(super) releases: Works,
}

impl Aftermath {
    /// Tells the caller of a failure. What was to be released is released even so.
    pub(super) fn fail(&mut self, mut work: Box<Work>, failure: StoreFailure) {
        work.fail(failure);
        let release = match work.op.action() {
            Action::Release => Some(work),
            Action::Finish => work.into_release(),
            Action::Decide => work.release_in_doubt(),
            _ => None,
        };
        if let Some(mut release) = release {
            release.repeats = RELEASE_REPEATS;
            self.releases.push(release);
        }
    }
}

impl Group {
    pub(super) fn answer(&mut self, work: Box<Work>, aftermath: &mut Aftermath) {
        let mut work = self.leave(work);
        if work.repeats > 0 && work.has_missed_a_lease() {
            work.repeats -= 1;
            aftermath.releases.push(work);
        } else {
            aftermath.undos.extend(work.answer());
        }
    }

    /// Lets go of the members that have failed or are abandoned and, once a slot is committed
    /// without them, of those that were refused.
    pub(super) fn dismiss(&mut self, snapshot: &RouteSnapshot, aftermath: &mut Aftermath) {
        let (context, now) = (&snapshot.routes.context, snapshot.now);
        let has_committed = self.has_committed();
        let patience = context.settings.timeout * MOST_TIMEOUTS;
        let leaves = |group: &Self, work: &Work| {
            let is_done = group.progress_of(work).all(|progress| progress == Progress::Committed);
            let is_overdue = now > work.since + patience;
            work.has_panicked
                || has_committed && work.is_refused()
                || !is_done && (is_overdue || work.is_abandoned() || group.has_failed(work))
        };
        if !self.members.iter().any(|work| leaves(self, work)) {
            return;
        }
        for work in std::mem::take(&mut self.members) {
            if !leaves(self, &work) {
                self.members.push(work);
            } else if has_committed && work.is_refused() && !self.has_failed(&work) {
                self.refuse(work, aftermath);
            } else {
                self.give_up(work, &context.monitor, aftermath);
            }
        }
    }

    /// A refusal that is committed in some slot is final. Its caller hears of it once its bans and
    /// the charges that stand in spite of it are in the other slots too.
    fn refuse(&mut self, work: Box<Work>, aftermath: &mut Aftermath) {
        let is_due = |group: &Self, work: &Work, charge: &KeyCharge| {
            !group.is_committed(charge) && work.op.is_penalised(charge.index)
        };
        let due: SmallVec<_> =
            work.charges.iter().filter(|it| is_due(self, &work, it)).cloned().collect();
        if due.is_empty() {
            return self.answer(work, aftermath);
        }
        let mut work = self.leave(work);
        aftermath.undos.extend(work.undo());
        work.charges = due;
        work.keep_refused();
        aftermath.resumed.push(work);
    }

    fn is_committed(&self, charge: &KeyCharge) -> bool {
        self.parts[self.keys[charge.key].part].is_committed()
    }

    /// Only a failure of Redis lets a request fall back. One that has waited too long is refused,
    /// or a busy node would admit what the others count too.
    fn give_up(&mut self, mut work: Box<Work>, monitor: &Monitor, aftermath: &mut Aftermath) {
        let has_failed = self.has_failed(&work);
        let is_futile_release = work.repeats > 0 && self.is_hopeless(&work);
        self.let_go_of_keys(&mut work);
        if work.op.action() == Action::Decide && !work.is_undo {
            // A decision begins again, so what it has taken in other slots is undone.
            for charge in &mut work.charges {
                match self.is_committed(charge) {
                    true => {
                        work.op.count_only_once(charge.index);
                        charge.may_be_pooled |= charge.record.is_some();
                    }
                    false => charge.taken = None,
                }
            }
            aftermath.undos.extend(work.undo());
            work.charges.iter_mut().for_each(|charge| charge.taken = None);
        } else {
            work.charges.retain(|charge| !self.is_committed(charge));
        }

        if work.is_abandoned() || work.has_panicked || is_futile_release {
            return;
        }
        if has_failed && work.op.action() == Action::Finish {
            // Another node may be making the same finish, so only its release goes on without Redis.
            work.fail(StoreFailure::Unavailable);
            if let Some(mut release) = work.into_release() {
                release.is_local = true;
                aftermath.resumed.push(release);
            }
        } else if work.is_undo || has_failed && work.fallback.is_some() {
            work.is_local = true;
            aftermath.resumed.push(work);
        } else if has_failed {
            aftermath.fail(work, StoreFailure::Unavailable);
        } else {
            monitor.warn("requests wait too long for their turn at Redis, and are refused");
            aftermath.fail(work, StoreFailure::Overloaded);
        }
    }

    fn progress_of(&self, work: &Work) -> impl Iterator<Item = Progress> {
        work.key_indices().map(|key| self.parts[self.keys[key].part].progress)
    }

    /// Whether it would fail again, however well Redis answers.
    pub(super) fn is_hopeless(&self, work: &Work) -> bool {
        work.has_panicked || work.key_indices().any(|key| self.keys[key].is_unreadable)
    }

    fn has_failed(&self, work: &Work) -> bool {
        self.is_hopeless(work)
            || self.progress_of(work).any(|p| matches!(p, Progress::NotSent | Progress::InDoubt))
    }

    /// Leaves a member with a record of only what was committed for it.
    fn leave(&mut self, mut work: Box<Work>) -> Box<Work> {
        self.let_go_of_keys(&mut work);
        for charge in work.charges.iter_mut().filter(|charge| !self.is_committed(charge)) {
            charge.taken = None;
        }
        work
    }

    /// A decision that goes on in another group gets another key for its ticket, since this one may
    /// have been written.
    fn let_go_of_keys(&mut self, work: &mut Work) {
        work.key_indices().for_each(|key| self.keys[key].uses -= 1);
        work.ticket.take_if(|_| work.op.action() == Action::Decide);
    }
}
