//! All the usage under one policy, or one shard of it.

use alloc::vec::Vec;

use super::{
    AnyColumn, Column, Cursor, Key, RuleId, Ticket,
    page::{Home, SavedState},
    tickets::Tickets,
    with_column,
};
use crate::{
    Policy,
    engine::{Answer, Charge, Correction, Time},
};

/// While a store is this small, an idle key stays for a while, since it is likely to come back.
const ROOMY_KEYS: usize = 65_536;
const ROOMY_IDLE_MS: u64 = 60_000;
const CROWDED_IDLE_MS: u64 = 1_000;

/// Each new key pays for a look at this many old ones, so sweeping outruns any stream of them.
const SWEPT_FOR_EACH_NEW_KEY: usize = 4;
const NEW_KEYS_BETWEEN_SWEEPS: usize = 16;

/// Saved bytes that are not a state of the rule's kind, in any version that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the stored state is damaged, or is of a later version")]
#[non_exhaustive]
pub struct DamagedState;

/// The states of one policy's rules, and the tickets of requests that are yet to be finished.
#[derive(Clone)]
pub struct States {
    policy: Policy,
    /// One for each rule, made when it is first needed.
    columns: Vec<Option<AnyColumn>>,
    retired: Vec<Retired>,
    tickets: Tickets,
    /// How many such states make up the whole store.
    shards: usize,
    pub(super) len: usize,
    new_keys: usize,
    /// The column in which the next sweep goes on.
    sweeping: usize,
}

/// The states of a rule that an edit removed. They count again if the rule comes back.
#[derive(Clone)]
struct Retired {
    rule: RuleId,
    column: AnyColumn,
}

impl States {
    /// No usage at all, in one of `shards` parts of a store.
    pub fn new(policy: Policy, shards: usize) -> Self {
        let columns = policy.rules().iter().map(|_| None).collect();
        let (retired, tickets) = Default::default();
        Self { policy, columns, retired, tickets, shards, len: 0, new_keys: 0, sweeping: 0 }
    }

