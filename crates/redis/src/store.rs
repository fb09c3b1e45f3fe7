//! The handle that callers hold. The work is done on a thread of the store's own.

use std::{
    fmt,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    thread,
    time::Duration,
};

use tokenweir::driver::{Fallback, Pending, Scanning, Store, StoreFailure};
use tokenweir_core::driver::{Action, KeyFilter, Op, Operation};
use tokio::{
    sync::{Semaphore, mpsc, oneshot},
    time::timeout,
};

use crate::{
    Error, RedisStoreBuilder, Stats,
    driver::{Driver, Message, Work, WorkReply},
    link::{Connector, Routes},
    settings::Settings,
    url::StoreUrl,
};

/// Beyond this many unanswered operations, a new one is refused at once.
const MAX_PENDING_OPS: usize = 65_536;

const LONGEST_START: Duration = Duration::from_secs(10);

/// State in Redis, for [`LimiterBuilder::build_shared`](tokenweir::LimiterBuilder::build_shared).
///
/// It runs on a thread of its own, so it needs no particular runtime, and a busy one does not
/// make Redis look slow. Clones share the thread and its connections, which end with the last.
///
/// ```
/// use std::time::Duration;
/// use tokenweir::{Limiter, OnStoreFailure, Policy};
/// use tokenweir_redis::RedisStore;
///
/// assert!(RedisStore::new("redis+sentinel://10.0.0.1:26379").is_err(), "it names no master");
///
/// fn limiter(policy: Policy, url: &str) -> Result<impl Clone, tokenweir_redis::Error> {
///     let store = RedisStore::builder(url).timeout(Duration::from_millis(50)).build()?;
///     Ok(Limiter::builder(policy).on_store_failure(OnStoreFailure::Deny).build_shared(store))
/// }
/// ```
#[derive(Clone)]
pub struct RedisStore {
    routes: Arc<Routes>,
    inbox: mpsc::UnboundedSender<Message>,
    room: Arc<Semaphore>,
    /// Releases have a queue's worth to themselves, so that overload does not strand leases.
    room_for_releases: Arc<Semaphore>,
}

impl RedisStore {
    /// A store with the default settings. See [`Self::builder`].
    ///
    /// # Errors
    ///
    /// As [`RedisStoreBuilder::build`].
    pub fn new(url: &str) -> Result<Self, Error> {
        Self::builder(url).build()
    }

    /// Sets up a store at a URL.
    ///
    /// | For | URL |
    /// |---|---|
    /// | one server | `redis://[USER:PASSWORD@]HOST[:PORT][/DB]` |
    /// | Cluster | `redis+cluster://[USER:PASSWORD@]HOST[:PORT],...` |
    /// | Sentinel | `redis+sentinel://[USER:PASSWORD@]HOST[:PORT],.../MASTER[/DB]` |
    ///
    /// `rediss` in place of `redis` turns on TLS. The query may give `ca_file`, `cert_file` and
    /// `key_file` for that, `sentinel_username` and `sentinel_password`, and `eviction=accept`.
    pub fn builder(url: &str) -> RedisStoreBuilder {
        RedisStoreBuilder::new(url)
    }

    pub(crate) fn start(url: StoreUrl, settings: Settings) -> Result<Self, Error> {
        let no_thread = |error| Error::new(format!("cannot start the thread for Redis: {error}"));
        let connector = Connector::new(&url, settings.connect_timeout())?;
        let routes = Arc::new(Routes::new(url, connector, settings));
        let (inbox, arrivals) = mpsc::unbounded_channel();
        let (served, (verdict, refusal)) = (routes.clone(), std::sync::mpsc::channel());
        let serve = move || match tokio::runtime::Builder::new_current_thread().enable_all().build()
        {
            Ok(runtime) => runtime.block_on(async {
                tokio::spawn(served.clone().follow_topology());
                _ = verdict.send(timeout(LONGEST_START, served.refusal()).await.ok().flatten());
                Driver::new(served).run(arrivals).await;
            }),
            Err(error) => _ = verdict.send(Some(no_thread(error))),
        };
        thread::Builder::new().name("tokenweir-redis".into()).spawn(serve).map_err(no_thread)?;
        if let Ok(Some(error)) = refusal.recv() {
            return Err(error);
        }
        let [room, room_for_releases] = [(); 2].map(|()| Arc::new(Semaphore::new(MAX_PENDING_OPS)));
        Ok(Self { routes, inbox, room, room_for_releases })
    }

    /// Says whether every shard is reached now, after waiting for a first attempt that is under way.
    ///
    /// # Errors
    ///
    /// Why a shard is not reached. The store keeps trying by itself.
    pub async fn ready(&self) -> Result<(), Error> {
        self.routes.ready().await
    }

    /// Whether no shard counts as down, as of the last call or heartbeat.
    pub fn is_up(&self) -> bool {
        self.routes.are_up()
    }

    /// Waits until nothing is under way, and Redis has all that was admitted and released without
    /// it, and the unspent tokens of each `reserve`. Await it under a timeout before the program
    /// ends, since that is kept only in memory.
    pub async fn caught_up(&self) {
        let (waiter, done) = oneshot::channel();
        _ = self.inbox.send(Message::AwaitCatchUp(waiter));
        _ = done.await;
    }

    /// What the store has done so far.
    pub fn stats(&self) -> Stats {
        *self.routes.context.monitor.stats()
    }
}

impl Store for RedisStore {
    fn submit(&self, op: Box<Op>, fallback: Option<Fallback>) -> Pending {
        let context = &self.routes.context;
        let ends_a_lease = matches!(op.action(), Action::Release | Action::Finish);
        let room = if ends_a_lease { &self.room_for_releases } else { &self.room };
        let Ok(place) = room.clone().try_acquire_owned() else {
            let cause =
                format_args!("{MAX_PENDING_OPS} requests wait for Redis, so more are refused");
            context.monitor.warn(cause);
            return Box::pin(std::future::ready(Err(StoreFailure::Overloaded)));
        };
        let mut work = Work::new(op, fallback, &context.settings.prefix);
        let answer = work.reply();
        work.place = Some(place);
        // If the thread has ended, the work is dropped, and the caller hears of a failure.
        _ = self.inbox.send(Message::Work(work));
        Box::pin(Answer { answer, inbox: self.inbox.clone() })
    }

    fn scan<'a>(&'a self, filter: &'a KeyFilter, cursor: Option<&'a str>) -> Scanning<'a> {
        Box::pin(self.routes.scan(filter, cursor))
    }

    fn name(&self) -> &str {
        &self.routes.context.settings.prefix
    }

    fn now_ms(&self) -> Option<u64> {
        self.routes.now_ms()
    }
}

impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = &self.routes.context.settings.prefix;
        f.debug_struct("RedisStore").field("prefix", prefix).finish_non_exhaustive()
    }
}

/// An operation's outcome. If it has come but is never read, what it took is taken back.
struct Answer {
    answer: oneshot::Receiver<WorkReply>,
    inbox: mpsc::UnboundedSender<Message>,
}

impl Future for Answer {
    type Output = Result<Box<Op>, StoreFailure>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let reply = Pin::new(&mut self.answer).poll(context);
        reply.map(|reply| Ok(reply.or(Err(StoreFailure::Unavailable))??.op))
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.answer.close();
        if let Some(undo) = self.answer.try_recv().ok().and_then(|reply| reply.ok()?.undo()) {
            _ = self.inbox.send(Message::Work(undo));
        }
    }
}
