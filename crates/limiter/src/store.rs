//! What a limiter asks of a shared store: sole access to some states, and the time.
//!
//! A store never decides. It loads the states that an operation names, runs it on them, and
//! commits those that changed.

use std::{future::Future, pin::Pin};

use tokenweir_core::driver::{KeyFilter, Op};

use crate::Error;

/// An operation that is under way. It comes back once it has run, or else as an error, whose cause
/// the store has reported by itself.
pub type Pending = Pin<Box<dyn Future<Output = Result<Box<Op>, StoreFailure>> + Send>>;

/// A step of a scan that is under way.
pub type Scanning<'a> = Pin<Box<dyn Future<Output = Result<ScanStep, Error>> + Send + 'a>>;

/// What a step of a scan has found.
#[derive(Debug, Default)]
pub struct ScanStep {
    /// There may be none, though the scan goes on.
    pub keys: Vec<SavedKey>,
    /// Where the scan goes on, unless it is over.
    pub cursor: Option<String>,
}

/// A state as a store has it.
#[derive(Debug)]
pub struct SavedKey {
    /// The index of its rule.
    pub rule: u32,
    /// The bytes of its key.
    pub key: Box<[u8]>,
    /// What the engine has saved.
    pub state: Box<[u8]>,
}

/// States that several nodes share.
pub trait Store: Send + Sync + 'static {
    /// Takes the operation on at once. Those on the same keys are run in the order given.
    ///
    /// If the future is dropped, a decision ends up taking nothing, and any other action goes ahead.
    #[doc(hidden)]
    fn submit(&self, op: Box<Op>, fallback: Option<Fallback>) -> Pending;

    /// Takes a short step through the states that `filter` admits, from the start or from `cursor`.
    /// A scan meets every state that exists all through it, and may meet one twice.
    #[doc(hidden)]
    fn scan<'a>(&'a self, filter: &'a KeyFilter, cursor: Option<&'a str>) -> Scanning<'a> {
        let _ = (filter, cursor);
        Box::pin(async { Err(Error::Unlistable("this store cannot list its keys".into())) })
    }

    /// What all nodes that share these states call them.
    #[doc(hidden)]
    fn name(&self) -> &str {
        ""
    }

    /// The store's time as this node estimates it, for overrides by time of day.
    #[doc(hidden)]
    fn now_ms(&self) -> Option<u64>;
}

/// Lets a store that is cut off run an operation on the states as it last saw them. It then marks
/// the operation as degraded, and shares what that changed once it can. A finish fails even so, since
/// another node may be making it too, and only its `concurrency` leases are released in this way.
#[derive(Clone, Copy, Debug)]
pub struct Fallback {
    /// This node's time, for a store that has never learned its own.
    pub now_ms: u64,
    /// The most states that may have changes which are not shared yet.
    pub max_keys: usize,
}

/// Why a store did not run an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreFailure {
    /// Its states are out of reach.
    Unavailable,
    /// Too much waits for it on this node. The store is well, so nothing may stand in for it.
    Overloaded,
}
