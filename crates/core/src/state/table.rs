//! The one implementation of a column, generic over the kind.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::any::Any;

use super::{Column, Key, KeyIndex, Parameters, Reading, key_index::push_thriftily};
use crate::{
    ClientStats,
    engine::{Charge, Moment},
    kind::{FieldError, Fields, LeaseToken, RuleKind, Taken, Verdict},
    kinds::write,
};

/// The version of what a saved state has around its kind's own bytes.
const SAVED_FORMAT: u8 = 1;

pub(crate) fn parse_parameters<K: RuleKind>(
    variants: &[&Fields],
) -> Result<Arc<dyn Parameters>, (usize, FieldError)> {
    let parsed = variants.iter().enumerate().map(|(at, f)| K::parse(f).map_err(|e| (at, e)));
    Ok(Arc::new(Variants::<K>(parsed.collect::<Result<_, _>>()?)))
}

pub(super) struct Variants<K>(pub(super) Arc<[K]>);

impl<K: RuleKind> Parameters for Variants<K> {
    fn new_column(&self) -> Box<dyn Column> {
        Box::new(Table {
            variants: self.0.clone(),
            keys: KeyIndex::default(),
            cells: Vec::new(),
            stats: Vec::new(),
            swept: 0,
        })
    }

    fn adopt(&self, column: &mut dyn Column, same_units: bool) {
        let Some(table) = (column as &mut dyn Any).downcast_mut::<Table<K>>() else { return };
        let old = core::mem::replace(&mut table.variants, self.0.clone());
        if same_units {
            return;
        }
        // The same route that a state in a shared store takes to a changed rule.
        let mut bytes = Vec::new();
        for cell in &mut table.cells {
            bytes.clear();
            old[0].encode(&cell.state, &mut bytes);
            if let Some(converted) = self.0[0].decode(K::STATE_VERSION, &bytes) {
                cell.state = converted;
            }
        }
    }

    fn never_allows(&self, variant: usize, cost: u64) -> bool {
        cost > 0 && self.0[variant].check(&K::State::default(), 0, cost) == Verdict::Never
    }

    fn window_ms(&self, variant: usize) -> Option<u64> {
        self.0[variant].window_ms()
    }
}

#[derive(Clone)]
struct Cell<State> {
    clock: u64,
    state: State,
}

impl<State> Cell<State> {
    /// A late request is decided at the state's clock, which never goes back.
    #[inline]
    fn advance<K: RuleKind<State = State>>(&mut self, kind: &K, now: u64) {
        let now = now.max(self.clock);
        kind.advance(&mut self.state, self.clock, now);
        self.clock = now;
    }
}

struct Table<K: RuleKind> {
    variants: Arc<[K]>,
    keys: KeyIndex,
    cells: Vec<Cell<K::State>>,
    /// As long as `cells` or shorter, and empty in all columns but one.
    stats: Vec<ClientStats>,
    /// The slot at which the next sweep goes on.
    swept: usize,
}

impl<K: RuleKind> Table<K> {
    #[cold]
    fn add(&mut self, key: Key<'_>, now: u64) -> usize {
        push_thriftily(&mut self.cells, Cell { clock: now, state: K::State::default() });
        self.keys.push(key)
    }

    #[cold]
    fn extend_stats(&mut self, slot: usize) {
        while self.stats.len() <= slot {
            push_thriftily(&mut self.stats, ClientStats::default());
        }
    }

    fn decode(&self, bytes: &[u8]) -> Option<Cell<K::State>> {
        let ((format, version, clock), rest): ((u8, u8, u64), _) =
            postcard::take_from_bytes(bytes).ok()?;
        let state = (format == SAVED_FORMAT).then(|| self.variants[0].decode(version, rest))??;
        Some(Cell { clock, state })
    }
}

impl<K: RuleKind> Column for Table<K> {
    fn len(&self) -> usize {
        self.cells.len()
    }

    fn find(&self, key: Key<'_>) -> Option<usize> {
        self.keys.find(key)
    }

    fn find_or_add(&mut self, key: Key<'_>, now: u64) -> usize {
        self.keys.find(key).unwrap_or_else(|| self.add(key, now))
    }

    #[inline(always)]
    fn check(&mut self, charge: &mut Charge, long_keys: &[u8], now: u64) -> bool {
        let found = self.keys.find(charge.key.within(long_keys));
        charge.slot = found.unwrap_or_else(|| self.add(charge.key.within(long_keys), now));
        let (kind, cell) = (&self.variants[charge.variant], &mut self.cells[charge.slot]);
        // Starts fetching the stats that are counted next, while the state is on its way too.
        core::hint::black_box(self.stats.get(charge.slot).map(|stats| stats.allowed()));
        cell.advance(kind, now);
        charge.clock = cell.clock;
        charge.verdict = match charge.cost {
            0 => Verdict::Allow,
            cost => kind.check(&cell.state, cell.clock, cost),
        };
        found.is_none()
    }

