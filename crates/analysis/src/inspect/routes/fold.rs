//! Tells names from values by their neighbours, and merges what follows the values.

use std::mem;

use super::{Node, segment::Wording};

/// Below the top, this many titles under one parent are slugs. So are this many names of several words.
const LEAST_TITLES: usize = 3;
const LEAST_PHRASES: usize = 12;

/// This many names are values if new ones keep turning up. A site has more at its top.
const LEAST_VALUES: usize = 12;
const LEAST_VALUES_AT_THE_TOP: usize = 30;

/// No parent has more names than this.
const MOST_NAMES: usize = 50;

impl Node {
    pub(super) fn fold(&mut self, is_top: bool) {
        self.fold_slugs(is_top);
        self.fold_values(is_top);
        self.children().for_each(|child| child.fold(false));
    }

    fn fold_slugs(&mut self, is_top: bool) {
        let count = |least| self.named.keys().filter(|name| Wording::of(name) >= least).count();
        let (titles, phrases) = (count(Wording::Title), count(Wording::TwoWords));
        let are_slugs = match is_top {
            // Pages such as `/about-us` and `/sign-in` stand there too.
            true => titles >= LEAST_PHRASES,
            false => phrases >= LEAST_PHRASES || titles >= LEAST_TITLES && 2 * titles >= phrases,
        };
        if are_slugs {
            let least = if is_top { Wording::Title } else { Wording::TwoWords };
            self.merge_into_parameter("slug", |name, _| Wording::of(name) >= least);
        }
    }

    fn fold_values(&mut self, is_top: bool) {
        let mut totals = Vec::from_iter(self.named.values().map(|child| child.total));
        totals.sort_unstable();
        let (count, rare) = (totals.len(), totals.partition_point(|&total| total <= 2));
        let least = if is_top { LEAST_VALUES_AT_THE_TOP } else { LEAST_VALUES };
        // Beside a parameter that takes most of the requests, a few names are more of its values.
        let in_parameter =
            self.any.as_ref().filter(|(name, _)| *name == "slug").map_or(0, |it| it.1.total);
        let follow_slugs = !is_top && count >= LEAST_TITLES && in_parameter > totals.iter().sum();
        if count > MOST_NAMES || count >= least && 5 * rare >= count || follow_slugs {
            let most_rare = match is_top {
                true => totals[count.saturating_sub(LEAST_VALUES_AT_THE_TOP)].max(2),
                // A name such as `/users/me` takes a large part of its parent's requests.
                false => self.total / 4,
            };
            self.merge_into_parameter("name", |_, child| child.total <= most_rare);
        }
    }

    /// Folds the rarest names until at most `most` nodes are left, and gives their number.
    pub(super) fn shrink_to(&mut self, most: usize) -> usize {
        let mut rare = 1;
        // Crowded parents come first, since a lone name that is still rare may well be a route.
        let mut nodes = self.fold_rare(rare, MOST_NAMES);
        while nodes > most {
            nodes = self.fold_rare(rare, 0);
            rare *= 2;
        }
        nodes
    }

    fn fold_rare(&mut self, rare: u64, most_names: usize) -> usize {
        if self.named.len() > most_names {
            self.merge_into_parameter("slug", |_, child| child.total <= rare);
        }
        1 + self.children().map(|child| child.fold_rare(rare, most_names)).sum::<usize>()
    }

    fn children(&mut self) -> impl Iterator<Item = &mut Self> {
        self.named.values_mut().chain(self.any.as_mut().map(|(_, child)| &mut **child))
    }

    fn merge_into_parameter(&mut self, name: &'static str, is_value: impl Fn(&str, &Self) -> bool) {
        for (_, child) in self.named.extract_if(|name, child| is_value(name, child)) {
            self.any.get_or_insert_with(|| (name, Box::default())).1.absorb(child);
        }
    }

    fn absorb(&mut self, mut other: Self) {
        self.total += other.total;
        self.rest += other.rest;
        self.ending_here.add(other.ending_here);
        for (name, child) in mem::take(&mut other.named) {
            self.named.entry(name).or_default().absorb(child);
        }
        if let Some((name, child)) = other.any {
            let (own_name, own) = self.any.get_or_insert_with(|| (name, Box::default()));
            // Children come in no fixed order, and the name must not depend on that.
            *own_name = name.min(own_name);
            own.absorb(*child);
        }
    }
}
