//! Whom a change of config hurts, and whom it helps.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use serde::Serialize;
use tokenweir_core::{
    Gateway, Policy, Reason, RequestError, Totals,
    driver::{Detail, Moment},
};
use tokenweir_logs::{LogError, Needs, Reading, Row, RowSource};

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
    let mut gateways = [old, new].map(|policy| Gateway::new(policy.clone()));
    let mut totals = [Totals::default(); 2];
    let mut all = Change::default();
    let (mut clients, mut rules) =
        (HashMap::<String, Change>::new(), HashMap::<String, Change>::new());

    let reading = rows.scan(&needs, |row| {
        let [before, after] = settle_both(&mut gateways, row)?;
        totals[0].count(before);
        totals[1].count(after);
        if before.allows() != after.allows() {
            let count = |change: &mut Change| change.count(after.allows(), row.timestamp_ms());
            count(&mut all);
            count(clients.entry_ref(row.client()).or_default());
            let denying = &gateways[usize::from(before.allows())];
            if let Some(denial) = denying.bill().denial() {
                count(rules.entry_ref(denying.policy().rules()[denial.rule()].name()).or_default());
            }
        }
        Ok(())
    })?;

    Ok(DiffReport {
        newly_denied: all.newly_denied,
        newly_allowed: all.newly_allowed,
        old: totals[0],
        new: totals[1],
        clients: clients.into_iter().collect(),
        rules: rules.into_iter().collect(),
        reading,
    })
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