    /// The policy under which operations on these states must be prepared.
    #[inline]
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// How many states there are, those of removed rules and the tickets included.
    #[inline]
    pub fn key_count(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn column(&mut self, rule: u32) -> &mut AnyColumn {
        let policy = &self.policy;
        self.columns[rule as usize].get_or_insert_with(|| new_column(policy, rule))
    }

    pub(super) fn column_in_use(&self, rule: u32) -> Option<&AnyColumn> {
        self.columns[rule as usize].as_ref()
    }

    /// The slot of a charge's state, if it has one.
    #[inline(always)]
    pub fn find(&self, charge: &Charge, key: Key<'_>) -> Option<usize> {
        with_column!(self.columns[charge.rule as usize].as_ref()?, |column| column.find(key))
    }

    /// The slot that a charge's state most likely has. The state is then on its way from memory.
    #[inline(always)]
    pub(crate) fn prefetch(&self, charge: &Charge) -> u32 {
        let Some(column) = &self.columns[charge.rule as usize] else { return Answer::NO_SLOT };
        with_column!(column, |column| column.prefetch(&charge.key))
    }

    /// The slot of a charge's state, which is made if there is none.
    #[inline(always)]
    pub(crate) fn find_or_add(&mut self, charge: &Charge, keys: &[u8], now: u64) -> usize {
        let found = self.find(charge, charge.key.within(keys));
        found.unwrap_or_else(|| self.add(&{ *charge }, keys, now))
    }

    /// Whether the next key of a charge's rule would get this slot.
    #[inline(always)]
    pub(crate) fn is_next_slot(&mut self, charge: &Charge, slot: u32) -> bool {
        with_column!(self.column(charge.rule), |column| column.len()) == slot as usize
    }

    /// Gives a charge that has no state a fresh one, and returns its slot.
    #[cold]
    #[inline(never)]
    pub(crate) fn add(&mut self, charge: &Charge, keys: &[u8], now: u64) -> usize {
        self.len += 1;
        self.new_keys += 1;
        self.column(charge.rule).add(charge.key.within(keys), charge.variant, now)
    }

    /// Corrects a charge's state, which is made again if it was forgotten and is to cost more.
    /// Says whether it changed.
    #[inline]
    pub(crate) fn correct(
        &mut self,
        charge: &Charge,
        keys: &[u8],
        correction: Correction,
        time: Time,
    ) -> bool {
        let found = self.find(charge, charge.key.within(keys));
        let is_dearer = correction.last > correction.first;
        let slot = found.or_else(|| is_dearer.then(|| self.add(charge, keys, time.now_ms)));
        slot.is_some_and(|slot| self.column(charge.rule).correct(slot, charge, correction, time))
    }

    #[inline]
    pub(crate) fn issue(&mut self, ticket: Ticket, now_ms: u64) {
        self.forget_tickets(now_ms, SWEPT_FOR_EACH_NEW_KEY);
        self.len += usize::from(self.tickets.add(ticket));
    }

    #[inline]
    pub(crate) fn redeem(&mut self, ticket: Ticket) -> bool {
        let was_held = self.tickets.remove(ticket);
        self.len -= usize::from(was_held);
        was_held
    }

    /// Forgets up to `most` tickets that have expired.
    #[inline]
    pub(crate) fn forget_tickets(&mut self, now_ms: u64, most: usize) {
        self.len -= self.tickets.forget_expired(now_ms, most);
    }

    /// Changes the policy, in a time that does not depend on the number of states. A rule of the
    /// same name, kind and key keeps its usage.
    pub fn adopt(&mut self, policy: Policy) {
        let old = core::mem::replace(self, Self::new(policy.clone(), self.shards));
        (self.len, self.tickets) = (old.tickets.len(), old.tickets);
        let columns = old.columns.into_iter().zip(old.policy.rules());
        let in_force = columns
            .filter_map(|(column, rule)| Some(Retired { column: column?, rule: RuleId::of(rule) }));
        for mut earlier in in_force.chain(old.retired).filter(|it| it.column.len() > 0) {
            self.len += earlier.column.len();
            match earlier.rule.index_in(&policy) {
                Some(heir) if policy.rule(heir as u32).parameters.adopt(&mut *earlier.column) => {
                    self.columns[heir] = Some(earlier.column);
                }
                _ => self.retired.push(earlier),
            }
        }
    }

    /// Does the sweeping that new keys have paid for. Call it between requests, on a clock that
    /// never goes back.
    #[inline]
    pub fn tidy(&mut self, time: Time) {
        if self.new_keys >= NEW_KEYS_BETWEEN_SWEEPS {
            let budget = core::mem::take(&mut self.new_keys) * SWEPT_FOR_EACH_NEW_KEY;
            self.forget_idle(time, budget);
        }
    }

    /// Looks at up to `budget` states, and forgets those that have equalled a fresh one for a while.
    pub fn forget_idle(&mut self, time: Time, budget: usize) {
        self.forget_tickets(time.now_ms, budget);
        let is_roomy = self.len * self.shards <= ROOMY_KEYS;
        let idle_ms = if is_roomy { ROOMY_IDLE_MS } else { CROWDED_IDLE_MS };
        if let Some(now_ms) = time.now_ms.checked_sub(idle_ms) {
            self.forget_fresh(Time { now_ms, wall_ms: time.wall_ms.wrapping_sub(idle_ms) }, budget);
        }
    }

    /// Looks at up to `budget` states, and forgets those that equal a fresh one at `fresh_by`.
    pub fn forget_fresh(&mut self, fresh_by: Time, mut budget: usize) {
        self.forget_tickets(fresh_by.now_ms, budget);
        self.retired.retain_mut(|Retired { column, .. }| {
            let before = column.len();
            column.sweep(fresh_by, budget);
            self.len -= before - column.len();
            column.len() > 0
        });
        for _ in 0..=self.columns.len() {
            if let Some(Some(column)) = self.columns.get_mut(self.sweeping) {
                let before = column.len();
                let left = column.sweep(fresh_by, budget);
                self.len -= before - column.len();
                let Some(left) = left else { return };
                budget = left;
            }
            self.sweeping = (self.sweeping + 1) % self.columns.len().max(1);
        }
    }

    /// Drops up to `most` of the newest states of shadow rules, and says how many.
    pub fn give_up_shadows(&mut self, most: usize) -> usize {
        let columns = self.columns.iter_mut().zip(self.policy.rules());
        let shadows = columns.filter(|(_, rule)| rule.is_shadow).flat_map(|(column, _)| column);
        let dropped = drop_newest(shadows, most);
        self.len -= dropped;
        dropped
    }

    /// Drops up to `most` of the newest states of removed rules, and says how many.
    pub fn give_up_retired(&mut self, most: usize) -> usize {
        let dropped = drop_newest(self.retired.iter_mut().map(|it| &mut it.column), most);
        self.len -= dropped;
        dropped
    }
}

fn drop_newest<'a>(columns: impl Iterator<Item = &'a mut AnyColumn>, most: usize) -> usize {
    let mut dropped = 0;
    for column in columns {
        for slot in (0..column.len()).rev().take(most - dropped) {
            column.remove(slot);
            dropped += 1;
        }
    }
    dropped
}

