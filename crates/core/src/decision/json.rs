//! A decision with its fields spelt out, as JSON, TypeScript and OpenAPI have it.

use serde::{Serialize, Serializer};
use smol_str::SmolStr;

use super::{Reason, ResourceExplanation, RuleExplanation};
use crate::LeaseId;

/// The answer to one request. Verdicts are exact, and numbers are at most 2^53 − 1.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub(super) struct Decision<'a> {
    /// Whether the request may go ahead.
    allowed: bool,
    /// Why, or why not.
    reason: Reason,
    /// The whole tokens left in the tightest enforced rule.
    remaining: Option<u64>,
    /// That rule's capacity or limit.
    limit: Option<u64>,
    /// The time until that rule is unused again.
    reset_after_ms: Option<u64>,
    /// If rate-limited, the least wait after which the request would pass, unless it never would.
    retry_after_ms: Option<u64>,
    /// If rate-limited, the denying rule with the longest wait. If blocked, the resource that blocks.
    rule: Option<&'a str>,
    /// How long an allowed request should be held.
    delay_ms: u64,
    /// The shadow rules and blocks that would have denied it.
    shadow_denied: &'a [SmolStr],
    /// Whether it was decided without the store.
    degraded: bool,
    /// `true` if an enforced rule has its key banned. Otherwise it is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    banned: Option<bool>,
    /// What to release or finish when the request ends, if there is anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schemas", schemars(with = "Option<SmolStr>"))]
    lease_id: Option<&'a LeaseId>,
    /// Each rule's part, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    explanation: Option<&'a [RuleExplanation]>,
    /// The resources that the request got, if an explanation was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    resources: Option<&'a [ResourceExplanation]>,
}

impl<'a> From<&'a super::Decision> for Decision<'a> {
    fn from(decision: &'a super::Decision) -> Self {
        Self {
            allowed: decision.allowed(),
            reason: decision.reason(),
            remaining: decision.remaining(),
            limit: decision.limit(),
            reset_after_ms: decision.reset_after_ms(),
            retry_after_ms: decision.retry_after_ms(),
            rule: decision.rule(),
            delay_ms: decision.delay_ms(),
            shadow_denied: decision.shadow_names(),
            degraded: decision.degraded(),
            banned: decision.banned().then_some(true),
            lease_id: decision.lease_id(),
            explanation: decision.explained().map(|it| &*it.rules),
            resources: decision.explained().map(|it| &*it.resources),
        }
    }
}

impl Serialize for super::Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Decision::from(self).serialize(serializer)
    }
}

#[cfg(feature = "schemas")]
impl schemars::JsonSchema for super::Decision {
    fn schema_name() -> alloc::borrow::Cow<'static, str> {
        Decision::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Decision::json_schema(generator)
    }
}
