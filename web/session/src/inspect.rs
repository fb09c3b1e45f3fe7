//! What a log holds, with the limits that its clients would meet.

use tokenweir_analysis::text::safe;
use tokenweir_analysis::{InspectOptions, InspectReport, PeakSpread, Secrets, inspect};
use tokenweir_core::Policy;
use tokenweir_core::driver::Rule;
use tokenweir_logs::LogError;
use tokenweir_web_model::protocol::{Draft, Inspection, Outlier, Peaks, Problem};
use tokenweir_web_model::span::Span;

use crate::problems;
use crate::session::Session;
use crate::shown::shown;

/// How many agents and outliers are listed.
const MAX_LISTED: usize = 60;

/// How many limits are drawn across one spread.
const MAX_LIMITS: usize = 3;

impl Session {
    /// Goes through the log only if it has not for these rows.
    pub(crate) fn inspect_report(&mut self) -> Option<Result<&InspectReport, LogError>> {
        let mut options = InspectOptions::default();
        (options.rows, options.draft) = (self.options().rows, true);
        let report = match self.inspected.take().filter(|(rows, _)| *rows == options.rows) {
            Some((_, report)) => Ok(report),
            None => inspect(&options, &mut &self.log.as_ref()?.table),
        };
        Some(report.map(|report| &self.inspected.insert((options.rows, report)).1))
    }

    pub(crate) fn inspect(&mut self) -> Option<Result<Inspection, Problem>> {
        let has_one_file = self.log.as_ref()?.has_one_file();
        let own = self.config.as_ref().filter(|_| self.setting.is_own_config);
        let own = own.map(|config| config.policy.clone());
        let report = self.inspect_report()?.map_err(|it| problems::of_log(&it, has_one_file));
        Some(report.map(|report| inspection(report, own)))
    }
}

fn inspection(report: &InspectReport, own: Option<Policy>) -> Inspection {
    let (secrets, has_draft_limits) = (Secrets::of(&report.reading), own.is_none());
    let policy = own.or_else(|| Policy::parse(&report.draft.as_ref()?.policy).ok());
    let outliers = report.outliers.iter().take(MAX_LISTED).map(|it| Outlier {
        client: shown(&secrets, "client", &it.client),
        reason: safe(&it.reason),
        agent: safe(it.user_agent.as_deref().unwrap_or_default()),
    });
    let agents = report.agents.iter().take(MAX_LISTED);
    let times = report.start_ms.zip(report.end_ms);
    Inspection {
        requests: report.requests,
        clients: report.client_count,
        times: times.map(|(from, to)| Span::between(from as f64, to as f64)),
        busiest_second: report.busiest_second.requests,
        routes: report.routes.iter().map(|it| (safe(&it.pattern), it.requests)).collect(),
        agents: agents.map(|it| (safe(&it.user_agent), it.requests)).collect(),
        peaks: report.peaks.iter().map(|spread| peaks(spread, policy.as_ref())).collect(),
        has_draft_limits,
        outliers: report.has_enough_clients.then(|| outliers.collect()),
        draft: report.draft.as_ref().map(|draft| Draft {
            policy: draft.policy.clone(),
            denied: draft.denied,
            clients: draft.clients.len() as u64,
        }),
    }
}

fn peaks(spread: &PeakSpread, policy: Option<&Policy>) -> Peaks {
    let is_for_one = |rule: &&Rule| {
        !rule.is_shadow && matches!(&rule.key_names[..], [only] if only == "client" || only == "ip")
    };
    let rules = policy.into_iter().flat_map(Policy::rules).filter(is_for_one);
    let limits = rules.filter_map(|it| Some((it.name.to_string(), most_in(spread.span_ms, it)?)));
    Peaks {
        span_ms: spread.span_ms,
        ranks: [spread.median, spread.p90, spread.p99, spread.max],
        clients: spread.clients_by_peak.clone(),
        limits: limits.take(MAX_LIMITS).collect(),
    }
}

/// Returns the most that a fresh key can spend within a span, without overrides. It is only drawn.
fn most_in(span_ms: u64, rule: &Rule) -> Option<u64> {
    let number = |field| rule.variants[0].number(field).ok().map(u128::from);
    let gained =
        |rate, more_ms| Some(number(rate)? * (u128::from(span_ms) - 1 + more_ms) / number("per")?);
    let most = match rule.kind() {
        "tokenBucket" => number("capacity")? + gained("refill", 0)?,
        "nginxBucket" => number("burst")? + 1 + gained("rate", 0)?,
        "leakyBucket" => 1 + gained("rate", number("maxDelay")?)?,
        "fixedWindow" | "slidingWindow" => {
            number("limit")? * u128::from(span_ms).div_ceil(number("window")?)
        }
        "calendarWindow" => number("limit")?,
        _ => return None,
    };
    most.try_into().ok()
}
