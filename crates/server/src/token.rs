//! The secrets that guard routes.

use std::fmt;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// A secret, kept as its digest so that a comparison tells neither its bytes nor its length.
#[derive(Clone)]
pub(crate) struct Token([u8; 32]);

impl Token {
    /// The token without the white space around it, which a header cannot carry and a secret's
    /// file often ends in. `None` if nothing is left.
    pub(crate) fn new(secret: &str) -> Option<Self> {
        let secret = secret.trim();
        (!secret.is_empty()).then(|| Self(Sha256::digest(secret).into()))
    }

    pub(crate) fn matches(&self, offered: &[u8]) -> bool {
        Sha256::digest(offered)[..].ct_eq(&self.0).into()
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}
