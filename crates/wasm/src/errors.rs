//! The engine's errors, as the JavaScript errors that they are thrown as.

use std::fmt::Display;

use js_sys::{RangeError, TypeError};
use tokenweir_analysis::TuneError;
use tokenweir_core::{ParseError, RequestError};
use tokenweir_logs::LogError;
use wasm_bindgen::prelude::*;

use crate::output::plain;

#[wasm_bindgen(raw_module = "../errors.js")]
extern "C" {
    #[wasm_bindgen(js_name = ParseError)]
    type JsParseError;

    #[wasm_bindgen(constructor, js_class = "ParseError")]
    fn new(source: &str, errors: JsValue) -> JsParseError;
}

/// `source` names the argument that has the `errors`.
pub(crate) fn parse_error(source: &str, errors: &[ParseError]) -> JsValue {
    plain(errors).map_or_else(|error| error, |errors| JsParseError::new(source, errors).into())
}

pub(crate) fn type_error(message: impl Display) -> JsValue {
    TypeError::new(&message.to_string()).into()
}

pub(crate) fn range_error(message: impl Display) -> JsValue {
    RangeError::new(&message.to_string()).into()
}

pub(crate) fn request_error(error: RequestError) -> JsValue {
    range_error(format_args!("{}: {error}", error.attribute()))
}

pub(crate) fn log_error(error: LogError) -> JsValue {
    match error {
        LogError::Parse { log, error, .. } => parse_error(&log, &[error]),
        // The bytes are in memory, so the fault is in them, as when a gzip file is cut off.
        LogError::Read { log, cause, .. } => {
            parse_error(&log, &[ParseError::new(0, "", 0..0, cause.to_string())])
        }
        other => range_error(other),
    }
}

pub(crate) fn tune_error(error: TuneError) -> JsValue {
    match error {
        TuneError::Log(error) => log_error(error),
        other => range_error(other),
    }
}
