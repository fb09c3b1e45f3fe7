//! Adding to a shared state what one node did to its own copy of it.

use alloc::sync::Arc;

use super::{
    cell::Cell,
    envelope::{Envelope, Kept},
    terms::{Terms, Variant},
};
use crate::{
    engine::Time,
    kind::{RuleKind, merge_levels},
};

/// A copy that is further ahead than this was kept by a wrong clock, so its times mean nothing.
const MOST_AHEAD_MS: u64 = 1000;

impl<K: RuleKind> Cell<K> {
    /// Adds the change that turned `before` into `after`. It does so under the terms of `after`, as
    /// a request under those would have, whichever config is in force by now.
    pub(super) fn merge(&mut self, before: &Self, after: &Self, now: u64) {
        let variant = variant_of(&after.envelope.terms);
        let (kind, latest) = (&variant.terms.kind, before.clock.max(after.clock));
        let now = now.max(self.clock);
        if latest.saturating_sub(now) > MOST_AHEAD_MS {
            let level = |it: &Self| kind.level(&it.state_under(&variant, latest), latest);
            self.open(&variant, Time::at(now));
            return merge_levels(kind, &mut self.state, now, level(before), level(after));
        }

        let now = now.max(latest);
        if after.envelope.ban > before.envelope.ban.max(self.envelope.ban) {
            Arc::make_mut(&mut self.envelope).ban = after.envelope.ban;
        }
        let merge = |variant: &Variant<K>, state: &mut K::State| {
            let [before, after] = [before, after].map(|it| it.state_under(variant, now));
            variant.terms.kind.merge(state, now, &before, &after);
        };
        self.open(&variant, Time::at(now));
        after.envelope.kept.iter().for_each(|other| self.keep_as_long_as(other));
        merge(&variant, &mut self.state);
        for other in self.kept_mut() {
            other.advance(Time::at(now));
            merge(&variant_of(&other.terms), &mut other.state);
        }
    }

    #[inline(never)]
    fn state_under(&self, variant: &Variant<K>, now: u64) -> K::State {
        let mut copy = self.clone();
        copy.open(variant, Time::at(now));
        copy.state
    }

    /// Keeps a state for the config that `other` is kept for, and for no less long.
    fn keep_as_long_as(&mut self, other: &Kept<K>) {
        let horizon = other.terms.kind.horizon();
        match self.kept_mut().iter_mut().find(|own| own.terms.kind.horizon() == horizon) {
            Some(own) => own.until = own.until.max(other.until),
            None => {
                let state = self.state_under(&variant_of(&other.terms), self.clock);
                let own = Kept { terms: other.terms.clone(), clock: self.clock, state, ..*other };
                Arc::make_mut(&mut self.envelope).kept.push(own);
            }
        }
    }
}

fn variant_of<K: RuleKind>(terms: &Arc<Terms<K>>) -> Variant<K> {
    Variant { terms: terms.clone(), plain: Arc::new(Envelope::new(terms.clone())) }
}
