//! What the playground's worker computes, free of any browser so that it is tested natively.
//!
//! A log is read once into columns. Each change of the config replays it, and the charts and the
//! table are then answered from what that replay left, at a cost that follows the screen's size.
//!
//! ```
//! use tokenweir_web_model::log::LogOptions;
//! use tokenweir_web_model::protocol::{Outcome, Response, Setting};
//! use tokenweir_web_session::Session;
//!
//! let mut session = Session::light();
//! let config = "plan=p capacity=3 refill=1\nclient=acme plan=p".into();
//! session.configure(Setting { config, ..Setting::default() });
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
mod checkpoints;
mod comparison;
mod config;
mod counter;
mod explain;
mod figures;
mod groups;
mod inspect;
mod levels;
mod listing;
mod loading;
mod log;
mod preview;
mod problems;
mod queue;
mod rehearsal;
mod report;
mod retries;
mod run;
mod second_total;
mod sentences;
mod sequence;
mod session;
mod sharing;
mod shown;
mod summary;
mod timeline;
mod tune;
mod verdicts;

pub use loading::{Loading, MAX_FILE_BYTES, MAX_ROWS, too_large};
pub use preview::{preview, with_edited_start};
pub use rehearsal::rehearsal;
pub use session::Session;
