//! Tells the leases of one set of states from those of another.

use std::hash::Hasher;

use fnv::FnvHasher;
use tokenweir_core::{LeaseId, kind::LeaseToken};

/// How every token ends that is drawn for some states. The other 96 bits are drawn at random.
#[derive(Clone, Copy)]
pub(crate) struct Issuer([u8; 4]);

impl Issuer {
    /// States that outlast a process have a name, and get the same issuer in every process.
    pub(crate) fn new(name: Option<&[u8]>) -> Self {
        let hash = name.map_or_else(rand::random, |name| {
            let mut hasher = FnvHasher::default();
            hasher.write(name);
            hasher.finish()
        });
        Self((hash as u32).to_le_bytes())
    }

    /// A token that nobody can guess.
    pub(crate) fn draw(self) -> LeaseToken {
        let mut bytes = rand::random::<u128>().to_le_bytes();
        bytes[12..].copy_from_slice(&self.0);
        LeaseToken::from_bytes(bytes)
    }

    pub(crate) fn has_issued(self, lease: &LeaseId) -> bool {
        lease.token().to_bytes().ends_with(&self.0)
    }
}
