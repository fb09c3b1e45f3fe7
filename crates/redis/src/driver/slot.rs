//! A group's keys, and how far each slot of them has come.

use std::{rc::Rc, sync::Arc};

use smallvec::SmallVec;
use tokenweir_core::driver::Ticket;

use super::{
    arrears::Arrears,
    reserves::Holding,
    route_snapshot::{Route, RouteSnapshot},
};
use crate::{key_name::KeyName, link::Server, stats::Monitor, value::Stored};

/// A key is read first until this many guesses in a row were right. Among three nodes that is rare.
const READS_AFTER_A_MISS: u8 = 3;

pub(super) struct Key {
    pub(super) name: KeyName,
    pub(super) part: usize,
    /// What the group is decided on. It stays after a commit, for deciding again.
    pub(super) seen: Option<Stored>,
    pub(super) new: Option<Stored>,
    /// What this node has done to it that `seen` lacks.
    pub(super) arrears: Option<Box<Arrears>>,
    /// Whether Redis has confirmed `seen`, and has had no commit without an answer since.
    pub(super) is_confirmed: bool,
    pub(super) is_written: bool,
    /// Whether the last decision on it stands.
    pub(super) is_decided: bool,
    pub(super) is_unreadable: bool,
    /// How many charges of the remaining members fall on it.
    pub(super) uses: usize,
    /// As in [`Stored`].
    pub(super) reads_left: u8,
    was_known_shared: bool,
    /// Whether this group makes it for a ticket, so that nobody else can have written it.
    pub(super) is_new: bool,
    /// How many of the group's decisions are to put their tickets into its pocket.
    pub(super) new_tickets: usize,
    /// Whether `new` differs only in its tickets, so that its state is as much in arrears as before.
    pub(super) keeps_state: bool,
    /// What this node has taken ahead from it.
    pub(super) reserve: Option<Rc<Holding>>,
    /// Whether the group is decided on that, so that Redis is not asked about this key.
    pub(super) draws_on_reserve: bool,
    /// The reserve that the last decision leaves, if that decision stands.
    pub(super) next_reserve: Option<Rc<Holding>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Guessed,
    /// Redis has told its values since the work arrived.
    Confirmed,
    Committed,
    NotSent,
    InDoubt,
}

/// The keys of one slot.
pub(super) struct SlotCommit {
    slot: u16,
    pub(super) keys: SmallVec<[usize; 2]>,
    pub(super) progress: Progress,
    /// Where it goes, as of the last routing.
    pub(super) route: Option<Route>,
    /// Where a node sent it on to, and whether that one is still importing the slot.
    pub(super) redirection: Option<(Arc<Server>, bool)>,
    /// Whether Redis may hold a claim for it, which only a commit lifts early.
    pub(super) has_claim: bool,
    /// Whether its next call is a plain read.
    pub(super) is_to_be_read: bool,
}

impl SlotCommit {
    pub(super) fn new(slot: u16) -> Self {
        Self {
            slot,
            keys: SmallVec::new(),
            progress: Progress::Guessed,
            route: None,
            redirection: None,
            has_claim: false,
            is_to_be_read: false,
        }
    }

    pub(super) fn is_committed(&self) -> bool {
        self.progress == Progress::Committed
    }

    pub(super) fn now_ms(&self) -> Option<u64> {
        self.route.as_ref()?.now_ms
    }

    /// Finds its server, and the time there. If that is down or unknown, the part has failed.
    pub(super) fn route(&mut self, snapshot: &mut RouteSnapshot) {
        let redirected = self.redirection.as_ref().map(|(server, _)| Route::to(server.clone()));
        self.route = redirected.or_else(|| snapshot.route(self.slot));
        let is_open = matches!(self.progress, Progress::Guessed | Progress::Confirmed);
        if is_open && self.route.as_ref().is_none_or(|route| route.is_down) {
            self.progress = Progress::NotSent;
        }
    }
}

