//! What a node has done to one key that Redis may not know of.
//!
//! It is kept as two values and not as a list of requests, so it does not grow with an outage. The
//! difference between them goes to Redis with the key's next commit, whoever asks for that.

use std::time::Instant;

use tokenweir_core::driver::{Charge, DamagedState, Key, Op, States};

use super::state_ref::StateRef;
use crate::value::Stored;

#[derive(Clone)]
pub(super) struct Arrears {
    /// The value that Redis was last seen to have.
    base: Option<Stored>,
    /// That value with this node's changes, if it has made any.
    changed: Option<Stored>,
    /// What a commit was to replace `base` with, if no answer to it came.
    in_doubt: Option<Stored>,
    /// Whether the changes go by this node's clock, since it did not know Redis's.
    is_on_own_clock: bool,
    /// A key that only keeps a ticket has none.
    pub(super) state: Option<StateRef>,
    pub(super) last_tried: Option<Instant>,
}

impl Arrears {
    pub(super) fn new(base: Option<Stored>, op: &Op, charge: &Charge) -> Box<Self> {
        Box::new(Self {
            base,
            changed: None,
            in_doubt: None,
            is_on_own_clock: false,
            state: Some(StateRef::new(op, charge)),
            last_tried: None,
        })
    }

    /// Those of a new key, with the ticket of a request that was admitted without Redis.
    pub(super) fn of_ticket(value: Stored) -> Box<Self> {
        let (base, in_doubt, state, last_tried) = Default::default();
        let changed = Some(value);
        Box::new(Self { base, changed, in_doubt, is_on_own_clock: false, state, last_tried })
    }

    pub(super) fn is_of_ticket(&self) -> bool {
        self.state.is_none()
    }

    pub(super) fn base(&self) -> Option<&Stored> {
        self.base.as_ref()
    }

    /// The value that this node decides on.
    pub(super) fn current(&self) -> Option<&Stored> {
        self.changed.as_ref().or(self.base())
    }

    pub(super) fn has_changes(&self) -> bool {
        self.changed.is_some()
    }

    pub(super) fn change_to(&mut self, value: Stored, is_on_own_clock: bool) {
        self.changed = Some(value);
        self.is_on_own_clock |= is_on_own_clock;
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.in_doubt.is_some()
    }

    /// Notes a commit that had no answer. It held the changes so far, and those of its requests.
    pub(super) fn doubt(&mut self, write: Stored) {
        self.in_doubt = Some(write);
    }

    pub(super) fn rests_on(&self, seen: Option<&Stored>) -> bool {
        seen.map(Stored::header) == self.base().map(Stored::header)
    }

    /// Loads the state to decide on: `seen`, with the changes that it lacks. From then on they
    /// rest on `seen`.
    pub(super) fn load(
        &mut self,
        seen: Option<&Stored>,
        states: &mut States,
        (charge, key): (&Charge, Key<'_>),
        redis_ms: Option<u64>,
    ) -> Result<(), DamagedState> {
        let has_moved = !self.rests_on(seen);
        let Some(now) = redis_ms.filter(|_| has_moved || self.is_on_own_clock) else {
            return states.load(charge, key, self.current().map(Stored::state));
        };
        states.load(charge, key, seen.map(Stored::state))?;

        // Counting from a commit that landed takes back its requests too. They were failed, so
        // each is either among the changes by now, or was never admitted.
        let has_landed = |write: &&Stored| seen.is_some_and(|seen| seen.follows_from(write));
        let landed = self.in_doubt.as_ref().filter(has_landed);
        if landed.is_some() || self.has_changes() {
            let change = [landed.or(self.base()), self.current()];
            states.merge(charge, key, change.map(|value| value.map(Stored::state)), now)?;
            let mut bytes = Vec::new();
            Stored::begin(Default::default(), None, &mut bytes);
            let fresh_at = states.save(charge, key, &mut bytes);
            self.changed = fresh_at.map(|fresh_at| Stored::new(&bytes, fresh_at));
        }
        if has_moved {
            (self.base, self.in_doubt) = (seen.cloned(), None);
        }
        self.is_on_own_clock = false;
        Ok(())
    }

    /// Whether all of it is in the past, as a key in Redis is when it expires.
    pub(super) fn has_run_out(&self, now: u64) -> bool {
        self.values().all(|value| value.fresh_at <= now)
    }

    pub(super) fn bytes(&self) -> usize {
        let of_values: usize = self.values().map(|value| value.bytes().len()).sum();
        size_of::<Self>() + self.state.as_ref().map_or(0, |it| it.key.len()) + of_values
    }

    fn values(&self) -> impl Iterator<Item = &Stored> {
        [&self.base, &self.changed, &self.in_doubt].into_iter().flatten()
    }
}
