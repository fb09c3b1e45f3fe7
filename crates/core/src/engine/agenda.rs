//! Things that are due at known times.

use alloc::collections::BTreeMap;

/// A queue by time, and among equal times by the order of adding.
#[derive(Clone, Debug)]
pub struct Agenda<T> {
    due: BTreeMap<(u64, u64), T>,
    added: u64,
}

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        Self { due: BTreeMap::new(), added: 0 }
    }
}

impl<T> Agenda<T> {
    /// Whether nothing is due at any time.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.due.is_empty()
    }

    /// Adds something that is due `at` a time.
    pub fn add(&mut self, at: u64, item: T) {
        self.added += 1;
        self.due.insert((at, self.added), item);
    }

    /// Takes the first thing, with its time, if that is no later than `now_ms`.
    pub fn take_due(&mut self, now_ms: u64) -> Option<(u64, T)> {
        let first = self.due.first_entry().filter(|first| first.key().0 <= now_ms)?;
        Some((first.key().0, first.remove()))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.due.iter().map(|(&(at, _), item)| (at, item))
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        self.due.retain(|_, item| keep(item));
    }
}
