//! The contract suite: the laws that the engine and its drivers rely on, for any kind.
//!
//! ```
//! use tokenweir_core::kind::{Registry, contract};
//!
//! let rule = r#"{ "kind": "slidingWindow", "limit": 5, "window": "1s" }"#;
//! contract::verify(&Registry::new(), rule)?;
//! # Ok::<(), contract::Violation>(())
//! ```

use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};

use super::{Fields, Grant, LeaseToken, Registry, RuleKind, Taken, Verdict};
use crate::{ConfigReader, limits::MAX_AMOUNT};

const STEPS: u64 = 3000;

/// A law that a kind breaks, or a rule that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Violation(String);

/// Takes one rule, written as in a policy, through a fixed sequence of requests, waits, releases,
/// give-backs and corrections, and checks every law at each step. Its overrides take turns.
///
/// Call it for a few rules of a kind: a tight one, a generous one, and one with overrides.
pub fn verify(registry: &Registry, rule_json: &str) -> Result<(), Violation> {
    let config = format!("{{ \"rules\": {{ \"rule\": {rule_json}\n}} }}");
    let policy = ConfigReader::new().registry(registry.clone()).parse(&config);
    let policy = policy.map_err(|error| Violation(error.to_string()))?;
    let not_one = || Violation("the suite takes one rule that is not linked".into());
    let [rule] = policy.rules() else { return Err(not_one()) };
    let mut built_in = super::registry::KindEntry::built_in::<true>().into_iter();
    let suite = rule.kind.verify.or_else(|| built_in.find(|it| it.name == rule.kind.name)?.verify);
    suite.ok_or_else(not_one)?(&rule.variants)
}

pub(super) fn verify_kind<K: RuleKind>(variants: &[Fields]) -> Result<(), Violation> {
    let kinds: Result<Vec<K>, _> = variants.iter().map(K::parse).collect();
    let kinds = kinds.map_err(|error| Violation(error.to_string()))?;
    let kinds = with_supplied_amounts(kinds, &variants[0])?;
    let mut dice = Dice(0x9E37_79B9_7F4A_7C15);
    let mut at = Probe { kind: &kinds[0], state: K::State::default(), now: 1_700_000_000_000 };
    for step in 1..=STEPS {
        if dice.below(20) == 0 {
            at.kind = &kinds[dice.below(kinds.len() as u64) as usize];
        }
        let span = at.kind.fresh_after_ms(&at.state, at.now).saturating_add(2);
        let elapsed = [0, 1, dice.below(span / 8 + 1), dice.below(span)][dice.below(4) as usize];
        at = at.later(elapsed.min(1 << 36));
        let limit = at.kind.level(&at.state, at.now).limit;
        let cost =
            1 + [0, dice.below(limit / 3 + 1), dice.below(limit + 2)][dice.below(3) as usize];
        let lease = |step: u64| LeaseToken::from_bytes(u128::from(step).to_le_bytes());
        let grant = Grant { lease: lease(step), ..Grant::plain(cost, at.now) };

        let laws = at.time_laws(dice.below(span.min(1 << 36))).and(at.byte_laws());
        laws.and(at.verdict_laws(cost))
            .and(at.taking_laws(&grant))
            .and(at.correcting_laws(&grant))
            .and(at.crediting_laws(&grant))
            .and(at.reserving_laws(&grant))
            .map_err(|law| Violation(format!("`{}`: {law} (step {step}, cost {cost})", K::NAME)))?;

        match dice.below(14) {
            0 => at.kind.give_back(&mut at.state, at.now, cost),
            1 | 2 => _ = at.kind.release(&mut at.state, lease(step - dice.below(step.min(8)))),
            // Debt that outlasts the range of the clock would leave no law to check.
            3 if !K::HOLDS_LEASES && span < 1 << 62 => {
                at.kind.overdraw(&mut at.state, at.now, &grant)
            }
            4 if !K::HOLDS_LEASES => {
                at.kind.refund(&mut at.state, at.now, cost, at.now - dice.below(span.min(1 << 36)));
            }
            _ if at.verdict(cost).allows() => at = at.taking(&grant),
            _ => {}
        }
    }
    Ok(())
}

