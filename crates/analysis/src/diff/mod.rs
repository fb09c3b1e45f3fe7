//! Whom a change of config hurts, and whom it helps.

mod gate;
mod pairs;
mod report;

use std::collections::BTreeMap;

use tokenweir_core::{
    Policy, Totals,
    driver::{KeyMap, Outcome},
};
use tokenweir_logs::{LogError, Needs, RowSource};

use self::pairs::Pairs;
pub use self::{
    gate::{Gate, GateVerdict},
    report::{Change, DelayChange, DiffReport, GroupChange},
};
use crate::{
    Bans, Observer, Origin, ReplayOptions, Replayed, coverage::Coverage, delays::Delays,
    groups::Groups, nginx::count_unfollowed, replay_under, timeline::Series,
};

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
    diff_with(old, new, &ReplayOptions::default(), rows)
}

/// Like [`diff`], for a report on some of the rows, by groups, or with retries.
pub fn diff_with(
    old: &Policy,
    new: &Policy,
    options: &ReplayOptions,
    rows: &mut impl RowSource,
) -> Result<DiffReport, LogError> {
    let setup = options.setup(&[old, new], Needs::new(), rows)?;
    let mut changes = Changes::new([old, new], !setup.lens.by.is_empty());
    let Replayed { mut reading, if_spread, left_out_rows, retries } =
        replay_under([old, new], rows, &setup, &mut changes)?;
    for policy in [old, new] {
        count_unfollowed(policy, &setup, rows, &mut reading)?;
    }
    let groups = changes.groups.take().map(|groups| {
        let measure = |it: &GroupChange| (it.newly_denied, it.newly_allowed, it.requests);
        let all = groups.into_report(&setup.lens.by, measure);
        all.map(|(by, counts)| GroupChange { by, ..counts }).collect()
    });
    let mut retries = retries.into_iter();
    Ok(DiffReport {
        newly_denied: changes.all.newly_denied,
        newly_denied_if_spread: if_spread.map(|totals| totals.newly_denied),
        newly_allowed: changes.all.newly_allowed,
        old: changes.totals[0],
        new: changes.totals[1],
        clients: changes.clients.iter().map(|(id, change)| (id.text(), change.clone())).collect(),
        delayed_clients: changes.delayed_clients(),
        rules: changes.rules.into_iter().map(|(name, change)| (name.to_owned(), change)).collect(),
        old_banned_keys: changes.bans[0].report(old, false),
        new_banned_keys: changes.bans[1].report(new, false),
        unmet_changes: changes.coverage.unmet_changes(),
        groups,
        grouped_by: setup.lens.by.clone(),
        old_delays: changes.delays[0].report(&[old, new]),
        new_delays: changes.delays[1].report(&[old, new]),
        old_retries: retries.next(),
        new_retries: retries.next(),
        timeline: changes.timeline.into_timeline(["unchanged", "newlyDenied", "newlyAllowed"]),
        left_out_rows,
        gate: None,
        reading,
    })
}

/// Where the old config and the new one have differed.
#[derive(Clone)]
struct Changes<'p> {
    policies: [&'p Policy; 2],
    verdicts: Pairs<Verdict<'p>>,
    totals: [Totals; 2],
    bans: [Bans; 2],
    delays: [Delays; 2],
    all: Change,
    clients: KeyMap<Change>,
    rules: BTreeMap<&'p str, Change>,
    groups: Option<Groups<GroupChange>>,
    timeline: Series<3>,
    coverage: Coverage<'p>,
}

#[derive(Clone, Copy)]
struct Verdict<'p> {
    allows: bool,
    /// The rule or the block that its decision names.
    denier: Option<&'p str>,
    /// That of the row's last try.
    time: u64,
}

impl<'p> Changes<'p> {
    fn new(policies: [&'p Policy; 2], has_groups: bool) -> Self {
        Self {
            policies,
            verdicts: Pairs::default(),
            totals: [Totals::default(); 2],
            bans: Default::default(),
            delays: Default::default(),
            all: Change::default(),
            clients: KeyMap::default(),
            rules: BTreeMap::new(),
            groups: has_groups.then(Groups::default),
            timeline: Series::default(),
            coverage: Coverage::new(policies),
        }
    }

    fn count_change(
        &mut self,
        [old, new]: [Verdict<'p>; 2],
        outcome: &Outcome<'_>,
        origin: Origin<'_>,
    ) {
        let count = |change: &mut Change| change.count(new.allows, new.time);
        count(&mut self.all);
        let client = self.clients.get_or_default(outcome.bill.client);
        if client.newly_denied + client.newly_allowed == 0 {
            client.user_agent = origin.user_agent();
        }
        count(client);
        if let Some(name) = old.denier.or(new.denier) {
            count(self.rules.entry(name).or_default());
        }
    }

    fn delayed_clients(&self) -> BTreeMap<String, DelayChange> {
        let mut all = BTreeMap::<_, DelayChange>::new();
        self.delays[0].clients().for_each(|(id, held)| all.entry(id).or_default().old = held);
        self.delays[1].clients().for_each(|(id, held)| all.entry(id).or_default().new = held);
        all.retain(|_, change| change.old != change.new);
        all
    }
}

impl Observer for Changes<'_> {
    #[inline(always)]
    fn decided(&mut self, config: usize, outcome: &Outcome<'_>, origin: Origin<'_>) {
        self.totals[config].count(outcome.reason);
        self.coverage.note(config, &outcome.bill);
        self.delays[config].count(outcome);
        if !outcome.reason.allows() {
            self.bans[config].count_all(outcome);
        }
        let policy = self.policies[config];
        let rule = outcome.denial().map(|(charge, _)| &policy.rules()[charge.rule as usize].name);
        let denier = rule.or(outcome.blocker(policy)).map(|name| name.as_str());
        let verdict = Verdict { allows: outcome.reason.allows(), denier, time: outcome.now_ms };
        let Some([old, new]) = self.verdicts.add(origin.number, config, verdict) else { return };

        let (is_denied, is_allowed) = (old.allows && !new.allows, new.allows && !old.allows);
        self.timeline.count(new.time, usize::from(is_denied) + 2 * usize::from(is_allowed));
        if is_denied || is_allowed {
            self.count_change([old, new], outcome, origin);
        }
        if let Some(groups) = &mut self.groups {
            for share in origin.shares() {
                let group = groups.of(share);
                group.requests += 1;
                group.newly_denied += u64::from(is_denied);
                group.newly_allowed += u64::from(is_allowed);
            }
        }
    }

    fn tried(&mut self, config: usize, outcome: &Outcome<'_>, _origin: Origin<'_>) {
        self.bans[config].count_all(outcome);
    }
}
