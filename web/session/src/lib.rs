//! What the playground's worker computes, free of any browser so that it is tested natively.
//!
//! A log is read once into columns. Each change of the config replays it, and the charts and the
//! table are then answered from what that replay left, at a cost that follows the screen's size.
//!
//! ```
//! use tokenweir_web_model::protocol::{Outcome, Response};
//! use tokenweir_web_model::work::LogOptions;
//! use tokenweir_web_session::Session;
//!
//! let mut session = Session::default();
//! session.configure("plan=p capacity=3 refill=1\nclient=acme plan=p", "", None);
//! let log = "0,acme,POST,/orders\n100,acme,POST,/orders".as_bytes();
//! let mut loading = session.start_loading(&LogOptions::default(), vec![("log".into(), log)])?;
//! while loading.step()? {}
//! session.finish_loading(loading).unwrap();
//!
//! let Response::Replayed(Ok(summary)) = session.replay() else { panic!("the log is good") };
//! assert_eq!(summary.totals[Outcome::RateLimited], 1);
//! # Ok::<(), tokenweir_web_model::protocol::Problem>(())
//! ```

mod bans;
mod comparison;
mod config;
mod explain;
mod figures;
mod levels;
mod listing;
mod loading;
mod log;
mod names;
mod problems;
mod run;
mod sentences;
mod sequence;
mod session;
mod timeline;
mod tune;
mod verdicts;

pub use loading::{Loading, MAX_FILE_BYTES, MAX_ROWS, preview, too_large};
pub use session::Session;
