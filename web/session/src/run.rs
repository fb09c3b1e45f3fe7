use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::rc::Rc;

use tokenweir_analysis::{
    Observer, Origin, Replayed, Secrets, Setup, add_needs, all_unknown_notice, replay_under,
};
use tokenweir_core::{
    Policy, Reason,
    driver::{self, Input, Rule},
};
use tokenweir_logs::{LogError, Needs, Reading, Table};
use tokenweir_web_model::protocol::{Counts, LogSummary, Outcome, Problem, Row, Severity, Summary};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::words::counted;

use crate::bans::Bans;
use crate::config::Config;
use crate::figures::Figures;
use crate::levels::Trace;
use crate::listing::Listing;
use crate::log::Log;
use crate::problems;
use crate::timeline::Tallies;
use crate::verdicts::{Verdicts, objector_names};

/// One log decided under one config, and what has been worked out from that since.
pub(crate) struct Run {
    pub(crate) log: Rc<Log>,
    pub(crate) config: Rc<Config>,
    pub(crate) verdicts: Verdicts,
    pub(crate) bans: Bans,
    figures: RefCell<Figures>,
    /// The decisions of each client.
    pub(crate) clients: Vec<Counts>,
    pub(crate) times: Option<Span>,
    reading: Reading,
    pub(crate) secrets: Secrets,
    rate_limited_if_spread: Option<u64>,
    /// Whether each row passes under the pinned config.
    pub(crate) passes_pinned: Option<Rc<[bool]>>,
    pub(crate) tallies: OnceCell<Tallies>,
    pub(crate) listing: Option<Listing>,
    pub(crate) trace: Option<Trace>,
}

impl Run {
    pub(crate) fn new(log: Rc<Log>, config: Rc<Config>) -> Result<Self, LogError> {
        let table = &log.table;
        let mut counter = Counter {
            table,
            policy: &config.policy,
            verdicts: Verdicts::with_capacity(table.len()),
            bans: Bans::default(),
            clients: vec![Counts::default(); table.clients().len()],
            earliest: u64::MAX,
            latest: 0,
        };
        let needs = add_needs(Needs::new().optional("path"), &config.policy);
        let Replayed { reading, if_spread, .. } =
            replay_under([&config.policy], &mut &*table, &Setup::plain(needs), &mut counter)?;
        let Counter { verdicts, bans, clients, earliest, latest, .. } = counter;
        Ok(Self {
            figures: RefCell::new(Figures::new(&config.policy, table.len())),
            log,
            config,
            verdicts,
            bans,
            clients,
            times: (earliest <= latest).then(|| Span::between(earliest as f64, latest as f64)),
            secrets: Secrets::of(&reading),
            reading,
            rate_limited_if_spread: if_spread.map(|totals| totals.rate_limited),
            passes_pinned: None,
            tallies: OnceCell::new(),
            listing: None,
            trace: None,
        })
    }

    pub(crate) fn summary(&self) -> Summary {
        let mut rules = self.verdicts.objections_by_name(&self.config.policy);
        rules.sort_by_key(|&(_, count)| Reverse(count));
        let skipped = Some(self.reading.skipped_rows).filter(|&rows| rows > 0);
        let skipped = skipped.map(|rows| format!("skipped {}", counted(rows, "bad row")));
        let totals: Counts = self.clients.iter().copied().sum();
        let all_unknown =
            (totals[Outcome::Unknown] == totals.total().max(1)).then(all_unknown_notice);
        let notices = self.reading.notices.iter().chain(&all_unknown).map(|it| it.message.clone());
        Summary {
            totals,
            times: self.times,
            clients: self.clients.iter().filter(|counts| counts.total() > 0).count(),
            throttled_clients: self.clients.iter().filter(|c| c[Outcome::RateLimited] > 0).count(),
            bans: self.ban_summary(),
            rate_limited_if_spread: self.rate_limited_if_spread,
            rules,
            log: self.log_summary(),
            notices: skipped.into_iter().chain(notices).collect(),
            comparison: None,
        }
    }

