//! Answers about logs and configs: what a log holds ([`inspect`]), who is throttled ([`replay`]),
//! whom a change hurts ([`diff`]), what the limit should be ([`tune`]), and whether a config passes
//! its tests ([`test()`]).
//!
//! Each report serialises to what the command line prints with `--format json`.
//!
//! ```
//! use tokenweir_core::Policy;
//! use tokenweir_logs::{Log, Logs, ReadOptions};
//!
//! let policy = Policy::parse("plan=starter capacity=3 refill=1\nclient=acme plan=starter")?;
//! let log = Log::from_bytes("requests.csv", b"0,acme,POST,/orders\n100,acme,POST,/orders");
//! let report = tokenweir_analysis::replay(&policy, &mut Logs::new([log], ReadOptions::default()))?;
//! assert_eq!((report.allowed, report.clients["acme"].denied), (1, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod amounts;
mod bans;
mod check;
mod coverage;
mod decisions;
mod delays;
mod diff;
mod groups;
mod inspect;
mod leases;
mod needs;
mod nginx;
mod observer;
mod pass;
mod prepared;
mod replay;
mod replayer;
mod retries;
mod secrets;
mod selection;
mod spread;
mod stepped_spread;
mod testing;
#[doc(hidden)]
pub mod text;
mod timeline;
mod tune;
mod waits;

pub use amounts::{Bound, InvalidAmount, Percent};
pub use bans::BannedKey;
pub use check::{CheckReport, check};
pub use coverage::UnmetChange;
pub use decisions::{DecisionFormat, DecisionWriter};
pub use delays::Held;
pub use diff::{Change, DelayChange, DiffReport, Gate, GateVerdict, GroupChange, diff, diff_with};
pub use inspect::{
    AgentCount, ClientCount, Draft, InspectOptions, InspectReport, Outlier, PeakSpread, RouteCount,
    StatusCount, inspect,
};
pub use needs::add_needs;
pub use nginx::{Agreement, Disagreement, UnfollowedDirective, UnfollowedReport};
pub use replay::{
    BlockReport, ClientReport, DenialRun, GroupReport, Replay, ReplayOptions, ReplayReport,
    ResourceReport, RuleReport, WorstMinute, replay, replay_into, replay_into_with, replay_with,
    write_decisions,
};
pub use retries::RetryReport;
pub use secrets::Secrets;
pub use selection::Selection;
pub use testing::{BadTests, TestFailure, TestReport, TestResult, test, tests_schema};
pub use timeline::{BusiestSpan, Timeline};
#[doc(inline)]
pub use tokenweir_core::driver::{ConfigEdit, ConfigPart};
pub use tune::{
    KeyAbove, TuneError, TuneOptions, TuneReport, TunedLimit, WorstClient, tune, tune_config,
};
pub use waits::Waits;

// For the playground. These are not part of the public API.
#[doc(hidden)]
pub use self::{
    bans::Bans,
    inspect::{add_inspect_needs, route_of},
    nginx::count_unfollowed,
    observer::{Observer, Origin},
    pass::{Replayed, Setup, replay_under},
    replay::all_unknown_notice,
    replayer::Replayer,
    spread::IfSpread,
    stepped_spread::SteppedSpread,
    tune::apply,
};
