//! Whom a change of config hurts, and whom it helps.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;
use tokenweir_core::{
    Policy, Totals,
    driver::{KeyMap, Outcome},
};
use tokenweir_logs::{LogError, Needs, Reading, RowSource};

use crate::{
    BannedKey, Bans, Observer, Replayed, UnmetChange, add_needs, coverage::Coverage, replay_under,
};

/// How two configs differ on the same requests. A blocked request, or an unknown client's, counts
/// as denied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DiffReport {
    /// The requests that the old config allows and the new one denies.
    pub newly_denied: u64,
    /// The same, with each client's requests of a second spread evenly over it. It is there only
    /// if all times are whole seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newly_denied_if_spread: Option<u64>,
    /// The requests that the old config denies and the new one allows.
    pub newly_allowed: u64,
    /// All decisions under the old config.
    pub old: Totals,
    /// All decisions under the new config.
    pub new: Totals,
    /// Each client for which any decision changes.
    pub clients: BTreeMap<String, Change>,
    /// Each rule or block that newly denies a request, or that denied one which is newly allowed.
    pub rules: BTreeMap<String, Change>,
    /// Each key that an enforced rule of the old config bans, the longest banned first.
    pub old_banned_keys: Vec<BannedKey>,
    /// The same under the new config.
    pub new_banned_keys: Vec<BannedKey>,
    /// Each change between the configs that no row met. The counts say nothing about these.
    pub unmet_changes: Vec<UnmetChange>,
    /// How the logs were read.
    #[serde(flatten)]
    pub reading: Reading,
}

/// The decisions that change for one client, or through one rule or block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Change {
    /// The requests that only the new config denies.
    pub newly_denied: u64,
    /// The requests that only the new config allows.
    pub newly_allowed: u64,
    /// The time of the earliest that only the new config denies.
    pub first_newly_denied_ms: Option<u64>,
}

impl Change {
    fn count(&mut self, is_now_allowed: bool, time: u64) {
        if is_now_allowed {
            self.newly_allowed += 1;
        } else {
            self.newly_denied += 1;
            self.first_newly_denied_ms = Some(self.first_newly_denied_ms.unwrap_or(time).min(time));
        }
    }
}

/// Decides each row under both configs, in one pass.
///
/// ```
/// use tokenweir_core::Policy;
/// use tokenweir_logs::{Log, Logs, ReadOptions};
///
/// let old = Policy::parse("plan=p capacity=2 refill=1\nclient=acme plan=p")?;
/// let new = Policy::parse("plan=p capacity=1 refill=1\nclient=acme plan=p")?;
/// let log = Log::from_bytes("requests.csv", b"0,acme,GET,/\n100,acme,GET,/");
/// let report = tokenweir_analysis::diff(&old, &new, &mut Logs::new([log], ReadOptions::default()))?;
/// assert_eq!(report.clients["acme"].newly_denied, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn diff(old: &Policy, new: &Policy, rows: &mut impl RowSource) -> Result<DiffReport, LogError> {
    let needs = [old, new].into_iter().fold(Needs::new(), add_needs);
    let mut changes = Changes::new([old, new]);
    let Replayed { reading, if_spread } = replay_under([old, new], rows, &needs, &mut changes)?;
    Ok(DiffReport {
        newly_denied: changes.all.newly_denied,
        newly_denied_if_spread: if_spread.map(|totals| totals.newly_denied),
        newly_allowed: changes.all.newly_allowed,
        old: changes.totals[0],
        new: changes.totals[1],
        clients: changes.clients.iter().map(|(id, &change)| (id.text(), change)).collect(),
        rules: changes.rules.into_iter().map(|(name, change)| (name.to_owned(), change)).collect(),
        old_banned_keys: changes.bans[0].report(old, false),
        new_banned_keys: changes.bans[1].report(new, false),
        unmet_changes: changes.coverage.unmet_changes(),
        reading,
    })
}

/// Where the old config and the new one have differed.
#[derive(Clone)]
struct Changes<'p> {
    policies: [&'p Policy; 2],
    /// The old config's verdicts on the rows that the new one is yet to decide.
    old_verdicts: VecDeque<Verdict<'p>>,
    totals: [Totals; 2],
    bans: [Bans; 2],
    all: Change,
    clients: KeyMap<Change>,
    rules: BTreeMap<&'p str, Change>,
    coverage: Coverage<'p>,
}

#[derive(Clone, Copy)]
struct Verdict<'p> {
    allows: bool,
    /// The rule or the block that its decision names.
    denier: Option<&'p str>,
}

impl<'p> Changes<'p> {
    fn new(policies: [&'p Policy; 2]) -> Self {
        Self {
            policies,
            old_verdicts: VecDeque::new(),
            totals: [Totals::default(); 2],
            bans: Default::default(),
            all: Change::default(),
            clients: KeyMap::default(),
            rules: BTreeMap::new(),
            coverage: Coverage::new(policies),
        }
    }

    fn count_change(&mut self, [old, new]: [Verdict<'p>; 2], outcome: &Outcome<'_>) {
        let count = |change: &mut Change| change.count(new.allows, outcome.now_ms);
        count(&mut self.all);
        count(self.clients.get_or_default(outcome.bill.client));
        if let Some(name) = old.denier.or(new.denier) {
            count(self.rules.entry(name).or_default());
        }
    }
}

impl Observer for Changes<'_> {
    #[inline(always)]
    fn decided(&mut self, config: usize, outcome: &Outcome<'_>) {
        self.totals[config].count(outcome.reason);
        self.coverage.note(config, &outcome.bill);
        if !outcome.reason.allows() {
            outcome
                .settled()
                .for_each(|(charge, answer)| self.bans[config].count(charge, answer, outcome));
        }
        let policy = self.policies[config];
        let rule = outcome.denial().map(|(charge, _)| &policy.rules()[charge.rule as usize].name);
        let denier = rule.or(outcome.blocker(policy)).map(|name| name.as_str());
        let verdict = Verdict { allows: outcome.reason.allows(), denier };
        if config == 0 {
            self.old_verdicts.push_back(verdict);
        } else if let Some(old) = self.old_verdicts.pop_front()
            && old.allows != verdict.allows
        {
            self.count_change([old, verdict], outcome);
        }
    }
}
