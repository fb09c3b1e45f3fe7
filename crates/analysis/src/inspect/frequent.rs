//! The most frequent of some texts, in bounded memory.

use std::{cmp::Reverse, rc::Rc};

use hashbrown::HashMap;

/// Beyond this many, the rarer half is forgotten. One that comes again counts from then on.
const MOST_TEXTS: usize = 20_000;

#[derive(Clone, Default)]
pub(super) struct Frequent(HashMap<Rc<str>, u64>);

impl Frequent {
    /// Counts a text, and lends the copy that is kept.
    #[inline]
    pub(super) fn count(&mut self, text: &str, read: impl FnOnce(&Rc<str>)) {
        if let Some((kept, count)) = self.0.get_key_value_mut(text) {
            *count += 1;
            return read(kept);
        }
        if self.0.len() == MOST_TEXTS {
            let median =
                *Vec::from_iter(self.0.values().copied()).select_nth_unstable(MOST_TEXTS / 2).1;
            self.0.retain(|_, count| *count > median);
        }
        let kept = Rc::from(text);
        read(&kept);
        self.0.insert(kept, 1);
    }

    pub(super) fn most(&self, count: usize) -> impl Iterator<Item = (String, u64)> {
        let mut all = Vec::from_iter(&self.0);
        all.sort_by_key(|&(text, &count)| (Reverse(count), text));
        all.into_iter().take(count).map(|(text, &count)| (text.to_string(), count))
    }
}
