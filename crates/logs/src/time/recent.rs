//! The values of the last dates, since neighbouring rows often share a second.

use std::hash::BuildHasher;

use hashbrown::DefaultHashBuilder;

use crate::lines::are_equal;

/// Enough for rows that are a few minutes out of order.
const PLACES: usize = 512;

#[derive(Debug, Default)]
pub(super) struct RecentDates {
    /// Each date has one place, by its hash. It is empty until a date is put in.
    dates: Vec<(String, u64)>,
    hasher: DefaultHashBuilder,
    /// The place that was found last. Mostly it has the next date too, which then needs no hash.
    latest: usize,
}

impl RecentDates {
    #[inline]
    pub(super) fn get(&mut self, text: &str) -> Option<u64> {
        if self.dates.is_empty() || text.is_empty() {
            return None;
        }
        let is_at = |place: usize| are_equal(self.dates[place].0.as_bytes(), text.as_bytes());
        if !is_at(self.latest) {
            self.latest = Some(self.place(text)).filter(|&place| is_at(place))?;
        }
        Some(self.dates[self.latest].1)
    }

    pub(super) fn put(&mut self, text: &str, time: u64) {
        self.dates.resize_with(PLACES, Default::default);
        let place = self.place(text);
        text.clone_into(&mut self.dates[place].0);
        self.dates[place].1 = time;
    }

    #[inline]
    fn place(&self, text: &str) -> usize {
        self.hasher.hash_one(text) as usize % PLACES
    }
}

/// A reader is cloned for each block, and copying the dates would cost more than reading them.
impl Clone for RecentDates {
    fn clone(&self) -> Self {
        Self::default()
    }
}
