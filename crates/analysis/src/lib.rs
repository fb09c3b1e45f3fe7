//! Answers about logs and configs: who is throttled ([`replay`]), whom a change hurts ([`diff`]),
//! and what the limit should be ([`tune`]).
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

mod bans;
mod check;
mod coverage;
mod decisions;
mod diff;
mod leases;
mod needs;
mod pass;
mod replay;
mod replayer;
mod secrets;
mod spread;
mod tune;

pub use bans::BannedKey;
pub use check::{CheckReport, check};
pub use coverage::UnmetChange;
pub use decisions::{DecisionFormat, DecisionWriter};
pub use diff::{Change, DiffReport, diff};
pub use needs::add_needs;
pub use replay::{
    BlockReport, ClientReport, DenialRun, Replay, ReplayReport, ResourceReport, RuleReport,
    WorstMinute, replay, replay_into,
};
pub use secrets::Secrets;
#[doc(inline)]
pub use tokenweir_core::driver::{ConfigEdit, ConfigPart};
pub use tune::{MaxDenied, TuneError, TuneOptions, TuneReport, TunedBucket, tune, tune_config};

// For the playground. These are not part of the public API.
#[doc(hidden)]
pub use self::{
    bans::Bans,
    pass::{Observer, Replayed, replay_under},
    replay::all_unknown_notice,
    replayer::Replayer,
    spread::IfSpread,
};
