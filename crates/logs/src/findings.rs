//! What logs have shown beside their rows.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use crate::{
    LogSummary, Needs, ReadOptions, batch::Batch, error::Fault, order::LateRows, reading::Skipped,
};

/// The steps that times may be rounded to, the coarsest first.
pub(crate) const STEPS: [(u64, &str); 3] =
    [(86_400_000, "days"), (60_000, "minutes"), (1000, "seconds")];

/// All that one log has shown.
#[derive(Clone, Debug)]
pub(crate) struct LogFacts {
    pub(crate) summary: LogSummary,
    pub(crate) findings: Findings,
    /// Those that were left out of order.
    pub(crate) late_rows: LateRows,
}

/// What some blocks have shown.
#[derive(Clone, Debug, Default)]
pub(crate) struct Findings {
    pub(crate) rows: u64,
    pub(crate) skipped: Skipped,
    pub(crate) rows_without_client: u64,
    pub(crate) title_lines: u64,
    pub(crate) comments: u64,
    pub(crate) server_messages: u64,
    pub(crate) has_forwarded_lists: bool,
    pub(crate) has_resolved_addresses: bool,
    pub(crate) behind_public: BehindPublic,
    /// The line and the column of the first duration whose unit is unknown.
    pub(crate) duration_without_unit: Option<(usize, String)>,
    /// The first line that has no method, though one of its values looks like one.
    pub(crate) unread_method: Option<usize>,
    pub(crate) templates: Templates,
    /// How many of [`STEPS`] some time has fallen between.
    pub(crate) steps_refuted: usize,
    /// The needed attributes that some row has.
    pub(crate) seen: BTreeSet<String>,
    pub(crate) is_decision_log: bool,
    pub(crate) lost_rows: u64,
    pub(crate) reloads: u64,
    pub(crate) restarts: u64,
    /// At the end of a log: for each attribute its column, the attributes that it has a column
    /// for, and all columns for a message.
    pub(crate) used_columns: BTreeMap<String, String>,
    pub(crate) present: BTreeSet<String>,
    pub(crate) listed_columns: String,
}

impl Findings {
    /// Skips a bad row, if the user asked for that.
    pub(crate) fn tolerate(
        &mut self,
        log: usize,
        fault: Fault,
        options: &ReadOptions,
    ) -> Result<(), Fault> {
        match fault {
            Fault::Row(error) if options.skip_bad_rows => {
                self.skipped.add(log, || error);
                Ok(())
            }
            fault => Err(fault),
        }
    }

    pub(crate) fn see(&mut self, batch: &Batch, needs: &Needs) {
        for record in &batch.rows.records {
            while STEPS
                .get(self.steps_refuted)
                .is_some_and(|(step, _)| record.timestamp_ms % step != 0)
            {
                self.steps_refuted += 1;
            }
        }
        let events = batch.rows.recorded.iter().flatten().filter(|it| it.is_event).count();
        self.rows += (batch.len() - events) as u64;
        let names = needs.iter().map(|need| need.name.as_str()).chain(["method"]);
        self.seen.extend(names.filter(|name| batch.has_any(name)).map(str::to_owned));
    }

    /// How the addresses were chosen, in words, if the log has any.
    pub(crate) fn how_addresses_were_chosen(&self, options: &ReadOptions) -> Option<String> {
        let proxies = options.trusted_proxies.join(", ");
        let is_used = self.used_columns.contains_key("ip");
        is_used.then(|| match proxies.as_str() {
            _ if self.has_resolved_addresses => "the one that the server resolved".to_owned(),
            _ if !self.has_forwarded_lists => "the one that connected".to_owned(),
            "" => "the last that is not private, of X-Forwarded-For and the one that connected".to_owned(),
            none if none.eq_ignore_ascii_case("none") => "the last in X-Forwarded-For".to_owned(),
            proxies => format!("the last that is not private or in {proxies}, of X-Forwarded-For and the one that connected"),
        })
    }

    /// Adds what later blocks, or another log, have shown.
    pub(crate) fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.skipped.merge(other.skipped);
        if self.rows_without_client == 0 {
            self.listed_columns = other.listed_columns;
        }
        self.rows_without_client += other.rows_without_client;
        self.title_lines += other.title_lines;
        self.comments += other.comments;
        self.server_messages += other.server_messages;
        self.has_forwarded_lists |= other.has_forwarded_lists;
        self.has_resolved_addresses |= other.has_resolved_addresses;
        self.behind_public.add(other.behind_public);
        self.templates.add(other.templates);
        self.present.extend(other.present);
        self.unread_method = self.unread_method.or(other.unread_method);
        self.duration_without_unit =
            self.duration_without_unit.take().or(other.duration_without_unit);
        self.steps_refuted = self.steps_refuted.max(other.steps_refuted);
        self.seen.extend(other.seen);
        self.is_decision_log |= other.is_decision_log;
        self.lost_rows = self.lost_rows.saturating_add(other.lost_rows);
        self.reloads += other.reloads;
        self.restarts += other.restarts;
    }
}

/// The rows whose address has another public one before it, as behind a CDN.
#[derive(Clone, Debug, Default)]
pub(crate) struct BehindPublic {
    pub(crate) rows: u64,
    /// Those of them whose client is that address.
    pub(crate) without_user: u64,
    /// The line and the address of the first.
    pub(crate) first: Option<(usize, String)>,
    /// A network around each address, up to one more than can be listed.
    pub(crate) networks: BTreeSet<String>,
}

impl BehindPublic {
    pub(crate) const MOST_LISTED: usize = 6;

    pub(crate) fn count(&mut self, line: usize, address: &str, is_client: bool) {
        self.rows += 1;
        self.without_user += u64::from(is_client);
        self.first.get_or_insert_with(|| (line, address.to_owned()));
        if self.networks.len() <= Self::MOST_LISTED {
            self.networks.extend(address.parse().ok().map(network_around));
        }
    }

    fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.without_user += other.without_user;
        self.first = self.first.take().or(other.first);
        if self.networks.len() <= Self::MOST_LISTED {
            self.networks.extend(other.networks);
        }
    }
}

fn network_around(address: IpAddr) -> String {
    match address.to_canonical() {
        IpAddr::V4(v4) => format!("{}/24", Ipv4Addr::from(v4.to_bits() >> 8 << 8)),
        IpAddr::V6(v6) => format!("{}/48", Ipv6Addr::from(v6.to_bits() >> 80 << 80)),
    }
}

/// The rows that have a route's template for their path.
#[derive(Clone, Debug, Default)]
pub(crate) struct Templates {
    pub(crate) rows: u64,
    /// Whether their column is known to hold templates. Elsewhere a client may have asked for one.
    pub(crate) are_sure: bool,
    /// The line and the path of the first.
    pub(crate) first: Option<(usize, String)>,
}

impl Templates {
    pub(crate) fn count(&mut self, line: usize, path: &str, is_sure: bool) {
        self.rows += 1;
        self.are_sure |= is_sure;
        self.first.get_or_insert_with(|| (line, path.to_owned()));
    }

    fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.are_sure |= other.are_sure;
        self.first = self.first.take().or(other.first);
    }
}
