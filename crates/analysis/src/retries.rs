//! Clients that try again after they were rate-limited.

use serde::Serialize;
use tokenweir_core::{
    OwnedRequest, Reason,
    driver::{Agenda, Detail, Outcome},
};
use tokenweir_logs::{LogError, Row};

use crate::{
    Replayer,
    amounts::{duration_ms, entries},
    selection::{Marks, Share},
    timeline::{Busiest, BusiestSpan, Series, Timeline},
    waits::{WaitCounts, Waits},
};

const MOST_RETRIES: usize = 100;

/// What retries did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RetryReport {
    /// The retries that were sent.
    pub sent: u64,
    /// All tries that were rate-limited, the first ones too.
    pub denied: u64,
    /// The rows that a retry got through.
    pub rescued: u64,
    /// The time from their first try to the one that passed.
    pub waits: Waits,
    /// The second with the most tries of any sort.
    pub busiest_second: BusiestSpan,
    /// The second with the most first tries.
    pub busiest_second_without_retries: BusiestSpan,
    /// The `first` tries and the `retries` over time.
    pub load: Timeline,
}

/// How long a client waits before one retry.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Wait {
    Ms(u64),
    RetryAfter,
}

impl Wait {
    pub(crate) fn parse_all(texts: &[String]) -> Result<Vec<Self>, LogError> {
        if entries(texts).count() > MOST_RETRIES {
            return Err(LogError::Options(format!("`--retry` takes at most {MOST_RETRIES} waits")));
        }
        let parse = |text| match text {
            "after" => Ok(Self::RetryAfter),
            _ => duration_ms(text).map(Self::Ms).map_err(|cause| {
                let forms = "a duration or `after` for each retry, as in `--retry 1s,2s,after`";
                LogError::Options(format!("`--retry` takes {forms}: {cause}"))
            }),
        };
        entries(texts).map(parse).collect()
    }
}

/// A row that is being tried again.
pub(crate) struct Retry {
    pub(crate) request: OwnedRequest,
    pub(crate) first_ms: u64,
    /// The row's number in the pass.
    pub(crate) number: u64,
    /// `None` if the row is not reported.
    pub(crate) shares: Option<Vec<Share>>,
    /// How many retries came before this one.
    earlier: usize,
}

/// The retries that are waiting under one config.
pub(crate) struct Retries<'a> {
    waits: &'a [Wait],
    waiting: Agenda<Retry>,
}

impl<'a> Retries<'a> {
    pub(crate) fn new(waits: &'a [Wait]) -> Self {
        Self { waits, waiting: Agenda::default() }
    }

    /// Takes on a row that has had its first try, and says whether it will be tried again.
    pub(crate) fn follow(
        &mut self,
        outcome: &Outcome<'_>,
        (row, number): (&Row<'_>, u64),
        (marks, index): (&Marks, usize),
    ) -> bool {
        let Some(at) = self.next_try_ms(0, outcome) else { return false };
        let shares = marks.is_chosen(index).then(|| marks.shares(index).to_vec());
        let (request, first_ms) = (row.owned_request(), outcome.now_ms);
        self.waiting.add(at, Retry { request, first_ms, number, shares, earlier: 0 });
        true
    }

    /// Decides those that are due by `now_ms`. `visit` sees each, with whether it was the row's last.
    pub(crate) fn decide_until(
        &mut self,
        now_ms: u64,
        (replayer, detail): (&mut Replayer, Detail),
        mut visit: impl FnMut(&Replayer, &Retry, bool),
    ) {
        while let Some((at, retry)) = self.waiting.take_due(now_ms) {
            replayer.retry(&retry.request.as_request().time(retry.first_ms), at, detail);
            let next_ms = self.next_try_ms(retry.earlier + 1, &replayer.outcome());
            visit(replayer, &retry, next_ms.is_none());
            if let Some(at) = next_ms {
                self.waiting.add(at, Retry { earlier: retry.earlier + 1, ..retry });
            }
        }
    }

    #[inline]
    fn next_try_ms(&self, retries_made: usize, outcome: &Outcome<'_>) -> Option<u64> {
        let wait =
            self.waits.get(retries_made).filter(|_| outcome.reason == Reason::RateLimited)?;
        let wait_ms = match *wait {
            Wait::Ms(ms) => ms,
            Wait::RetryAfter => outcome.figures().retry_after_ms?.next_multiple_of(1000),
        };
        Some(outcome.now_ms.saturating_add(wait_ms).min(tokenweir_core::limits::MAX_REPORTED))
    }
}

/// Counts the tries of the rows that are reported.
#[derive(Default)]
pub(crate) struct RetryTally {
    sent: u64,
    denied: u64,
    waits: WaitCounts,
    all: Busiest<1000>,
    first: Busiest<1000>,
    load: Series<2>,
}

impl RetryTally {
    pub(crate) fn count(&mut self, outcome: &Outcome<'_>, retry: Option<&Retry>) {
        self.sent += u64::from(retry.is_some());
        self.denied += u64::from(outcome.reason == Reason::RateLimited);
        self.all.count(outcome.now_ms);
        self.load.count(outcome.now_ms, retry.is_some().into());
        match retry {
            None => self.first.count(outcome.now_ms),
            Some(retry) if outcome.reason.allows() => {
                self.waits.count(outcome.now_ms - retry.first_ms)
            }
            Some(_) => {}
        }
    }

    pub(crate) fn into_report(self) -> RetryReport {
        let waits = self.waits.report();
        RetryReport {
            sent: self.sent,
            denied: self.denied,
            rescued: waits.count,
            waits,
            busiest_second: self.all.into_span(),
            busiest_second_without_retries: self.first.into_span(),
            load: self.load.into_timeline(["first", "retries"]),
        }
    }
}