    #[inline(always)]
    fn finish(&mut self, charge: &mut Charge, moment: &Moment, passes: bool, wants_level: bool) {
        let (kind, cell) = (&self.variants[charge.variant], &mut self.cells[charge.slot]);
        charge.taken = passes & charge.verdict.allows() & (charge.spend > 0);
        if charge.taken {
            kind.take(&mut cell.state, cell.clock, &moment.grant(charge));
        }
        if wants_level {
            charge.level = kind.level(&cell.state, cell.clock);
        }
    }

    fn tokens(&self, charge: &Charge) -> f64 {
        let cell = &self.cells[charge.slot];
        self.variants[charge.variant].tokens(&cell.state, cell.clock)
    }

    fn read(&self, key: Key<'_>, variant: usize, now: u64) -> Reading {
        let kind = &self.variants[variant];
        let reading = |cell: &Cell<K::State>| Reading {
            level: kind.level(&cell.state, cell.clock),
            tokens: kind.tokens(&cell.state, cell.clock),
        };
        let Some(slot) = self.keys.find(key) else {
            return reading(&Cell { clock: now, state: K::State::default() });
        };
        let mut later = self.cells[slot].clone();
        later.advance(kind, now);
        reading(&later)
    }

    fn give_back(&mut self, slot: usize, charge: &Charge, now: u64) {
        let (kind, cell) = (&self.variants[charge.variant], &mut self.cells[slot]);
        cell.advance(kind, now);
        kind.give_back(&mut cell.state, cell.clock, charge.cost);
    }

    fn release(&mut self, slot: usize, lease: LeaseToken) -> bool {
        self.variants[0].release(&mut self.cells[slot].state, lease)
    }

    fn undo(
        &mut self,
        slot: usize,
        charge: &Charge,
        then: &Moment,
        written: &[u8],
        now: u64,
    ) -> Option<()> {
        let written = self.decode(written)?;
        let taken = Taken { grant: then.grant(charge), at: charge.clock, state: &written.state };
        let (kind, cell) = (&self.variants[charge.variant], &mut self.cells[slot]);
        cell.advance(kind, now.max(charge.clock));
        kind.undo(&mut cell.state, cell.clock, &taken);
        Some(())
    }

    fn forgets_usage(&self, slot: usize, variant: usize) -> bool {
        let (kind, cell) = (&self.variants[variant], &self.cells[slot]);
        let mut cut = cell.clone();
        cut.advance(kind, cell.clock);
        let (mut before, mut after) = (Vec::new(), Vec::new());
        kind.encode(&cell.state, &mut before);
        kind.encode(&cut.state, &mut after);
        before != after
    }

    fn fresh_at(&self, slot: usize) -> u64 {
        let cell = &self.cells[slot];
        let waits = self.variants.iter().map(|kind| kind.fresh_after_ms(&cell.state, cell.clock));
        cell.clock.saturating_add(waits.max().unwrap_or(0))
    }

    fn save(&self, slot: usize, bytes: &mut Vec<u8>) {
        let cell = &self.cells[slot];
        write(&(SAVED_FORMAT, K::STATE_VERSION, cell.clock), bytes);
        self.variants[0].encode(&cell.state, bytes);
    }

    fn load(&mut self, key: Key<'_>, bytes: &[u8]) -> Option<()> {
        let cell = self.decode(bytes)?;
        let slot = self.find_or_add(key, cell.clock);
        self.cells[slot] = cell;
        Some(())
    }

    fn remove(&mut self, slot: usize) {
        if slot < self.stats.len() {
            self.stats.resize(self.cells.len(), ClientStats::default());
            self.stats.swap_remove(slot);
        }
        self.keys.swap_remove(slot);
        self.cells.swap_remove(slot);
    }

    fn sweep(&mut self, fresh_by: u64, budget: usize) -> Option<usize> {
        for left in (1..=budget).rev() {
            let Some(cell) = self.cells.get(self.swept) else {
                self.swept = 0;
                if self.keys.is_sparse() {
                    self.keys.shrink();
                    self.cells.shrink_to_fit();
                    self.stats.shrink_to_fit();
                }
                return Some(left);
            };
            if cell.clock <= fresh_by && self.fresh_at(self.swept) <= fresh_by {
                self.remove(self.swept);
            } else {
                self.swept += 1;
            }
        }
        None
    }

    fn stats_mut(&mut self, slot: usize) -> &mut ClientStats {
        if self.stats.len() <= slot {
            self.extend_stats(slot);
        }
        &mut self.stats[slot]
    }

    fn stats(&self, slot: usize) -> ClientStats {
        self.stats.get(slot).copied().unwrap_or_default()
    }

    fn drain_stats(&mut self, receive: &mut dyn FnMut(Key<'_>, ClientStats)) {
        for (slot, stats) in core::mem::take(&mut self.stats).into_iter().enumerate() {
            if stats != ClientStats::default() {
                receive(self.keys.key(slot), stats);
            }
        }
    }
}
