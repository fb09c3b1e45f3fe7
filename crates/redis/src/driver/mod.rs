//! The store's thread: it takes work from the queue in groups, and sees each through its commits.

mod arrears;
mod arrears_table;
mod cache;
mod calls;
mod decide;
mod group;
mod lease_records;
mod leaving;
mod local;
mod numbering;
mod queue;
mod releases;
mod reserves;
mod route_snapshot;
#[cfg(test)]
mod simulation;
mod slot;
mod slot_order;
mod state_ref;
mod tickets;
mod work;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use slab::Slab;
use tokenweir_core::{Policy, driver::Operation};
use tokio::{
    sync::{mpsc, oneshot},
    time::{MissedTickBehavior, interval, sleep},
};
pub(crate) use work::{Reply as WorkReply, Work};

use self::{
    arrears_table::ArrearsTable,
    cache::Cache,
    calls::{Calls, Origin, Reply},
    decide::Decider,
    group::Group,
    leaving::Aftermath,
    queue::Queue,
    releases::DeferredReleases,
    reserves::Reserves,
    route_snapshot::RouteSnapshot,
};
use crate::{commit::Outcome, link::Routes};

/// Beyond this many groups under way, work waits undecided, so that decisions do not go stale.
const MAX_GROUPS: usize = 2048;

const MIGRATION_PAUSE: Duration = Duration::from_millis(5);
const CATCH_UP_PAUSE: Duration = Duration::from_millis(50);
const HAND_BACK_PAUSE: Duration = Duration::from_millis(5);
const RELEASE_PAUSE: Duration = Duration::from_millis(500);

/// A store that is dropped goes on trying for this long to tell Redis what it owes.
const LAST_CATCH_UP: Duration = Duration::from_secs(5);

pub(crate) enum Message {
    Work(Box<Work>),
    /// Asks to be told once Redis is owed nothing.
    AwaitCatchUp(oneshot::Sender<()>),
}

type GroupId = usize;

enum Event {
    Replied(Reply),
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
    running: Slab<Running>,
    calls: Calls,
    events: FuturesUnordered<LocalBoxFuture<'static, Event>>,
    arrears: ArrearsTable,
    releases: DeferredReleases,
    reserves: Reserves,
    awaiting_catch_up: Vec<oneshot::Sender<()>>,
    /// The policy of the latest request, and the time on this node that it came with.
    latest: (Option<Policy>, u64),
}

impl Driver {
    pub(crate) fn new(routes: Arc<Routes>) -> Self {
        Self {
            routes,
            queue: Queue::default(),
            cache: Cache::default(),
            decider: Decider::new(),
            running: Slab::new(),
            calls: Calls::default(),
            events: FuturesUnordered::new(),
            arrears: ArrearsTable::new(),
            releases: DeferredReleases::new(),
            reserves: Reserves::new(Instant::now()),
            awaiting_catch_up: Vec::new(),
            latest: (None, 0),
        }
    }

