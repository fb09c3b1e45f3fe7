//! The one implementation of a column, generic over the kind.

use alloc::vec::Vec;
use core::ops::Range;

use super::{
    Adjustment, AnyColumn, Column, Cursor, Key, KeyMap, Reserve, RuleId, StoredKey,
    cell::Cell,
    envelope::Envelope,
    page::{self, SavedState},
    terms::{Variant, Variants},
};
use crate::{
    engine::{Answer, Charge, Correction, Detail, LOCATED_TOGETHER, Moment, Receipt, Time},
    kind::{LeaseToken, RuleKind, Taken},
    policy::Supplied,
    prefetch::prefetch,
};

pub(crate) struct Table<K: RuleKind> {
    pub(super) variants: Variants<K>,
    cells: KeyMap<Cell<K>>,
    /// The slot at which the next sweep goes on.
    swept: usize,
}

impl<K: RuleKind> Table<K> {
    pub(super) fn new(variants: Variants<K>) -> Self {
        Self { variants, cells: KeyMap::abridging(), swept: 0 }
    }

    fn variant(&self, index: u32) -> &Variant<K> {
        &self.variants.list[index as usize]
    }

    #[inline(always)]
    fn cell_mut(&mut self, slot: usize, variant: u32) -> (&mut Cell<K>, &Variant<K>) {
        (&mut self.cells[slot], &self.variants.list[variant as usize])
    }

    /// It takes copies, so that the caller's own can stay in registers.
    #[cold]
    #[inline(never)]
    fn penalise(&mut self, charge: Charge, mut answer: Answer, moment: Moment) -> Answer {
        let (cell, Variants { list, penalties, .. }) =
            (&mut self.cells[answer.slot as usize], &self.variants);
        if let Some(penalties) = penalties {
            list[charge.variant as usize].terms.for_request(&charge.supplied, |kind| {
                cell.penalise((kind, penalties), &charge, &mut answer, &moment);
            });
        }
        answer
    }

    fn is_fresh(&mut self, slot: usize, by: Time) -> bool {
        let cell = &mut self.cells[slot];
        cell.envelope.terms.kind.follow_wall_clock(&mut cell.state, by.wall_ahead_ms());
        cell.clock <= by.now_ms && cell.kept_until(&self.variants) <= by.now_ms
    }
}

/// Where the wall clock was stepped back, a state may outlast what it says of itself.
fn earlier_of(time: Time) -> u64 {
    time.now_ms.min(time.wall_ms)
}

impl<K: RuleKind> Column for Table<K> {
    fn len(&self) -> usize {
        self.cells.len()
    }

    fn copy(&self) -> AnyColumn {
        AnyColumn::new(Self { cells: self.cells.clone(), ..Self::new(self.variants.clone()) })
    }

    #[inline(always)]
    fn find(&self, key: Key<'_>) -> Option<usize> {
        self.cells.find(key)
    }

    #[inline(always)]
    fn prefetch(&self, key: &StoredKey) -> u32 {
        let slot = self.cells.prefetch_key(key);
        self.prefetch_slot(slot as usize);
        slot
    }

    #[inline(always)]
    fn is_slot_of(&self, slot: u32, key: Key<'_>) -> bool {
        self.cells.is_slot_of(slot as usize, key)
    }

    fn find_all(&self, charges: &[Charge], keys: &[u8], chosen: &[u32], slots: &mut [u32]) {
        for chosen in chosen.chunks(LOCATED_TOGETHER) {
            let wanted = chosen.iter().map(|&at| &charges[at as usize].key);
            let likely = self.cells.prefetch_keys(wanted, |cell| &cell.clock);
            for (&at, mut slot) in chosen.iter().zip(likely) {
                let key = charges[at as usize].key.within(keys);
                if slot != Answer::NO_SLOT && !self.cells.is_slot_of(slot as usize, key) {
                    slot = self.cells.find(key).map_or(Answer::NO_SLOT, |slot| slot as u32);
                }
                slots[at as usize] = slot;
            }
        }
    }

    fn add(&mut self, key: Key<'_>, variant: u32, now: u64) -> usize {
        self.cells.push(key, Cell::fresh(self.variant(variant), now))
    }

    #[inline(always)]
    fn prefetch_slot(&self, slot: usize) {
        self.cells.prefetch(slot).inspect(|cell| prefetch(&cell.clock));
    }

