//! Who waits for which state, in the order in which they came.
//!
//! A waiter stands only in the lines of states that hold it up, so one that waits for its own
//! limit does not block others at a limit that all share. Tickets order all lines alike, so the
//! oldest waiter can always try, and no two wait for each other.

use std::{
    collections::{BTreeMap, HashMap},
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
};

use tokenweir_core::driver::{Charge, Op, Operation};
use tokio::sync::Notify;

use crate::Error;

/// Stands for one rule's state under one key, across changes of policy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LineId(u64);

type Lines = HashMap<LineId, BTreeMap<u64, Arc<Notify>>>;

pub(crate) struct Queue {
    lines: Mutex<Lines>,
    /// Spares callers the lock while nobody waits.
    line_count: AtomicUsize,
    next_ticket: AtomicU64,
    max_waiters: usize,
    hasher: RandomState,
}

impl Queue {
    pub(crate) fn new(max_waiters: usize) -> Self {
        Self {
            lines: Mutex::default(),
            line_count: AtomicUsize::new(0),
            next_ticket: AtomicU64::new(0),
            max_waiters,
            hasher: RandomState::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Lines> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.line_count.load(SeqCst) == 0
    }

    /// The lines of an operation's enforced charges that cost something, and whose index is `chosen`.
    pub(crate) fn lines_of(&self, op: &Op, chosen: impl Fn(usize) -> bool) -> Vec<LineId> {
        let charges = op.charges().iter().enumerate();
        let charges = charges.filter(|&(index, it)| !it.is_shadow && it.cost > 0 && chosen(index));
        charges.map(|(_, charge)| self.line_of(op, charge)).collect()
    }

    /// The lines of all the states that an operation names.
    pub(crate) fn all_lines_of(&self, op: &Op) -> impl Iterator<Item = LineId> {
        op.charges().iter().map(|charge| self.line_of(op, charge))
    }

    fn line_of(&self, op: &Op, charge: &Charge) -> LineId {
        let rule = op.policy().rule(charge.rule);
        LineId(self.hasher.hash_one((&rule.name, op.key(charge).hash)))
    }

    pub(crate) fn waiter(&self) -> Waiter<'_> {
        let ticket = self.next_ticket.fetch_add(1, SeqCst);
        Waiter { queue: self, ticket, bell: Arc::default(), lines: Vec::new() }
    }

    /// Tells the first in each of these lines that there may be room.
    pub(crate) fn wake(&self, ids: impl IntoIterator<Item = LineId>) {
        if !self.is_empty() {
            let lines = self.lock();
            ids.into_iter().for_each(|id| wake_first(&lines, id));
        }
    }

    pub(crate) fn wake_all(&self) {
        self.lock().values().flat_map(BTreeMap::values).for_each(|bell| bell.notify_one());
    }
}

fn wake_first(lines: &Lines, id: LineId) {
    if let Some((_, bell)) = lines.get(&id).and_then(BTreeMap::first_key_value) {
        bell.notify_one();
    }
}

/// One caller's places in line. It leaves them when it is dropped.
pub(crate) struct Waiter<'a> {
    queue: &'a Queue,
    ticket: u64,
    bell: Arc<Notify>,
    lines: Vec<LineId>,
}

impl Waiter<'_> {
    /// Joins those of the lines in which an earlier caller waits, and says whether there are any.
    pub(crate) fn defer_to_earlier(&mut self, wanted: &[LineId]) -> Result<bool, Error> {
        let mut lines = self.queue.lock();
        let has_earlier = |id: &&LineId| {
            let first = lines.get(id).and_then(BTreeMap::first_key_value);
            first.is_some_and(|(&ticket, _)| ticket < self.ticket)
        };
        let behind: Vec<_> = wanted.iter().filter(has_earlier).copied().collect();
        self.join(&mut lines, &behind)?;
        Ok(!behind.is_empty())
    }

    /// Stands in exactly these lines, and says whether it is new in any.
    pub(crate) fn stand_in(&mut self, wanted: &[LineId]) -> Result<bool, Error> {
        let mut lines = self.queue.lock();
        self.leave_all_but(&mut lines, wanted);
        self.join(&mut lines, wanted)
    }

    /// Completes when there may be room, or this caller has come to the front of a line.
    pub(crate) async fn woken(&self) {
        self.bell.notified().await;
    }

    fn join(&mut self, lines: &mut Lines, wanted: &[LineId]) -> Result<bool, Error> {
        let before = self.lines.len();
        for &id in wanted {
            if self.lines.contains(&id) {
                continue;
            }
            if lines.get(&id).map_or(0, BTreeMap::len) >= self.queue.max_waiters {
                return Err(Error::QueueFull);
            }
            lines.entry(id).or_default().insert(self.ticket, self.bell.clone());
            self.queue.line_count.store(lines.len(), SeqCst);
            self.lines.push(id);
        }
        Ok(self.lines.len() > before)
    }

    fn leave_all_but(&mut self, lines: &mut Lines, kept: &[LineId]) {
        for id in self.lines.extract_if(.., |id| !kept.contains(id)) {
            if let Some(line) = lines.get_mut(&id) {
                line.remove(&self.ticket);
                if line.is_empty() {
                    lines.remove(&id);
                }
            }
            wake_first(lines, id);
        }
        self.queue.line_count.store(lines.len(), SeqCst);
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        if !self.lines.is_empty() {
            self.leave_all_but(&mut self.queue.lock(), &[]);
        }
    }
}
