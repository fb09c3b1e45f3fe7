//! The engine of tokenweir: it reads a config, and decides requests under it.
//!
//! It is `no_std` with `alloc`, and has no clock, lock or I/O. Time is an argument, so a replay,
//! the playground and a live limiter all get the same decisions from it.
//!
//! ```
//! use tokenweir_core::{Gateway, Policy, Request};
//!
//! let policy = Policy::parse(r#"{
//!     "rules": { "logins": { "kind": "slidingWindow", "limit": 2, "window": "1m", "key": ["ip"] } },
//!     "resources": { "login": { "match": { "path": "/login" }, "rules": ["logins"] } }
//! }"#)?;
//! let mut gateway = Gateway::new(policy);
//! let attempt = |time| Request::at(time).ip("192.0.2.7").path("/login");
//!
//! assert!(gateway.handle(&attempt(0))?.allowed());
//! assert!(gateway.handle(&attempt(5_000))?.allowed());
//! assert_eq!(gateway.handle(&attempt(10_000))?.retry_after_ms(), Some(50_000));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | read a plan file or a JSON policy | [`Policy::parse`], or [`ConfigReader`] for warnings too |
//! | write a policy in Rust | [`builder`] |
//! | decide requests, or replay a log | [`Gateway`], [`Request`], [`RequestLog`] |
//! | keep a single bucket | [`TokenBucket`] |
//! | add a kind of rule | [`kind`] |
//!
//! # Features
//!
//! - `zones` (default): named time zones, from a bundled copy of the IANA database.
//! - `random-hash-keys`: keys the hash tables from the operating system. Turn it on where clients
//!   choose the keys. It needs a target with a source of randomness.
//! - `std`: lets threads search with one regex at once, without taking turns at a lock.
//! - `schemas`, `typescript`: for the service and the npm package, and not part of the public API.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod builder;
mod compact_sort;
mod config;
mod decision;
mod diagnostic;
mod engine;
mod forwarded;
mod gateway;
pub mod kind;
mod kinds;
mod lease;
pub mod limits;
mod policy;
mod prefetch;
mod record;
mod request;
mod request_log;
mod state;
mod stats;
mod text;
mod token_bucket;
mod words;
mod zone;

pub use config::{Checked, ConfigError, ConfigReader, config_text};
pub use decision::{
    Decision, Reason, ResourceAction, ResourceExplanation, RuleExplanation, RuleLevel, RuleVerdict,
    StateName,
};
pub use diagnostic::{Diagnostic, ParseError};
pub use gateway::Gateway;
pub use lease::{InvalidLeaseId, LeaseId};
pub use policy::{Policy, UnknownPlan};
pub use request::{Attributes, OwnedRequest, Request, RequestError};
pub use request_log::{RequestLog, RowParser};
pub use stats::{ClientStats, Totals};
#[doc(hidden)]
pub use text::{Quoted, did_you_mean, parse_duration_ms};
pub use token_bucket::TokenBucket;

/// What the other crates of this workspace build on. It is not part of the public API.
#[doc(hidden)]
pub mod driver {
    pub use crate::{
        compact_sort::{CompactSort, compact_collect},
        config::json,
        engine::{
            Action, Agenda, Answer, AsDecision, Batch, Bill, Charge, DecideOptions, Detail, Driver,
            Ending, Figures, FinalCost, InPlace, Op, Operation, Outcome, OwnFinish, Penalty, Query,
            Readout, Receipt, Shards, Sight, Task, Time,
        },
        forwarded::{Picked, Proxies},
        kinds::{
            CalendarWindow, Concurrency, FixedWindow, NginxBucket, SlidingWindow, TokenBucketRule,
        },
        policy::{
            Amount, Client, ConfigEdit, ConfigPart, CostBasis, Difference, Input, KeyFilter,
            KeyState, Rule, Sign, Standing, StateKey, address::without_port, path::path_end,
        },
        prefetch::prefetch_all,
        record::{CallPlace, Record},
        request::MethodClass,
        state::{
            Adjustment, Ban, Cursor, DamagedState, Key, KeyMap, Reserve, RuleId, States, Ticket,
            restore_page,
        },
        stats::StatsTable,
        words::are_in,
        zone::{NO_ZONES_HINT, find_zone},
    };
}
