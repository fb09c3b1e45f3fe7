//! The engine of tokenweir.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod diagnostic;
pub mod limits;
mod request;
mod request_log;
mod text;

pub use diagnostic::{Diagnostic, ParseError};
pub use request::{Attributes, OwnedRequest, Request, RequestError};
pub use request_log::{RequestLog, RowParser};
#[doc(hidden)]
pub use text::{Quoted, did_you_mean};
