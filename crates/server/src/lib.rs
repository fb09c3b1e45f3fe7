//! The tokenweir service as a library: HTTP, forward-auth and Envoy's gRPC on one port.
//!
//! `tokenweir serve` is a thin wrapper around it. Use the library to serve rule kinds of your own,
//! which [`ServerBuilder::registry`] takes.
//!
//! ```
//! use tokenweir::kind::Registry;
//! use tokenweir_server::{ConfigSource, Server};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("plans.conf");
//! std::fs::write(&path, "plan=pro capacity=10 refill=5\nclient=acme plan=pro")?;
//! let server = Server::builder(ConfigSource::file(path))
//!     .registry(Registry::new())
//!     .listen(([127, 0, 0, 1], 0).into())
//!     .bind()
//!     .await?;
//! println!("listening on {}", server.address());
//! # let until_stopped = async {};
//! server.run_until(until_stopped).await;
//! # Ok(())
//! # }
//! ```
//!
//! It logs through `tracing`, and needs a tokio runtime with I/O and time.
//!
//! # Features
//!
//! None is on by default.
//!
//! - `grpc`: Envoy's `RateLimitService`, with health and reflection.
//! - `redis`: state in Redis or Valkey, with TLS.
//! - `sqlite`, `postgres`: a config in that database.

mod app;
mod builder;
mod config;
mod connections;
mod decision_log;
mod error;
#[cfg(feature = "grpc")]
mod grpc;
mod http;
mod in_flight;
mod limits;
mod metrics;
mod proxy;
mod question;
mod server;
mod state_file;
mod store;
mod tls;
mod token;
mod wire;

pub use builder::ServerBuilder;
pub use config::ConfigSource;
pub use error::StartError;
pub use server::{Reloader, Server};
#[doc(hidden)]
pub use state_file::state_folder;
