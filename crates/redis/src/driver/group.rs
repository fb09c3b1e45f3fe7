//! Work that shares keys, from its first guess to its answers.
//!
//! In one slot, a group is decided on the values last seen and committed in one step. Across
//! Cluster slots, all are read first. Then the slot that most of the work shares is committed,
//! since a race is likeliest there and losing it costs nothing yet, and then the others. Work that
//! a later slot refuses has its earlier charges undone.

use std::sync::Arc;

use ahash::AHashMap;
use tokenweir::driver::Task;

use super::{
    Work,
    cache::Cache,
    decide::Decider,
    part::{Key, Part, Progress},
};
use crate::{
    commit::{Commit, Entry, Found, Outcome},
    key_name::KeyName,
    link::{Routes, Server},
    value::Stored,
};

/// Work that waits and retries for this many timeouts in all fails, though Redis still answers.
const MOST_TIMEOUTS: u32 = 8;

/// What a group leaves for the driver to do.
#[derive(Default)]
pub(super) struct Aftermath {
    pub(super) undos: Vec<Work>,
    /// Releases that Redis has not confirmed. Repeating one is harmless.
    pub(super) releases: Vec<Work>,
}

/// A commit, the server that it goes to, and the index of its part.
pub(super) type Step = (Arc<Server>, usize, Commit);

pub(super) struct Group {
    pub(super) members: Vec<Work>,
    pub(super) keys: Vec<Key>,
    pub(super) parts: Vec<Part>,
    ticket: Option<u64>,
}

impl Group {
    pub(super) fn new(mut members: Vec<Work>, cache: &mut Cache, routes: &Routes) -> Self {
        let (mut keys, mut parts) = (Vec::<Key>::new(), Vec::<Part>::new());
        let (mut key_of, mut part_of) = (AHashMap::new(), AHashMap::new());
        for stake in members.iter_mut().flat_map(|work| &mut work.stakes) {
            stake.key = *key_of.entry(stake.name.clone()).or_insert_with_key(|name| {
                let slot = routes.slot_of(name);
                let part = *part_of.entry(slot).or_insert_with(|| {
                    let (keys, progress) = (Vec::new(), Progress::Guessed);
                    parts.push(Part { slot, keys, progress, redirection: None, has_claim: false });
                    parts.len() - 1
                });
                parts[part].keys.push(keys.len());
                let (name, seen) = (name.clone(), cache.take(name));
                keys.push(Key { name, part, seen, new: None, is_unreadable: false, uses: 0 });
                keys.len() - 1
            });
            keys[stake.key].uses += 1;
        }
        Self { members, keys, parts, ticket: None }
    }

    /// Returns the commits to send next. With none, every member has had its answer.
    pub(super) fn advance(
        &mut self,
        decider: &mut Decider,
        routes: &Routes,
        aftermath: &mut Aftermath,
    ) -> Vec<Step> {
        loop {
            let servers: Vec<_> = self.parts.iter_mut().map(|part| part.route(routes)).collect();
            self.dismiss(routes, aftermath);
            let in_use = |part: &usize| self.keys_in_use(*part).next().is_some();
            let parts: Vec<usize> = (0..self.parts.len()).filter(in_use).collect();
            let is_at = |progress, part: &usize| self.parts[*part].progress == progress;
            if parts.iter().all(|part| is_at(Progress::Committed, part)) {
                break;
            }

            // A server that has not told its time yet refuses the commit, and tells it.
            let time_of = |part: usize| servers[part].as_ref().and_then(|server| server.now_ms());
            let mut chosen: Vec<usize> =
                parts.iter().copied().filter(|part| is_at(Progress::Guessed, part)).collect();
            if self.parts.len() == 1 || chosen.is_empty() {
                let now = parts.iter().map(|&part| time_of(part).unwrap_or(0)).min();
                if decider.decide(self, now.unwrap_or(0), &routes.context.monitor).is_err() {
                    continue;
                }
                chosen = self.parts_to_commit(parts);
            }
            if chosen.is_empty() {
                break;
            }
            let step = |part: usize| {
                Some((servers[part].clone()?, part, self.commit(part, time_of(part).unwrap_or(0))))
            };
            return chosen.into_iter().filter_map(step).collect();
        }
        for work in std::mem::take(&mut self.members) {
            aftermath.undos.extend(self.leave(work).answer());
        }
        Vec::new()
    }

    fn keys_in_use(&self, part: usize) -> impl Iterator<Item = &Key> {
        self.parts[part].keys.iter().map(|&key| &self.keys[key]).filter(|key| key.uses > 0)
    }

    fn has_committed(&self) -> bool {
        self.parts.iter().any(|part| part.progress == Progress::Committed)
    }

    fn parts_to_commit(&self, mut parts: Vec<usize>) -> Vec<usize> {
        parts.retain(|&index| match &self.parts[index] {
            Part { progress: Progress::Confirmed, has_claim, .. } => {
                *has_claim || self.keys_in_use(index).any(|key| key.new.is_some())
            }
            Part { progress, .. } => *progress == Progress::Guessed,
        });
        if self.has_committed() {
            return parts;
        }
        let uses = |part: &usize| self.keys_in_use(*part).map(|key| key.uses).max();
        parts.into_iter().max_by_key(uses).into_iter().collect()
    }

