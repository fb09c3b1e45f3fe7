//! One request of a log.

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};
use tokenweir_core::{Attributes, OwnedRequest, Request};

use crate::recorded::{Call, Recorded};

/// A slice of a batch's or a table's text.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// Batches and tables keep their text below 4 GiB.
    #[inline]
    pub(crate) fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline(always)]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline(always)]
    pub(crate) fn of(self, text: &str) -> &str {
        text.get(self.range()).expect("a span is of its own text")
    }
}

/// A row's further attributes. `spans` begins with their values, in the order of `names`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Others<'a> {
    pub(crate) names: &'a [String],
    pub(crate) spans: &'a [Span],
    pub(crate) text: &'a str,
}

impl<'a> Others<'a> {
    #[inline(always)]
    pub(crate) fn own_spans(self) -> &'a [Span] {
        &self.spans[..self.names.len()]
    }

    pub(crate) fn values(self) -> impl Iterator<Item = &'a str> {
        self.own_spans().iter().map(|span| span.of(self.text))
    }
}

impl Attributes for Others<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        let at = self.names.iter().position(|known| known == name)?;
        Some(self.spans[at].of(self.text))
    }
}

/// A request as a log has it, borrowed from a batch or a table. What it lacks is empty.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    pub(crate) timestamp_ms: u64,
    pub(crate) client: &'a str,
    pub(crate) method: &'a str,
    pub(crate) path: &'a str,
    pub(crate) others: Others<'a>,
    pub(crate) recorded: Option<&'a Arc<Recorded>>,
    pub(crate) log: usize,
    pub(crate) line: usize,
}

impl<'a> Row<'a> {
    /// The request to decide.
    #[inline(always)]
    pub fn request(&self) -> Request<'_> {
        let (Others { names, spans, text }, request) =
            (self.others, Request::at(self.timestamp_ms));
        let request = request.client(self.client).method(self.method).path(self.path);
        if names.is_empty() {
            return request;
        }
        let mut request = request.other_attributes(&self.others);
        for (name, span) in names.iter().zip(spans).filter(|(_, span)| !span.is_empty()) {
            request.set_well_known(name, span.of(text));
        }
        request
    }

    /// The time, in milliseconds since the Unix epoch.
    #[inline]
    pub fn timestamp_ms(&self) -> u64 {
        self.timestamp_ms
    }

    /// The user, or else the address, or else `all`.
    #[inline]
    pub fn client(&self) -> &'a str {
        self.client
    }

    /// The method, as it was written.
    #[inline]
    pub fn method(&self) -> &'a str {
        self.method
    }

    /// The path and its query, without the scheme and host of an absolute URL.
    #[inline]
    pub fn path(&self) -> &'a str {
        self.path
    }

    /// Which of the logs it is in, counted from 0.
    pub fn log(&self) -> usize {
        self.log
    }

    /// The line on which it starts, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// A copy of the request, without its time.
    #[doc(hidden)]
    pub fn owned_request(&self) -> OwnedRequest {
        let own = [("client", self.client), ("method", self.method), ("path", self.path)];
        let others = self.others.names.iter().map(String::as_str).zip(self.others.values());
        own.into_iter().chain(others).filter(|(_, value)| !value.is_empty()).collect()
    }

    /// Whether it was decided together with the row before it, in one Envoy call.
    #[doc(hidden)]
    pub fn continues_a_call(&self) -> bool {
        self.recorded.is_some_and(|it| matches!(it.call, Call::Later))
    }

    /// What a decision log says of the row beyond its request, if anything.
    #[doc(hidden)]
    #[inline]
    pub fn recorded(&self) -> Option<&'a Recorded> {
        self.recorded.map(Arc::as_ref)
    }
}
