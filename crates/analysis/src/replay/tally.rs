//! Counts outcomes. Nothing here allocates for a row.

use std::collections::BTreeMap;

use tokenweir_core::{Policy, Reason, Totals, driver::Outcome, limits::MAX_REPORTED};
use tokenweir_logs::{Notice, NoticeKind, Reading};

use super::{
    GroupReport, ReplayReport, ResourceReport, RuleReport, WorstMinute, blocks::Blocks,
    clients::Clients,
};
use crate::{
    Bans, BusiestSpan, Observer, Origin,
    delays::Delays,
    groups::Groups,
    timeline::{Busiest, Series},
};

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
    /// Where each is enforced, and where it only reports.
    rules: Vec<[RuleTally; 2]>,
    resources: Vec<ResourceReport>,
    denials: Busiest<MINUTE_MS>,
    delays: Delays,
    timeline: Series<2>,
    by: Vec<String>,
    groups: Groups<GroupReport>,
}

#[derive(Clone, Copy, Debug, Default)]
struct RuleTally {
    report: RuleReport,
    /// The last bills that were counted, since one may charge a rule under two keys.
    last_met: u64,
    last_over: u64,
}

impl Tally {
    pub(super) fn new(policy: &Policy, by: &[String]) -> Self {
        Self {
            totals: Totals::default(),
            store_unavailable: 0,
            degraded: 0,
            bills: 0,
            clients: Clients::default(),
            bans: Bans::default(),
            blocks: Blocks::new(policy),
            rules: vec![Default::default(); policy.rules().len()],
            resources: vec![ResourceReport::default(); policy.resource_names().len()],
            denials: Busiest::default(),
            delays: Delays::default(),
            timeline: Series::default(),
            by: by.to_vec(),
            groups: Groups::default(),
        }
    }

    pub(super) fn into_report(self, policy: &Policy, mut reading: Reading) -> ReplayReport {
        let (mut rules, mut shadow_rules) = (BTreeMap::new(), BTreeMap::new());
        for (rule, tallies) in policy.rules().iter().zip(self.rules) {
            let [enforced, shadow] = tallies.map(|it| it.report);
            let has_reported = rule.is_shadow || shadow.requests > 0;
            if has_reported {
                shadow_rules.insert(
                    rule.name.to_string(),
                    RuleReport { denied: shadow.over_limit, ..shadow },
                );
            }
            if !has_reported || enforced.requests > 0 {
                rules.insert(rule.name.to_string(), enforced);
            }
        }
        let resources = policy.resource_names().map(str::to_owned).zip(self.resources);
        if self.bills > 0 && self.totals.unknown_client() == self.bills {
            reading.notices.push(all_unknown_notice());
        }
        let (clients, unknown_clients) = self.clients.into_reports(&self.delays);
        let BusiestSpan { start_ms, requests: denied } = self.denials.into_span();
        let groups = self.groups.into_report(&self.by, |it| (it.denied, it.allowed));
        let groups = groups.map(|(by, counts)| GroupReport { by, ..counts });
        let banned_keys = self.bans.report(policy, false);
        ReplayReport {
            allowed: self.totals.allowed(),
            rate_limited: self.totals.rate_limited(),
            rate_limited_if_spread: None,
            unknown_client: self.totals.unknown_client(),
            blocked: self.totals.blocked(),
            store_unavailable: self.store_unavailable,
            degraded: self.degraded,
            worst_minute: (denied > 0).then_some(WorstMinute { start_ms, denied }),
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
            groups: (!self.by.is_empty()).then(|| groups.collect()),
            grouped_by: self.by.clone(),
            delays: self.delays.report(&[policy]),
            retries: None,
            agreement: None,
            unfollowed: None,
            timeline: self.timeline.into_timeline(["allowed", "denied"]),
            left_out_rows: None,
            reading,
        }
    }

    #[inline(never)]
    fn count_groups(&mut self, is_allowed: bool, origin: Origin<'_>) {
        for share in origin.shares() {
            let group = self.groups.of(share);
            let (count, cost) = match is_allowed {
                true => (&mut group.allowed, &mut group.allowed_cost),
                false => (&mut group.denied, &mut group.denied_cost),
            };
            (*count, *cost) = (*count + 1, cost.saturating_add(share.cost).min(MAX_REPORTED));
        }
    }
}

impl Observer for Tally {
    #[inline(always)]
    fn decided(&mut self, _config: usize, outcome: &Outcome<'_>, origin: Origin<'_>) {
        let Outcome { reason, now_ms, .. } = *outcome;
        self.totals.count(reason);
        self.clients.count(&outcome.bill, reason.allows(), now_ms, origin);
        self.timeline.count(now_ms, (!reason.allows()).into());
        self.delays.count(outcome);
        if !self.by.is_empty() {
            self.count_groups(reason.allows(), origin);
        }
        self.blocks.count(outcome);
        self.bills += 1;
        for (charge, answer) in outcome.settled() {
            let rule = &mut self.rules[charge.rule as usize][usize::from(charge.is_shadow)];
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
            self.denials.count(now_ms);
            if let Some((charge, _)) = outcome.denial() {
                self.rules[charge.rule as usize][0].report.denied += 1;
            }
        }
    }

    fn tried(&mut self, _config: usize, outcome: &Outcome<'_>, _origin: Origin<'_>) {
        self.bans.count_all(outcome);
    }

    fn undecided(&mut self, answer: Reason) {
        match answer {
            Reason::StoreUnavailable => self.store_unavailable += 1,
            _ => self.degraded += 1,
        }
    }
}

/// The notice for a replay in which every request came from an unknown client.
pub fn all_unknown_notice() -> Notice {
    let message = "the config lists none of the log's clients: `--default-plan NAME` puts \
                   them on a plan, and `--column client=NAME` takes them from another column";
    Notice::new(NoticeKind::UnknownClients, message)
}
