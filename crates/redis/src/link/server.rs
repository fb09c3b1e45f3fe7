//! One Redis server: its connection, which a task of its own keeps alive, and its clock.

use std::{
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

use redis::{RedisError, Value, aio::MultiplexedConnection};
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

use super::{
    Context,
    clock::ServerClock,
    fitness::{classify, eviction_policy},
};
use crate::{
    Error,
    script::{idle_run, read_reply},
    stats::lock,
    url::{Address, Topology},
};

/// An idle connection is tried this often, which also keeps the clock in step.
const HEARTBEAT: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

/// A timeout is waited out in this many parts. A stall of this thread, by its own backlog or by a
/// busy machine, uses up only one of them however long it lasts.
const TIMEOUT_PARTS: u32 = 10;

/// They lie in different slots, and no state has such a key.
const PROBE_TAGS: [&str; 2] = ["{%}", "{%%}"];

pub(super) type Connection = Arc<MultiplexedConnection>;

#[derive(Clone)]
enum Link {
    /// Calls wait for the outcome.
    Connecting,
    Up(Connection),
    /// Calls fail at once.
    Down(Error),
}

/// What the latest replies have taught.
#[derive(Default)]
pub(super) struct Learned {
    pub(super) clock: ServerClock,
    pub(super) round_trip: Duration,
    pub(super) lacks_script: bool,
    /// The complaint, if it evicts keys and the URL does not accept that.
    evicts: Option<Error>,
}

pub(crate) struct Server {
    pub(super) address: Address,
    pub(super) context: Arc<Context>,
    pub(super) learned: Mutex<Learned>,
    link: watch::Sender<Link>,
    broken: Arc<Notify>,
}

impl Server {
    /// Starts connecting, and keeps at it for as long as the server is held.
    pub(super) fn start(address: Address, context: Arc<Context>) -> Arc<Self> {
        let server = Self::new(address, context);
        tokio::spawn(keep_connected(Arc::downgrade(&server), server.broken.clone()));
        server
    }

    pub(super) fn new(address: Address, context: Arc<Context>) -> Arc<Self> {
        let (link, learned, broken) =
            (watch::Sender::new(Link::Connecting), Mutex::default(), Arc::default());
        Arc::new(Self { address, context, learned, link, broken })
    }

    #[cfg(test)]
    pub(crate) fn set_down(&self, is_down: bool) {
        let down = Link::Down(Error::new("it is cut off"));
        self.link.send_replace(if is_down { down } else { Link::Connecting });
    }

    /// The server's time, once it has answered.
    pub(crate) fn now_ms(&self) -> Option<u64> {
        match &self.context.settings.test_clock {
            Some(clock) => Some(clock.wall_ms()),
            None => lock(&self.learned).clock.now_ms(),
        }
    }

    pub(crate) fn is_down(&self) -> bool {
        matches!(*self.link.borrow(), Link::Down(_))
    }

    pub(super) async fn connection(&self) -> Result<Connection, Error> {
        let mut links = self.link.subscribe();
        loop {
            match &*links.borrow_and_update() {
                Link::Connecting => {}
                Link::Up(connection) => return Ok(connection.clone()),
                Link::Down(error) => return Err(error.clone()),
            }
            _ = links.changed().await;
        }
    }

    pub(super) async fn refusal(&self) -> Option<Error> {
        match self.connection().await {
            Ok(_) => lock(&self.learned).evicts.clone(),
            Err(error) => error.is_refusal.then_some(error),
        }
    }

    /// Has a connection that was closed replaced, while calls wait.
    pub(super) fn replace(&self, connection: &Connection) {
        if matches!(&*self.link.borrow(), Link::Up(own) if Arc::ptr_eq(own, connection)) {
            self.link.send_replace(Link::Connecting);
            self.broken.notify_one();
        }
    }

    /// Waits for `work` until the timeout, and counts the server as down if that passes.
    pub(super) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let result = self.within_timeout(work).await;
        if let Err(cause) = &result
            && !self.is_down()
        {
            self.go_down(cause);
            self.broken.notify_one();
        }
        result.ok()
    }

    async fn within_timeout<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let (limit, mut work) = (self.context.settings.timeout, std::pin::pin!(work));
        for _ in 0..TIMEOUT_PARTS {
            if let Ok(result) = timeout(limit / TIMEOUT_PARTS, &mut work).await {
                return Ok(result);
            }
        }
        Err(Error::new(format_args!("no answer within {} ms", limit.as_millis())))
    }

    fn go_down(&self, cause: &Error) {
        let state = if cause.is_refusal { "refuses the login" } else { "is unavailable" };
        let error = cause.prefixed(format_args!("Redis at {} {state}", self.address));
        if !matches!(&*self.link.borrow(), Link::Down(known) if *known == error) {
            tracing::warn!("{error}");
            self.context.refresh_topology.notify_one();
        }
        self.link.send_replace(Link::Down(error));
    }

    /// Tries the connection, or makes one. Returns how long to leave it alone.
    async fn tend(&self) -> Duration {
        let link = self.link.borrow().clone();
        if let Link::Up(connection) = link {
            if let Some(Err(_)) = self.in_time(self.probe(&connection)).await {
                self.replace(&connection);
            }
            return HEARTBEAT;
        }
        match self.connect().await {
            Ok(connection) => {
                self.link.send_replace(Link::Up(connection));
                tracing::info!("connected to Redis at {}", self.address);
                HEARTBEAT
            }
            Err(cause) => {
                self.go_down(&cause);
                RECONNECT_PAUSE
            }
        }
    }

    async fn connect(&self) -> Result<Connection, Error> {
        let Context { connector, url, .. } = &*self.context;
        let mut plain = connector.open(&self.address, &url.login).await.map_err(classify)?;
        let connection = Arc::new(plain.clone());
        self.within_timeout(self.probe(&connection)).await?.map_err(classify)?;
        if !url.accepts_eviction {
            let policy = self.within_timeout(eviction_policy(&mut plain)).await?;
            lock(&self.learned).evicts = policy.map(|policy| self.complain_of_eviction(&policy));
        }
        Ok(connection)
    }

    /// It stops a start. A node that runs already goes on, since limits would be looser without it.
    fn complain_of_eviction(&self, policy: &str) -> Error {
        let error = Error::refusal(format_args!(
            "Redis at {} has a maxmemory and evicts keys by {policy}, and an evicted limit starts \
             afresh: set its maxmemory-policy to noeviction, or add `eviction=accept` to the query \
             of the store's URL",
            self.address
        ));
        tracing::error!("{error}");
        error
    }

    /// Has the script do nothing, which loads it, proves the right to, and tells the time.
    async fn probe(&self, connection: &Connection) -> Result<(), RedisError> {
        let mut connection = MultiplexedConnection::clone(connection);
        let odd = |what| RedisError::from((redis::ErrorKind::UnexpectedReturnType, what));
        // A master that is demoted keeps its connections, and a sentinel or a host name may be slow
        // to name the next. In a Cluster it redirects.
        if self.context.url.topology != Topology::Cluster && is_replica(&mut connection).await? {
            return Err(odd("it is a replica"));
        }
        let sent = Instant::now();
        let us = loop {
            // Some hosted servers refuse a script with no key. Two show whether there are slots.
            let tags = if self.context.has_slots() { &PROBE_TAGS[..1] } else { &PROBE_TAGS };
            let keys = tags.iter().map(|tag| format!("{}{tag}", self.context.settings.prefix));
            match idle_run(&Vec::from_iter(keys)).query_async(&mut connection).await {
                Ok(reply) => {
                    break read_reply(&reply, &[])
                        .ok_or_else(|| odd("it does not tell the time"))?
                        .0;
                }
                Err(error) => match error.code() {
                    Some("CROSSSLOT") if tags.len() > 1 => self.context.learn_of_slots(),
                    // The key's slot is another shard's.
                    Some("MOVED" | "ASK" | "CLUSTERDOWN") => {
                        let (s, us): (u64, u64) =
                            redis::cmd("TIME").query_async(&mut connection).await?;
                        break s * 1_000_000 + us;
                    }
                    _ => return Err(error),
                },
            }
        };
        let mut learned = lock(&self.learned);
        learned.clock.observe(us, sent, Instant::now());
        *lock(&self.context.last_clock) = learned.clock;
        Ok(())
    }
}

/// Asks by `HELLO`, which takes no right. A proxy that refuses it is taken to lead to a master.
async fn is_replica(connection: &mut MultiplexedConnection) -> Result<bool, RedisError> {
    let hello = connection.send_packed_command(redis::cmd("HELLO").arg(2)).await?;
    let replica = Value::BulkString(b"replica".into());
    Ok(hello.as_sequence().is_some_and(|fields| fields.contains(&replica)))
}

async fn keep_connected(server: Weak<Server>, broken: Arc<Notify>) {
    while let Some(held) = server.upgrade() {
        let pause = held.tend().await;
        drop(held);
        _ = timeout(pause, broken.notified()).await;
    }
}
