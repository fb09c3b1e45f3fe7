//! The rows of a replay by their client, or by whatever else has lanes.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use tokenweir_analysis::Secrets;
use tokenweir_core::driver::CompactSort;
use tokenweir_web_model::protocol::{Counts, Outcome};

use crate::log::Log;
use crate::shown::shown;

/// The group of a row that was skipped or left out.
const NONE: u32 = u32::MAX;

/// Gives each row a group, in the order of the rows.
#[derive(Clone, Default)]
pub(crate) struct Grouper {
    numbers: HashMap<String, u32>,
    of_row: Vec<u32>,
}

impl Grouper {
    pub(crate) fn with_capacity(rows: usize) -> Self {
        Self { of_row: Vec::with_capacity(rows), ..Self::default() }
    }

    /// Returns the number of the group with this value, which is made if there is none.
    pub(crate) fn number(&mut self, value: &str) -> u32 {
        self.numbers.get(value).copied().unwrap_or_else(|| {
            let number = self.numbers.len() as u32;
            self.numbers.insert(value.into(), number);
            number
        })
    }

    #[inline]
    pub(crate) fn add(&mut self, row: usize, group: u32) {
        if self.of_row.len() < row {
            self.of_row.resize(row, NONE);
        }
        self.of_row.push(group);
    }

    /// The values are those of `attribute`, and so may be secrets.
    pub(crate) fn finish(
        self,
        attribute: &str,
        secrets: &Secrets,
        outcomes: &[Option<Outcome>],
    ) -> Groups {
        // Counted here and not row by row, the counts stay in the processor's cache.
        let mut counts = vec![Counts::default(); self.numbers.len()];
        for (groups, outcomes) in self.of_row.chunks(4096).zip(outcomes.chunks(4096)) {
            count(groups, outcomes, &mut counts);
        }
        let mut values = vec![String::new(); counts.len()];
        self.numbers.into_iter().for_each(|(value, number)| values[number as usize] = value);
        let are_secret = secrets.covers(attribute);
        let name = |value: &String| match &**value {
            "" => Some("(none)".into()),
            _ if !are_secret && value.bytes().all(|byte| byte.is_ascii_graphic()) => None,
            _ => Some(shown(secrets, attribute, value).into()),
        };
        let of_row = self.of_row;
        let (ranking, places) = Default::default();
        Groups { names: values.iter().map(name).collect(), values, counts, of_row, ranking, places }
    }
}

// Wasm is optimised only between calls, so this must not become part of a loop over a whole log.
#[inline(never)]
fn count(groups: &[u32], outcomes: &[Option<Outcome>], counts: &mut [Counts]) {
    for (&group, &outcome) in groups.iter().zip(outcomes) {
        if let (Some(counts), Some(outcome)) = (counts.get_mut(group as usize), outcome) {
            counts[outcome] += 1;
        }
    }
}

pub(crate) struct Groups {
    values: Vec<String>,
    /// Those that are not the value. A secret leaves the worker only in a shortened form.
    names: Vec<Option<Box<str>>>,
    pub(crate) counts: Vec<Counts>,
    of_row: Vec<u32>,
    /// These are made on first use, so that the totals never wait for them.
    ranking: OnceCell<Vec<usize>>,
    places: OnceCell<Places>,
}

/// The rows group by group, and each group's in time order.
pub(crate) struct Places {
    pub(crate) rows: Vec<u32>,
    /// Where each group's rows begin, and where the last one's end.
    starts: Vec<u32>,
}

impl Groups {
    pub(crate) fn value(&self, group: usize) -> &str {
        &self.values[group]
    }

    pub(crate) fn name(&self, group: usize) -> &str {
        self.names[group].as_deref().unwrap_or(&self.values[group])
    }

    pub(crate) fn longest_name(&self) -> usize {
        self.all().map(|group| self.name(group).chars().count()).max().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn of(&self, row: usize) -> Option<usize> {
        self.of_row.get(row).filter(|&&group| group != NONE).map(|&group| group as usize)
    }

    /// Finds a group by its name, or by its whole value.
    pub(crate) fn find(&self, wanted: &str) -> Option<usize> {
        self.all().find(|&group| wanted == self.name(group) || wanted == self.value(group))
    }

    /// Marks the groups that have `part` in their name or in their value, in any case.
    pub(crate) fn containing(&self, part: &str) -> Vec<bool> {
        let part = part.to_lowercase();
        let has_part = |text: &str| text.to_lowercase().contains(&part);
        let both = self.values.iter().zip(&self.names);
        both.map(|(value, name)| has_part(value) || name.as_deref().is_some_and(has_part)).collect()
    }

    /// Returns the groups, the most throttled first.
    pub(crate) fn ranking(&self) -> &[usize] {
        use Outcome::{Blocked, Held, RateLimited, Retried, ShadowDenied, Unknown};
        self.ranking.get_or_init(|| {
            let mut ranking = Vec::from_iter(self.all());
            ranking.compact_sort_by_key(|&group| {
                let counts = self.counts[group];
                let severe = [RateLimited, Blocked, Retried, ShadowDenied, Held, Unknown];
                Reverse((severe.map(|outcome| counts[outcome]), counts.total()))
            });
            ranking
        })
    }

    pub(crate) fn places(&self, log: &Log) -> &Places {
        self.places.get_or_init(|| {
            // A counting sort, which keeps the time order within each group.
            let mut starts = vec![0];
            starts.extend(self.counts.iter().scan(0, |end, counts| {
                *end += counts.total();
                Some(*end)
            }));
            let (mut rows, mut next) =
                (vec![0; starts[self.counts.len()] as usize], starts.clone());
            let by_time = log.by_time();
            for place in 0..log.table.len() {
                let row = by_time.map_or(place as u32, |order| order[place]);
                if let Some(group) = self.of(row as usize) {
                    rows[next[group] as usize] = row;
                    next[group] += 1;
                }
            }
            Places { rows, starts }
        })
    }

    /// Returns a group's rows, in the order in which they are decided.
    pub(crate) fn rows_of(&self, group: usize, log: &Log) -> Vec<usize> {
        let places = self.places(log);
        let mut rows = Vec::from_iter(places.rows[places.of(group)].iter().map(|&it| it as usize));
        rows.compact_sort();
        rows
    }

    fn all(&self) -> Range<usize> {
        0..self.counts.len()
    }
}

impl Places {
    pub(crate) fn of(&self, group: usize) -> Range<usize> {
        self.starts[group] as usize..self.starts[group + 1] as usize
    }
}
