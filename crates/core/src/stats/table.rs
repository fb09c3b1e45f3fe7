//! Each client's counts, apart from any rule's state.

use hashbrown::HashTable;

use super::ClientStats;
use crate::{
    Policy,
    policy::{Client, Standing},
    prefetch::prefetch,
};

/// Unlisted clients are forgotten a generation at a time, which spares each count the upkeep of an
/// order. A generation ends after this long, or once it has this many clients.
const GENERATION_MS: u64 = 60_000;
const GENERATION_CLIENTS: usize = 114_688;

/// Counts by the keyed 64-bit hash of a client's id, so that a long id costs no more than a short one.
type Counts = HashTable<(u64, ClientStats)>;

/// The stats of a driver's clients, or of one shard of them.
#[derive(Clone, Debug)]
pub struct StatsTable {
    listed: Counts,
    recent: Counts,
    older: Counts,
    most_recent: usize,
    generation_began_at: u64,
    last_counted_at: u64,
}

impl StatsTable {
    /// No counts, in one of `shards` parts of a store.
    pub fn new(shards: usize) -> Self {
        let (listed, recent, older) = Default::default();
        let most_recent = GENERATION_CLIENTS / shards;
        Self { listed, recent, older, most_recent, generation_began_at: 0, last_counted_at: 0 }
    }

    /// Has a client's counts on their way from memory while states are found.
    #[inline(always)]
    pub fn prefetch(&self, Client { hash, standing }: Client) {
        let counts =
            if matches!(standing, Standing::Listed(_)) { &self.listed } else { &self.recent };
        if let Some((own, stats)) = counts.find(hash, |_| true) {
            prefetch(own);
            prefetch(&stats.denied);
        }
    }

    /// Counts a request of a client that the policy lets in.
    #[inline(always)]
    pub fn count(&mut self, Client { hash, standing }: Client, allowed: bool, now: u64) {
        // A line that is only read can stay in the cache of every core.
        if self.last_counted_at != now {
            self.last_counted_at = now;
        }
        let is_listed = matches!(standing, Standing::Listed(_));
        let counts = if is_listed { &mut self.listed } else { &mut self.recent };
        match counts.find_mut(hash, |&(own, _)| own == hash) {
            Some((_, stats)) => stats.count(allowed),
            None => self.add(hash, is_listed).count(allowed),
        }
    }

    #[inline(never)]
    fn add(&mut self, hash: u64, is_listed: bool) -> &mut ClientStats {
        let earlier = self.older.find_entry(hash, |&(own, _)| own == hash).ok();
        let entry = earlier.map_or((hash, ClientStats::default()), |entry| entry.remove().0);
        let counts = if is_listed { &mut self.listed } else { &mut self.recent };
        &mut counts.insert_unique(hash, entry, |&(hash, _)| hash).into_mut().1
    }

    /// A client's stats: zero before a listed one's first request, and `None` for any
    /// other that is not remembered.
    pub fn get(&self, Client { hash, standing }: Client) -> Option<ClientStats> {
        let within = |counts: &Counts| Some(counts.find(hash, |&(own, _)| own == hash)?.1);
        let is_listed = matches!(standing, Standing::Listed(_));
        let listed = is_listed.then(|| within(&self.listed).unwrap_or_default());
        [listed, within(&self.recent), within(&self.older)]
            .into_iter()
            .flatten()
            .reduce(ClientStats::plus)
    }

    /// Forgets unlisted clients that have gone quiet. Call it between requests, on a clock that
    /// never goes back. Without it, every client is kept.
    #[inline(always)]
    pub fn tidy(&mut self, now: u64) {
        if now.saturating_sub(self.generation_began_at) >= GENERATION_MS
            || self.recent.len() >= self.most_recent
        {
            self.begin_generation(now);
        }
    }

    #[cold]
    fn begin_generation(&mut self, now: u64) {
        if now.saturating_sub(self.last_counted_at) >= GENERATION_MS {
            self.recent = Counts::new();
        }
        let next = Counts::with_capacity(self.recent.len().min(self.most_recent));
        self.older = core::mem::replace(&mut self.recent, next);
        self.generation_began_at = now;
    }

    /// Forgets the counts of the clients that `policy` no longer lists.
    pub fn keep_listed(&mut self, policy: &Policy) {
        self.listed.retain(|&mut (hash, _)| policy.clients().has_hash(hash));
    }
}
