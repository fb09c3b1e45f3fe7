//! An operation on its way through the store, with a record of what it took.

use std::time::Instant;

use smallvec::SmallVec;
use tokenweir::driver::{Fallback, StoreFailure};
use tokenweir_core::{
    Policy,
    driver::{Action, Charge, Key, Op, Operation, Receipt},
};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::tickets::TicketKey;
use crate::{
    key_name::{Fingerprint, KeyName},
    value::{Bytes, Stored},
};

/// Most lists have one. Work is boxed, since it is large and changes hands often.
pub(super) type Works = SmallVec<[Box<Work>; 1]>;

pub(crate) type Reply = Result<Box<Work>, StoreFailure>;

pub(crate) struct Work {
    pub(crate) op: Box<Op>,
    pub(super) charges: SmallVec<[KeyCharge; 1]>,
    /// A decision has none until its group has chosen one.
    pub(super) ticket: Option<TicketKey>,
    /// Whether it takes back what its charges took, in place of running the operation.
    pub(super) is_undo: bool,
    /// Whether a kind of rule panicked on it.
    pub(super) has_panicked: bool,
    pub(super) fallback: Option<Fallback>,
    /// Whether Redis has failed it, so that it runs on the values last seen.
    pub(super) is_local: bool,
    /// For a release, how often it is sent again if it finds no lease.
    pub(super) repeats: u8,
    pub(super) since: Instant,
    /// The caller's answer, while `op` only writes the bans and charges that it left in other slots.
    pub(super) refusal: Option<Box<Op>>,
    /// Dropping it tells the caller that Redis is unavailable.
    caller: Option<oneshot::Sender<Reply>>,
    /// What it holds of some bound, for as long as it lives.
    pub(crate) place: Option<OwnedSemaphorePermit>,
}

/// One of an operation's charges, and the key that it falls on.
#[derive(Clone)]
pub(super) struct KeyCharge {
    pub(super) name: KeyName,
    /// Its index among the operation's.
    pub(super) index: usize,
    /// The key's index in the work's group.
    pub(super) key: usize,
    /// The index there of its lease's [record](super::lease_records), if it may have one.
    pub(super) record: Option<usize>,
    pub(super) taken: Option<Taken>,
    /// Whether Redis may have a record of its lease, though the decision has failed.
    pub(super) may_be_pooled: bool,
}

/// What the engine needs to undo a charge.
#[derive(Clone)]
pub(super) struct Taken {
    pub(super) receipt: Receipt,
    pub(super) after: StateAfter,
}

/// The state that a charge left behind.
#[derive(Clone)]
pub(super) enum StateAfter {
    /// Just after the charge.
    Own(Bytes),
    /// After the whole batch, for its last charge, or a state too large to save for each.
    OfBatch(Option<Stored>),
}

impl StateAfter {
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Own(bytes) => bytes,
            Self::OfBatch(stored) => stored.as_ref().map_or(&[], Stored::state),
        }
    }
}

impl KeyCharge {
    pub(super) fn within<'a>(&self, op: &'a Op) -> (&'a Charge, Key<'a>) {
        let charge = &op.charges()[self.index];
        (charge, op.key(charge))
    }
}

impl Work {
    pub(crate) fn new(op: Box<Op>, fallback: Option<Fallback>, prefix: &str) -> Box<Self> {
        let mut work = Self::without_charges(op, fallback);
        let Self { op, charges, ticket, .. } = &mut *work;
        charges.extend(op.charges().iter().enumerate().map(|(index, charge)| {
            let rule = op.policy().rule(charge.rule);
            let name = op.key(charge).with_bytes(|key| KeyName::new(prefix, rule, key));
            KeyCharge { name, index, key: 0, record: None, taken: None, may_be_pooled: false }
        }));
        *ticket = TicketKey::named_by(op, charges, prefix);
        work
    }

    /// Work that does nothing but bring a ticket's own key to a commit.
    pub(super) fn visiting_ticket(name: &KeyName, policy: &Policy) -> Box<Self> {
        let mut work = Self::without_charges(Box::new(Op::new(policy.clone())), None);
        work.ticket = Some(TicketKey::apart(name.clone()));
        work
    }

    fn without_charges(op: Box<Op>, fallback: Option<Fallback>) -> Box<Self> {
        Box::new(Self {
            op,
            charges: SmallVec::new(),
            ticket: None,
            is_undo: false,
            has_panicked: false,
            fallback,
            is_local: false,
            repeats: 0,
            since: Instant::now(),
            refusal: None,
            caller: None,
            place: None,
        })
    }

    /// Returns where the work comes back once it is done.
    pub(crate) fn reply(&mut self) -> oneshot::Receiver<Reply> {
        let (caller, reply) = oneshot::channel();
        self.caller = Some(caller);
        reply
    }

    /// The same work, to be sent to Redis as if it had just come.
    pub(super) fn restarted(mut self: Box<Self>) -> Box<Self> {
        (self.is_local, self.since) = (false, Instant::now());
        self
    }