#[cold]
fn new_column(policy: &Policy, rule: u32) -> AnyColumn {
    policy.rule(rule).parameters.new_column()
}

/// For a driver that goes through all of its states, which no operation names.
impl States {
    /// The rules that have states here, removed ones too.
    pub fn rules_in_use(&self) -> impl Iterator<Item = RuleId> {
        let columns = self.columns.iter().zip(self.policy.rules());
        let in_force = columns.filter(|(column, _)| column.as_ref().is_some_and(|it| it.len() > 0));
        let retired = self.retired.iter().map(|it| it.rule.clone());
        in_force.map(|(_, rule)| RuleId::of(rule)).chain(retired)
    }

    /// Takes one step of a scan, and appends the states in use that it meets as a page for
    /// [`restore_page`](super::restore_page). If it meets none, it appends nothing.
    pub fn save_page(&self, rule: &RuleId, cursor: &mut Cursor, time: Time, page: &mut Vec<u8>) {
        match self.column_of(rule) {
            Some(column) => column.save_page(rule, cursor, time, page),
            None => *cursor = Cursor::END,
        }
    }

    /// Appends a page of the tickets that follow `after`, and returns the last of them. If there is none,
    /// it appends nothing. The default ticket comes before all others.
    pub fn save_tickets(&self, after: Ticket, page: &mut Vec<u8>) -> Option<Ticket> {
        self.tickets.save_page(after, page)
    }

    fn column_of(&self, rule: &RuleId) -> Option<&AnyColumn> {
        match rule.index_in(&self.policy) {
            Some(index) => self.columns[index].as_ref(),
            None => self.retired.iter().find(|it| it.rule == *rule).map(|it| &it.column),
        }
    }

    pub(super) fn restore(
        &mut self,
        home: Home<'_>,
        key: Key<'_>,
        saved: SavedState<'_>,
        time: Time,
    ) -> Option<()> {
        let column = match home {
            Home::InForce(rule) => self.column(rule as u32),
            Home::Retired(rule, parameters) => {
                let known = self.retired.iter().rposition(|it| it.rule == *rule);
                let at = known.unwrap_or_else(|| {
                    let (rule, column) = (rule.clone(), parameters.new_column());
                    self.retired.push(Retired { rule, column });
                    self.retired.len() - 1
                });
                &mut self.retired[at].column
            }
        };
        let (before, restored) = (column.len(), column.restore(key, saved, time));
        let after = column.len();
        self.len = self.len + after - before;
        restored
    }
}

impl core::fmt::Debug for States {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("States").field("len", &self.len).finish_non_exhaustive()
    }
}
