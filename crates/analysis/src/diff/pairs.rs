//! Brings together what two configs make of one row.

use std::collections::VecDeque;

use hashbrown::HashMap;

/// The halves that wait for their other one, by their row's number.
#[derive(Clone)]
pub(super) struct Pairs<T> {
    /// The old config's, in the order in which they came. Without retries the new one's follow it.
    in_order: VecDeque<(u64, T)>,
    others: HashMap<u64, T>,
}

impl<T> Default for Pairs<T> {
    fn default() -> Self {
        Self { in_order: VecDeque::new(), others: HashMap::new() }
    }
}

impl<T> Pairs<T> {
    /// Adds the half of config 0 or 1, and gives both if the other has come.
    #[inline(always)]
    pub(super) fn add(&mut self, row: u64, config: usize, half: T) -> Option<[T; 2]> {
        if config == 0 {
            if !self.others.is_empty()
                && let Some(new) = self.others.remove(&row)
            {
                return Some([half, new]);
            }
            self.in_order.push_back((row, half));
            return None;
        }
        if let Some((_, old)) = self.in_order.pop_front_if(|(first, _)| *first == row) {
            return Some([old, half]);
        }
        self.others.extend(self.in_order.drain(..));
        match self.others.remove(&row) {
            Some(old) => Some([old, half]),
            None => self.others.insert(row, half).and(None),
        }
    }
}
