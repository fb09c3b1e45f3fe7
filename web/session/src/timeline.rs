use std::cmp::Reverse;

use tokenweir_web_model::protocol::{Lane, Outcome, Timeline, TimelineQuery};
use tokenweir_web_model::span::Span;

use crate::run::Run;
use crate::sequence::{RunningCounts, Sequence};

/// What the timeline needs of a replay, made when it is first drawn.
pub(crate) struct Tallies {
    by_time: RunningCounts,
    by_client: RunningCounts,
    /// The clients, the most throttled first.
    pub(crate) ranking: Vec<usize>,
}

impl Run {
    pub(crate) fn timeline(&self, query: TimelineQuery) -> Timeline {
        let (tallies, table) = (self.tallies(), &self.log.table);
        let all =
            |span| self.by_time().columns(&tallies.by_time, 0..table.len(), span, query.columns);
        let lane = |&client: &usize| {
            let places = self.log.index().places_of(client);
            let columns =
                self.by_client().columns(&tallies.by_client, places, query.visible, query.columns);
            let banned = self.bans.of(client);
            Lane {
                client: self.name(client),
                totals: self.clients[client],
                banned_ms: banned.total_ms(),
                bans: banned.within(query.visible, query.columns),
                columns,
            }
        };
        let search = Some(query.search.trim()).filter(|part| !part.is_empty());
        let marks = search.map(|part| self.clients_containing(part));
        let is_found = |&client: &usize| marks.as_ref().is_none_or(|marks| marks[client]);
        let found: Vec<usize> = tallies.ranking.iter().copied().filter(is_found).collect();
        let chosen = query.chosen.as_deref().and_then(|id| self.find_client(id));
        Timeline {
            overview: all(query.whole),
            traffic: all(query.visible),
            lanes: found.iter().skip(query.first_lane).take(query.lanes).map(lane).collect(),
            lane_count: found.len(),
            chosen_lane: chosen
                .and_then(|chosen| found.iter().position(|&client| client == chosen)),
            query,
        }
    }

    /// Returns the decision that a click means: the most severe within `times`, and of those the
    /// nearest to the middle.
    pub(crate) fn decision_near(&self, client: Option<usize>, times: Span) -> Option<usize> {
        let (sequence, places) = match client {
            Some(client) => (self.by_client(), self.log.index().places_of(client)),
            None => (self.by_time(), 0..self.log.table.len()),
        };
        let rows = sequence.during(places, times).map(|place| sequence.row(place));
        rows.min_by_key(|&row| {
            let distance = (self.log.table.timestamp_ms(row) as f64 - times.at(0.5)).abs();
            let is = |outcome| self.verdicts.outcomes[row] == Some(outcome);
            let is_stopped = is(Outcome::RateLimited) || is(Outcome::Blocked);
            (!is_stopped, is(Outcome::Allowed), distance.to_bits())
        })
    }

    pub(crate) fn tallies(&self) -> &Tallies {
        self.tallies.get_or_init(|| {
            let mut ranking: Vec<_> =
                (0..self.clients.len()).filter(|&c| self.clients[c].total() > 0).collect();
            ranking.sort_by_key(|&client| {
                let counts = self.clients[client];
                let severe = [
                    Outcome::RateLimited,
                    Outcome::Blocked,
                    Outcome::ShadowDenied,
                    Outcome::Unknown,
                ];
                Reverse((severe.map(|outcome| counts[outcome]), counts.total()))
            });
            Tallies {
                by_time: self.by_time().running_counts(),
                by_client: self.by_client().running_counts(),
                ranking,
            }
        })
    }

    pub(crate) fn by_time(&self) -> Sequence<'_> {
        let order = self.log.index().by_time.as_deref();
        Sequence { table: &self.log.table, outcomes: &self.verdicts.outcomes, order }
    }

    fn by_client(&self) -> Sequence<'_> {
        Sequence { order: Some(&self.log.index().by_client), ..self.by_time() }
    }
}