    #[inline(always)]
    fn check(&mut self, slot: usize, charge: &Charge, time: Time, answer: &mut Answer) {
        let (cell, variant) = self.cell_mut(slot, charge.variant);
        answer.has_changed = cell.open(variant, time);
        answer.verdict = variant.terms.for_request(
            &charge.supplied,
            #[inline(always)]
            |kind| cell.check(kind, charge.cost),
        );
        (answer.clock, answer.slot) = (cell.clock, slot as u32);
        if let Some(penalties) = &self.variants.penalties {
            *answer = self.cells[slot].under_ban(penalties, *answer);
        }
    }

    #[inline(always)]
    fn conclude(&mut self, charge: &Charge, answer: &mut Answer, moment: &Moment, passes: bool) {
        answer.is_taken = passes & answer.verdict.allows() & (charge.spend > 0);
        answer.has_changed |= answer.is_taken;
        if self.variants.penalties.is_some() && !answer.is_taken {
            *answer = self.penalise(*charge, *answer, *moment);
        }
        let (cell, variant) = self.cell_mut(answer.slot as usize, charge.variant);
        if Supplied::applies_to::<K>()
            && cell.envelope.notes.supplied != charge.supplied
            && (answer.is_taken
                || !answer.verdict.allows()
                    && variant.terms.fresh_at(&cell.state, cell.clock) > cell.clock)
        {
            cell.note_supplied(charge.supplied);
            answer.has_changed = true;
        }
        variant.terms.for_request(
            &charge.supplied,
            #[inline(always)]
            |kind| {
                if answer.is_taken {
                    cell.take(kind, &moment.grant(charge, cell.clock));
                }
                if moment.detail != Detail::Verdicts {
                    cell.report(kind, answer);
                }
            },
        );
    }

    fn tokens(&self, slot: usize, charge: &Charge) -> f64 {
        let (cell, terms) = (&self.cells[slot], &self.variant(charge.variant).terms);
        terms.for_request(&charge.supplied, |kind| kind.tokens(&cell.state, cell.clock))
    }

    fn read(&self, key: Key<'_>, charge: &Charge, time: Time) -> (Answer, f64) {
        let variant = self.variant(charge.variant);
        let mut copy = match self.cells.find(key) {
            Some(slot) => self.cells[slot].clone(),
            None => Cell::fresh(variant, time.now_ms),
        };
        copy.open(variant, time);
        let mut answer = Answer { clock: copy.clock, ..Answer::NONE };
        if let Some(penalties) = &self.variants.penalties {
            answer = copy.under_ban(penalties, answer);
        }
        variant.terms.for_request(&charge.supplied, |kind| {
            copy.report(kind, &mut answer);
            (answer, kind.tokens(&copy.state, copy.clock))
        })
    }

    fn give_back(&mut self, slot: usize, charge: &Charge, time: Time) {
        let (cell, variant) = self.cell_mut(slot, charge.variant);
        cell.open(variant, time);
        cell.give_back(&variant.terms.kind, charge.cost, time);
    }

    fn release(&mut self, slot: usize, lease: LeaseToken) -> bool {
        self.cells[slot].release(lease)
    }

    fn release_by(&mut self, slot: usize, lease: LeaseToken, time: Time) -> bool {
        self.cells[slot].advance(time);
        self.release(slot, lease)
    }

    fn correct(
        &mut self,
        slot: usize,
        charge: &Charge,
        correction: Correction,
        time: Time,
    ) -> bool {
        let (cell, variant) = self.cell_mut(slot, charge.variant);
        let (own, mut has_changed) =
            (correction.keeps_terms.then(|| cell.envelope.terms.clone()), false);
        match own {
            Some(_) => cell.advance(time),
            None => has_changed = cell.open(variant, time),
        }
        let terms = own.as_ref().unwrap_or(&variant.terms);
        terms.for_request(&charge.supplied, |kind| cell.correct(kind, correction, time))
            | has_changed
    }

    fn adjust(&mut self, slot: usize, charge: &Charge, adjustment: Adjustment, time: Time) -> bool {
        let charge = self.as_last_met(slot, charge);
        self.cells[slot].adjust(adjustment, &self.variants, &charge, time)
    }

    fn note_reset(&mut self, slot: usize, for_ms: u64) {
        self.cells[slot].note_reset(for_ms);
    }

    fn as_last_met(&self, slot: usize, of_key: &Charge) -> Charge {
        let Envelope { terms: own, notes, .. } = &*self.cells[slot].envelope;
        let (list, likely) = (&self.variants.list, &self.variant(of_key.variant).terms);
        let alike = || list.iter().position(|it| own.have_same_amounts(&it.terms));
        let [index, count] = own.place.map(|it| it as usize);
        let found = match own.config == likely.config {
            _ if own.have_same_amounts(likely) => None,
            true => alike(),
            false if of_key.variant > 0 || index == 0 || !self.variants.keys_change_variant => None,
            // Among as many overrides as before, one with new amounts is taken to have kept its place.
            false => alike().or((count == list.len() && index < count).then_some(index)),
        };
        let variant = found.map_or(of_key.variant, |index| index as u32);
        let supplied =
            if of_key.supplied == Supplied::NONE { notes.supplied } else { of_key.supplied };
        Charge { variant, supplied, ..*of_key }
    }

