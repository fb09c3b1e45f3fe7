//! Runs the requests of one rule through many buckets at once, all of them the engine's.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use tokenweir_core::{
    driver::{Ban, Charge, Outcome, OwnFinish, Rule, Spent, TokenBucketRule},
    kind::{RuleKind, Verdict},
};

/// One capacity and refill on trial, for all keys.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    bucket: TokenBucketRule,
    pub(super) denied: u64,
    most_spent: Spent,
    pub(super) peak: Option<Peak>,
}

/// The request at which a candidate's bucket was emptiest.
#[derive(Clone, Debug)]
pub(super) struct Peak {
    slot: usize,
    pub(super) key: Vec<String>,
    pub(super) client: String,
    pub(super) time: u64,
}

impl Candidate {
    /// A bucket that is too large to deny anything has spent, at its emptiest, the least capacity
    /// that denies nothing.
    pub(super) fn capacity_used(&self) -> u64 {
        self.bucket.tokens_spent(self.most_spent).max(1)
    }

    #[cold]
    fn note_peak(&mut self, spent: Spent, charge: &Charge, slot: usize, outcome: &Outcome<'_>) {
        let key = self.peak.take().filter(|peak| peak.slot == slot).map(|peak| peak.key);
        let key = key.unwrap_or_else(|| outcome.bill.key(charge).values());
        let peak = Peak { slot, key, client: outcome.bill.client.text(), time: outcome.now_ms };
        (self.most_spent, self.peak) = (spent, Some(peak));
    }
}

#[derive(Clone, Debug)]
pub(super) struct Meter {
    pub(super) candidates: Vec<Candidate>,
    pub(super) requests: u64,
    /// A candidate that has denied more than this has failed, and is run no further.
    budget: u64,
    /// For each key, its clock, and then in `spent` its state in each candidate.
    clocks: Vec<u64>,
    spent: Vec<Spent>,
    /// The latest ban of a state, by its place in `spent`.
    bans: HashMap<usize, Ban>,
    /// The finishes to come, by their time and then in the order of their requests.
    due: BTreeMap<(u64, u64), Due>,
    /// Whether each candidate has allowed the last request.
    allowed: Vec<bool>,
}

#[derive(Clone, Debug)]
struct Due {
    slot: usize,
    finish: OwnFinish,
    allowed: Vec<bool>,
}

impl Meter {
    pub(super) fn new(buckets: impl IntoIterator<Item = TokenBucketRule>, budget: u64) -> Self {
        let candidate =
            |bucket| Candidate { bucket, denied: 0, most_spent: Spent::default(), peak: None };
        let candidates: Vec<_> = buckets.into_iter().map(candidate).collect();
        Self {
            allowed: vec![false; candidates.len()],
            candidates,
            requests: 0,
            budget,
            clocks: Vec::new(),
            spent: Vec::new(),
            bans: HashMap::new(),
            due: BTreeMap::new(),
        }
    }

    pub(super) fn key_count(&self) -> usize {
        self.clocks.len()
    }

    /// Charges each candidate, as if it had the amounts of `rule`. `slot` is the key's number.
    #[inline]
    pub(super) fn charge(
        &mut self,
        rule: &Rule,
        charge: &Charge,
        slot: usize,
        outcome: &Outcome<'_>,
    ) {
        let width = self.candidates.len();
        if slot >= self.clocks.len() {
            self.clocks.resize(slot + 1, 0);
            self.spent.resize((slot + 1) * width, Spent::default());
        }
        let (elapsed_ms, now) = (self.move_clock(slot, outcome.now_ms), self.clocks[slot]);
        self.requests += 1;
        let states = self.spent.iter_mut().enumerate().skip(slot * width).zip(&mut self.allowed);
        for (candidate, ((place, spent), allowed)) in self.candidates.iter_mut().zip(states) {
            *allowed = false;
            if candidate.denied > self.budget {
                continue;
            }
            candidate.bucket.advance(spent, 0, elapsed_ms);
            let verdict = candidate.bucket.check(spent, now, charge.cost);
            let is_banned = rule.bans() && meets_ban(&mut self.bans, place, rule, verdict, now);
            if is_banned || !verdict.allows() {
                candidate.denied += 1;
                continue;
            }
            // The capacity must hold what a request is judged on. Debt may go beyond it.
            let judged = candidate.bucket.taken(*spent, charge.cost);
            if judged > candidate.most_spent {
                candidate.note_peak(judged, charge, slot, outcome);
            }
            (*spent, *allowed) = (candidate.bucket.taken(*spent, charge.spend), true);
        }
        if outcome.bill.is_unfinished()
            && let Some(finish) = outcome.bill.own_finish(charge)
        {
            let at = outcome.now_ms.saturating_add(finish.after_ms);
            self.due
                .insert((at, self.requests), Due { slot, finish, allowed: self.allowed.clone() });
            self.finish_until(outcome.now_ms);
        }
    }

    /// Makes the finishes up to and including `now_ms`, in the candidates that allowed their requests.
    pub(super) fn finish_until(&mut self, now_ms: u64) {
        while let Some(first) = self.due.first_entry().filter(|first| first.key().0 <= now_ms) {
            let ((at, _), Due { slot, finish, allowed }) = first.remove_entry();
            let elapsed_ms = self.move_clock(slot, at);
            let states = self.spent[slot * allowed.len()..].iter_mut().zip(allowed);
            for (Candidate { bucket, .. }, (spent, allowed)) in self.candidates.iter().zip(states) {
                bucket.advance(spent, 0, elapsed_ms);
                if allowed {
                    bucket.correct(spent, finish.first, finish.last);
                }
            }
        }
    }

    /// Gives the time that has passed for a key, whose clock never goes back.
    #[inline]
    fn move_clock(&mut self, slot: usize, now_ms: u64) -> u64 {
        let elapsed_ms = now_ms.saturating_sub(self.clocks[slot]);
        self.clocks[slot] += elapsed_ms;
        elapsed_ms
    }
}

/// Whether the state at `place` is banned already. If not, a `verdict` of no room begins a ban.
#[cold]
fn meets_ban(
    bans: &mut HashMap<usize, Ban>,
    place: usize,
    rule: &Rule,
    verdict: Verdict,
    now: u64,
) -> bool {
    let last = bans.get(&place).copied();
    let was_banned = last.is_some_and(|ban| ban.left_ms(now) > 0);
    if !was_banned && matches!(verdict, Verdict::Wait(_)) {
        bans.extend(rule.next_ban(last, now).map(|ban| (place, ban)));
    }
    was_banned
}
