use tokenweir_web_model::protocol::{Filter, Outcome, Reason, Rows, RowsQuery};
use tokenweir_web_model::span::Span;

use crate::run::Run;
use crate::verdicts::objector_names;

/// The rows that pass the table's filter, kept so that scrolling does not look for them again.
pub(crate) struct Listing {
    filter: Filter,
    times: Option<Span>,
    /// In the order in which they were decided.
    pub(crate) rows: Vec<u32>,
}

impl Run {
    pub(crate) fn rows(&mut self, query: &RowsQuery) -> Rows {
        let listing = match self.listing.take() {
            Some(kept) if (&kept.filter, kept.times) == (&query.filter, query.times) => kept,
            kept => self.list(query, kept.map(|kept| kept.rows).unwrap_or_default()),
        };
        let listed = &listing.rows;
        let first = query.first.min(listed.len().saturating_sub(query.count));
        let rows = Rows {
            total: listed.len(),
            first,
            rows: listed[first..]
                .iter()
                .take(query.count)
                .filter_map(|&row| self.row(row as usize))
                .collect(),
            chosen: query.chosen.and_then(|row| listed.binary_search(&(row as u32)).ok()),
        };
        self.listing = Some(listing);
        rows
    }

    /// Lists the rows for `query`, reusing the memory of `rows`.
    fn list(&self, query: &RowsQuery, mut rows: Vec<u32>) -> Listing {
        let (table, filter) = (&self.log.table, &query.filter);
        let clients = self.clients_called(filter.client.trim());
        let lane = filter.lane.as_deref().map(|name| self.lanes().find(name));
        let is_chosen: Option<Vec<bool>> = (filter.rule.as_deref())
            .map(|name| objector_names(&self.config.policy).map(|it| it == name).collect());
        let passes = |&row: &usize| {
            self.verdicts.outcomes[row].is_some_and(|outcome| {
                filter.reason.is_none_or(|reason| self.has_reason(row, outcome, reason))
            }) && clients.as_ref().is_none_or(|it| self.clients.of(row).is_some_and(|own| it[own]))
                && lane.is_none_or(|lane| lane == self.lanes().of(row))
                && query.times.is_none_or(|times| times.contains(table.timestamp_ms(row) as f64))
                && is_chosen.as_ref().is_none_or(|is_chosen| {
                    self.verdicts.objectors(row).iter().any(|&objector| is_chosen[objector])
                })
        };
        // In a log that is in time order, only the rows in view need a look.
        let candidates = match query.times {
            Some(times) if self.log.is_in_time_order => {
                self.by_time().during(0..table.len(), times)
            }
            _ => 0..table.len(),
        };
        rows.clear();
        rows.reserve_exact(table.len());
        rows.extend(candidates.filter(passes).map(|row| row as u32));
        Listing { filter: filter.clone(), times: query.times, rows }
    }

    /// Marks the client with this id or, if there is none, all whose ids contain it.
    fn clients_called(&self, id: &str) -> Option<Vec<bool>> {
        match self.clients.find(id) {
            _ if id.is_empty() => None,
            Some(found) => {
                Some((0..self.clients.counts.len()).map(|client| client == found).collect())
            }
            None => Some(self.clients.containing(id)),
        }
    }

    fn has_reason(&self, row: usize, outcome: Outcome, reason: Reason) -> bool {
        match reason {
            Reason::Allowed => outcome.passed(),
            Reason::Held => outcome == Outcome::Held,
            Reason::Retry => outcome == Outcome::Retried || self.log.try_of(row).earlier > 0,
            Reason::RateLimited => outcome == Outcome::RateLimited,
            Reason::Unknown => outcome == Outcome::Unknown,
            Reason::Blocked => outcome == Outcome::Blocked,
            Reason::ShadowDenied => outcome == Outcome::ShadowDenied,
            Reason::Banned => self.bans.has_row(row),
            Reason::NewlyDenied => self.passes_newly(row) == Some(false),
            Reason::NewlyAllowed => self.passes_newly(row) == Some(true),
        }
    }
}