    /// The keys that it needs to itself.
    pub(super) fn keys(&self) -> impl Iterator<Item = Fingerprint> {
        let ticket = self.ticket.iter().filter(|it| it.is_apart).map(|it| &it.name);
        self.charges.iter().map(|charge| &charge.name).chain(ticket).map(KeyName::fingerprint)
    }

    /// The same keys, each with the place for its index in a group.
    pub(super) fn named_keys(&mut self) -> impl Iterator<Item = (&KeyName, &mut usize)> {
        let ticket =
            self.ticket.iter_mut().filter(|it| it.is_apart).map(|it| (&it.name, &mut it.key));
        self.charges.iter_mut().map(|it| (&it.name, &mut it.key)).chain(ticket)
    }

    /// The indices of all the keys that it uses in its group.
    pub(super) fn key_indices(&self) -> impl Iterator<Item = usize> {
        let ticket = self.ticket.iter().filter(|it| it.is_apart).map(|it| it.key);
        self.charges.iter().flat_map(|it| std::iter::once(it.key).chain(it.record)).chain(ticket)
    }

    /// Whether it is a decision that nobody waits for any more.
    pub(super) fn is_abandoned(&self) -> bool {
        self.op.action() == Action::Decide
            && self.caller.as_ref().is_some_and(oneshot::Sender::is_closed)
    }

    pub(super) fn is_refused(&self) -> bool {
        !self.is_undo && self.op.is_refused()
    }

    /// Once run: whether it is a release that did not find its ticket, or its lease in some key.
    pub(super) fn has_missed_a_lease(&self) -> bool {
        let is_missed = |charge: &KeyCharge| !self.op.answers()[charge.index].has_changed;
        self.op.action() == Action::Release
            && (self.op.has_missed_a_ticket() || self.charges.iter().any(is_missed))
    }

    pub(super) fn has_taken(&self) -> bool {
        self.charges.iter().any(|charge| charge.taken.is_some())
    }

    /// The work that takes back what this took, if it took anything.
    pub(crate) fn undo(&self) -> Option<Box<Self>> {
        (self.has_taken() && !self.is_undo).then(|| {
            let mut undo = Self::without_charges(self.op.clone(), self.fallback);
            undo.charges
                .extend(self.charges.iter().filter(|charge| charge.taken.is_some()).cloned());
            undo.is_undo = true;
            undo
        })
    }

    /// The ticket, if this is a finish that has one.
    pub(super) fn ticket_to_use(&self) -> Option<&TicketKey> {
        self.ticket.as_ref().filter(|_| self.op.action() == Action::Finish)
    }

    /// The release of the leases that a failed decision may have set apart. Arrears cannot take
    /// those back, since a pool changes only together with a lease's record.
    pub(super) fn release_in_doubt(&self) -> Option<Box<Self>> {
        if self.is_undo || !self.charges.iter().any(|charge| charge.may_be_pooled) {
            return None;
        }
        let mut release = Self::without_charges(self.op.clone(), None);
        release
            .charges
            .extend(self.charges.iter().map(|it| KeyCharge { taken: None, ..it.clone() }));
        release.into_release()
    }

    /// Becomes the release of a failed finish's leases, if it has any. The ticket stays, so that the
    /// caller can try again.
    pub(super) fn into_release(mut self: Box<Self>) -> Option<Box<Self>> {
        let op = &self.op;
        self.charges.retain(|it| it.within(op).0.holds_lease(op.policy()));
        self.ticket = None;
        let indices = self.renumber();
        self.op.keep_as_release(&indices);
        (!indices.is_empty()).then_some(self)
    }

    /// Sets its refusal aside, and becomes the work that makes it felt on the remaining charges.
    pub(super) fn keep_refused(&mut self) {
        self.refusal.get_or_insert_with(|| self.op.clone());
        let indices = self.renumber();
        self.op.keep_refused(&indices);
    }

    /// Numbers the charges from 0, and returns the indices that they had.
    fn renumber(&mut self) -> Vec<usize> {
        let charges = self.charges.iter_mut().enumerate();
        charges.map(|(index, charge)| std::mem::replace(&mut charge.index, index)).collect()
    }

    /// Hands the operation back. Returns an undo if it was refused after it took, or nobody listens.
    pub(super) fn answer(mut self: Box<Self>) -> Option<Box<Self>> {
        let caller = self.caller.take()?;
        if let Some(refusal) = self.refusal.take() {
            // What it has taken since then is to stand.
            self.charges.clear();
            self.op = refusal;
        }
        if self.is_refused() && self.has_taken() {
            let undo = self.undo();
            self.charges.clear();
            _ = caller.send(Ok(self));
            return undo;
        }
        caller.send(Ok(self)).err()?.ok()?.undo()
    }

    pub(super) fn fail(&mut self, failure: StoreFailure) {
        if let Some(caller) = self.caller.take() {
            // A refusal stands, whatever became of its other writes.
            let refused = self.refusal.take().map(|op| Self::without_charges(op, None));
            _ = caller.send(refused.ok_or(failure));
        }
    }
}
