//! The two interfaces behind which a kind's type is erased, once for each rule.

use alloc::{string::String, vec::Vec};
use core::{any::Any, ops::Range};

use super::{
    Adjustment, AnyColumn, Cursor, Key, Reserve, RuleId, StoredKey,
    page::{AnyEnvelope, SavedState},
};
use crate::{
    engine::{Answer, Charge, Correction, Moment, Receipt, Time},
    kind::LeaseToken,
    policy::Supplied,
};

/// A rule's parameters: its own, as variant 0, and then those of each override.
pub(crate) trait Parameters: Send + Sync {
    fn new_column(&self) -> AnyColumn;

    /// Puts these parameters in charge of a column, if that is of their kind. It touches no state.
    fn adopt(&self, column: &mut dyn Column) -> bool;

    /// Whether `cost` is denied even to a key that has used nothing.
    fn never_allows(&self, variant: usize, supplied: &Supplied, cost: u64) -> bool;

    fn read_supplied(&self, variant: usize, field: &str, text: &str) -> Result<u64, String>;

    fn window_ms(&self, variant: usize) -> Option<u64>;

    /// The longest that a key's usage lasts, under any of the variants.
    fn usage_lasts_ms(&self) -> u64;

    /// What the states of a page share that were charged under these saved terms.
    fn envelope_for(&self, terms: &[u8]) -> Option<AnyEnvelope>;
}

/// One rule's states. A slot is good until the next sweep or removal.
pub(crate) trait Column: Any + Send {
    fn len(&self) -> usize;

    fn copy(&self) -> AnyColumn;

    fn find(&self, key: Key<'_>) -> Option<usize>;

    /// The slot that a key most likely has, or [`Answer::NO_SLOT`]. Its state is then on its way
    /// from memory.
    fn prefetch(&self, key: &StoredKey) -> u32;

    /// Whether a slot surely has the key.
    fn is_slot_of(&self, slot: u32, key: Key<'_>) -> bool;

    /// Finds the slots of the `chosen` charges, sooner than one by one. `keys` has their long keys.
    fn find_all(&self, charges: &[Charge], keys: &[u8], chosen: &[u32], slots: &mut [u32]);

    /// Gives a key that has no slot a fresh state, whose clock is `now`.
    fn add(&mut self, key: Key<'_>, variant: u32, now: u64) -> usize;

    /// Advances a state, and answers whether it has room for the charge.
    fn check(&mut self, slot: usize, charge: &Charge, time: Time, answer: &mut Answer);

    /// Has a slot's state on its way from memory.
    fn prefetch_slot(&self, slot: usize);

    /// Takes a checked charge if the request `passes` and the rule allows it, and completes the
    /// answer.
    fn conclude(&mut self, charge: &Charge, answer: &mut Answer, moment: &Moment, passes: bool);

    /// What a checked state has left, with any fraction.
    fn tokens(&self, slot: usize, charge: &Charge) -> f64;

    /// What the key would have left at `time`, and that with any fraction. It changes nothing.
    fn read(&self, key: Key<'_>, charge: &Charge, time: Time) -> (Answer, f64);

    fn give_back(&mut self, slot: usize, charge: &Charge, time: Time);

    fn release(&mut self, slot: usize, lease: LeaseToken) -> bool;

    /// Like [`Self::release`], for a lease that has not expired by `time`.
    fn release_by(&mut self, slot: usize, lease: LeaseToken, time: Time) -> bool;

    /// Advances a state and corrects it. Says whether there was anything to correct.
    fn correct(&mut self, slot: usize, charge: &Charge, correction: Correction, time: Time)
    -> bool;

    /// Says whether the state has changed.
    fn adjust(&mut self, slot: usize, charge: &Charge, adjustment: Adjustment, time: Time) -> bool;

    /// Has a state that has just been reset remember that for a while.
    fn note_reset(&mut self, slot: usize, for_ms: u64);

    /// A charge that was made from a key alone, with the override and the supplied values that the
    /// key's last request had.
    fn as_last_met(&self, slot: usize, of_key: &Charge) -> Charge;

    /// Whether a state differs from a fresh one at `time`.
    fn is_live(&self, slot: usize, time: Time) -> bool;

    /// Shows `visit` the key of each live state in these slots.
    fn scan(&self, slots: Range<usize>, time: Time, visit: &mut dyn FnMut(&[u8]));

    /// Takes up to `most` tokens ahead from a state that has just been checked for `charge`.
    fn reserve(&mut self, slot: usize, charge: &Charge, most: u64, until: u64) -> Option<Reserve>;

    /// Says whether the state has changed.
    fn hand_back(&mut self, slot: usize, reserve: &Reserve, now: u64) -> bool;

    /// Returns the lease's cost and expiry.
    fn set_apart(&mut self, slot: usize, lease: LeaseToken) -> Option<(u64, u64)>;

    fn rejoin(&mut self, slot: usize, lease: LeaseToken, cost: u64, expires_at: u64);

    /// Undoes a charge that left the state as `written`. `None` if that is damaged.
    fn undo(&mut self, slot: usize, receipt: &Receipt, written: &[u8], now: u64) -> Option<()>;

    /// Adds to a state the change between two saved ones. `None` if either is damaged.
    fn merge(&mut self, slot: usize, change: [Option<&[u8]>; 2], now: u64) -> Option<()>;

    /// Appends a state, and returns the time from which it equals a fresh one.
    fn save(&self, slot: usize, bytes: &mut Vec<u8>) -> u64;

    /// Gives a key that has no slot a saved state. `None` if that is damaged.
    fn load(&mut self, key: Key<'_>, variant: u32, bytes: &[u8]) -> Option<()>;

    /// Appends a page of the next states, without those that are fresh at `time`.
    fn save_page(&self, rule: &RuleId, cursor: &mut Cursor, time: Time, page: &mut Vec<u8>);

    /// Replaces a key's state by one from a page. `None` if the kind does not accept it.
    fn restore(&mut self, key: Key<'_>, saved: SavedState<'_>, time: Time) -> Option<()>;

    fn remove(&mut self, slot: usize);

    /// Looks at up to `budget` states, and forgets those that were fresh at `fresh_by`.
    /// Returns what is left of the budget if it reached the end of the column.
    fn sweep(&mut self, fresh_by: Time, budget: usize) -> Option<usize>;
}