/// Adds the parameters of requests that supply half of each suppliable amount, and twice it.
fn with_supplied_amounts<K: RuleKind>(
    mut kinds: Vec<K>,
    own: &Fields,
) -> Result<Vec<K>, Violation> {
    let suppliable = own.settings.iter().filter(|setting| setting.field.suppliable);
    for (name, amount) in suppliable.filter_map(|it| Some((it.field.name, it.value.number()?))) {
        for value in [amount.div_ceil(2), (amount * 2).min(MAX_AMOUNT)] {
            let law = || Violation(format!("`{}`: `with_supplied` takes `{name}`", K::NAME));
            kinds.push(kinds[0].with_supplied(name, value).ok_or_else(law)?);
        }
    }
    Ok(kinds)
}

/// A seeded xorshift, so that a violation repeats.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0 % bound
    }
}

type Laws = Result<(), &'static str>;

fn law(holds: bool, statement: &'static str) -> Laws {
    if holds { Ok(()) } else { Err(statement) }
}

/// A state at an instant. Trying something on it gives another.
struct Probe<'k, K: RuleKind> {
    kind: &'k K,
    state: K::State,
    now: u64,
}

impl<K: RuleKind> Probe<'_, K> {
    fn changed(&self, change: impl FnOnce(&mut K::State)) -> Self {
        let mut state = self.state.clone();
        change(&mut state);
        Self { kind: self.kind, state, now: self.now }
    }

    fn later(&self, elapsed: u64) -> Self {
        let now = self.now.saturating_add(elapsed);
        Self { now, ..self.changed(|state| self.kind.advance(state, self.now, now)) }
    }

    fn taking(&self, grant: &Grant) -> Self {
        self.changed(|state| self.kind.take(state, self.now, grant))
    }

    fn fresh(&self) -> Self {
        self.changed(|state| *state = K::State::default())
    }

    fn verdict(&self, cost: u64) -> Verdict {
        self.kind.check(&self.state, self.now, cost)
    }

    fn remaining(&self) -> u64 {
        self.kind.level(&self.state, self.now).remaining
    }

    fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.kind.encode(&self.state, &mut bytes);
        bytes
    }

    fn time_laws(&self, elapsed: u64) -> Laws {
        let (whole, halves) =
            (self.later(elapsed), self.later(elapsed / 2).later(elapsed.div_ceil(2)));
        law(whole.bytes() == halves.bytes(), "advancing in two steps equals advancing in one")?;
        law(whole.remaining() >= self.remaining(), "waiting never lowers what is left")?;
        let forgettable = self.later(self.kind.fresh_after_ms(&self.state, self.now));
        law(
            forgettable.bytes() == self.fresh().bytes(),
            "after `fresh_after_ms`, a state is fresh",
        )?;
        let level = self.kind.level(&self.state, self.now);
        law(level.remaining <= level.limit, "no more is left than the limit")?;
        let reset = self.later(level.reset_after_ms).remaining();
        law(reset == level.limit, "after `reset_after_ms`, the whole limit is left")
    }

    fn byte_laws(&self) -> Laws {
        let bytes = self.bytes();
        let state = self.kind.decode(K::STATE_VERSION, &bytes).ok_or("what is encoded decodes")?;
        let copy = Self { kind: self.kind, state, now: self.now };
        let level = |probe: &Self| self.kind.level(&probe.state, self.now);
        law(copy.bytes() == bytes && level(&copy) == level(self), "a decoded state is the same")?;
        let of_later_version = self.kind.decode(K::STATE_VERSION.wrapping_add(1), &bytes);
        law(of_later_version.is_none(), "a later version is not decoded")?;
        let cut_short =
            bytes.split_last().and_then(|(_, most)| self.kind.decode(K::STATE_VERSION, most));
        law(cut_short.is_none(), "bytes that are cut short are not decoded")
    }

    fn verdict_laws(&self, cost: u64) -> Laws {
        let has_room = self.verdict(1).allows();
        law(has_room == (self.remaining() > 0), "a cost of 1 passes just when something is left")?;
        match self.verdict(cost) {
            Verdict::Allow | Verdict::Delay(_) => Ok(()),
            Verdict::Never => law(
                self.fresh().verdict(cost) == Verdict::Never,
                "`Never` holds for a fresh state too",
            ),
            Verdict::Wait(wait) => {
                law(self.later(wait).verdict(cost).allows(), "a cost passes after its wait")?;
                let sooner = self.later(wait.saturating_sub(1)).verdict(cost);
                law(!sooner.allows(), "a cost does not pass a millisecond before its wait is over")
            }
        }
    }

    fn correcting_laws(&self, grant: &Grant) -> Laws {
        if K::HOLDS_LEASES {
            return Ok(());
        }
        let (kind, now) = (self.kind, self.now);
        let overdrawn = self.changed(|state| kind.overdraw(state, now, grant));
        law(overdrawn.remaining() < self.remaining().max(1), "overdrawing lowers what is left")?;
        let utmost = Grant { cost: u64::MAX, ..*grant };
        let saturated =
            self.changed(|state| (0..2).for_each(|_| kind.overdraw(state, now, &utmost)));
        law(!saturated.verdict(1).allows(), "overdrawing by any cost saturates")?;
        let whole_limit = Grant { cost: kind.level(&self.state, now).limit, ..*grant };
        let full = self.changed(|state| kind.overdraw(state, now, &whole_limit));
        let [longest, usual] = [saturated, full].map(|it| kind.fresh_after_ms(&it.state, now));
        law(
            !K::CAN_COUNT_DENIED || longest <= usual,
            "where denied requests can count, no cost lasts longer than the whole limit does",
        )?;
        let refunded = self.changed(|state| kind.refund(state, now, u64::MAX, now));
        let bounds = self.remaining()..=self.fresh().remaining();
        law(bounds.contains(&refunded.remaining()), "a refund lowers usage, and never below zero")?;
        if grant.cost > self.remaining() || !self.verdict(grant.cost).allows() {
            return Ok(());
        }
        let taken = self.taking(grant);
        law(overdrawn.remaining() == taken.remaining(), "overdrawing what fits equals taking it")?;
        let refunded = taken.changed(|state| kind.refund(state, now, grant.cost, now));
        law(refunded.remaining() <= self.remaining(), "a refund returns no more than was taken")
    }

    fn crediting_laws(&self, grant: &Grant) -> Laws {
        if !K::CAN_CREDIT {
            return Ok(());
        }
        let credited = self.changed(|state| self.kind.credit(state, self.now, grant));
        let [before, after] =
            [self, &credited].map(|it| self.kind.level(&it.state, self.now).limit);
        law(after == before + grant.cost, "a credit raises the limit by its amount")?;
        let ended = credited.later(self.kind.fresh_after_ms(&credited.state, self.now));
        law(ended.bytes() == self.fresh().bytes(), "after `fresh_after_ms`, a credit has ended")?;
        credited.byte_laws().and(credited.verdict_laws(after))
    }

    fn reserving_laws(&self, grant: &Grant) -> Laws {
        let (kind, all) = (self.kind, Grant { cost: self.remaining(), ..*grant });
        if !K::CAN_RESERVE || grant.cost >= all.cost {
            return Ok(());
        }
        law(self.verdict(all.cost) == Verdict::Allow, "all that is left can be taken ahead")?;
        let ahead = self.taking(&all);
        let rest = Grant { cost: all.cost - grant.cost, ..all };
        let record = Taken { grant: rest, at: self.now, state: &ahead.state };
        let handed_back = ahead.changed(|state| kind.undo(state, self.now, &record));
        law(
            handed_back.remaining() == self.taking(grant).remaining(),
            "taking ahead and handing back the rest equals taking what was spent",
        )
    }

    fn taking_laws(&self, grant: &Grant) -> Laws {
        if !self.verdict(grant.cost).allows() {
            return Ok(());
        }
        let (kind, taken) = (self.kind, self.taking(grant));
        law(taken.remaining() < self.remaining(), "taking lowers what is left")?;
        let given_back = taken.changed(|state| kind.give_back(state, self.now, u64::MAX));
        law(given_back.remaining() >= taken.remaining(), "giving back never lowers what is left")?;
        law(given_back.remaining() <= self.fresh().remaining(), "usage never goes below zero")?;
        let record = Taken { grant: *grant, at: self.now, state: &taken.state };
        let undone = taken.changed(|state| kind.undo(state, self.now, &record));
        law(undone.remaining() == self.remaining(), "undoing at once restores what was left")?;

        let released = taken.changed(|state| _ = kind.release(state, grant.lease));
        let twice = released.changed(|state| _ = kind.release(state, grant.lease));
        law(twice.bytes() == released.bytes(), "a second release does nothing")?;
        if !K::HOLDS_LEASES {
            return law(
                released.bytes() == taken.bytes(),
                "only a kind that holds leases releases",
            );
        }
        law(released.remaining() == self.remaining(), "a release frees what was taken")?;
        let ended = self.taking(&Grant { ends_at: Some(self.now), ..*grant }).later(0);
        law(ended.remaining() == self.remaining(), "a lease is free at its `ends_at`")
    }
}