    /// Runs until the store is dropped and its work is done.
    pub(crate) async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Message>) {
        let [mut catch_up_times, mut release_times, mut hand_back_times] =
            [CATCH_UP_PAUSE, RELEASE_PAUSE, HAND_BACK_PAUSE].map(|pause| {
                let mut times = interval(pause);
                times.set_missed_tick_behavior(MissedTickBehavior::Delay);
                times
            });
        let mut closed_at: Option<Instant> = None;
        while self.is_busy()
            || closed_at.is_none_or(|then| self.is_behind() && then.elapsed() < LAST_CATCH_UP)
        {
            let may_begin = closed_at.is_none_or(|then| then.elapsed() < LAST_CATCH_UP);
            tokio::select! {
                Some(event) = self.events.next() => self.handle(event),
                message = inbox.recv(), if closed_at.is_none() => match message {
                    Some(message) => self.receive(message),
                    None => closed_at = Some(Instant::now()),
                },
                _ = catch_up_times.tick(), if may_begin && !self.arrears.is_empty() => {
                    self.catch_up(RouteSnapshot::new(self.routes.clone()));
                }
                _ = release_times.tick(), if may_begin && !self.releases.is_empty() => {
                    self.resend_releases();
                }
                _ = hand_back_times.tick(), if may_begin && !self.reserves.is_empty() => {
                    self.hand_back(RouteSnapshot::new(self.routes.clone()));
                }
                else => break,
            }
            while let Ok(message) = inbox.try_recv() {
                self.receive(message);
            }
            self.start_groups();
            while let Some(call) = self.calls.next_call() {
                self.events.push(call.send().map(Event::Replied).boxed_local());
            }
            self.routes.context.monitor.stats().keys_owed = self.arrears.len() as u64;
            if !self.is_behind() && !self.is_busy() {
                self.awaiting_catch_up.drain(..).for_each(|waiter| _ = waiter.send(()));
            }
        }
    }

    fn is_busy(&self) -> bool {
        !self.running.is_empty() || !self.queue.is_empty()
    }

    fn is_behind(&self) -> bool {
        !self.arrears.is_empty() || !self.releases.is_empty() || self.reserves.has_tokens()
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Work(work) => {
                let ((policy, own_ms), own) = (&mut self.latest, work.op.policy());
                if policy.as_ref().is_none_or(|known| known.instance() != own.instance()) {
                    *policy = Some(own.clone());
                }
                *own_ms = work.fallback.map_or(*own_ms, |fallback| fallback.now_ms);
                self.enqueue(work);
            }
            Message::AwaitCatchUp(waiter) => {
                self.awaiting_catch_up.retain(|waiter| !waiter.is_closed());
                self.awaiting_catch_up.push(waiter);
            }
        }
    }

    fn catch_up(&mut self, mut snapshot: RouteSnapshot) {
        let (Some(policy), own_ms) = &self.latest else { return };
        for visit in self.arrears.step(policy, *own_ms, &mut snapshot) {
            self.queue.push(visit);
        }
    }

    fn resend_releases(&mut self) {
        self.releases.take_all().for_each(|work| self.queue.push(work));
    }

    fn hand_back(&mut self, mut snapshot: RouteSnapshot) {
        self.reserves.step(&mut snapshot).into_iter().for_each(|visit| self.queue.push(visit));
    }

    fn enqueue(&mut self, work: Box<Work>) {
        if work.is_undo {
            self.routes.context.monitor.stats().undone += 1;
        }
        self.queue.push(work);
    }

    fn start_groups(&mut self) {
        while self.running.len() < MAX_GROUPS {
            let groups = self.queue.next_groups(&self.routes);
            if groups.is_empty() {
                return;
            }
            let mut snapshot = RouteSnapshot::new(self.routes.clone());
            for members in groups {
                let known = (&self.cache, &self.arrears, &self.reserves);
                let group = Group::new(members, known, &self.routes);
                let id = self.running.insert(Running { group, awaited: 0 });
                self.advance(id, &mut snapshot);
            }
        }
    }

    fn advance(&mut self, id: GroupId, snapshot: &mut RouteSnapshot) {
        let (Running { group, awaited }, mut aftermath) =
            (&mut self.running[id], Aftermath::default());
        if group.is_local {
            group.run_locally(&self.arrears, &mut self.decider, snapshot, &mut aftermath);
        } else {
            for part in group.advance(&mut self.decider, snapshot, &mut aftermath) {
                if let Some((server, commit)) = group.commit(part) {
                    self.calls.push(server, Origin { group: id, part }, commit);
                    *awaited += 1;
                }
            }
        }
        if *awaited == 0 {
            let Group { keys, parts, .. } = self.running.remove(id).group;
            for mut key in keys {
                if let Some(was_wrong) = key.was_surprise() {
                    self.cache.note_guess(was_wrong);
                }
                let reserve = key.take_reserve();
                let now = parts[key.part].now_ms().unwrap_or(0);
                let (name, guess, arrears) = key.into_parts();
                self.queue.free(&name);
                self.cache.set(&name, guess, now);
                self.arrears.set(&name, arrears);
                self.reserves.set(&name, reserve, snapshot.now);
            }
        }

        // Each goes to the front of the queue, so the last to be pushed runs first.
        aftermath.resumed.into_iter().rev().for_each(|work| self.queue.push(work));
        aftermath.undos.into_iter().for_each(|undo| self.enqueue(undo));
        aftermath.releases.into_iter().for_each(|release| self.releases.push(release));
    }

    fn handle(&mut self, event: Event) {
        let snapshot = &mut RouteSnapshot::new(self.routes.clone());
        let reply = match event {
            Event::Rested(id) => return self.count_down(id, snapshot),
            Event::Replied(reply) => reply,
        };
        for (Origin { group: id, part }, wrote, outcome) in self.calls.finish(reply) {
            let must_rest = matches!(outcome, Outcome::RetrySoon);
            self.running[id].group.receive(part, wrote, outcome, &self.routes);
            if must_rest {
                self.events.push(sleep(MIGRATION_PAUSE).map(move |()| Event::Rested(id)).boxed());
            } else {
                self.count_down(id, snapshot);
            }
        }
    }

    fn count_down(&mut self, id: GroupId, snapshot: &mut RouteSnapshot) {
        self.running[id].awaited -= 1;
        if self.running[id].awaited == 0 {
            self.advance(id, snapshot);
        }
    }
}
