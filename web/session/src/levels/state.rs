use tokenweir_core::Request;
use tokenweir_core::driver::{Answer, Charge, Op, Operation, Outcome, Task};

/// One rule's state for one key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StateId {
    pub(super) rule: usize,
    key_hash: u64,
}

impl StateId {
    pub(crate) fn of(charge: &Charge) -> Self {
        Self { rule: charge.rule as usize, key_hash: charge.key_hash() }
    }

    /// Returns what tells it from the few others on screen.
    pub(crate) fn number(self) -> u32 {
        (self.key_hash as u32).wrapping_add(self.rule as u32)
    }

    pub(super) fn is_among(self, op: &Op) -> bool {
        self.place_in(op).is_some()
    }

    pub(super) fn answer_in(self, outcome: &Outcome<'_>) -> Option<Answer> {
        let mut settled = outcome.settled();
        settled.find(|(charge, _)| Self::of(charge) == self).map(|it| *it.1)
    }

    fn place_in(self, op: &Op) -> Option<usize> {
        op.charges().iter().position(|charge| Self::of(charge) == self)
    }

    /// Has `op` read this state alone, as `request` meets it at `time`. Says whether it does meet it.
    pub(super) fn aim(self, op: &mut Op, request: &Request<'_>, time: u64) -> bool {
        let place = op.prepare(Task::Read(request), time).ok().and_then(|()| self.place_in(op));
        let mut places = 0..;
        op.pass_over(|_, _| places.next() != place);
        place.is_some()
    }
}