impl Key {
    pub(super) fn new(
        name: KeyName,
        part: usize,
        cached: Option<Stored>,
        arrears: Option<Box<Arrears>>,
    ) -> Self {
        let reads_left = cached.as_ref().map_or(0, |it| it.reads_left);
        Self {
            name,
            part,
            reads_left,
            was_known_shared: reads_left > 0,
            is_new: false,
            new_tickets: 0,
            keeps_state: false,
            seen: cached.or_else(|| arrears.as_ref()?.base().cloned()),
            new: None,
            arrears,
            is_confirmed: false,
            is_written: false,
            is_decided: false,
            is_unreadable: false,
            uses: 0,
            reserve: None,
            draws_on_reserve: false,
            next_reserve: None,
        }
    }

    pub(super) fn of_new_ticket(name: KeyName, part: usize) -> Self {
        Self { is_new: true, uses: 1, ..Self::new(name, part, None, None) }
    }

    /// The value with the ticket of a request that was admitted without Redis, until Redis has this key.
    pub(super) fn owed_ticket(&self) -> Option<&Stored> {
        self.arrears.as_ref().filter(|it| it.is_of_ticket() && self.seen.is_none())?.current()
    }

    /// Its tickets that are still good at `now`.
    pub(super) fn tickets(&self, now: u64) -> impl Iterator<Item = Ticket> {
        let value = self.seen.as_ref().or_else(|| self.owed_ticket());
        value.into_iter().flat_map(Stored::tickets).filter(move |it| it.expires_at > now)
    }

    /// Whether it is in its slot's commit.
    pub(super) fn is_sent(&self) -> bool {
        self.uses > 0 && !self.draws_on_reserve
    }

    /// Whether another node had written it, if Redis has told and that was not known before.
    pub(super) fn was_surprise(&self) -> Option<bool> {
        (self.is_confirmed && !self.was_known_shared && !self.is_new).then_some(self.reads_left > 0)
    }

    /// Its reserve, now that the group is over.
    pub(super) fn take_reserve(&mut self) -> Option<Rc<Holding>> {
        let reserve = if self.is_decided { self.next_reserve.take() } else { self.reserve.take() };
        reserve.filter(|_| !self.is_unreadable)
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.arrears.as_ref().is_some_and(|arrears| arrears.is_in_doubt())
    }

    /// Takes the value that a lost commit was told.
    pub(super) fn take_conflicting(&mut self, value: Stored) {
        if self.seen.as_ref().is_none_or(|guess| guess.header() != value.header()) {
            self.reads_left = READS_AFTER_A_MISS;
        }
        self.seen = Some(value);
    }

    /// Takes the value that a plain read has found.
    pub(super) fn see(&mut self, value: Stored) {
        if self.seen.as_ref().is_some_and(|guess| guess.header() == value.header()) {
            // The guess knows its own expiry.
            self.reads_left = self.reads_left.saturating_sub(1);
        } else {
            (self.seen, self.reads_left) = (Some(value), READS_AFTER_A_MISS);
        }
    }

    /// Its name, the best guess at its value now, and what is left of its arrears.
    pub(super) fn into_parts(mut self) -> (KeyName, Option<Stored>, Option<Box<Arrears>>) {
        for value in [&mut self.new, &mut self.seen].into_iter().flatten() {
            value.reads_left = self.reads_left;
        }
        if self.is_written {
            let arrears = self.arrears.filter(|it| self.keeps_state && !it.is_of_ticket());
            return (self.name, self.new.filter(|it| it.fresh_at != Stored::DELETED), arrears);
        }
        let is_settled = |arrears: &Arrears| match arrears.is_of_ticket() {
            true => self.seen.is_some(),
            false => {
                self.is_confirmed && !arrears.has_changes() && arrears.rests_on(self.seen.as_ref())
            }
        };
        let arrears = self.arrears.filter(|arrears| !is_settled(arrears));
        (self.name, self.seen.filter(|_| !self.is_unreadable), arrears)
    }

    pub(super) fn report_unreadable(&mut self, monitor: &Monitor) {
        self.is_unreadable = true;
        monitor.stats().unreadable += 1;
        // A key's name may hold a client's id.
        tracing::debug!(key = %self.name, "the value of this Redis key cannot be read");
        monitor.warn(
            "the value of a Redis key is damaged, or of a later version: its requests count as \
             store failures until it expires or is deleted (the log level `debug` names the key)",
        );
    }
}
