//! Each operation, on the states in memory.

use std::{convert::Infallible, slice};

use tokenweir_core::{
    Decision, LeaseId, Policy, Request, RequestError, RuleLevel,
    driver::{Bill, Shards, Standing, settle_together},
};

use crate::{
    lent_bill::LentBill,
    memory::{Access, Room, Settled, Turn},
    node::{Asking, Node, lease_for},
    record::Event,
    service::{Part, decided_rows},
};

impl Node {
    /// Settles a request that has a [`LoneCharge`](tokenweir_core::driver::LoneCharge).
    /// `None` leaves any other to [`Self::decide_locally`].
    #[inline(always)]
    pub(crate) fn settle_lone(&self, request: &Request<'_>) -> Option<Settled<'_>> {
        if self.recorder.is_some() { None } else { self.memory.settle_lone(request) }
    }

    /// Decides by the short way, if that is open.
    pub(crate) fn decide_in_memory(
        &self,
        request: &Request<'_>,
        asking: Asking,
    ) -> Result<Decision, RequestError> {
        if !asking.explains
            && let Some(settled) = self.settle_lone(request)
        {
            return Ok(settled.decision());
        }
        self.decide_locally(request, asking, |_, _| {})
    }

    /// `inspect` sees the bill that the decision came from.
    pub(crate) fn decide_locally(
        &self,
        request: &Request<'_>,
        asking: Asking,
        inspect: impl FnOnce(&Bill, &Policy),
    ) -> Result<Decision, RequestError> {
        let mut lent = LentBill::new();
        let bill = lent.get();
        let (mut turn, has_room) = self
            .turn_with_room(slice::from_mut(bill), |bills, policy, wall_ms| {
                asking.resolve(&mut bills[0], policy, request, wall_ms)
            })?;
        let access = &mut turn.access();
        let (policy, detail) = (access.policy(), asking.detail());
        let mut decision = if has_room {
            let moment = access.moment().lease(lease_for(bill, policy));
            let allowed = bill.settle(access.shards, &moment, detail).allows();
            if allowed || !asking.will_wait {
                access.count(bill, allowed, true);
            }
            inspect(bill, policy);
            bill.decision(policy, &moment, detail)
        } else {
            self.decide_when_full(access, bill, asking)
        };
        decision.set_degraded(decision.degraded() | asking.is_degraded);
        self.record_decision(access.time, (request, &decision), (bill, policy));
        Ok(decision)
    }

    /// A turn, and whether there is room for its new keys once idle ones have been forgotten.
    #[inline(always)]
    fn turn_with_room(
        &self,
        bills: &mut [Bill],
        resolve: impl Fn(&mut [Bill], &Policy, u64) -> Result<(), RequestError>,
    ) -> Result<(Turn<'_>, bool), RequestError> {
        let (mut locks_all, mut may_sweep) = (false, true);
        loop {
            let mut turn = self.memory.turn(bills, locks_all, &resolve)?;
            match turn.room_for(bills) {
                Room::Contested => locks_all = true,
                Room::None if may_sweep => {
                    drop(turn);
                    may_sweep = self.memory.make_room();
                }
                room => return Ok((turn, room == Room::Enough)),
            }
        }
    }

    #[cold]
    fn decide_when_full(
        &self,
        access: &mut Access<'_, impl Shards>,
        bill: &Bill,
        asking: Asking,
    ) -> Decision {
        let decision = self.decide_without_states(asking.is_degraded);
        // An unlisted client's stats would take the room that there is not.
        if matches!(bill.standing(), Standing::Listed(_)) && !asking.will_wait {
            access.count(bill, decision.allowed(), false);
        }
        decision
    }

    pub(crate) fn decide_together_locally(
        &self,
        parts: &[Part<'_>],
        is_degraded: bool,
    ) -> Result<Vec<Decision>, RequestError> {
        let mut bills = vec![Bill::new(); parts.len()];
        let resolve = |bills: &mut [Bill], policy: &Policy, wall_ms| {
            Part::resolve_all(parts, bills, policy, wall_ms)
        };
        let (mut turn, has_room) = self.turn_with_room(&mut bills, resolve)?;
        let access = &mut turn.access();
        let moment = access.moment();
        let passed = has_room && settle_together(&mut bills, access.shards, &moment);
        let decide = |bill: &Bill| {
            if !has_room {
                return self.decide_when_full(access, bill, Asking::degraded_if(is_degraded));
            }
            access.count(bill, passed, passed == bill.reason().allows());
            let mut decision = bill.decision(access.policy(), &moment, Asking::default().detail());
            decision.set_degraded(is_degraded);
            decision
        };
        let decisions: Vec<_> = bills.iter().map(decide).collect();
        if self.recorder.is_some() {
            let rows = decided_rows(parts, &decisions, &bills, access.policy());
            self.record(access.time, Event::DecidedTogether(&rows));
        }
        Ok(decisions)
    }

    pub(crate) fn give_back_locally(&self, request: &Request<'_>) -> Result<(), RequestError> {
        let mut lent = LentBill::new();
        let bill = lent.get();
        let mut turn =
            self.memory.turn(slice::from_mut(bill), false, |bills, policy, wall_ms| {
                bills[0].resolve_give_back(policy, &request.time(wall_ms))
            })?;
        let access = turn.access();
        bill.give_back(access.shards, access.time.now_ms);
        self.record(access.time, Event::GaveBack(request));
        self.queue.wake(bill, access.policy());
        Ok(())
    }

    /// Says whether memory held the lease.
    pub(crate) fn release_locally(&self, lease: &LeaseId) -> bool {
        let mut lent = LentBill::new();
        let bill = lent.get();
        let mut turn = self.sure_turn(bill, |bill, policy| bill.resolve_lease(policy, lease));
        let access = turn.access();
        let was_held = bill.release(access.shards, lease.token());
        if was_held {
            self.record(access.time, Event::Released(lease));
            self.queue.wake(bill, access.policy());
        }
        was_held
    }

    pub(crate) fn levels_locally<E>(
        &self,
        resolve: impl Fn(&mut Bill, &Policy, u64) -> Result<(), E>,
    ) -> Result<Vec<RuleLevel>, E> {
        let mut lent = LentBill::new();
        let bill = lent.get();
        let mut turn =
            self.memory.turn(slice::from_mut(bill), false, |bills, policy, wall_ms| {
                resolve(&mut bills[0], policy, wall_ms)
            })?;
        let access = turn.access();
        Ok(bill.levels(access.policy(), access.shards, access.time.now_ms))
    }

    /// Counts a request that was not settled in memory in its client's stats.
    pub(crate) fn count(&self, request: &Request<'_>, allowed: bool) {
        if let Some(client) = request.get("client") {
            let mut lent = LentBill::new();
            let bill = lent.get();
            let mut turn = self.sure_turn(bill, |bill, policy| bill.resolve_client(policy, client));
            turn.access().count(bill, allowed, false);
        }
    }

    /// A turn for a bill whose resolving cannot fail.
    fn sure_turn(&self, bill: &mut Bill, resolve: impl Fn(&mut Bill, &Policy)) -> Turn<'_> {
        let Ok(turn) = self.memory.turn(slice::from_mut(bill), false, |bills, policy, _| {
            resolve(&mut bills[0], policy);
            Ok::<(), Infallible>(())
        });
        turn
    }
}