    fn is_live(&self, slot: usize, time: Time) -> bool {
        let cell = &self.cells[slot];
        cell.fresh_at(&self.variants) > earlier_of(time).max(cell.clock)
    }

    fn scan(&self, slots: Range<usize>, time: Time, visit: &mut dyn FnMut(&[u8])) {
        for slot in slots.start..slots.end.min(self.len()) {
            if self.is_live(slot, time) {
                self.cells.with_key(slot, &mut *visit);
            }
        }
    }

    fn reserve(&mut self, slot: usize, charge: &Charge, most: u64, until: u64) -> Option<Reserve> {
        let (cell, Variant { terms, .. }) = self.cell_mut(slot, charge.variant);
        K::CAN_RESERVE
            .then(|| terms.for_request(&charge.supplied, |kind| cell.reserve(kind, most, until)))
    }

    fn hand_back(&mut self, slot: usize, reserve: &Reserve, now: u64) -> bool {
        let (cell, variant) = self.cell_mut(slot, 0);
        K::CAN_RESERVE && cell.hand_back(reserve, variant, now)
    }

    fn set_apart(&mut self, slot: usize, lease: LeaseToken) -> Option<(u64, u64)> {
        let Cell { state, envelope, .. } = &mut self.cells[slot];
        envelope.terms.kind.set_apart(state, lease)
    }

    fn rejoin(&mut self, slot: usize, lease: LeaseToken, cost: u64, expires_at: u64) {
        let Cell { state, envelope, .. } = &mut self.cells[slot];
        envelope.terms.kind.rejoin(state, lease, cost, expires_at);
    }

    fn undo(&mut self, slot: usize, receipt: &Receipt, written: &[u8], now: u64) -> Option<()> {
        let (cell, variant) = self.cell_mut(slot, receipt.charge.variant);
        let written = Cell::load(written, variant)?;
        cell.open(variant, Time::at(now.max(receipt.at)));
        let taken = Taken { grant: receipt.grant, at: receipt.at, state: &written.state };
        variant.terms.kind.undo(&mut cell.state, cell.clock, &taken);
        Some(())
    }

    fn merge(&mut self, slot: usize, change: [Option<&[u8]>; 2], now: u64) -> Option<()> {
        let (cell, variant) = self.cell_mut(slot, 0);
        let [before, after] = change.map(|saved| match saved {
            Some(bytes) => Cell::load(bytes, variant),
            None => Some(Cell::fresh(variant, now)),
        });
        cell.merge(&before?, &after?, now);
        Some(())
    }

    fn save(&self, slot: usize, bytes: &mut Vec<u8>) -> u64 {
        self.cells[slot].save(bytes);
        self.cells[slot].kept_until(&self.variants)
    }

    fn load(&mut self, key: Key<'_>, variant: u32, bytes: &[u8]) -> Option<()> {
        self.cells.push(key, Cell::load(bytes, self.variant(variant))?);
        Some(())
    }

    fn save_page(&self, rule: &RuleId, cursor: &mut Cursor, time: Time, page: &mut Vec<u8>) {
        let is_kept = |cell: &Cell<K>| cell.kept_until(&self.variants) > earlier_of(time);
        page::save(rule, &self.cells, cursor, is_kept, page);
    }

    fn restore(&mut self, key: Key<'_>, saved: SavedState<'_>, time: Time) -> Option<()> {
        let cell = self.variants.cell(saved)?;
        if let Some(earlier) = self.cells.find(key) {
            self.remove(earlier);
        }
        let slot = self.cells.push(key, cell);
        if self.is_fresh(slot, time) {
            self.remove(slot);
        }
        Some(())
    }

    fn remove(&mut self, slot: usize) {
        self.cells.swap_remove(slot);
    }

    fn sweep(&mut self, fresh_by: Time, budget: usize) -> Option<usize> {
        for left in (1..=budget).rev() {
            if self.swept >= self.cells.len() {
                self.swept = 0;
                self.cells.shrink_if_sparse();
                return Some(left);
            }
            if self.is_fresh(self.swept, fresh_by) {
                self.remove(self.swept);
            } else {
                self.swept += 1;
            }
        }
        None
    }
}
