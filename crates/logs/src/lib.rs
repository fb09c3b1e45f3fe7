//! Reads access logs as requests for tokenweir.
//!
//! The format of each log is recognised from its first lines: the gateway's own, nginx's and
//! Apache's, Envoy's, HAProxy's, CSV, JSON, logfmt, AWS load balancers' and W3C. gzip, UTF-16 and
//! wrappers such as Docker's and syslog's are undone on the way.
//!
//! ```
//! use tokenweir_logs::{Log, Logs, Needs, ReadOptions, RowSource};
//!
//! let text = br#"203.0.113.9 - - [13/Jan/2026:10:00:00 +0000] "GET /v1/items HTTP/1.1" 200 512"#;
//! let mut logs = Logs::new([Log::from_bytes("access.log", text)], ReadOptions::default());
//! let reading = logs.scan(&Needs::new(), |row| {
//!     assert_eq!((row.client(), row.path()), ("203.0.113.9", "/v1/items"));
//!     Ok(())
//! })?;
//! assert_eq!(reading.logs[0].format.name(), "clf");
//! # Ok::<(), tokenweir_logs::LogError>(())
//! ```

mod batch;
mod blocks;
mod chunk;
mod column_preview;
mod decimal;
mod encoding;
mod error;
mod fields;
mod findings;
mod formats;
mod gzip;
mod lines;
mod logs;
mod needs;
mod notices;
mod options;
mod order;
mod parser;
mod plain_row;
mod pool;
mod reader;
mod reading;
#[doc(hidden)]
pub mod recorded;
mod row;
mod source;
mod stream;
mod table;
mod time;
mod unclear;
mod wrappers;

pub use error::{Halt, LogError};
pub use logs::{Log, Logs};
pub use needs::Needs;
pub use options::{DateOrder, LogFormat, ReadOptions, TimeUnit};
pub use reading::{BadRow, LogSummary, Notice, NoticeKind, Reading};
pub use row::Row;
pub use source::RowSource;

// For the playground and the reports. These are not part of the public API.
#[doc(hidden)]
pub use self::{
    blocks::{decode, preview},
    chunk::{Chunk, Refusal, Runs},
    column_preview::ColumnPreview,
    reader::format_of,
    source::ChunkVisitor,
    table::{Table, TableBuilder},
};
