//! Whom a change of config hurts, and whom it helps.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use serde::Serialize;
use tokenweir_core::{
    Gateway, Policy, Reason, RequestError, Totals,
    driver::{Charge, Detail, LoneCharge, Moment},
};
use tokenweir_logs::{Halt, LogError, Needs, Reading, Row, RowSource, Visitor};

use crate::add_needs;

/// How two configs differ on the same requests. An unknown client's request counts as denied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DiffReport {
    /// The requests that the old config allows and the new one denies.
    pub newly_denied: u64,
    /// The requests that the old config denies and the new one allows.
    pub newly_allowed: u64,
    /// All decisions under the old config.
    pub old: Totals,
    /// All decisions under the new config.
    pub new: Totals,
    /// Each client for which any decision changes.
    pub clients: BTreeMap<String, Change>,
    /// Each rule that newly denies a request, or that denied one which is newly allowed.
    pub rules: BTreeMap<String, Change>,
    /// How the logs were read.
    #[serde(flatten)]
    pub reading: Reading,
}

/// The decisions that change for one client, or through one rule.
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
    let mut both = Both {
        new_policy: new,
        gateways: [old, new].map(|policy| Gateway::new(policy.clone())),
        totals: [Totals::default(); 2],
        all: Change::default(),
        clients: HashMap::new(),
        rules: HashMap::new(),
    };
    let reading = rows.scan_resolved(&needs, old, &mut both)?;
    Ok(DiffReport {
        newly_denied: both.all.newly_denied,
        newly_allowed: both.all.newly_allowed,
        old: both.totals[0],
        new: both.totals[1],
        clients: both.clients.into_iter().collect(),
        rules: both.rules.into_iter().collect(),
        reading,
    })
}

/// The old config's gateway and the new one's, and where they have differed.
struct Both<'p> {
    new_policy: &'p Policy,
    gateways: [Gateway; 2],
    totals: [Totals; 2],
    all: Change,
    clients: HashMap<String, Change>,
    rules: HashMap<String, Change>,
}

impl Both<'_> {
    /// Counts a row. If only one config denies it, gives the index of that one.
    #[inline]
    fn count(&mut self, [before, after]: [Reason; 2]) -> Option<usize> {
        self.totals[0].count(before);
        self.totals[1].count(after);
        (before.allows() != after.allows()).then_some(usize::from(before.allows()))
    }

    fn count_change(&mut self, denying: usize, rule: Option<usize>, client: &str, time: u64) {
        let count = |change: &mut Change| change.count(denying == 0, time);
        count(&mut self.all);
        count(self.clients.entry_ref(client).or_default());
        if let Some(rule) = rule {
            count(
                self.rules
                    .entry_ref(self.gateways[denying].policy().rules()[rule].name())
                    .or_default(),
            );
        }
    }
}

impl Visitor for Both<'_> {
    #[inline]
    fn gateway(&mut self) -> &mut Gateway {
        &mut self.gateways[0]
    }

    #[inline(always)]
    fn lone_charge(&mut self, old: &LoneCharge<'_>, time: u64) -> bool {
        let Some(new) = old.under(self.new_policy) else { return false };
        let (before, _) = self.gateways[0].settle_lone(old, time);
        let (after, _) = self.gateways[1].settle_lone(&new, time);
        if let Some(denying) = self.count([before.lone_reason(), after.lone_reason()]) {
            self.count_change(
                denying,
                Some([before.rule(), after.rule()][denying]),
                &old.client(),
                time,
            );
        }
        true
    }

    fn row(&mut self, row: &Row<'_>) -> Result<(), Halt> {
        let reasons = settle_both(&mut self.gateways, row)?;
        if let Some(denying) = self.count(reasons) {
            let rule = self.gateways[denying].bill().denial().map(Charge::rule);
            self.count_change(denying, rule, row.client(), row.timestamp_ms());
        }
        Ok(())
    }
}

/// A row that either config cannot decide is charged under neither, so that both see the same rows.
#[inline]
fn settle_both([old, new]: &mut [Gateway; 2], row: &Row<'_>) -> Result<[Reason; 2], RequestError> {
    if row.is_recorded() {
        let [before, after] = [old, new].map(|gateway| row.settle(gateway, Detail::Verdicts));
        return Ok([before?, after?]);
    }
    let (request, moment) = (row.request(), Moment::at(row.timestamp_ms()));
    let mut after = Ok(Reason::Ok);
    let before = old.settle_adjusted(&request, moment, Detail::Verdicts, |bill, _| {
        after = new.settle(&request, Detail::Verdicts);
        if after.is_err() {
            bill.retain(|_| false);
        }
    })?;
    Ok([before, after?])
}
