//! Who was banned, by which rule, how often and for how long.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;
use tokenweir_core::{
    Policy,
    driver::{Answer, Charge, CompactSort, KeyMap, Outcome, Penalty},
    limits::MAX_REPORTED,
};

/// The bans of one key under one rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BannedKey {
    /// The rule that banned it.
    pub rule: String,
    /// The value of each attribute in the rule's key.
    pub key: BTreeMap<String, String>,
    /// The client whose request began the first ban.
    pub client: String,
    /// How many bans began.
    pub bans: u64,
    /// Their whole length, also where the last runs past the end of the logs.
    pub banned_ms: u64,
    /// The length of the longest.
    pub longest_ms: u64,
    /// When the first began.
    pub first_ban_ms: u64,
    /// The requests that met a ban, with those that began one.
    pub denied: u64,
}

/// By a rule's index, each key that it has banned.
#[derive(Clone, Debug, Default)]
pub struct Bans(BTreeMap<u32, KeyMap<BannedKey>>);

impl Bans {
    /// Takes note of a charge, if its key is banned.
    #[inline(always)]
    pub fn count(&mut self, charge: &Charge, answer: &Answer, outcome: &Outcome<'_>) {
        if answer.penalty.ban_ms().is_some() {
            self.count_banned(charge, answer, outcome);
        }
    }

    /// Takes note of each charge of a request.
    pub(crate) fn count_all(&mut self, outcome: &Outcome<'_>) {
        outcome.settled().for_each(|(charge, answer)| self.count(charge, answer, outcome));
    }

    #[cold]
    fn count_banned(&mut self, charge: &Charge, answer: &Answer, outcome: &Outcome<'_>) {
        let banned =
            self.0.entry(charge.rule).or_default().get_or_default(outcome.bill.key(charge));
        // The request that began it may not be among the rows that are reported.
        if banned.denied == 0 {
            (banned.client, banned.first_ban_ms) = (outcome.bill.client.text(), answer.clock);
        }
        banned.denied += 1;
        if let Penalty::BanBegins(length_ms) = answer.penalty {
            banned.bans += 1;
            banned.banned_ms = banned.banned_ms.saturating_add(length_ms).min(MAX_REPORTED);
            banned.longest_ms = banned.longest_ms.max(length_ms);
        }
    }

    /// The keys that shadow rules banned, or else enforced ones, the longest banned first.
    pub fn report(&self, policy: &Policy, of_shadows: bool) -> Vec<BannedKey> {
        let rules = self.0.iter().map(|(&index, keys)| (&policy.rules()[index as usize], keys));
        let mut all = Vec::new();
        for (rule, keys) in rules.filter(|(rule, _)| rule.is_shadow == of_shadows) {
            all.extend(keys.iter().map(|(key, banned)| BannedKey {
                rule: rule.name.to_string(),
                key: rule.key_names.iter().map(ToString::to_string).zip(key.values()).collect(),
                ..banned.clone()
            }));
        }
        all.compact_sort_by(|a, b| order(a).cmp(&order(b)));
        all
    }
}

fn order(it: &BannedKey) -> impl Ord {
    (Reverse(it.banned_ms), it.first_ban_ms, &it.rule, &it.key)
}
