//! Shares a [`tokenweir`] limiter's state between nodes, in Redis or Valkey.
//!
//! Any number of racing nodes admit exactly the limit. Each decides in Rust, with the engine that
//! also replays logs, and commits with one compare-and-set script. So every kind of rule works,
//! your own too, with no Lua of its own.
//!
//! ```no_run
//! use tokenweir::{Limiter, Policy, Request};
//! use tokenweir_redis::RedisStore;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let policy = Policy::parse("plan=pro capacity=10 refill=5\nclient=acme plan=pro")?;
//! let store = RedisStore::new("redis://127.0.0.1:6379")?;
//! let limiter = Limiter::builder(policy).build_shared(store);
//!
//! let lease = limiter.check(&Request::new().client("acme")).await?;
//! println!("allowed: {}, decided without Redis: {}", lease.allowed(), lease.degraded());
//! # Ok(())
//! # }
//! ```
//!
//! [`RedisStore::builder`] lists the URLs for TLS, Sentinel and Cluster. Failures and recoveries
//! are logged through `tracing`.
//!
//! # Features
//!
//! - `tls`: the `rediss` schemes, on rustls.

mod commit;
mod driver;
mod error;
mod key_name;
mod link;
mod reading;
mod script;
mod settings;
mod stats;
mod store;
mod url;
mod value;

pub use error::Error;
pub use settings::RedisStoreBuilder;
pub use stats::Stats;
pub use store::RedisStore;
