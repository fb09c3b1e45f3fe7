//! Gathers commits into calls.
//!
//! Only a few calls to a server are under way at once. Whatever arrives meanwhile goes into the
//! next, so batches grow with the load, and an idle node adds no delay.

use std::sync::Arc;

use crate::{
    commit::{Commit, Outcome},
    link::Server,
};

/// With two, this node decides one batch while Redis runs the other.
const CALLS_TO_A_SERVER: usize = 2;

/// A call is kept small enough that its own size never makes Redis look slow.
const COMMITS_IN_A_CALL: usize = 512;
const BYTES_IN_A_CALL: usize = 1 << 20;

/// Whose commit it is.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) group: usize,
    pub(super) part: usize,
}

#[derive(Default)]
pub(super) struct Calls(Vec<Backlog>);

/// The commits for one server.
struct Backlog {
    server: Arc<Server>,
    origins: Vec<Origin>,
    commits: Vec<Commit>,
    calls: usize,
}

/// The commits of one round trip.
pub(super) struct Call {
    pub(super) server: Arc<Server>,
    origins: Vec<Origin>,
    pub(super) commits: Vec<Commit>,
}

pub(super) struct Reply {
    pub(super) call: Call,
    pub(super) outcomes: Vec<Outcome>,
}

impl Call {
    pub(super) async fn send(self) -> Reply {
        Reply { outcomes: self.server.call(&self.commits).await, call: self }
    }
}

impl Backlog {
    /// How many commits the next call takes, which is one at least.
    fn fitting_in_a_call(&self) -> usize {
        let mut bytes = 0;
        let fits = |commit: &&Commit| {
            let has_room = bytes < BYTES_IN_A_CALL;
            bytes += commit.bytes();
            has_room
        };
        self.commits.iter().take(COMMITS_IN_A_CALL).take_while(fits).count()
    }
}

impl Calls {
    pub(super) fn push(&mut self, server: &Arc<Server>, origin: Origin, commit: Commit) {
        let backlog = self.backlog(server);
        backlog.origins.push(origin);
        backlog.commits.push(commit);
    }

    /// A call that can start now. Its reply must be given to [`Self::finish`].
    pub(super) fn next_call(&mut self) -> Option<Call> {
        self.0.retain(|backlog| backlog.calls > 0 || !backlog.commits.is_empty());
        let is_ready = |backlog: &&mut Backlog| {
            backlog.calls < CALLS_TO_A_SERVER && !backlog.commits.is_empty()
        };
        let backlog = self.0.iter_mut().find(is_ready)?;
        backlog.calls += 1;
        let (server, count) = (backlog.server.clone(), backlog.fitting_in_a_call());
        let taken = backlog.origins.drain(..count).zip(backlog.commits.drain(..count));
        // Those of one sort share a command. Reads go last, to be as fresh as they can.
        let (reads, writes): (Vec<_>, Vec<_>) = taken.partition(|(_, commit)| commit.only_reads);
        let (origins, commits): (Vec<_>, Vec<_>) = writes.into_iter().chain(reads).unzip();
        Some(Call { server, origins, commits })
    }

    /// Gives each commit's origin, whether it had anything to write, and its outcome.
    pub(super) fn finish(
        &mut self,
        Reply { call, outcomes }: Reply,
    ) -> impl Iterator<Item = (Origin, bool, Outcome)> + use<> {
        self.backlog(&call.server).calls -= 1;
        let sent = call.origins.into_iter().zip(call.commits);
        sent.zip(outcomes).map(|((origin, sent), outcome)| (origin, sent.writes(), outcome))
    }

    fn backlog(&mut self, server: &Arc<Server>) -> &mut Backlog {
        let known = self.0.iter().position(|backlog| Arc::ptr_eq(&backlog.server, server));
        let index = known.unwrap_or_else(|| {
            let (server, origins, commits) = (server.clone(), Vec::new(), Vec::new());
            self.0.push(Backlog { server, origins, commits, calls: 0 });
            self.0.len() - 1
        });
        &mut self.0[index]
    }
}