    fn commit(&self, part: usize, decided_at: u64) -> Commit {
        let entry = |key: &Key| Entry {
            name: key.name.clone(),
            expected: key.seen.clone(),
            new: key.new.clone(),
        };
        Commit {
            entries: self.keys_in_use(part).map(entry).collect(),
            decided_at,
            ticket: self.ticket,
            asking: self.parts[part].redirection.as_ref().is_some_and(|(_, asking)| *asking),
        }
    }

    /// Takes in what came of a part's commit.
    pub(super) fn receive(&mut self, index: usize, wrote: bool, outcome: Outcome, routes: &Routes) {
        let (is_alone, monitor) = (self.parts.len() == 1, &routes.context.monitor);
        let part = &mut self.parts[index];
        match outcome {
            Outcome::Committed => {
                monitor.stats().commits += 1;
                part.has_claim = false;
                part.progress =
                    if wrote || is_alone { Progress::Committed } else { Progress::Confirmed };
            }
            Outcome::Conflict { found, at_us } => {
                monitor.stats().conflicts += 1;
                part.progress = Progress::Confirmed;
                // Failing to lift a claim only means that somebody else has.
                part.has_claim = wrote && self.ticket.is_some();
                self.ticket = self.ticket.or(wrote.then_some(at_us));
                let mut found = found.into_iter();
                for &key in &part.keys {
                    let key = &mut self.keys[key];
                    match (key.uses > 0).then(|| found.next()).flatten() {
                        Some(Found::Value(value)) => key.seen = Some(value),
                        Some(Found::Nothing) => key.seen = None,
                        Some(Found::Unreadable) => key.report_unreadable(monitor),
                        None => {}
                    }
                }
            }
            Outcome::Retry | Outcome::RetrySoon => {}
            Outcome::Redirected { to, asking } => {
                part.redirection = Some((routes.server_at(to), asking));
            }
            Outcome::NotSent => part.progress = Progress::NotSent,
            Outcome::InDoubt => part.progress = Progress::InDoubt,
        }
    }

    /// Lets go of the members that have failed or are abandoned and, once a slot is committed
    /// without them, of those that were refused.
    fn dismiss(&mut self, routes: &Routes, aftermath: &mut Aftermath) {
        let (settings, has_committed) = (&routes.context.settings, self.has_committed());
        let mut members = std::mem::take(&mut self.members);
        let leaves = |work: &mut Work| {
            let is_overdue = work.since.elapsed() > settings.timeout * MOST_TIMEOUTS;
            let is_done = self.progress_of(work).all(|progress| progress == Progress::Committed);
            has_committed && work.is_refused()
                || !is_done && (is_overdue || work.is_abandoned() || self.has_failed(work))
        };
        let leaving: Vec<Work> = members.extract_if(.., leaves).collect();
        self.members = members;

        for work in leaving {
            if has_committed && work.is_refused() && !self.has_failed(&work) {
                aftermath.undos.extend(self.leave(work).answer());
                continue;
            }
            if !work.is_abandoned() && !self.has_failed(&work) {
                routes.context.monitor.warn("requests wait too long for their turn at Redis");
            }
            let is_readable = work.stakes.iter().all(|stake| !self.keys[stake.key].is_unreadable);
            let took = work.stakes.iter().any(|stake| stake.taken.is_some());
            let may_hold = work.job.task() == Task::Release
                || work.is_undo
                || took && self.progress_of(&work).any(|progress| progress == Progress::InDoubt);
            if is_readable && may_hold {
                let release = work.job.clone().into_release();
                aftermath.releases.extend(release.map(|job| Work::new(job, &settings.prefix)));
            }
            let work = Some(self.leave(work)).filter(|work| !work.is_undo);
            aftermath.undos.extend(work.and_then(Work::into_undo));
        }
    }

    fn progress_of(&self, work: &Work) -> impl Iterator<Item = Progress> {
        work.stakes.iter().map(|stake| self.parts[self.keys[stake.key].part].progress)
    }

    fn has_failed(&self, work: &Work) -> bool {
        work.stakes.iter().any(|stake| self.keys[stake.key].is_unreadable)
            || self.progress_of(work).any(|p| matches!(p, Progress::NotSent | Progress::InDoubt))
    }

    /// Leaves a member with a record of only what was committed for it.
    fn leave(&mut self, mut work: Work) -> Work {
        for stake in &mut work.stakes {
            let key = &mut self.keys[stake.key];
            key.uses -= 1;
            if self.parts[key.part].progress != Progress::Committed {
                stake.taken = None;
            }
        }
        work
    }

    /// Each key, and the best guess at its value now.
    pub(super) fn into_keys(self) -> impl Iterator<Item = (KeyName, Option<Stored>)> {
        self.keys.into_iter().map(move |key| {
            let is_committed = self.parts[key.part].progress == Progress::Committed;
            let value = key.new.filter(|_| is_committed).or(key.seen);
            (key.name, value.filter(|_| !key.is_unreadable))
        })
    }
}
