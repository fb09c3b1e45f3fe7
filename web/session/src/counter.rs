//! Takes the decisions of a replay, row by row.

use tokenweir_analysis::{Observer, Origin, ReplayOptions, Replayer, route_of};
use tokenweir_core::{Policy, driver};
use tokenweir_web_model::protocol::{Held, Outcome, Retries};

use crate::bans::Bans;
use crate::checkpoints::Checkpoints;
use crate::groups::Grouper;
use crate::log::Log;
use crate::sharing::Sharing;
use crate::verdicts::{Verdicts, objector_name};

/// What has a lane for each of its values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lanes<'a> {
    Client,
    /// The path, with parameters for its ids.
    Route,
    /// The rule or block that denied the request.
    Rule,
    Attribute(&'a str),
}

impl<'a> Lanes<'a> {
    pub(crate) fn of(name: &'a str) -> Self {
        match name {
            "" => Self::Client,
            "route" => Self::Route,
            "rule" => Self::Rule,
            _ => Self::Attribute(name),
        }
    }

    pub(crate) fn added_to(self, mut options: ReplayOptions) -> ReplayOptions {
        if let Self::Attribute(name) = self {
            options.by = vec![name.into()];
        }
        options
    }
}

#[derive(Clone)]
pub(crate) struct Counter<'a> {
    log: &'a Log,
    policy: &'a Policy,
    lanes_by: Lanes<'a>,
    /// For each id of the log, its client. The addresses of one IPv6 network are one.
    client_of_id: Vec<Option<u32>>,
    route: String,
    pub(crate) verdicts: Verdicts,
    pub(crate) clients: Grouper,
    pub(crate) lanes: Grouper,
    pub(crate) sharing: Sharing,
    pub(crate) bans: Bans,
    pub(crate) held: Held,
    pub(crate) retries: Retries,
    pub(crate) checkpoints: Checkpoints,
}

impl<'a> Counter<'a> {
    pub(crate) fn new(log: &'a Log, policy: &'a Policy, lanes_by: Lanes<'a>) -> Self {
        let rows = log.table.len();
        let (route, lanes, bans, held, retries) = Default::default();
        Self {
            log,
            policy,
            lanes_by,
            client_of_id: vec![None; log.table.clients().len()],
            route,
            verdicts: Verdicts::with_capacity(rows),
            clients: Grouper::with_capacity(rows),
            lanes,
            sharing: Sharing::new(policy),
            bans,
            held,
            retries,
            checkpoints: Checkpoints::new(policy, rows),
        }
    }

    #[inline(never)]
    fn add_to_lane(&mut self, row: usize, origin: Origin<'_>) {
        let value = match self.lanes_by {
            Lanes::Route => {
                route_of(self.log.table.row(row).path(), &mut self.route);
                &self.route
            }
            Lanes::Rule => {
                let first = self.verdicts.objectors(row).first();
                first.map_or("", |&objector| objector_name(self.policy, objector))
            }
            _ => str::from_utf8(origin.group()).unwrap_or_default(),
        };
        let lane = self.lanes.number(value);
        self.lanes.add(row, lane);
    }
}

impl Observer for Counter<'_> {
    const WANTS_SPREAD: bool = false;

    #[inline(always)]
    fn decided(&mut self, _config: usize, decided: &driver::Outcome<'_>, origin: Origin<'_>) {
        let row = origin.number as usize;
        let attempt = self.log.try_of(row);
        let outcome = self.verdicts.add(row, decided, attempt.is_last, self.policy);
        let client = *self.client_of_id[self.log.table.client_index(row)]
            .get_or_insert_with(|| self.clients.number(&decided.bill.client.text()));
        self.clients.add(row, client);
        self.sharing.note(client, decided);
        if self.lanes_by != Lanes::Client {
            self.add_to_lane(row, origin);
        }
        if decided.answers.iter().any(|answer| answer.penalty.ban_ms().is_some()) {
            self.bans.note(row, client as usize, decided);
        }
        if matches!(outcome, Outcome::Held | Outcome::ShadowDenied) && decided.delay_ms() > 0 {
            let Held { count, longest_ms } = self.held;
            self.held = Held { count: count + 1, longest_ms: longest_ms.max(decided.delay_ms()) };
        }
        if attempt.earlier > 0 {
            self.retries.sent += 1;
            self.retries.rescued += u64::from(outcome.passed());
        }
    }

    fn passed(&mut self, rows: u64, replayer: &Replayer) {
        self.checkpoints.offer(rows as usize, replayer);
    }
}
