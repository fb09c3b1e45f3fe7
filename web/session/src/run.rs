use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use tokenweir_analysis::text::safe;
use tokenweir_analysis::{ReplayOptions, Replayed, Secrets, replay_under};
use tokenweir_core::driver::Rule;
use tokenweir_logs::{LogError, Needs};
use tokenweir_web_model::protocol::{Held, Retries, Row};

use crate::bans::Bans;
use crate::checkpoints::Checkpoints;
use crate::config::Config;
use crate::counter::{Counter, Lanes};
use crate::figures::Figures;
use crate::groups::Groups;
use crate::levels::Trace;
use crate::listing::Listing;
use crate::log::Log;
use crate::retries::all_tries;
use crate::second_total::SecondTotal;
use crate::timeline::Tallies;
use crate::tune::Tuned;
use crate::verdicts::{Verdicts, objector_name};

/// One log decided under one config, and what has been worked out from that since.
pub(crate) struct Run {
    /// The log as it was read.
    pub(crate) source: Rc<Log>,
    /// The same, with a row for each retry.
    pub(crate) log: Rc<Log>,
    pub(crate) config: Rc<Config>,
    pub(crate) options: ReplayOptions,
    pub(crate) lanes_by: String,
    pub(crate) replayed: Replayed,
    pub(crate) spread: SecondTotal,
    pub(crate) secrets: Secrets,
    pub(crate) verdicts: Verdicts,
    pub(crate) clients: Groups,
    /// For each client, the number of the [circle](crate::sharing) that it is in.
    circles: Vec<u32>,
    /// The lanes, unless they are the clients'.
    pub(crate) other_lanes: Option<Groups>,
    pub(crate) bans: Bans,
    pub(crate) held: Held,
    pub(crate) retries: Retries,
    pub(crate) checkpoints: Checkpoints,
    figures: RefCell<Figures>,
    /// Whether each row of the source passes under the pinned config.
    pub(crate) passes_pinned: Option<Rc<[bool]>>,
    pub(crate) tallies: OnceCell<Tallies>,
    pub(crate) listing: Option<Listing>,
    pub(crate) trace: Option<Trace>,
    pub(crate) tuned: Option<Tuned>,
}

impl Run {
    pub(crate) fn new(
        source: Rc<Log>,
        config: Rc<Config>,
        options: ReplayOptions,
        lanes_by: String,
    ) -> Result<Self, LogError> {
        let (policy, by) = (&config.policy, Lanes::of(&lanes_by));
        let (log, with_retries) = match options.retry.is_empty() {
            true => (source.clone(), None),
            false => {
                all_tries(policy, &options, &source.table).map(|it| (it.0.into(), Some(it.1)))?
            }
        };
        let mut once_each = by.added_to(options.clone());
        once_each.retry.clear();
        let setup = once_each.setup(&[policy], Needs::new().optional("path"), &mut &log.table)?;
        let mut counter = Counter::new(&log, policy, by);
        let replayed = replay_under([policy], &mut &log.table, &setup, &mut counter)?;
        let has_retries = with_retries.is_some();
        let mut replayed = with_retries.unwrap_or(replayed);
        (config.reader.count_unfollowed)(policy, &setup, &source.table, &mut replayed.reading)?;

        let spread = match has_retries {
            true => SecondTotal::default(),
            false => SecondTotal::begin(policy, setup, &log.table),
        };

        let Counter {
            mut verdicts, clients, lanes, sharing, bans, held, retries, checkpoints, ..
        } = counter;
        verdicts.skip_until(log.table.len());
        let secrets = Secrets::of(&replayed.reading);
        let (figures, passes_pinned, tallies, listing, trace, tuned) = Default::default();
        let clients = clients.finish("client", &secrets, &verdicts.outcomes);
        Ok(Self {
            circles: sharing.circles(clients.counts.len()),
            clients,
            other_lanes: (by != Lanes::Client)
                .then(|| lanes.finish(&lanes_by, &secrets, &verdicts.outcomes)),
            source,
            log,
            config,
            options,
            lanes_by,
            replayed,
            spread,
            secrets,
            verdicts,
            bans,
            held,
            retries,
            checkpoints,
            figures,
            passes_pinned,
            tallies,
            listing,
            trace,
            tuned,
        })
    }

    /// Returns whether a new run of these would be the same as this one.
    pub(crate) fn is_of(
        &self,
        source: &Rc<Log>,
        config: &Config,
        options: &ReplayOptions,
        lanes_by: &str,
    ) -> bool {
        Rc::ptr_eq(&self.source, source)
            && (&self.options, &*self.lanes_by) == (options, lanes_by)
            && self.config.says_the_same(config)
    }

    pub(crate) fn lanes(&self) -> &Groups {
        self.other_lanes.as_ref().unwrap_or(&self.clients)
    }

    pub(crate) fn has_secret_ids(&self) -> bool {
        self.secrets.covers("client")
    }

    pub(crate) fn leaves_rows_out(&self) -> bool {
        self.options.rows != Default::default()
    }

    /// Returns a row with its decision, unless it has none or the log has no such row.
    pub(crate) fn row(&self, index: usize) -> Option<Row> {
        let outcome = (*self.verdicts.outcomes.get(index)?)?;
        let (row, policy) = (self.log.table.row(index), &self.config.policy);
        let objectors = self.verdicts.objectors(index);
        let rules = Vec::from_iter(objectors.iter().map(|&it| objector_name(policy, it)));
        let [remaining, wait_ms] =
            self.figures.borrow_mut().of(index, &self.log.table, &self.checkpoints);
        let deciding = objectors.first().and_then(|&rule| policy.rules().get(rule));
        // A key that has a column is often in the query too, which no rule reads.
        let without_query = row.path().split('?').next().filter(|_| self.has_secret_ids());
        let is_banned = self.bans.has_row(index);
        Some(Row {
            index,
            time: row.timestamp_ms(),
            client: self.clients.name(self.clients.of(index)?).into(),
            lane: self.lanes().name(self.lanes().of(index)?).into(),
            earlier_tries: self.log.try_of(index).earlier,
            method: safe(&row.method().to_uppercase()),
            path: safe(without_query.unwrap_or(row.path())),
            outcome,
            is_banned,
            rule: rules.join(", "),
            remaining,
            wait_ms,
            may_pass_sooner: !is_banned && deciding.is_some_and(Rule::holds_leases),
        })
    }

    /// Returns, in order, all rows that can have a part in a client's decisions. Mostly those are
    /// of a few clients, and replaying them takes next to no time.
    pub(crate) fn rows_that_bear_on(&self, client: usize) -> impl Iterator<Item = usize> {
        let policy = &self.config.policy;
        let are_circles_apart = !self.leaves_rows_out()
            && !self.log.table.has_recorded_events()
            // Out of time order, anyone's row may bring on a finish before the client's next one.
            && (policy.finishing_resources().next().is_none() || self.log.is_in_time_order);
        let is_in_circle = move |other: usize| self.circles[other] == self.circles[client];
        (0..self.log.table.len()).filter(move |&row| {
            !are_circles_apart || self.clients.of(row).is_some_and(is_in_circle)
        })
    }
}
