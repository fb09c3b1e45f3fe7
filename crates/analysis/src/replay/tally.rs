//! Counts outcomes. Nothing here allocates for a row.

use std::{cmp::Reverse, collections::BTreeMap};

use hashbrown::HashMap;
use tokenweir_core::{Policy, Reason, Totals, driver::Outcome};
use tokenweir_logs::{Notice, NoticeKind, Reading};

use super::{
    ReplayReport, ResourceReport, RuleReport, WorstMinute, blocks::Blocks, clients::Clients,
};
use crate::{Bans, Observer};

const MINUTE_MS: u64 = 60_000;

#[derive(Clone, Debug)]
pub(super) struct Tally {
    totals: Totals,
    store_unavailable: u64,
    degraded: u64,
    bills: u64,
    clients: Clients,
    bans: Bans,
    blocks: Blocks,
    rules: Vec<RuleTally>,
    resources: Vec<ResourceReport>,
    minutes: Minutes,
}

#[derive(Clone, Copy, Debug, Default)]
struct RuleTally {
    report: RuleReport,
    /// The last bills that were counted, since one may charge a rule under two keys.
    last_met: u64,
    last_over: u64,
}

impl Tally {
    pub(super) fn new(policy: &Policy) -> Self {
        Self {
            totals: Totals::default(),
            store_unavailable: 0,
            degraded: 0,
            bills: 0,
            clients: Clients::default(),
            bans: Bans::default(),
            blocks: Blocks::new(policy),
            rules: vec![RuleTally::default(); policy.rules().len()],
            resources: vec![ResourceReport::default(); policy.resource_names().len()],
            minutes: Minutes::default(),
        }
    }

    pub(super) fn into_report(self, policy: &Policy, mut reading: Reading) -> ReplayReport {
        let (mut rules, mut shadow_rules) = (BTreeMap::new(), BTreeMap::new());
        for (rule, RuleTally { report, .. }) in policy.rules().iter().zip(self.rules) {
            let name = rule.name.to_string();
            if rule.is_shadow {
                shadow_rules.insert(name, RuleReport { denied: report.over_limit, ..report });
            } else {
                rules.insert(name, report);
            }
        }
        let resources = policy.resource_names().map(str::to_owned).zip(self.resources);
        if self.bills > 0 && self.totals.unknown_client() == self.bills {
            reading.notices.push(all_unknown_notice());
        }
        let (clients, unknown_clients) = self.clients.into_reports();
        let banned_keys = self.bans.report(policy, false);
        ReplayReport {
            allowed: self.totals.allowed(),
            rate_limited: self.totals.rate_limited(),
            rate_limited_if_spread: None,
            unknown_client: self.totals.unknown_client(),
            blocked: self.totals.blocked(),
            store_unavailable: self.store_unavailable,
            degraded: self.degraded,
            worst_minute: self.minutes.worst(),
            clients,
            unknown_clients,
            rules,
            shadow_rules,
            bans: banned_keys.iter().map(|it| it.bans).sum(),
            banned_keys,
            shadow_banned_keys: self.bans.report(policy, true),
            blocks: self.blocks.reports(false),
            shadow_blocks: self.blocks.reports(true),
            resources: resources.filter(|_| !policy.is_plan_file()).collect(),
            reading,
        }
    }
}

impl Observer for Tally {
    #[inline(always)]
    fn decided(&mut self, _config: usize, outcome: &Outcome<'_>) {
        let Outcome { reason, now_ms, .. } = *outcome;
        self.totals.count(reason);
        self.clients.count(&outcome.bill, reason.allows(), now_ms);
        self.blocks.count(outcome);
        self.bills += 1;
        for (charge, answer) in outcome.settled() {
            let rule = &mut self.rules[charge.rule as usize];
            rule.report.requests += u64::from(rule.last_met != self.bills);
            rule.last_met = self.bills;
            if !answer.verdict.allows() {
                rule.report.over_limit += u64::from(rule.last_over != self.bills);
                rule.last_over = self.bills;
                self.bans.count(charge, answer, outcome);
            }
        }
        for &index in outcome.bill.resources {
            let resource = &mut self.resources[index as usize];
            resource.allowed += u64::from(reason.allows());
            resource.denied += u64::from(!reason.allows());
        }
        if reason == Reason::RateLimited {
            self.minutes.count(now_ms);
            if let Some((charge, _)) = outcome.denial() {
                self.rules[charge.rule as usize].report.denied += 1;
            }
        }
    }

    fn undecided(&mut self, answer: Reason) {
        match answer {
            Reason::StoreUnavailable => self.store_unavailable += 1,
            _ => self.degraded += 1,
        }
    }
}

/// The denials in each minute that has any.
#[derive(Clone, Debug, Default)]
struct Minutes {
    /// The minute of the last denial, and its denials that are not yet in `earlier`.
    current: (u64, u64),
    earlier: HashMap<u64, u64>,
}

impl Minutes {
    #[inline]
    fn count(&mut self, time: u64) {
        if time / MINUTE_MS != self.current.0 {
            self.move_to(time / MINUTE_MS);
        }
        self.current.1 += 1;
    }

    fn move_to(&mut self, minute: u64) {
        let (left, denied) = std::mem::replace(&mut self.current, (minute, 0));
        *self.earlier.entry(left).or_default() += denied;
    }

    fn worst(mut self) -> Option<WorstMinute> {
        self.move_to(0);
        let (minute, denied) =
            self.earlier.into_iter().max_by_key(|&(minute, denied)| (denied, Reverse(minute)))?;
        (denied > 0).then_some(WorstMinute { start_ms: minute * MINUTE_MS, denied })
    }
}

/// The notice for a replay in which every request came from an unknown client.
pub fn all_unknown_notice() -> Notice {
    let message = "the config lists none of the log's clients: `--default-plan NAME` puts \
                   them on a plan, and `--column client=NAME` takes them from another column";
    Notice::new(NoticeKind::UnknownClients, message)
}
