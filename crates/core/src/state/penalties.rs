//! What a denial does to a key: it may be banned, and it may be charged all the same.
//! The engine does this around a kind's state, so it works for every kind.

use alloc::{sync::Arc, vec::Vec};

use serde::{Deserialize, Serialize};

use super::cell::Cell;
use crate::{
    engine::{Answer, Charge, Moment, Penalty},
    kind::{RuleKind, Verdict},
};

/// A rule's `ban` and `countDenied`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Penalties {
    /// The length of each ban in turn, of which the last repeats. Empty if the rule bans nobody.
    pub(crate) bans_ms: Vec<u64>,
    pub(crate) forget_after_ms: u64,
    pub(crate) counts_denied: bool,
}

/// A key's latest ban.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ban {
    ends_at: u64,
    /// How many it has had in a row, this one included.
    count: u32,
    /// From when it has no bearing on the next.
    pub(super) forget_at: u64,
}

impl Ban {
    /// What is left of it at a time.
    pub fn left_ms(self, now: u64) -> u64 {
        self.ends_at.saturating_sub(now)
    }
}

impl Penalties {
    pub(crate) fn are_none(&self) -> bool {
        self.bans_ms.is_empty() && !self.counts_denied
    }

    /// The longest that a ban bears on a key.
    pub(super) fn last_ms(&self) -> u64 {
        self.bans_ms.iter().max().map_or(0, |longest| longest + self.remembered_ms())
    }

    /// Where all bans are alike, there is nothing to remember.
    fn remembered_ms(&self) -> u64 {
        if self.bans_ms.len() > 1 { self.forget_after_ms } else { 0 }
    }

    /// How many bans in a row still count at `now`.
    fn count_of(&self, last: Option<Ban>, now: u64) -> u32 {
        let counts = |it: &Ban| now < it.ends_at.saturating_add(self.forget_after_ms);
        last.filter(counts).map_or(0, |it| it.count)
    }

    /// An operator's ban, which makes the next one no longer.
    pub(super) fn ban_by_hand(&self, last: Option<Ban>, now: u64, length_ms: u64) -> Ban {
        let (ends_at, count) = (now.saturating_add(length_ms), self.count_of(last, now));
        let remembered_ms = if count > 0 { self.remembered_ms() } else { 0 };
        Ban { ends_at, count, forget_at: ends_at.saturating_add(remembered_ms) }
    }

    pub(crate) fn next_ban(&self, last: Option<Ban>, now: u64) -> Option<Ban> {
        let earlier = self.count_of(last, now);
        let ends_at =
            now.saturating_add(*self.bans_ms.get(earlier as usize).or(self.bans_ms.last())?);
        let forget_at = ends_at.saturating_add(self.remembered_ms());
        Some(Ban { ends_at, count: earlier.saturating_add(1), forget_at })
    }
}

impl<K: RuleKind> Cell<K> {
    /// The answer of an open state, given any ban that is in force.
    #[cold]
    #[inline(never)]
    pub(super) fn under_ban(&self, penalties: &Penalties, answer: Answer) -> Answer {
        let ban = self.envelope.ban.filter(|_| !penalties.bans_ms.is_empty());
        match ban.map_or(0, |ban| ban.left_ms(self.clock)) {
            0 => answer,
            left_ms => banned(answer, Penalty::Banned(left_ms)),
        }
    }

    /// Does to a checked state what is due to a charge that is not taken.
    pub(super) fn penalise(
        &mut self,
        (kind, penalties): (&K, &Penalties),
        charge: &Charge,
        answer: &mut Answer,
        moment: &Moment,
    ) {
        if moment.is_waiting {
            return;
        }
        if let (Verdict::Wait(_), Penalty::None) = (answer.verdict, answer.penalty)
            && let Some(ban) = penalties.next_ban(self.envelope.ban, self.clock)
        {
            Arc::make_mut(&mut self.envelope).ban = Some(ban);
            *answer = banned(*answer, Penalty::BanBegins(ban.ends_at - self.clock));
            answer.has_changed = true;
        }
        if penalties.counts_denied && charge.spend > 0 {
            self.overdraw(kind, moment.grant(charge, self.clock));
            answer.has_changed = true;
            match (answer.verdict, self.check(kind, charge.cost)) {
                (Verdict::Wait(before), Verdict::Wait(now)) => {
                    answer.verdict = Verdict::Wait(before.max(now))
                }
                (Verdict::Allow, Verdict::Wait(wait)) => answer.penalty = Penalty::Filled(wait),
                _ => {}
            }
        }
    }
}

/// A banned key waits for the longer of its ban and its rule, so that it is not banned again.
fn banned(answer: Answer, penalty: Penalty) -> Answer {
    let ban_ms = penalty.ban_ms().unwrap_or(0);
    let verdict = match answer.verdict {
        Verdict::Never => Verdict::Never,
        Verdict::Wait(own) => Verdict::Wait(own.max(ban_ms)),
        Verdict::Allow | Verdict::Delay(_) => Verdict::Wait(ban_ms),
    };
    Answer { verdict, penalty, ..answer }
}
