use tokenweir_web_model::protocol::{Lane, Outcome, Timeline, TimelineQuery};
use tokenweir_web_model::span::Span;

use crate::groups::Groups;
use crate::run::Run;
use crate::sequence::{RunningCounts, Sequence};

/// What the timeline needs of a replay, made when it is first drawn.
pub(crate) struct Tallies {
    by_time: RunningCounts,
    by_lane: RunningCounts,
}

impl Run {
    pub(crate) fn timeline(&self, query: TimelineQuery) -> Timeline {
        let (lanes, table) = (self.lanes(), &self.log.table);
        let tallies = self.tallies.get_or_init(|| Tallies {
            by_time: self.by_time().running_counts(),
            by_lane: self.by_group(lanes).running_counts(),
        });
        let all =
            |span| self.by_time().columns(&tallies.by_time, 0..table.len(), span, query.columns);
        let lane = |&lane: &usize| {
            let places = lanes.places(&self.log).of(lane);
            let banned = self.other_lanes.is_none().then(|| self.bans.of(lane));
            Lane {
                name: lanes.name(lane).into(),
                totals: lanes.counts[lane],
                banned_ms: banned.map_or(0, |it| it.total_ms()),
                bans: banned.map(|it| it.within(query.visible, query.columns)).unwrap_or_default(),
                columns: self.by_group(lanes).columns(
                    &tallies.by_lane,
                    places,
                    query.visible,
                    query.columns,
                ),
            }
        };
        let search = Some(query.search.trim()).filter(|part| !part.is_empty());
        let marks = search.map(|part| lanes.containing(part));
        let is_found = |&lane: &usize| marks.as_ref().is_none_or(|marks| marks[lane]);
        let found: Vec<usize> = lanes.ranking().iter().copied().filter(is_found).collect();
        let chosen = query.chosen.as_deref().and_then(|name| lanes.find(name));
        Timeline {
            overview: all(query.whole),
            traffic: all(query.visible),
            lanes: found.iter().skip(query.first_lane).take(query.lanes).map(lane).collect(),
            lane_count: found.len(),
            chosen_lane: chosen.and_then(|chosen| found.iter().position(|&lane| lane == chosen)),
            query,
        }
    }

    /// Returns the decision that a click means, in one group or in all: the most severe within
    /// `times`, and of those the nearest to the middle.
    pub(crate) fn decision_near(
        &self,
        group: Option<(&Groups, &str)>,
        times: Span,
    ) -> Option<usize> {
        let (sequence, places) = match group {
            Some((all, name)) => (self.by_group(all), all.places(&self.log).of(all.find(name)?)),
            None => (self.by_time(), 0..self.log.table.len()),
        };
        let rows = sequence.during(places, times).map(|place| sequence.row(place));
        let decided = rows.filter_map(|row| Some((row, self.verdicts.outcomes[row]?)));
        let nearest = decided.min_by_key(|&(row, outcome)| {
            let distance = (self.log.table.timestamp_ms(row) as f64 - times.at(0.5)).abs();
            let is_stopped = matches!(outcome, Outcome::RateLimited | Outcome::Blocked);
            (!is_stopped, outcome == Outcome::Allowed, distance.to_bits())
        });
        nearest.map(|(row, _)| row)
    }

    pub(crate) fn by_time(&self) -> Sequence<'_> {
        let order = self.log.by_time();
        Sequence { table: &self.log.table, outcomes: &self.verdicts.outcomes, order }
    }

    fn by_group<'a>(&'a self, groups: &'a Groups) -> Sequence<'a> {
        Sequence { order: Some(&groups.places(&self.log).rows), ..self.by_time() }
    }
}
