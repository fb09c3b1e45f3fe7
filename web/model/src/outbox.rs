//! The requests that wait for the worker.

use std::collections::VecDeque;
use std::mem::discriminant;

use crate::protocol::Request;

/// A queue that holds only the newest request of each kind, and lets one be in flight.
///
/// However fast the user types or drags, the worker is thus never more than one round behind, and
/// no kind of request starves another. `T` is what the sender wants to remember about a request.
#[derive(Debug)]
pub struct Outbox<T> {
    waiting: VecDeque<(Request, T)>,
    in_flight: Option<(Request, T)>,
}

impl<T> Default for Outbox<T> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), in_flight: None }
    }
}

impl<T> Outbox<T> {
    /// Queues a request. It takes the place of a waiting one of its kind.
    pub fn push(&mut self, request: Request, note: T) {
        let kind = discriminant(&request);
        match self.waiting.iter_mut().find(|(waiting, _)| discriminant(waiting) == kind) {
            Some(slot) => *slot = (request, note),
            None => self.waiting.push_back((request, note)),
        }
    }

    /// Drops the waiting requests that pass `test`.
    pub fn withdraw(&mut self, test: impl Fn(&Request) -> bool) {
        self.waiting.retain(|(request, _)| !test(request));
    }

    /// Returns the request to send now, unless one is still in flight.
    pub fn start(&mut self) -> Option<&(Request, T)> {
        if self.in_flight.is_some() {
            return None;
        }
        self.in_flight = self.waiting.pop_front();
        self.in_flight.as_ref()
    }

    /// Returns the request that awaits its answer.
    pub fn in_flight(&self) -> Option<&(Request, T)> {
        self.in_flight.as_ref()
    }

    /// Ends the request in flight, and returns it.
    pub fn finish(&mut self) -> Option<(Request, T)> {
        self.in_flight.take()
    }

    /// Returns whether a request that passes `test` waits or is in flight.
    pub fn holds(&self, test: impl Fn(&Request) -> bool) -> bool {
        self.in_flight.iter().chain(&self.waiting).any(|(request, _)| test(request))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Pick;

    #[test]
    fn a_newer_request_takes_the_place_of_a_waiting_one() {
        let mut outbox = Outbox::default();
        outbox.push(Request::Explain(Pick::Row(1)), "old");
        outbox.push(Request::Replay, "other");
        outbox.push(Request::Explain(Pick::Row(2)), "new");

        assert_eq!(outbox.start(), Some(&(Request::Explain(Pick::Row(2)), "new")));
        outbox.finish();
        assert_eq!(outbox.start(), Some(&(Request::Replay, "other")));
        outbox.finish();
        assert_eq!(outbox.start(), None);
    }

    #[test]
    fn only_one_request_is_in_flight() {
        let mut outbox = Outbox::default();
        outbox.push(Request::Replay, 1);
        outbox.start();
        outbox.push(Request::Replay, 2);

        assert_eq!(outbox.start(), None);
        assert_eq!(outbox.in_flight(), Some(&(Request::Replay, 1)));
        outbox.finish();
        assert_eq!(outbox.start(), Some(&(Request::Replay, 2)));
    }
}
