//! What a decision rested on, rule by rule, and what is left.

use alloc::{collections::BTreeMap, string::String};

use serde::Serialize;
use smol_str::SmolStr;

/// Which state is meant, and under which amounts.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct StateName {
    /// The rule's name.
    pub(crate) rule: SmolStr,
    /// The rule's kind, such as `tokenBucket`.
    pub(crate) kind: &'static str,
    /// The attributes of the rule's key, with their values.
    pub(crate) key: BTreeMap<String, String>,
    /// The override in force, counted from 0.
    #[serde(rename = "override")]
    pub(crate) override_index: Option<usize>,
    /// Whether the rule only reports.
    pub(crate) shadow: bool,
}

impl StateName {
    /// The rule's name.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// The rule's kind, such as `tokenBucket`.
    pub fn kind(&self) -> &str {
        self.kind
    }

    /// The attributes of the rule's key, with their values.
    pub fn key(&self) -> impl Iterator<Item = (&str, &str)> {
        self.key.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The override in force, counted from 0.
    pub fn override_index(&self) -> Option<usize> {
        self.override_index
    }

    /// Whether the rule only reports.
    pub fn is_shadow(&self) -> bool {
        self.shadow
    }
}

/// What one rule said of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum RuleVerdict {
    /// It had room. It was charged only if all the others had too.
    Allow,
    /// It had no room.
    Deny,
    /// An override lifted it.
    Unlimited,
}

/// One rule's part in a decision.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RuleExplanation {
    #[serde(flatten)]
    pub(crate) state: StateName,
    /// What the rule had to hold, with every mention counted.
    pub(crate) cost: u64,
    /// The capacity or limit in force.
    pub(crate) limit: Option<u64>,
    /// The tokens left before the request, with any fraction. Debt is below zero.
    pub(crate) before: Option<f64>,
    /// The tokens left after it.
    pub(crate) after: Option<f64>,
    /// What the rule said.
    pub(crate) verdict: RuleVerdict,
    /// If it denied, the least wait after which it would not, unless it always would.
    pub(crate) retry_after_ms: Option<u64>,
    /// How long it asked for the request to be held.
    pub(crate) delay_ms: u64,
    /// For how much longer the key is banned. It is left out if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) banned_for_ms: Option<u64>,
}

impl RuleExplanation {
    /// The rule, the key and the override in force.
    pub fn state(&self) -> &StateName {
        &self.state
    }

    /// What the rule had to hold, with every mention counted.
    pub fn cost(&self) -> u64 {
        self.cost
    }

    /// The capacity or limit in force. `None` if the rule was lifted.
    pub fn limit(&self) -> Option<u64> {
        self.limit
    }

    /// The tokens left before the request, with any fraction. `None` if the rule was lifted.
    pub fn before(&self) -> Option<f64> {
        self.before
    }

    /// The tokens left after it.
    pub fn after(&self) -> Option<f64> {
        self.after
    }

    /// What the rule said.
    pub fn verdict(&self) -> RuleVerdict {
        self.verdict
    }

    /// If it denied, the least wait after which it would not. `None` if it always would.
    pub fn retry_after_ms(&self) -> Option<u64> {
        self.retry_after_ms
    }

    /// How long it asked for the request to be held.
    pub fn delay_ms(&self) -> u64 {
        self.delay_ms
    }

    /// For how much longer the key is banned, if it is.
    pub fn banned_for_ms(&self) -> Option<u64> {
        self.banned_for_ms
    }
}

/// What one rule has left for one key.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct RuleLevel {
    #[serde(flatten)]
    pub(crate) state: StateName,
    /// The whole tokens left.
    pub(crate) remaining: u64,
    /// The tokens left, with any fraction. Debt is below zero.
    pub(crate) tokens: f64,
    /// The capacity or limit in force.
    pub(crate) limit: u64,
    /// The time until the rule is unused again.
    pub(crate) reset_after_ms: u64,
    /// For how much longer the key is banned. It is left out if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) banned_for_ms: Option<u64>,
}

impl RuleLevel {
    /// The rule, the key and the override in force.
    pub fn state(&self) -> &StateName {
        &self.state
    }

    /// The whole tokens left.
    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    /// The tokens left, with any fraction. Debt is below zero.
    pub fn tokens(&self) -> f64 {
        self.tokens
    }

    /// The capacity or limit in force.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// The time until the rule is unused again.
    pub fn reset_after_ms(&self) -> u64 {
        self.reset_after_ms
    }

    /// For how much longer the key is banned, if it is.
    pub fn banned_for_ms(&self) -> Option<u64> {
        self.banned_for_ms
    }
}
