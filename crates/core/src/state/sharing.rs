//! States as bytes, for a driver that keeps them in a store which several nodes share.

use alloc::vec::Vec;

use super::{DamagedState, Key, Reserve, States};
use crate::{
    engine::{Charge, Receipt},
    kind::LeaseToken,
    kinds::{read, write},
};

/// The format of the record of a lease that is kept apart. A cost and an expiry follow it.
const LEASE_FORMAT: u8 = 1;

impl States {
    /// Replaces a charge's state by a saved one, or with `None` by none.
    pub fn load(
        &mut self,
        charge: &Charge,
        key: Key<'_>,
        saved: Option<&[u8]>,
    ) -> Result<(), DamagedState> {
        if let Some(slot) = self.find(charge, key) {
            self.column(charge.rule).remove(slot);
            self.len -= 1;
        }
        if let Some(bytes) = saved {
            self.column(charge.rule).load(key, charge.variant, bytes).ok_or(DamagedState)?;
            self.len += 1;
        }
        Ok(())
    }

    /// Appends a charge's state, which begins with its format version. Returns the time from
    /// which it equals a fresh state, or `None` if the key has no state.
    pub fn save(&mut self, charge: &Charge, key: Key<'_>, bytes: &mut Vec<u8>) -> Option<u64> {
        let slot = self.find(charge, key)?;
        Some(self.column(charge.rule).save(slot, bytes))
    }

    /// Adds to a charge's state the change that turned one saved state into another, where `None`
    /// is a fresh one. Nothing is refused, so usage may pass the limit.
    pub fn merge(
        &mut self,
        charge: &Charge,
        key: Key<'_>,
        change: [Option<&[u8]>; 2],
        now: u64,
    ) -> Result<(), DamagedState> {
        let slot = self.find(charge, key).unwrap_or_else(|| {
            self.len += 1;
            self.column(charge.rule).add(key, charge.variant, now)
        });
        self.column(charge.rule).merge(slot, change, now).ok_or(DamagedState)
    }

    /// Takes back a charge, after which its state was saved as `written`. Says whether it did.
    pub fn undo(&mut self, receipt: &Receipt, key: Key<'_>, written: &[u8], now: u64) -> bool {
        let Some(slot) = self.find(&receipt.charge, key) else { return false };
        self.column(receipt.charge.rule).undo(slot, receipt, written, now).is_some()
    }

    /// Takes up to `most` tokens ahead from the state that `charge` has just been decided on, to be
    /// spent no later than `until`. With none, the reserve still serves to deny.
    pub fn reserve(
        &mut self,
        charge: &Charge,
        key: Key<'_>,
        most: u64,
        until: u64,
    ) -> Option<Reserve> {
        let slot = self.find(charge, key)?;
        self.column(charge.rule).reserve(slot, charge, most, until)
    }

    /// Returns a reserve's unspent tokens to a charge's state. Says whether that changed it.
    pub fn hand_back(
        &mut self,
        charge: &Charge,
        key: Key<'_>,
        reserve: &Reserve,
        now: u64,
    ) -> bool {
        let Some(slot) = self.find(charge, key) else { return false };
        self.column(charge.rule).hand_back(slot, reserve, now)
    }

    /// Moves a lease out of a charge's state, which goes on counting it. Appends the lease's record,
    /// and returns its expiry.
    pub fn set_apart(
        &mut self,
        (charge, key): (&Charge, Key<'_>),
        lease: LeaseToken,
        record: &mut Vec<u8>,
    ) -> Option<u64> {
        let slot = self.find(charge, key)?;
        let (cost, expires_at) = self.column(charge.rule).set_apart(slot, lease)?;
        write(&(LEASE_FORMAT, cost, expires_at), record);
        Some(expires_at)
    }

    /// Moves a lease back from its record, so that it can be released.
    pub fn rejoin(&mut self, (charge, key): (&Charge, Key<'_>), lease: LeaseToken, record: &[u8]) {
        if let Some(((LEASE_FORMAT, cost, expires_at), slot)) =
            read(record).zip(self.find(charge, key))
        {
            self.column(charge.rule).rejoin(slot, lease, cost, expires_at);
        }
    }
}
