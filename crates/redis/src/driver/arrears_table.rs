//! The keys that are in arrears: a bound on them, and the round that brings each to Redis.

use std::{sync::Arc, time::Duration};

use indexmap::IndexMap;
use tokenweir_core::Policy;
use tokio::sync::Semaphore;

use super::{
    arrears::Arrears,
    route_snapshot::RouteSnapshot,
    work::{Work, Works},
};
use crate::key_name::KeyName;

const MAX_BYTES: usize = 256 << 20;

/// The last of those bytes are left to the keys that are here already, and to listed clients.
const RESERVED_BYTES: usize = 32 << 20;

/// About what an entry costs in the table and the allocator.
const ENTRY_BYTES: usize = 96;

/// These keep a catch-up from crowding out requests.
const KEYS_IN_A_STEP: usize = 4096;
const VISITS_AT_ONCE: usize = 2048;

/// A key that Redis answers for and does not take, as when it is full, is tried again this often.
const RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Whose changes there is room for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Room {
    Anyone,
    /// Keys that are in arrears already, and listed clients.
    Reserved,
    Nobody,
}

pub(super) struct ArrearsTable {
    keys: IndexMap<KeyName, Box<Arrears>, ahash::RandomState>,
    bytes: usize,
    /// Where the round goes on.
    cursor: usize,
    visits: Arc<Semaphore>,
}

impl ArrearsTable {
    pub(super) fn new() -> Self {
        let visits = Arc::new(Semaphore::new(VISITS_AT_ONCE));
        Self { keys: IndexMap::default(), bytes: 0, cursor: 0, visits }
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub(super) fn room(&self, max_keys: usize) -> Room {
        if self.bytes >= MAX_BYTES {
            Room::Nobody
        } else if self.bytes >= MAX_BYTES - RESERVED_BYTES || self.len() >= max_keys {
            Room::Reserved
        } else {
            Room::Anyone
        }
    }

    pub(super) fn get(&self, name: &KeyName) -> Option<Box<Arrears>> {
        self.keys.get(name).cloned()
    }

    pub(super) fn set(&mut self, name: &KeyName, arrears: Option<Box<Arrears>>) {
        // A Redis that refuses every write would otherwise add a doubt for each key without end.
        let arrears = arrears.filter(|arrears| {
            arrears.has_changes() || self.bytes < MAX_BYTES || self.keys.contains_key(name)
        });
        let weight = |arrears: &Arrears| ENTRY_BYTES + name.as_str().len() + arrears.bytes();
        self.bytes += arrears.as_deref().map_or(0, weight);
        let replaced = match arrears {
            Some(arrears) => self.keys.insert(name.clone(), arrears),
            None => self.keys.swap_remove(name),
        };
        self.bytes -= replaced.as_deref().map_or(0, weight);
        if replaced.is_some() && self.is_empty() {
            self.keys.shrink_to_fit();
        }
    }

    /// Takes a step of the round. It forgets the arrears that have run out, and returns a visit to
    /// each of the other keys whose server is up. `policy` is the latest that a request had.
    pub(super) fn step(
        &mut self,
        policy: &Policy,
        own_ms: u64,
        snapshot: &mut RouteSnapshot,
    ) -> Works {
        let (routes, mut visits) = (snapshot.routes.clone(), Works::new());
        let usual_ms = routes.now_ms().unwrap_or(own_ms);
        for _ in 0..self.len().min(KEYS_IN_A_STEP) {
            // Going down, a removal only moves an entry that has had its turn.
            self.cursor = self.cursor.min(self.len()).checked_sub(1).unwrap_or(self.len() - 1);
            let Some((name, arrears)) = self.keys.get_index_mut(self.cursor) else { break };
            let route = snapshot.route(routes.slot_of(name));
            if arrears.has_run_out(route.as_ref().and_then(|it| it.now_ms).unwrap_or(usual_ms)) {
                let name = name.clone();
                self.set(&name, None);
                continue;
            }
            arrears.state.iter_mut().for_each(|state| state.follow(policy));
            let is_due = arrears.last_tried.is_none_or(|then| snapshot.now > then + RETRY_PAUSE);
            if is_due && route.is_some_and(|route| !route.is_down) {
                let Ok(place) = self.visits.clone().try_acquire_owned() else { break };
                arrears.last_tried = Some(snapshot.now);
                let mut visit = match &arrears.state {
                    Some(state) => state.visit(&routes.context.settings.prefix),
                    None => Work::visiting_ticket(name, policy),
                };
                visit.place = Some(place);
                visits.push(visit);
            }
        }
        visits
    }
}
