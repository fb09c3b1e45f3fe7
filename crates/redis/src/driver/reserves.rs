//! The tokens that this node has taken ahead for hot keys, and the round that hands them back.
//!
//! A group *draws on* a key's reserve if that covers it: it decides on the reserve's view, and
//! leaves the key out of its commit. Otherwise its commit hands the old reserve back, and takes the
//! next one ahead.

use std::{rc::Rc, time::Instant};

use ahash::AHashMap;
use tokenweir_core::{
    Policy,
    driver::{Agenda, Charge, Op, Operation, Reserve, States},
};

use super::{route_snapshot::RouteSnapshot, state_ref::StateRef, work::Works};
use crate::key_name::KeyName;

/// How long a reserve is decided on. The rest of 100 ms is for handing it back.
const SPENDING_MS: u64 = 90;

/// Each ends up to this much sooner, or nodes would go on renewing theirs at the same moment.
const JITTER_MS: u64 = 16;

/// A node takes this many times what was asked of its last reserve, so a quiet key ties up little.
const HEADROOM: u64 = 4;

/// One key's reserve.
#[derive(Clone)]
pub(super) struct Holding {
    pub(super) reserve: Reserve,
    /// Redis's time when it was taken.
    since: u64,
    /// What requests have asked for since then, denied ones too.
    asked: u64,
    state: Rc<StateRef>,
}

/// What the decisions of a group have asked of one key.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    requests: usize,
    asked: u64,
    pub(super) spent: u64,
}

impl Demand {
    pub(super) fn add(&mut self, cost: u64, is_taken: bool) {
        self.requests += 1;
        self.asked = self.asked.saturating_add(cost);
        self.spent = self.spent.saturating_add(if is_taken { cost } else { 0 });
    }
}

impl Holding {
    /// Takes a reserve from the state that `charge` was the last to be decided on. The first request
    /// in a while takes no tokens, since its key is not hot.
    pub(super) fn take(
        last: Option<&Self>,
        demand: Demand,
        (op, charge): (&Op, &Charge),
        states: &mut States,
        now: u64,
    ) -> Option<Self> {
        let is_hot = demand.spent > 0 && (last.is_some() || demand.requests > 1);
        let asked = demand.asked.saturating_add(last.map_or(0, |last| last.asked));
        let wanted = if is_hot { asked.saturating_mul(HEADROOM) } else { 0 };
        let most = wanted.min(op.policy().rule(charge.rule).reserve);
        let until = now + SPENDING_MS - fastrand::Rng::with_seed(now).u64(..JITTER_MS);
        let reserve = states.reserve(charge, op.key(charge), most, until)?;
        let state = Rc::new(StateRef::new(op, charge));
        Some(Self { reserve, since: now, asked: demand.asked, state })
    }

    pub(super) fn is_good(&self, policy: &Policy, now: u64) -> bool {
        (self.since..self.reserve.good_until).contains(&now)
            && self.state.policy.instance() == policy.instance()
    }

    /// What is left after a group has drawn on it, and has left the view like this.
    pub(super) fn after(&self, demand: Demand, view: Vec<u8>) -> Self {
        let mut next = self.clone();
        (next.reserve.view, next.reserve.tokens) = (view, self.reserve.tokens - demand.spent);
        next.asked = self.asked.saturating_add(demand.asked);
        next
    }

    /// All that is left after it is handed back is the knowledge that the key is hot.
    pub(super) fn emptied(&self) -> Self {
        Self { reserve: Reserve::default(), state: self.state.clone(), ..*self }
    }

    fn has_tokens(&self) -> bool {
        self.reserve.tokens > 0
    }
}

pub(super) struct Reserves {
    keys: AHashMap<KeyName, Rc<Holding>>,
    /// How many of them have tokens to hand back.
    with_tokens: usize,
    /// When to look at each key next, in milliseconds from `start`.
    looks: Agenda<KeyName>,
    start: Instant,
}

impl Reserves {
    pub(super) fn new(start: Instant) -> Self {
        Self { keys: AHashMap::new(), with_tokens: 0, looks: Agenda::default(), start }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.looks.is_empty()
    }

    pub(super) fn has_tokens(&self) -> bool {
        self.with_tokens > 0
    }

    pub(super) fn get(&self, name: &KeyName) -> Option<Rc<Holding>> {
        self.keys.get(name).cloned()
    }

    pub(super) fn set(&mut self, name: &KeyName, holding: Option<Rc<Holding>>, now: Instant) {
        let count =
            |holding: Option<&Holding>| usize::from(holding.is_some_and(Holding::has_tokens));
        self.with_tokens += count(holding.as_deref());
        let replaced = match holding {
            Some(holding) => self.keys.insert(name.clone(), holding).or_else(|| {
                self.looks.add(self.ms_at(now) + SPENDING_MS, name.clone());
                None
            }),
            None if self.keys.is_empty() => None,
            None => self.keys.remove(name),
        };
        self.with_tokens -= count(replaced.as_deref());
    }

    /// Forgets the keys that have cooled, and returns a visit to each whose tokens are to go back.
    pub(super) fn step(&mut self, snapshot: &mut RouteSnapshot) -> Works {
        let (routes, own_ms) = (snapshot.routes.clone(), self.ms_at(snapshot.now));
        let mut visits = Works::new();
        while let Some((_, name)) = self.looks.take_due(own_ms) {
            let Some(holding) = self.get(&name) else { continue };
            let route = snapshot.route(routes.slot_of(&name)).filter(|route| !route.is_down);
            let age_ms = route.as_ref().and_then(|it| it.now_ms?.checked_sub(holding.since));
            let pause_ms = match age_ms {
                Some(age_ms @ ..SPENDING_MS) => SPENDING_MS - age_ms,
                _ if holding.has_tokens() => {
                    let visit = |_| holding.state.visit(&routes.context.settings.prefix);
                    visits.extend(route.map(visit));
                    SPENDING_MS
                }
                Some(age_ms) if age_ms < 2 * SPENDING_MS => SPENDING_MS,
                _ => {
                    self.keys.remove(&name);
                    continue;
                }
            };
            self.looks.add(own_ms + pause_ms, name);
        }
        visits
    }

    fn ms_at(&self, instant: Instant) -> u64 {
        instant.duration_since(self.start).as_millis() as u64
    }
}
