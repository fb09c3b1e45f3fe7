//! The store's thread: it gathers work into groups, and their commits into calls.
//!
//! Only a few calls to a server are under way at once, and only one for a key. Whatever arrives
//! meanwhile goes into the next, so batches grow with the load, and an idle node adds no delay.

mod cache;
mod decide;
mod group;
mod part;
mod queue;
mod work;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use ahash::AHashMap;
use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use tokio::{
    sync::mpsc,
    time::{MissedTickBehavior, interval, sleep, timeout},
};
pub(crate) use work::Work;

use self::{
    cache::Cache,
    decide::Decider,
    group::{Aftermath, Group},
    queue::Queue,
};
use crate::{
    commit::{Commit, Outcome},
    link::{Routes, Server},
};

/// With two, this node decides one batch while Redis runs the other.
const CALLS_TO_A_SERVER: usize = 2;
const COMMITS_IN_A_CALL: usize = 512;

/// Beyond this many groups under way, work waits undecided, so that decisions do not go stale.
const MAX_GROUPS: usize = 2048;

const MIGRATION_PAUSE: Duration = Duration::from_millis(5);

/// Releases that failed are tried again this often. The oldest beyond the limit are left to expire.
const RELEASE_PAUSE: Duration = Duration::from_millis(500);
const MAX_UNCONFIRMED_RELEASES: usize = 16_384;

type GroupId = u64;

/// A group, and the index of one of its parts.
type Sender = (GroupId, usize);

/// The commits for one server.
struct Lane {
    server: Arc<Server>,
    outbox: VecDeque<(Sender, Commit)>,
    calls: usize,
}

enum Event {
    Reply { server: Arc<Server>, sent: Vec<(Sender, Commit)>, outcomes: Vec<Outcome> },
    Rested(GroupId),
}

struct Running {
    group: Group,
    /// How many of its commits and pauses are outstanding.
    awaited: usize,
}

pub(crate) struct Driver {
    routes: Arc<Routes>,
    queue: Queue,
    cache: Cache,
    decider: Decider,
    running: AHashMap<GroupId, Running>,
    last_id: GroupId,
    lanes: Vec<Lane>,
    events: FuturesUnordered<LocalBoxFuture<'static, Event>>,
    unconfirmed_releases: VecDeque<Work>,
}

impl Driver {
    pub(crate) fn new(routes: Arc<Routes>) -> Self {
        Self {
            routes,
            queue: Queue::default(),
            cache: Cache::new(),
            decider: Decider::new(),
            running: AHashMap::new(),
            last_id: 0,
            lanes: Vec::new(),
            events: FuturesUnordered::new(),
            unconfirmed_releases: VecDeque::new(),
        }
    }

    /// Runs until the store is dropped and its work is done.
    pub(crate) async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Work>) {
        _ = timeout(self.routes.context.settings.timeout, self.routes.found()).await;
        let mut release_times = interval(RELEASE_PAUSE);
        release_times.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut is_open = true;
        while is_open || !self.running.is_empty() || !self.queue.is_empty() {
            tokio::select! {
                Some(event) = self.events.next() => self.handle(event),
                work = inbox.recv(), if is_open => match work {
                    Some(work) => self.enqueue(work),
                    None => is_open = false,
                },
                _ = release_times.tick(), if !self.unconfirmed_releases.is_empty() => {
                    self.unconfirmed_releases.drain(..).for_each(|work| self.queue.push(work));
                }
            }
            while let Ok(work) = inbox.try_recv() {
                self.enqueue(work);
            }
            self.start_groups();
            self.start_calls();
        }
    }

    fn enqueue(&mut self, work: Work) {
        if work.is_undo {
            self.routes.context.monitor.stats().undone += 1;
        }
        self.queue.push(work);
    }

    fn start_groups(&mut self) {
        while self.running.len() < MAX_GROUPS {
            let groups = self.queue.next_groups();
            if groups.is_empty() {
                return;
            }
            for members in groups {
                self.last_id += 1;
                let group = Group::new(members, &mut self.cache, &self.routes);
                self.advance(self.last_id, group);
            }
        }
    }

    fn advance(&mut self, id: GroupId, mut group: Group) {
        let mut aftermath = Aftermath::default();
        let steps = group.advance(&mut self.decider, &self.routes, &mut aftermath);
        aftermath.undos.into_iter().for_each(|undo| self.enqueue(undo));
        self.unconfirmed_releases.extend(aftermath.releases);
        let excess = self.unconfirmed_releases.len().saturating_sub(MAX_UNCONFIRMED_RELEASES);
        self.unconfirmed_releases.drain(..excess);

        if steps.is_empty() {
            for (name, value) in group.into_keys() {
                self.queue.free(&name);
                if let Some(value) = value {
                    self.cache.put(name, value);
                }
            }
            return;
        }
        self.running.insert(id, Running { group, awaited: steps.len() });
        for (server, part, commit) in steps {
            self.lane(server).outbox.push_back(((id, part), commit));
        }
    }

    fn lane(&mut self, server: Arc<Server>) -> &mut Lane {
        let known = self.lanes.iter().position(|lane| Arc::ptr_eq(&lane.server, &server));
        let index = known.unwrap_or_else(|| {
            self.lanes.push(Lane { server, outbox: VecDeque::new(), calls: 0 });
            self.lanes.len() - 1
        });
        &mut self.lanes[index]
    }

    fn start_calls(&mut self) {
        for Lane { server, outbox, calls } in &mut self.lanes {
            while *calls < CALLS_TO_A_SERVER && !outbox.is_empty() {
                *calls += 1;
                let (senders, commits): (Vec<_>, Vec<_>) =
                    outbox.drain(..outbox.len().min(COMMITS_IN_A_CALL)).unzip();
                let server = server.clone();
                let call = async move {
                    let outcomes = server.call(&commits).await;
                    Event::Reply {
                        server,
                        sent: senders.into_iter().zip(commits).collect(),
                        outcomes,
                    }
                };
                self.events.push(call.boxed_local());
            }
        }
        self.lanes.retain(|lane| lane.calls > 0);
    }

    fn handle(&mut self, event: Event) {
        let (server, sent, outcomes) = match event {
            Event::Rested(id) => return self.count_down(id),
            Event::Reply { server, sent, outcomes } => (server, sent, outcomes),
        };
        self.lane(server).calls -= 1;
        for (((id, part), commit), outcome) in sent.into_iter().zip(outcomes) {
            let must_rest = matches!(outcome, Outcome::RetrySoon);
            if let Some(Running { group, .. }) = self.running.get_mut(&id) {
                group.receive(part, commit.writes(), outcome, &self.routes);
            }
            if must_rest {
                self.events.push(sleep(MIGRATION_PAUSE).map(move |()| Event::Rested(id)).boxed());
            } else {
                self.count_down(id);
            }
        }
    }

    fn count_down(&mut self, id: GroupId) {
        let Some(running) = self.running.get_mut(&id) else { return };
        running.awaited -= 1;
        if running.awaited == 0
            && let Some(Running { group, .. }) = self.running.remove(&id)
        {
            self.advance(id, group);
        }
    }
}
