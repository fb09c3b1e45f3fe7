//! Holds a replay's verdicts against those that nginx has logged.

use serde::Serialize;
use tokenweir_core::{Policy, Reason, driver::Outcome, kind::Verdict};
use tokenweir_logs::{NoticeKind, Reading};

use crate::{Observer, Origin};

pub(crate) const STATUS_COLUMN: &str = "limit_req_status";

/// A dry run keeps the same accounts, so its verdicts count as these.
const VERDICTS: [&str; 4] = ["-", "PASSED", "DELAYED", "REJECTED"];

/// How a replay compares with a log's `$limit_req_status`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct Agreement {
    /// The rows that were compared.
    pub compared: u64,
    /// Those that got the same verdict.
    pub agreed: u64,
    /// The others.
    pub disagreements: Vec<Disagreement>,
    /// Why there may be any, the likeliest first.
    pub causes: Vec<String>,
}

/// Rows that got one verdict from nginx and another from the replay. `-` is for meeting no limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Disagreement {
    /// nginx's.
    pub logged: String,
    /// The replay's.
    pub replayed: String,
    /// How many rows.
    pub rows: u64,
    /// The time of the first.
    pub first_ms: u64,
}

/// An observer, and beside it the comparison.
#[derive(Clone)]
pub(crate) struct Comparing<'p, O> {
    pub(crate) observer: O,
    /// `None` if there is nothing to compare.
    policy: Option<&'p Policy>,
    /// By the logged verdict and then the replayed: the rows, and the time of the first.
    counts: [[(u64, u64); VERDICTS.len()]; VERDICTS.len()],
}

impl<'p, O> Comparing<'p, O> {
    pub(crate) fn new(observer: O, policy: Option<&'p Policy>) -> Self {
        Self { observer, policy, counts: Default::default() }
    }

    #[inline(never)]
    fn compare(&mut self, policy: &Policy, outcome: &Outcome<'_>, origin: Origin<'_>) {
        let logged = origin.with_request(|request| {
            let status = request.get(STATUS_COLUMN).unwrap_or_default();
            VERDICTS.iter().position(|it| status.starts_with(it))
        });
        let of_requests = outcome.settled().filter(|(charge, _)| !charge.holds_lease(policy));
        let replayed = of_requests.map(|(_, answer)| match answer.verdict {
            Verdict::Allow => 1,
            Verdict::Delay(_) => 2,
            _ => 3,
        });
        let (rows, first_ms) = &mut self.counts[logged.unwrap_or(0)][replayed.max().unwrap_or(0)];
        *first_ms = if *rows == 0 { outcome.now_ms } else { *first_ms };
        *rows += 1;
    }

    pub(crate) fn agreement(&self, reading: &Reading) -> Option<Agreement> {
        let with = |column: &str| {
            reading.logs.iter().filter(|log| log.columns.contains_key(column)).count()
        };
        self.policy.filter(|_| with(STATUS_COLUMN) > 0)?;
        let (mut agreed, mut disagreements) = (0, Vec::new());
        for (logged, counts) in VERDICTS.into_iter().zip(self.counts) {
            for (replayed, (rows, first_ms)) in
                VERDICTS.into_iter().zip(counts).filter(|it| it.1.0 > 0)
            {
                // A request that meets no limit has passed too.
                if logged != replayed
                    && ![logged, replayed].iter().all(|it| VERDICTS[..2].contains(it))
                {
                    disagreements.push(Disagreement {
                        logged: logged.into(),
                        replayed: replayed.into(),
                        rows,
                        first_ms,
                    });
                } else {
                    agreed += rows;
                }
            }
        }
        let has_notice = |kind| reading.notices.iter().any(|it| it.kind == kind);
        let is_unmet =
            disagreements.iter().any(|it| it.logged == VERDICTS[0] || it.replayed == VERDICTS[0]);
        let causes = [
            (
                with(STATUS_COLUMN) < reading.logs.len(),
                "some of the logs have no `$limit_req_status`",
            ),
            (
                has_notice(NoticeKind::Unfollowed),
                "some rows meet directives that cannot be followed",
            ),
            (
                has_notice(NoticeKind::CoarseTimes),
                "the log has whole seconds: add `$msec` to its format",
            ),
            (
                with("durationMs") < reading.logs.len(),
                "a row has the time of its request's end: add `$request_time` to the format",
            ),
            (
                is_unmet,
                "the log was written under another config, or nginx refused a request as malformed",
            ),
            (
                true,
                "nginx also counted requests that are not in these logs, or ran on several machines",
            ),
            (
                true,
                "nginx's clock and its log may be a millisecond apart, and it forgets keys in a full zone or after a minute",
            ),
        ];
        let causes = causes
            .into_iter()
            .filter(|it| it.0 && !disagreements.is_empty())
            .map(|it| it.1.into())
            .collect();
        let compared = agreed + disagreements.iter().map(|it| it.rows).sum::<u64>();
        Some(Agreement { compared, agreed, disagreements, causes })
    }
}

impl<O: Observer> Observer for Comparing<'_, O> {
    const WANTS_SPREAD: bool = O::WANTS_SPREAD;

    #[inline(always)]
    fn decided(&mut self, config: usize, outcome: &Outcome<'_>, origin: Origin<'_>) {
        self.observer.decided(config, outcome, origin);
        if let Some(policy) = self.policy {
            self.compare(policy, outcome, origin);
        }
    }

    fn tried(&mut self, config: usize, outcome: &Outcome<'_>, origin: Origin<'_>) {
        self.observer.tried(config, outcome, origin);
    }

    fn undecided(&mut self, answer: Reason) {
        self.observer.undecided(answer);
    }

    fn refused(&mut self) {
        self.observer.refused();
    }
}
