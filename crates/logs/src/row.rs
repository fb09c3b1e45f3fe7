//! One request of a log.

use std::{ops::Range, sync::Arc};

use tokenweir_core::{
    Attributes, Decision, Gateway, Reason, Request, RequestError,
    driver::{Charge, Detail},
};

use crate::recorded::{Recorded, Undecided};

/// A slice of a batch's or a table's text.
#[derive(Clone, Copy, Debug, Default)]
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
    pub(crate) fn of(self, text: &str) -> &str {
        &text[self.start as usize..self.end as usize]
    }

    #[inline(always)]
    pub(crate) fn bytes_of(self, text: &str) -> &[u8] {
        &text.as_bytes()[self.start as usize..self.end as usize]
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
    pub(crate) fn values(self) -> impl Iterator<Item = &'a str> {
        self.spans[..self.names.len()].iter().map(|span| span.of(self.text))
    }
    fn add_to<'r>(&'r self, request: &mut Request<'r>) {
        for (name, value) in self.names.iter().zip(self.values()).filter(|it| !it.1.is_empty()) {
            *request = request.well_known(name, value);
        }
        *request = request.other_attributes(self);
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
        let mut request =
            Request::at(self.timestamp_ms).client(self.client).method(self.method).path(self.path);
        if !self.others.names.is_empty() {
            self.others.add_to(&mut request);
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
}

/// For the workspace's reports, which read the gateway's bill.
#[doc(hidden)]
impl Row<'_> {
    /// Decides the request. A row of a decision log is decided as the service decided it, after
    /// the releases and give-backs before it. One that is [undecided](Self::undecided) leaves an
    /// empty bill, and gives `StoreUnavailable`.
    #[inline]
    pub fn settle(&self, gateway: &mut Gateway, detail: Detail) -> Result<Reason, RequestError> {
        match self.recorded {
            None => gateway.settle(&self.request(), detail),
            Some(recorded) => recorded.settle(&self.request(), gateway, detail),
        }
    }

    /// Decides the row if it has a lone charge, which is quicker, and does nothing to any other.
    #[inline(always)]
    pub fn settle_if_lone(&self, gateway: &mut Gateway) -> Option<Charge> {
        let is_plain = self.recorded.is_none();
        if is_plain { gateway.settle_if_lone(&self.request(), Detail::Verdicts) } else { None }
    }

    /// The decision on the row, which was the last that `gateway` settled, with `detail`.
    pub fn decision(&self, gateway: &Gateway, detail: Detail) -> Decision {
        match self.undecided() {
            None => gateway.decision(detail),
            Some(answer) => Decision::undecided(answer.reason, answer.degraded),
        }
    }

    /// Whether [`Self::settle`] does more than to decide [`Self::request`].
    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.recorded.is_some()
    }

    /// What the service answered, if it did so without its states.
    #[inline]
    pub fn undecided(&self) -> Option<Undecided> {
        self.recorded?.undecided
    }
}
