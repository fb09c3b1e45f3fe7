//! Reaching Redis: which server has a key, whether it is up, and what time it is there.
//!
//! The `redis` crate's own Cluster and reconnecting clients send a command again when its reply is
//! lost, and route commands one by one. So only its plain connections are used.

mod call;
mod clock;
mod connector;
mod discovery;
mod fitness;
mod routes;
mod scan;
mod server;

use std::sync::{
    Mutex,
    atomic::{AtomicBool, Ordering::Relaxed},
};

pub(crate) use connector::Connector;
pub(crate) use routes::Routes;
pub(crate) use server::Server;

use self::clock::ServerClock;
use crate::{settings::Settings, stats::Monitor, url::StoreUrl};

/// What all of a store's connections share.
pub(crate) struct Context {
    pub(crate) settings: Settings,
    pub(crate) monitor: Monitor,
    url: StoreUrl,
    connector: Connector,
    /// Whether a script's keys must share a slot. That holds in a Cluster, also one behind one address.
    has_slots: AtomicBool,
    /// The clock of the server that was heard from last, for the gap in a failover.
    last_clock: Mutex<ServerClock>,
    /// Asks for an early look at the topology.
    refresh_topology: tokio::sync::Notify,
}

impl Context {
    fn has_slots(&self) -> bool {
        self.has_slots.load(Relaxed)
    }

    fn learn_of_slots(&self) {
        self.has_slots.store(true, Relaxed);
    }
}
