//! Work that shares keys, from its first guess to its answers.
//!
//! In one slot, a group is decided on the values last seen and committed in one step. Across
//! Cluster slots, all are read first. Then the slot that most of the work shares is committed,
//! since a race is likeliest there and losing it costs nothing yet, and then the others. Work that
//! a later slot refuses has its earlier charges undone. The [tickets](super::slot_order) of finishes go
//! before all of that.

use std::sync::Arc;

use smallvec::SmallVec;
use tokenweir_core::driver::{Action, Operation};

use super::{
    arrears::Arrears,
    arrears_table::ArrearsTable,
    cache::Cache,
    decide::Decider,
    leaving::Aftermath,
    numbering::Numbering,
    reserves::{Holding, Reserves},
    route_snapshot::RouteSnapshot,
    slot::{Key, Progress, SlotCommit},
    work::{Work, Works},
};
use crate::{
    commit::{Commit, Entry, Found, Outcome},
    link::{Routes, Server},
};

/// The indices of some of a group's parts.
type Parts = SmallVec<[usize; 2]>;

pub(super) struct Group {
    pub(super) members: Works,
    pub(super) keys: SmallVec<[Key; 1]>,
    pub(super) parts: SmallVec<[SlotCommit; 1]>,
    /// Whether Redis has failed its members already, so that it commits nothing.
    pub(super) is_local: bool,
    /// Whether its keys are read before anything is written.
    reads_first: bool,
    /// As in [`Commit`].
    lost_at: Option<u64>,
}

impl Group {
    pub(super) fn new(
        mut members: Works,
        (cache, arrears, reserves): (&Cache, &ArrearsTable, &Reserves),
        routes: &Routes,
    ) -> Self {
        let (mut keys, mut parts) =
            (SmallVec::<[Key; 1]>::new(), SmallVec::<[SlotCommit; 1]>::new());
        let (mut names, mut slots) = (Numbering::new(), Numbering::new());
        for (name, key) in members.iter_mut().flat_map(|work| work.named_keys()) {
            *key = names.number_of(name);
            if *key == keys.len() {
                let slot = routes.slot_of(name);
                let part = slots.number_of(slot);
                if part == parts.len() {
                    parts.push(SlotCommit::new(slot));
                }
                parts[part].keys.push(*key);
                keys.push(Key::new(name.clone(), part, cache.get(name), arrears.get(name)));
            }
            keys[*key].uses += 1;
        }
        let is_local = members.first().is_some_and(|work| work.is_local);
        for key in keys.iter_mut().filter(|_| !reserves.is_empty()) {
            key.reserve = reserves.get(&key.name);
            let is_good =
                |it: &Holding| it.is_good(members[0].op.policy(), routes.now_ms().unwrap_or(0));
            key.draws_on_reserve =
                !is_local && key.arrears.is_none() && key.reserve.as_deref().is_some_and(is_good);
        }
        let mut group = Self { members, keys, parts, is_local, reads_first: false, lost_at: None };
        group.place_tickets(routes);
        group.plan_reads(cache);
        group.add_lease_records(cache);
        group
    }

    fn plan_reads(&mut self, cache: &Cache) {
        // With two commits in doubt on a key, either might have landed.
        self.reads_first = self.parts.len() > 1 || self.keys.iter().any(Key::is_in_doubt);
        // Several requests on a key share the cost of a lost commit, and cannot spare a round trip.
        let is_worth_reading = |key: &Key| {
            let may_be_shared = key.reads_left > 0 || !key.is_new && cache.is_often_wrong();
            may_be_shared && key.uses == 1 && key.is_sent()
        };
        for part in &mut self.parts {
            part.is_to_be_read = part.keys.iter().any(|&key| is_worth_reading(&self.keys[key]));
        }
    }

    /// Returns the parts to commit next. With none, every member has had its answer.
    pub(super) fn advance(
        &mut self,
        decider: &mut Decider,
        snapshot: &mut RouteSnapshot,
        aftermath: &mut Aftermath,
    ) -> Parts {
        while !self.parts.iter().all(SlotCommit::is_committed) {
            self.parts.iter_mut().for_each(|part| part.route(snapshot));
            self.dismiss(snapshot, aftermath);
            let in_use = |part: &usize| self.keys_in_use(*part).next().is_some();
            let parts: Parts = (0..self.parts.len()).filter(in_use).collect();
            if parts.iter().all(|&part| self.parts[part].is_committed()) {
                break;
            }

            let is_unread = |&part: &usize| {
                let SlotCommit { progress, is_to_be_read, .. } = self.parts[part];
                let is_due = progress == Progress::Guessed && (self.reads_first || is_to_be_read);
                is_due && self.keys_sent(part).next().is_some()
            };
            if parts.iter().any(is_unread) {
                return parts.into_iter().filter(is_unread).collect();
            }
            let now = parts.iter().filter_map(|&part| self.parts[part].now_ms()).min();
            if decider.decide(self, now, &snapshot.routes.context.monitor).is_ok() {
                match self.parts_to_commit(parts) {
                    chosen if chosen.is_empty() => {
                        self.keys.iter_mut().for_each(|key| key.is_decided |= key.uses > 0);
                        break;
                    }
                    chosen => return chosen,
                }
            }
        }
        for work in std::mem::take(&mut self.members) {
            self.answer(work, aftermath);
        }
        Parts::new()
    }

    fn keys_in_use(&self, part: usize) -> impl Iterator<Item = &Key> {
        self.parts[part].keys.iter().map(|&key| &self.keys[key]).filter(|key| key.uses > 0)
    }

    fn keys_sent(&self, part: usize) -> impl Iterator<Item = &Key> {
        self.keys_in_use(part).filter(|key| key.is_sent())
    }

