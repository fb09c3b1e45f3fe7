//! What a handler says of how its request ended, and the finish that hands it in.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use http::{Extensions, StatusCode};
use tokenweir_core::Request;

use crate::Lease;

type Values = BTreeMap<String, String>;

/// Takes the attributes that a `countIf` or a `finalCost` reads, beyond `status`.
///
/// It is in the extensions of every request that the layer lets through. The request is finished
/// when its response body ends or is dropped, so a streamed body can keep a clone and report as it
/// goes. What it has set by then counts, also if the client leaves early.
///
/// ```
/// use axum::Extension;
/// use tokenweir::tower::Outcome;
///
/// async fn chat(Extension(outcome): Extension<Outcome>) -> &'static str {
///     outcome.set("outTokens", 2);
///     "Hello there"
/// }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Outcome(Option<Arc<Mutex<Values>>>);

impl Outcome {
    /// Sets an attribute from text or a number, in place of any earlier value. A `status` that is
    /// set here counts in place of the response's.
    pub fn set(&self, name: impl Into<String>, value: impl ToString) {
        if self.0.is_some() {
            let (name, value) = (name.into(), value.to_string());
            self.values().map(|mut values| values.insert(name, value));
        }
    }

    /// There are none where no layer has anything to finish.
    fn values(&self) -> Option<MutexGuard<'_, Values>> {
        Some(self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Finishes a request's lease when it is dropped.
#[derive(Debug)]
pub(super) struct Finisher {
    lease: Option<Lease>,
    outcome: Outcome,
    /// That of the response, once there is one.
    pub(super) status: Option<StatusCode>,
}

impl Finisher {
    /// Puts an [`Outcome`] in a request's extensions. Layers within each other share one.
    pub(super) fn new(lease: Lease, extensions: &mut Extensions) -> Self {
        let shared = extensions.get_or_insert_default::<Outcome>();
        let lease = lease.lease_id().is_some().then_some(lease);
        if lease.is_some() {
            shared.0.get_or_insert_default();
        }
        Self { lease, outcome: shared.clone(), status: None }
    }
}

impl Drop for Finisher {
    fn drop(&mut self) {
        let Some(lease) = self.lease.take() else { return };
        let mut values = self.outcome.values().as_deref().cloned().unwrap_or_default();
        if let Some(status) = self.status {
            values.entry("status".into()).or_insert_with(|| status.as_str().into());
        }
        lease.finish(&Request::new().attributes(&values));
    }
}
