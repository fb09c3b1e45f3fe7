//! Decisions in Envoy's terms.

use tokenweir::{Decision, Reason, RuleLevel};

use super::{
    proto::envoy::config::core::v3::HeaderValue,
    rate_limit::{
        RateLimitResponse,
        rate_limit_response::{Code, DescriptorStatus, RateLimit, rate_limit::Unit},
    },
};
use crate::{
    in_flight::Overloaded,
    proxy::{BANNED_HEADER, Misconfigured, REASON_HEADER},
};

/// The reason for a call that `--max-in-flight` had no room for.
pub(super) const OVERLOADED: &str = "OVERLOADED";

const DAY_MS: u64 = 86_400_000;
const WEEK_MS: u64 = 7 * DAY_MS;
const MONTH_MS: u64 = 30 * DAY_MS;
const YEAR_MS: u64 = 365 * DAY_MS;

/// A response with no statuses yet. Its headers are those of a block, of the denial with the longest
/// wait, or else of the decision with the least left.
pub(super) fn overall(decisions: &[Decision]) -> RateLimitResponse {
    let is_block = |decision: &Decision| decision.reason() == Reason::Blocked;
    let denials = decisions.iter().filter(|decision| !decision.allowed());
    let denial = denials.max_by_key(|it| (is_block(it), it.retry_after_ms().unwrap_or(u64::MAX)));
    let tightest = || decisions.iter().min_by_key(|it| it.remaining().unwrap_or(u64::MAX));
    let mut headers = denial.or_else(tightest).map(Decision::headers).unwrap_or_default();
    // Envoy has one code for all denials, so only this tells a block from a limit.
    headers.extend(denial.map(|it| (REASON_HEADER, it.reason().to_string())));
    headers.extend(decisions.iter().any(Decision::banned).then(|| (BANNED_HEADER, "true".into())));
    RateLimitResponse {
        overall_code: code(denial.is_none()),
        statuses: Vec::new(),
        response_headers_to_add: headers.into_iter().map(header).collect(),
    }
}

/// Denies each of that many descriptors.
pub(super) fn misconfigured(cause: &Misconfigured, descriptors: usize) -> RateLimitResponse {
    let denied = DescriptorStatus { code: code(false), ..DescriptorStatus::default() };
    RateLimitResponse {
        overall_code: code(false),
        statuses: vec![denied; descriptors],
        response_headers_to_add: cause.headers().map(header).into(),
    }
}

/// Denies a call that was not read, and so has no statuses.
pub(super) fn overloaded() -> RateLimitResponse {
    let retry_after = Overloaded::RETRY_AFTER.as_secs().to_string();
    let headers = [(REASON_HEADER, OVERLOADED.into()), ("retry-after", retry_after)];
    RateLimitResponse {
        overall_code: code(false),
        statuses: Vec::new(),
        response_headers_to_add: headers.map(header).into(),
    }
}

fn header((key, value): (&str, String)) -> HeaderValue {
    HeaderValue { key: key.into(), value }
}

pub(super) fn of_decision(decision: &Decision) -> DescriptorStatus {
    let (name, window_ms) = decision.quota();
    let (unit, windows_in_unit) = match window_ms {
        1..=1000 if 1000 % window_ms == 0 => (Unit::Second, 1000 / window_ms),
        60_000 => (Unit::Minute, 1),
        3_600_000 => (Unit::Hour, 1),
        DAY_MS => (Unit::Day, 1),
        // These are also the lengths that a `calendarWindow` states, and that Envoy takes them for.
        WEEK_MS => (Unit::Week, 1),
        MONTH_MS => (Unit::Month, 1),
        YEAR_MS => (Unit::Year, 1),
        _ => (Unit::Unknown, 1),
    };
    let limit = |limit: u64| RateLimit {
        requests_per_unit: narrow(limit.saturating_mul(windows_in_unit)),
        unit: unit.into(),
        name: name.into(),
    };
    DescriptorStatus {
        code: code(decision.allowed()),
        current_limit: decision.limit().map(limit),
        limit_remaining: decision.remaining().map_or(0, narrow),
        duration_until_reset: decision.retry_after_ms().or(decision.reset_after_ms()).map(seconds),
    }
}

/// For a descriptor that gives back, and so is never denied.
pub(super) fn of_levels(levels: &[RuleLevel]) -> DescriptorStatus {
    let enforced = levels.iter().filter(|level| !level.state().is_shadow());
    let tightest = enforced.min_by_key(|level| level.remaining());
    DescriptorStatus {
        code: code(true),
        current_limit: None,
        limit_remaining: tightest.map_or(0, |level| narrow(level.remaining())),
        duration_until_reset: tightest.map(|level| seconds(level.reset_after_ms())),
    }
}

/// Every denial is `OVER_LIMIT`, since Envoy lets a request in after an error.
fn code(allowed: bool) -> i32 {
    if allowed { Code::Ok } else { Code::OverLimit }.into()
}

fn narrow(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

/// Envoy reads only the whole seconds, and protobuf allows 10,000 years of them.
fn seconds(ms: u64) -> prost_types::Duration {
    prost_types::Duration { seconds: ms.div_ceil(1000).min(315_576_000_000) as i64, nanos: 0 }
}
