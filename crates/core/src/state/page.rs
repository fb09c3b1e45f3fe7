//! Some states of one rule as bytes, for a driver that keeps its states over a restart.
//!
//! | Part | Holds |
//! |---|---|
//! | The head | The [`RuleId`], the kind's version, and each of the terms that its states have |
//! | Each state | Its key, the index of its terms, its clock, and the kind's own bytes |
//!
//! A state with a ban or notes, or that keeps others for other configs, has no index, and the bytes of `saved.rs`.

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::any::Any;

use hashbrown::HashMap;
use postcard::take_from_bytes;

use super::{
    Cursor, DamagedState, KeyHasher, KeyMap, Parameters, Penalties, RuleId,
    cell::Cell,
    envelope::Envelope,
    terms::{Terms, Variants, split_terms},
    tickets,
};
use crate::{
    Policy,
    engine::{Shards, Time},
    kind::{KindEntry, Registry, RuleKind},
    kinds::write,
};

/// A page ends at either size. They bound the time for which its states are locked.
pub(super) const MOST_STATES: usize = 512;
const MOST_BYTES: usize = 64 * 1024;

type Head<'a> = (RuleId, u8, Vec<&'a [u8]>);
type Entry<'a> = (&'a [u8], Option<usize>, u64, &'a [u8]);

/// An `Arc<Envelope<K>>` with its kind erased. The states that a page gives the same terms share it.
pub(crate) type AnyEnvelope = Box<dyn Any>;

/// One state of a page.
pub(crate) enum SavedState<'a> {
    Plain { envelope: &'a AnyEnvelope, version: u8, clock: u64, state: &'a [u8] },
    Whole(&'a [u8]),
}

/// The column that a page's states go to.
#[derive(Clone, Copy)]
pub(super) enum Home<'a> {
    InForce(usize),
    /// That of a removed rule, with the parameters to make it under.
    Retired(&'a RuleId, &'a dyn Parameters),
}

/// Appends a page of the next states that are `in_use`, unless there are none.
pub(super) fn save<K: RuleKind>(
    rule: &RuleId,
    cells: &KeyMap<Cell<K>>,
    cursor: &mut Cursor,
    in_use: impl Fn(&Cell<K>) -> bool,
    page: &mut Vec<u8>,
) {
    let (mut terms, mut indices) = (Vec::<&[u8]>::new(), HashMap::new());
    let (mut entries, mut state) = (Vec::new(), Vec::new());
    for _ in 0..MOST_STATES {
        let Some(slot) = cursor.next_slot(cells.len()) else { break };
        let cell = &cells[slot];
        if !in_use(cell) {
            continue;
        }
        let own = &cell.envelope.terms;
        state.clear();
        let index = if cell.envelope.is_plain() {
            own.kind.encode(&cell.state, &mut state);
            Some(*indices.entry(&own.bytes).or_insert_with(|| {
                terms.push(&own.bytes);
                terms.len() - 1
            }))
        } else {
            cell.save(&mut state);
            None
        };
        cells.with_key(slot, |key| write(&(key, index, cell.clock, &state), &mut entries));
        if entries.len() >= MOST_BYTES {
            break;
        }
    }
    if !entries.is_empty() {
        write(&(rule, K::STATE_VERSION, terms), page);
        page.extend_from_slice(&entries);
    }
}

/// Puts a page's states or tickets among `shards`, in place of any with the same keys. The states of a
/// rule that `policy` lacks are kept as after an edit that removed it.
///
/// Returns how many were left out because their kind is not in `registry`, or does not accept them.
pub fn restore_page(
    page: &[u8],
    policy: &Policy,
    registry: &Registry,
    shards: &mut impl Shards,
    time: Time,
) -> Result<usize, DamagedState> {
    if let Some(tickets) = tickets::of_page(page) {
        let open = tickets?.into_iter().filter(|it| it.expires_at > time.now_ms);
        open.for_each(|ticket| shards.issue(ticket, time.now_ms));
        return Ok(0);
    }
    let ((rule, version, terms), mut rest): (Head<'_>, _) =
        take_from_bytes(page).map_err(|_| DamagedState)?;
    let in_force = rule.index_in(policy);
    let kind = registry.kinds().iter().find(|kind| kind.name == rule.kind);
    let parameters = match in_force {
        Some(index) => Some(policy.rule(index as u32).parameters.clone()),
        None => kind.and_then(|kind| parameters_of(kind, first_terms(&terms, rest)?)),
    };
    let envelope = |terms| parameters.as_ref()?.envelope_for(terms);
    let envelopes: Vec<_> = terms.into_iter().map(envelope).collect();
    let retired = parameters.as_deref().map(|parameters| Home::Retired(&rule, parameters));
    let home = in_force.map(Home::InForce).or(retired);

    let (hasher, mut left_out) = (KeyHasher::default(), 0);
    while !rest.is_empty() {
        let (key, index, clock, state): Entry<'_>;
        ((key, index, clock, state), rest) = take_from_bytes(rest).map_err(|_| DamagedState)?;
        let saved = match index {
            Some(index) => (envelopes.get(index).ok_or(DamagedState)?.as_ref())
                .map(|envelope| SavedState::Plain { envelope, version, clock, state }),
            None => Some(SavedState::Whole(state)),
        };
        let key = hasher.key(key);
        let restore = |(home, saved)| shards.shard(key.hash).restore(home, key, saved, time);
        let restored = home.zip(saved).and_then(restore);
        left_out += usize::from(restored.is_none());
    }
    Ok(left_out)
}

/// Some terms that a page's states were charged under.
fn first_terms<'a>(of_head: &[&'a [u8]], entries: &'a [u8]) -> Option<&'a [u8]> {
    of_head.first().copied().or_else(|| {
        let ((.., whole), _): (Entry<'_>, _) = take_from_bytes(entries).ok()?;
        super::saved::terms_of(whole)
    })
}

/// Stands in for the parameters of a rule that the config no longer has.
fn parameters_of(kind: &KindEntry, terms: &[u8]) -> Option<Arc<dyn Parameters>> {
    let (fields, config) = split_terms(kind.fields, terms)?;
    (kind.parse)(&[fields], config, false, &Penalties::default()).ok()
}

impl<K: RuleKind> Variants<K> {
    pub(super) fn envelope(&self, terms: &[u8]) -> Option<AnyEnvelope> {
        let terms = Terms::<K>::decode(terms).or_else(|| self.list[0].terms.of_unknown_config())?;
        Some(Box::new(Arc::new(Envelope::new(Arc::new(terms)))))
    }

    pub(super) fn cell(&self, saved: SavedState<'_>) -> Option<Cell<K>> {
        match saved {
            SavedState::Whole(bytes) => Cell::load(bytes, &self.list[0]),
            SavedState::Plain { envelope, version, clock, state } => {
                let envelope = envelope.downcast_ref::<Arc<Envelope<K>>>()?.clone();
                Some(Cell { clock, state: envelope.terms.kind.decode(version, state)?, envelope })
            }
        }
    }
}
