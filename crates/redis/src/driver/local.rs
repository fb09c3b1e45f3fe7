//! Work that Redis has failed. It runs on the values last seen, and what it changes becomes arrears.

use tokenweir::driver::StoreFailure;
use tokenweir_core::driver::{Action, Operation, Standing};

use super::{
    arrears::Arrears,
    arrears_table::{ArrearsTable, Room},
    decide::Decider,
    group::Group,
    leaving::Aftermath,
    route_snapshot::RouteSnapshot,
    work::{KeyCharge, Work},
};

impl Group {
    /// Runs and answers every member.
    pub(super) fn run_locally(
        &mut self,
        table: &ArrearsTable,
        decider: &mut Decider,
        snapshot: &mut RouteSnapshot,
        aftermath: &mut Aftermath,
    ) {
        self.parts.iter_mut().for_each(|part| part.route(snapshot));
        let (routes, of_parts) = (&snapshot.routes, self.parts.iter().filter_map(|it| it.now_ms()));
        let (redis_ms, monitor) =
            (of_parts.min().or_else(|| routes.now_ms()), &routes.context.monitor);
        let max_keys = self.members.iter().filter_map(|work| Some(work.fallback?.max_keys)).min();
        let room = table.room(max_keys.unwrap_or(usize::MAX));
        loop {
            for work in std::mem::take(&mut self.members) {
                if !self.has_room_for(&work, room) {
                    monitor.warn("no more keys can be kept for Redis, so new ones are refused");
                    aftermath.fail(work, StoreFailure::Unavailable);
                } else if !self.is_hopeless(&work) && !work.is_abandoned() {
                    self.members.push(work);
                }
            }
            if self.members.is_empty() || decider.decide(self, redis_ms, monitor).is_ok() {
                break;
            }
        }

        for mut work in std::mem::take(&mut self.members) {
            for charge in &work.charges {
                let (key, charge) = (&mut self.keys[charge.key], charge.within(&work.op).0);
                let is_kept = room == Room::Anyone || !charge.is_shadow || key.arrears.is_some();
                if let Some(value) = key.new.take().filter(|_| is_kept) {
                    let first = || Arrears::new(key.seen.clone(), &work.op, charge);
                    key.arrears.get_or_insert_with(first).change_to(value, redis_ms.is_none());
                }
            }
            if let Some(ticket) = work.ticket.as_ref().filter(|it| self.keys[it.key].is_new) {
                let key = &mut self.keys[ticket.key];
                key.arrears = key.new.take().map(Arrears::of_ticket);
            }
            work.op.mark_degraded();
            if work.has_missed_a_lease() {
                aftermath.fail(work, StoreFailure::Unavailable);
            } else {
                aftermath.undos.extend(work.answer());
            }
        }
    }

    /// A shadow rule needs no room, since it goes uncounted where there is none.
    fn has_room_for(&self, work: &Work, room: Room) -> bool {
        if room == Room::Anyone || work.is_undo {
            return true;
        }
        let is_listed = work.op.action() == Action::Decide
            && work.op.counted_clients().any(|it| matches!(it.standing, Standing::Listed(_)));
        let is_known = |charge: &KeyCharge| {
            self.keys[charge.key].arrears.is_some() || charge.within(&work.op).0.is_shadow
        };
        let adds_no_key = work.charges.iter().all(is_known)
            && work.ticket.as_ref().is_none_or(|it| !self.keys[it.key].is_new);
        room == Room::Reserved && (is_listed || adds_no_key)
    }
}
