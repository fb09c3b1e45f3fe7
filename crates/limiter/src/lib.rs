//! A rate limiter whose limits can be tested before they ship.
//!
//! A [`Limiter`] enforces the config that was tried in the playground or with `tokenweir replay`,
//! on the same engine, so it makes the same decisions.
//!
//! ```
//! use tokenweir::{Limiter, Policy, Request};
//!
//! let limiter = Limiter::new(Policy::parse(r#"{
//!     "rules": { "hourly": { "kind": "fixedWindow", "limit": 2, "window": "1h" } },
//!     "resources": { "api": { "rules": ["hourly"] } }
//! }"#)?);
//! let request = Request::new().client("acme");
//!
//! assert!(limiter.check(&request)?.allowed());
//! assert!(limiter.check(&request)?.allowed());
//! assert_eq!(limiter.check(&request)?.rule(), Some("hourly"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | decide now | [`Limiter::check`] |
//! | wait for a turn | [`Limiter::acquire`] |
//! | guard an HTTP service | `tower::RateLimitLayer`, with the `tower` feature |
//! | share state between nodes | [`LimiterBuilder::build_shared`], with `tokenweir-redis` |
//! | control time in a test | [`ManualClock`] |
//!
//! # Features
//!
//! - `zones` (default): named time zones, from a bundled copy of the IANA database.
//! - `tower`: a layer for axum, hyper and tonic.

mod acquire;
mod clock;
mod error;
mod issuer;
mod keys;
mod lease;
mod limiter;
mod memory;
mod queue;
mod record;
mod runner;
mod scratch;
mod service;
mod settings;
mod store;
#[cfg(feature = "tower")]
pub mod tower;

pub use clock::{Clock, ManualClock};
pub use error::Error;
pub use lease::Lease;
pub use limiter::{Limiter, Local, Shared};
pub use settings::{LimiterBuilder, OnStoreFailure};
pub use tokenweir_core::{
    Attributes, Checked, ClientStats, ConfigError, ConfigReader, Decision, Diagnostic,
    InvalidLeaseId, LeaseId, OwnedRequest, ParseError, Policy, Reason, Request, RequestError,
    ResourceAction, ResourceExplanation, RuleExplanation, RuleLevel, RuleVerdict, StateName,
    UnknownPlan, builder, kind,
};

/// What the service and the Redis store build on. It is not part of the public API.
#[doc(hidden)]
pub mod driver {
    pub use crate::{
        memory::Crowding,
        record::{Event, Recorder},
        store::{Fallback, Pending, SavedKey, ScanStep, Scanning, Store, StoreFailure},
    };
}