    /// Has Redis asked about a key after all, since its reserve does not cover the group.
    pub(super) fn stop_drawing(&mut self, key: usize) {
        let key = &mut self.keys[key];
        let part = &mut self.parts[key.part];
        key.draws_on_reserve = false;
        (part.progress, part.is_to_be_read) = (Progress::Guessed, key.reads_left > 0);
    }

    pub(super) fn has_committed(&self) -> bool {
        self.parts.iter().any(SlotCommit::is_committed)
    }

    fn parts_to_commit(&self, mut parts: Parts) -> Parts {
        parts.retain(|&mut index| self.keys_sent(index).next().is_some());
        parts.retain(|&mut index| match &self.parts[index] {
            SlotCommit { progress: Progress::Confirmed, has_claim, .. } => {
                *has_claim || self.keys_in_use(index).any(|key| key.new.is_some())
            }
            SlotCommit { progress, .. } => *progress == Progress::Guessed,
        });
        if parts.len() == 1 {
            return parts;
        }
        let leading = self.leading_parts();
        if parts.iter().any(|part| leading.contains(part)) {
            parts.retain(|part| leading.contains(part));
            return parts;
        }
        if self.has_committed() {
            return parts;
        }
        let uses = |part: &usize| self.keys_in_use(*part).map(|key| key.uses).max();
        parts.into_iter().max_by_key(uses).into_iter().collect()
    }

    /// A part's commit, and where it goes.
    pub(super) fn commit(&self, index: usize) -> Option<(&Arc<Server>, Commit)> {
        let part = &self.parts[index];
        let entry = |key: &Key| Entry {
            name: key.name.clone(),
            expected: key.seen.clone(),
            new: key.new.clone(),
        };
        let commit = Commit {
            entries: self.keys_sent(index).map(entry).collect(),
            decided_at: part.now_ms().unwrap_or(0),
            lost_at: self.lost_at,
            asking: part.redirection.as_ref().is_some_and(|(_, asking)| *asking),
            only_reads: part.is_to_be_read,
        };
        Some((&part.route.as_ref()?.server, commit))
    }

    /// Takes in what came of a part's commit.
    pub(super) fn receive(&mut self, index: usize, wrote: bool, outcome: Outcome, routes: &Routes) {
        let monitor = &routes.context.monitor;
        let part = &mut self.parts[index];
        match outcome {
            Outcome::Committed => {
                monitor.stats().commits += 1;
                part.has_claim = false;
                let is_done = wrote || !self.reads_first;
                part.progress = if is_done { Progress::Committed } else { Progress::Confirmed };
                for &key in &part.keys {
                    let key = &mut self.keys[key];
                    key.is_confirmed |= key.is_sent();
                    key.is_written = key.uses > 0 && key.new.is_some();
                    key.is_decided = key.uses > 0 && is_done;
                }
            }
            Outcome::Conflict { found, at_us } => {
                monitor.stats().conflicts += 1;
                part.progress = Progress::Confirmed;
                // Failing to lift a claim only means that somebody else has.
                part.has_claim = wrote && self.lost_at.is_some();
                self.lost_at = self.lost_at.or(wrote.then_some(at_us));
                let mut found = found.into_iter();
                for &key in &part.keys {
                    let key = &mut self.keys[key];
                    key.is_confirmed |= key.is_sent();
                    match key.is_sent().then(|| found.next()).flatten() {
                        Some(Found::Value(value)) => key.take_conflicting(value),
                        Some(Found::Nothing) => key.seen = None,
                        Some(Found::Unreadable) => key.report_unreadable(monitor),
                        None => {}
                    }
                }
            }
            Outcome::Read(values) => {
                let is_whole = values.iter().all(Option::is_some);
                part.is_to_be_read = false;
                part.progress = if is_whole { Progress::Confirmed } else { Progress::Guessed };
                let mut values = values.into_iter();
                for &key in &part.keys {
                    let key = &mut self.keys[key];
                    if let Some(value) = key.is_sent().then(|| values.next()).flatten().flatten() {
                        key.is_confirmed |= is_whole;
                        key.see(value);
                    }
                }
            }
            Outcome::Retry | Outcome::RetrySoon => {}
            Outcome::Redirected { to, asking } => {
                part.redirection = Some((routes.server_at(to), asking));
            }
            Outcome::NotSent => part.progress = Progress::NotSent,
            Outcome::InDoubt => {
                part.progress = Progress::InDoubt;
                self.doubt(index);
            }
        }
    }

    /// Notes what a part's commit may have written, to look for it when Redis answers again.
    ///
    /// A ticket that is redeemed is never put back. So a
    /// finish that landed is left to stand, where it is alone on a key. So is a reset, since one that is
    /// sent again finds nothing left to clear.
    ///
    /// A reserve that may have been handed back is given up, so that none is handed back twice.
    fn doubt(&mut self, part: usize) {
        for key in self.keys.iter_mut().filter(|key| key.part == part && key.is_sent()) {
            key.reserve = None;
        }
        for work in &mut self.members {
            let Work { op, charges, .. } = &mut **work;
            for charge in charges {
                let key = &mut self.keys[charge.key];
                let stands = op.action() == Action::Finish || op.is_reset();
                if key.part != part || stands && key.arrears.is_none() {
                    continue;
                }
                charge.may_be_pooled |= charge.record.is_some() && op.action() == Action::Decide;
                if let Some(write) = key.new.take() {
                    let first = || Arrears::new(key.seen.clone(), op, charge.within(op).0);
                    key.arrears.get_or_insert_with(first).doubt(write);
                    key.is_confirmed = false;
                }
            }
        }
    }
}