    /// Returns a row with its decision, unless it was skipped or the log has no such row.
    pub(crate) fn row(&self, index: usize) -> Option<Row> {
        let outcome = (*self.verdicts.outcomes.get(index)?)?;
        let row = self.log.table.row(index);
        let rules = self
            .verdicts
            .objectors(index)
            .iter()
            .filter_map(|&objector| objector_names(&self.config.policy).nth(objector));
        let (remaining, wait_ms) = self.figures.borrow_mut().of(&self.log.table, index);
        // A key that has a column is often in the query too, which no rule reads.
        let without_query = row.path().split('?').next().filter(|_| self.has_secret_ids());
        let path = without_query.unwrap_or(row.path());
        Some(Row {
            index,
            time: row.timestamp_ms(),
            client: self.name(self.log.table.client_index(index)),
            method: row.method().to_uppercase(),
            path: path.into(),
            outcome,
            is_banned: self.bans.has_row(index),
            rule: rules.collect::<Vec<_>>().join(", "),
            remaining,
            wait_ms,
        })
    }

    /// Returns, in order, all rows that can have a part in a client's decisions. Where no state is
    /// shared between clients those are its own, and replaying them takes next to no time.
    pub(crate) fn rows_that_bear_on(&self, client: usize) -> Box<dyn Iterator<Item = usize>> {
        let policy = &self.config.policy;
        let is_from_path = |input: &Input<'_>| input.name == "client" && input.is_optional;
        // The addresses of one IPv6 network are one client to a rule.
        let is_apart = !self.log.table.client(client).contains(':')
            && policy.rules().iter().all(Rule::tells_clients_apart)
            && !policy.inputs().iter().any(is_from_path)
            && !self.log.table.has_recorded_events()
            // Out of time order, anyone's row may bring on a finish before the client's next one.
            && (policy.finishing_resources().next().is_none() || self.log.index().by_time.is_none());
        match is_apart {
            true => Box::new(self.log.rows_of(client).into_iter().map(|row| row as usize)),
            false => Box::new(0..self.log.table.len()),
        }
    }

    fn log_summary(&self) -> LogSummary {
        let logs = &self.reading.logs;
        let mut formats: Vec<_> = logs.iter().map(|log| log.format.name()).collect();
        formats.dedup();
        let columns = logs.first().into_iter().flat_map(|log| &log.columns);
        let renamed = columns
            .filter(|_| formats != ["gateway"])
            .filter(|(attribute, column)| attribute != column);
        let skipped = self.reading.first_skipped_rows.iter().map(|row| {
            let problem = Problem {
                excerpt: problems::excerpt(&self.secrets.shown_error(&row.error)),
                ..problems::of(Severity::Warning, &row.error)
            };
            if logs.len() == 1 { problem } else { problems::in_file(problem, &logs[row.log].name) }
        });
        LogSummary {
            format: formats.join(", "),
            columns: renamed
                .map(|(attribute, column)| format!("{attribute} from {column}"))
                .chain(
                    logs.iter()
                        .find_map(|log| Some(format!("address is {}", log.address.as_ref()?))),
                )
                .collect(),
            skipped: skipped.collect(),
            has_secret_ids: self.has_secret_ids(),
        }
    }
}

/// Takes the decisions of a replay, row by row.
#[derive(Clone)]
struct Counter<'t> {
    table: &'t Table,
    policy: &'t Policy,
    verdicts: Verdicts,
    bans: Bans,
    clients: Vec<Counts>,
    earliest: u64,
    latest: u64,
}

impl Counter<'_> {
    #[inline]
    fn note_time(&mut self, time: u64) {
        (self.earliest, self.latest) = (self.earliest.min(time), self.latest.max(time));
    }
}

impl Observer for Counter<'_> {
    #[inline(always)]
    fn decided(&mut self, _config: usize, outcome: &driver::Outcome<'_>, _origin: Origin<'_>) {
        let row = self.verdicts.outcomes.len();
        let client = self.table.client_index(row);
        if outcome.answers.iter().any(|answer| answer.penalty.ban_ms().is_some()) {
            self.bans.note(row, client, outcome);
        }
        self.clients[client][self.verdicts.push(outcome, self.policy)] += 1;
        self.note_time(outcome.now_ms);
    }

    fn undecided(&mut self, _answer: Reason) {
        self.note_time(self.table.timestamp_ms(self.verdicts.outcomes.len()));
        self.verdicts.skip();
    }

    fn refused(&mut self) {
        self.verdicts.skip();
    }
}
