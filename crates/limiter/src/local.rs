//! Each operation, on the states in memory.

use std::{convert::Infallible, slice};

use tokenweir_core::{
    Decision, LeaseId, Policy, Request, RequestError, RuleLevel,
    driver::{Bill, Standing, settle_together},
};

use crate::{
    memory::Turn,
    node::{Asking, Node, lease_for, with_bill},
    record::Event,
    service::{Part, decided_rows},
};

impl Node {
    /// `inspect` sees the bill that the decision came from.
    #[inline(always)]
    pub(crate) fn decide_locally(
        &self,
        request: &Request<'_>,
        asking: Asking,
        inspect: impl FnOnce(&Bill, &Policy),
    ) -> Result<Decision, RequestError> {
        with_bill(|bill| {
            let (mut turn, has_room) = self
                .turn_with_room(slice::from_mut(bill), |bills, policy, wall_ms| {
                    asking.resolve(&mut bills[0], policy, request, wall_ms)
                })?;
            let mut decision = if has_room {
                let moment = turn.moment().lease(lease_for(bill, turn.policy()));
                if bill.settle(&mut turn.shards, &moment, asking.detail()).allows()
                    || !asking.will_wait
                {
                    turn.count(bill, bill.reason().allows(), true);
                }
                bill.decision(turn.policy(), &moment, asking.detail())
            } else {
                self.decide_when_full(&mut turn, bill, asking)
            };
            if asking.is_degraded {
                decision = decision.into_degraded();
            }
            self.record_decision(turn.time, (request, &decision), (bill, turn.policy()));
            inspect(bill, turn.policy());
            Ok(decision)
        })
    }

    /// A turn, and whether there is room for its new keys once idle ones have been forgotten.
    #[inline(always)]
    fn turn_with_room(
        &self,
        bills: &mut [Bill],
        resolve: impl Fn(&mut [Bill], &Policy, u64) -> Result<(), RequestError>,
    ) -> Result<(Turn<'_>, bool), RequestError> {
        let mut is_last_try = false;
        loop {
            let mut turn = self.memory.turn(bills, &resolve)?;
            let has_room = turn.has_room(bills);
            if has_room || is_last_try {
                return Ok((turn, has_room));
            }
            drop(turn);
            is_last_try = !self.memory.make_room();
        }
    }

    #[cold]
    fn decide_when_full(&self, turn: &mut Turn<'_>, bill: &Bill, asking: Asking) -> Decision {
        let decision = self.decide_without_states(asking.is_degraded);
        // An unlisted client's stats would take the room that there is not.
        if matches!(bill.standing(), Standing::Listed(_)) && !asking.will_wait {
            turn.count(bill, decision.allowed(), false);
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
        let moment = turn.moment();
        let passed = has_room && settle_together(&mut bills, &mut turn.shards, &moment);
        let decide = |bill: &Bill| {
            if !has_room {
                return self.decide_when_full(&mut turn, bill, Asking::degraded_if(is_degraded));
            }
            turn.count(bill, passed, passed == bill.reason().allows());
            let decision = bill.decision(turn.policy(), &moment, Asking::default().detail());
            if is_degraded { decision.into_degraded() } else { decision }
        };
        let decisions: Vec<_> = bills.iter().map(decide).collect();
        if self.recorder.is_some() {
            let rows = decided_rows(parts, &decisions, &bills, turn.policy());
            self.record(turn.time, Event::DecidedTogether(&rows));
        }
        Ok(decisions)
    }

    pub(crate) fn give_back_locally(&self, request: &Request<'_>) -> Result<(), RequestError> {
        with_bill(|bill| {
            let mut turn = self.memory.turn(slice::from_mut(bill), |bills, policy, wall_ms| {
                bills[0].resolve_give_back(policy, &request.time(wall_ms))
            })?;
            bill.give_back(&mut turn.shards, turn.time.now_ms);
            self.record(turn.time, Event::GaveBack(request));
            self.queue.wake(bill, turn.policy());
            Ok(())
        })
    }

    pub(crate) fn release_locally(&self, lease: &LeaseId) {
        with_bill(|bill| {
            let mut turn =
                self.sure_turn(bill, |bill, policy, _| bill.resolve_lease(policy, lease));
            if bill.release(&mut turn.shards, lease.token()) {
                self.record(turn.time, Event::Released(lease));
                self.queue.wake(bill, turn.policy());
            }
        });
    }

    pub(crate) fn levels_locally<E>(
        &self,
        resolve: impl Fn(&mut Bill, &Policy, u64) -> Result<(), E>,
    ) -> Result<Vec<RuleLevel>, E> {
        with_bill(|bill| {
            let resolve = |bills: &mut [Bill], policy: &Policy, wall_ms| {
                resolve(&mut bills[0], policy, wall_ms)
            };
            let mut turn = self.memory.turn(slice::from_mut(bill), resolve)?;
            let now = turn.time.now_ms;
            let (policy, shards) = turn.policy_and_shards();
            Ok(bill.levels(policy, shards, now))
        })
    }

    /// Counts a request that was not settled in memory in its client's stats.
    pub(crate) fn count(&self, request: &Request<'_>, allowed: bool) {
        let Some(client) = request.get("client") else { return };
        with_bill(|bill| {
            let mut turn =
                self.sure_turn(bill, |bill, policy, _| _ = bill.resolve_client(policy, client));
            turn.count(bill, allowed, false);
        });
    }

    /// A turn for a bill whose resolving cannot fail.
    fn sure_turn(&self, bill: &mut Bill, resolve: impl Fn(&mut Bill, &Policy, u64)) -> Turn<'_> {
        let Ok(turn) = self.memory.turn(slice::from_mut(bill), |bills, policy, wall_ms| {
            resolve(&mut bills[0], policy, wall_ms);
            Ok::<(), Infallible>(())
        });
        turn
    }
}
