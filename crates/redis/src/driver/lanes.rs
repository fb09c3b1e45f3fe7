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
const COMMITS_IN_A_CALL: usize = 512;

/// Whose commit it is.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub(super) group: usize,
    pub(super) part: usize,
}

#[derive(Default)]
pub(super) struct Lanes(Vec<Lane>);

/// The commits for one server.
struct Lane {
    server: Arc<Server>,
    origins: Vec<Origin>,
    commits: Vec<Commit>,
    calls: usize,
}

pub(super) struct Reply {
    server: Arc<Server>,
    origins: Vec<Origin>,
    commits: Vec<Commit>,
    outcomes: Vec<Outcome>,
}

impl Lanes {
    pub(super) fn push(&mut self, server: &Arc<Server>, origin: Origin, commit: Commit) {
        let lane = self.lane(server);
        lane.origins.push(origin);
        lane.commits.push(commit);
    }

    /// A call that can start now. Its reply must be given to [`Self::finish`].
    pub(super) fn next_call(&mut self) -> Option<impl Future<Output = Reply> + use<>> {
        self.0.retain(|lane| lane.calls > 0 || !lane.commits.is_empty());
        let is_ready =
            |lane: &&mut Lane| lane.calls < CALLS_TO_A_SERVER && !lane.commits.is_empty();
        let lane = self.0.iter_mut().find(is_ready)?;
        lane.calls += 1;
        let (server, count) = (lane.server.clone(), lane.commits.len().min(COMMITS_IN_A_CALL));
        let origins = lane.origins.drain(..count).collect();
        let commits: Vec<_> = lane.commits.drain(..count).collect();
        Some(async move {
            let outcomes = server.call(&commits).await;
            Reply { server, origins, commits, outcomes }
        })
    }

    /// Gives each commit's origin, whether it had anything to write, and its outcome.
    pub(super) fn finish(
        &mut self,
        reply: Reply,
    ) -> impl Iterator<Item = (Origin, bool, Outcome)> + use<> {
        self.lane(&reply.server).calls -= 1;
        let sent = reply.origins.into_iter().zip(reply.commits);
        sent.zip(reply.outcomes).map(|((origin, sent), outcome)| (origin, sent.writes(), outcome))
    }

    fn lane(&mut self, server: &Arc<Server>) -> &mut Lane {
        let known = self.0.iter().position(|lane| Arc::ptr_eq(&lane.server, server));
        let index = known.unwrap_or_else(|| {
            let (server, origins, commits) = (server.clone(), Vec::new(), Vec::new());
            self.0.push(Lane { server, origins, commits, calls: 0 });
            self.0.len() - 1
        });
        &mut self.0[index]
    }
}
