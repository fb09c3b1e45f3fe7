//! Leases that a shared store keeps apart from their key's state, so that the state stays small.
//!
//! The state goes on counting them in a few *pools*. A pool is the sum of the leases that expire in
//! a span of time, and is held like one lease that expires at the end of that span.

use alloc::vec::Vec;

use super::leases::Leases;
use crate::kind::LeaseToken;

/// With more, the two neighbours that span the least become one. All lie within one `leaseTtl`, so
/// none spans more than a 16th of that.
const MOST_POOLS: usize = 32;

/// A pool's token is these bytes, and then the start of its span.
const MARK: [u8; 8] = *b"\xFFpooled\xFF";

#[derive(Clone, Copy)]
struct Pool {
    first_expiry: u64,
    last_expiry: u64,
    cost: u64,
}

pub(super) fn is_pool(token: LeaseToken) -> bool {
    token.to_bytes().starts_with(&MARK)
}

impl Pool {
    fn token(self) -> LeaseToken {
        let bytes = u128::from(u64::from_le_bytes(MARK)) | u128::from(self.first_expiry) << 64;
        LeaseToken::from_bytes(bytes.to_le_bytes())
    }

    fn spans(&self, time: u64) -> bool {
        (self.first_expiry..=self.last_expiry).contains(&time)
    }
}

impl Leases {
    /// Moves a lease to a pool, and returns its cost and its expiry.
    pub(super) fn pool(&mut self, token: LeaseToken) -> Option<(u64, u64)> {
        let (expires_at, cost) = (self.expiry_of(token)?, self.free(token)?);
        let new = Pool { first_expiry: expires_at, last_expiry: expires_at, cost };
        let spanning = self.pools().find(|pool| pool.spans(expires_at));
        self.add_to(Pool { cost, ..spanning.unwrap_or(new) });
        if spanning.is_none() {
            self.bound_pools();
        }
        Some((cost, expires_at))
    }

    /// Takes a lease out of its pool again, unless that has expired or was reset.
    pub(super) fn unpool(&mut self, token: LeaseToken, cost: u64, expires_at: u64) {
        let found = self.pools().find(|pool| pool.spans(expires_at) && pool.cost >= cost);
        let Some(pool) = found else { return };
        self.free(pool.token());
        if pool.cost > cost {
            self.add_to(Pool { cost: pool.cost - cost, ..pool });
        }
        self.hold(token, cost, expires_at);
    }

    /// In the order of their spans, which do not overlap.
    fn pools(&self) -> impl Iterator<Item = Pool> {
        self.iter().filter(|it| is_pool(it.1)).map(|(last_expiry, token, cost)| {
            let first_expiry = (u128::from_le_bytes(token.to_bytes()) >> 64) as u64;
            Pool { first_expiry, last_expiry, cost }
        })
    }

    fn add_to(&mut self, pool: Pool) {
        self.hold(pool.token(), pool.cost, pool.last_expiry);
    }

    fn bound_pools(&mut self) {
        let pools: Vec<_> = self.pools().collect();
        let span = |[earlier, later]: &&[Pool; 2]| later.last_expiry.abs_diff(earlier.first_expiry);
        if pools.len() > MOST_POOLS
            && let Some(&[earlier, later]) = pools.array_windows().min_by_key(span)
        {
            self.free(later.token());
            self.add_to(Pool { first_expiry: earlier.first_expiry, ..later });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token(number: u64) -> LeaseToken {
        LeaseToken::from_bytes(u128::from(number).to_le_bytes())
    }

    #[test]
    fn pooled_leases_take_little_room_release_exactly_and_expire_at_most_a_16th_late() {
        const TTL_MS: u64 = 6400;
        let (mut pooled, mut plain, mut most_late) = Default::default();
        let [pooled, plain, most_late]: [&mut Leases; 3] =
            [&mut pooled, &mut plain, &mut most_late];
        for now in 0..3 * TTL_MS {
            for (leases, late_ms) in [(&mut *pooled, 0), (plain, 0), (most_late, TTL_MS / 16)] {
                leases.expire(now);
                leases.hold(token(now), 1 + now % 3, now + TTL_MS + late_ms);
            }
            assert_eq!(pooled.pool(token(now)), Some((1 + now % 3, now + TTL_MS)));
            if let Some(then) = now.checked_sub(1000).filter(|then| then % 2 == 0) {
                pooled.unpool(token(then), 1 + then % 3, then + TTL_MS);
                assert_eq!(pooled.free(token(then)), plain.free(token(then)));
                most_late.free(token(then));
            }
            assert!((plain.used()..=most_late.used()).contains(&pooled.used()), "at {now}");
            assert!(now >= TTL_MS || pooled.used() == plain.used());
            assert!(pooled.iter().count() <= MOST_POOLS);
        }
    }
}
