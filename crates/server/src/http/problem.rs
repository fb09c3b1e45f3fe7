//! Errors as `application/problem+json` (RFC 9457).

use std::{fmt, time::Duration};

use axum::{
    extract::rejection::PathRejection,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;
use tokenweir_core::{Diagnostic, RequestError};

use super::body::json;
use crate::{in_flight::Overloaded, question::BadAttribute};

/// Why a call was refused. Nothing was charged or changed for it.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Problem {
    /// Always `about:blank`: the status says what sort of problem it is.
    r#type: &'static str,
    /// The name of the status.
    title: &'static str,
    /// The HTTP status.
    status: u16,
    /// The cause and, where there is an obvious one, the fix.
    detail: String,
    /// For a config that is not valid, each of its errors.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    errors: Vec<Remark>,
    #[serde(skip)]
    retry_after: Option<Duration>,
}

/// An error or a warning at a place in a config's text.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Remark {
    /// In the output of `nginx -T`, the file that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    /// The line, counted from 1.
    line: usize,
    /// The column, in characters, counted from 1.
    column: usize,
    /// The cause.
    message: String,
    /// The fix, where there is an obvious one.
    hint: Option<String>,
}

impl From<&Diagnostic> for Remark {
    fn from(diagnostic: &Diagnostic) -> Self {
        Self {
            file: diagnostic.file().map(Into::into),
            line: diagnostic.line(),
            column: diagnostic.column(),
            message: diagnostic.message().into(),
            hint: diagnostic.hint().map(Into::into),
        }
    }
}

impl Problem {
    #[cold]
    pub(crate) fn new(status: StatusCode, detail: impl fmt::Display) -> Self {
        Self {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: detail.to_string(),
            errors: Vec::new(),
            retry_after: None,
        }
    }

    pub(crate) fn bad_request(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn not_found(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub(crate) fn unavailable(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }

    pub(crate) fn with_errors(self, errors: Vec<Remark>) -> Self {
        Self { errors, ..self }
    }
}

impl From<RequestError> for Problem {
    fn from(error: RequestError) -> Self {
        Self::bad_request(error)
    }
}

impl From<BadAttribute> for Problem {
    fn from(error: BadAttribute) -> Self {
        Self::bad_request(error)
    }
}

impl From<Overloaded> for Problem {
    fn from(cause: Overloaded) -> Self {
        Self { retry_after: Some(Overloaded::RETRY_AFTER), ..Self::unavailable(cause) }
    }
}

impl From<PathRejection> for Problem {
    fn from(rejection: PathRejection) -> Self {
        Self::bad_request(rejection.body_text())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = json(&self);
        *response.status_mut() = StatusCode::from_u16(self.status).expect("it came from a status");
        let problem = HeaderValue::from_static("application/problem+json");
        response.headers_mut().insert(header::CONTENT_TYPE, problem);
        if let Some(pause) = self.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, pause.as_secs().into());
        }
        response
    }
}
