//! Which server has which slot, kept up to date through failovers and resharding.

use std::{
    collections::HashMap,
    ops::RangeInclusive,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use super::{
    Connector, Context, Server,
    discovery::{Discovery, Masters},
};
use crate::{
    Error,
    key_name::{KeyName, slot_of},
    settings::Settings,
    stats::{Monitor, lock},
    url::{Address, StoreUrl, Topology},
};

/// A master that was replaced may go on taking writes, so the topology is looked at unprompted.
const USUAL_PAUSE: Duration = Duration::from_millis(500);
const LEAST_PAUSE: Duration = Duration::from_millis(50);

/// In the order of the slots.
type Shards = Vec<(RangeInclusive<u16>, Arc<Server>)>;

pub(crate) struct Routes {
    pub(crate) context: Arc<Context>,
    /// `None` until the first attempt to find them has ended.
    shards: watch::Sender<Option<Result<Shards, Error>>>,
    servers: Mutex<HashMap<Address, Arc<Server>>>,
}

impl Routes {
    pub(crate) fn new(url: StoreUrl, connector: Connector, settings: Settings) -> Self {
        let (monitor, refresh_topology) = (Monitor::default(), Notify::new());
        let (last_clock, has_slots) =
            (Mutex::default(), (url.topology == Topology::Cluster).into());
        let context = Arc::new(Context {
            settings,
            monitor,
            url,
            connector,
            has_slots,
            last_clock,
            refresh_topology,
        });
        Self { context, shards: watch::Sender::new(None), servers: Mutex::default() }
    }

    /// With one server that has every slot, and that nothing connects to.
    #[cfg(test)]
    pub(crate) fn unconnected(url: StoreUrl, settings: Settings) -> Self {
        let (address, connector) = (url.hosts[0].clone(), Connector::new(&url, settings.timeout));
        let routes = Self::new(url, connector.unwrap(), settings);
        let shard = (0..=u16::MAX, Server::new(address, routes.context.clone()));
        routes.shards.send_replace(Some(Ok(vec![shard])));
        routes
    }

    /// Keys of one slot can be committed together. Outside a Cluster that is all of them.
    pub(crate) fn slot_of(&self, name: &KeyName) -> u16 {
        if self.context.has_slots() { slot_of(name.as_str()) } else { 0 }
    }

    pub(crate) fn owner(&self, slot: u16) -> Option<Arc<Server>> {
        let shards = self.shards.borrow();
        let shards = shards.as_ref()?.as_ref().ok()?;
        let (slots, server) = shards.get(shards.partition_point(|(own, _)| *own.end() < slot))?;
        slots.contains(&slot).then(|| server.clone())
    }

    pub(crate) fn server_at(&self, address: Address) -> Arc<Server> {
        let start = |address: &Address| Server::start(address.clone(), self.context.clone());
        lock(&self.servers).entry(address).or_insert_with_key(start).clone()
    }

    pub(crate) fn now_ms(&self) -> Option<u64> {
        match &self.context.settings.test_clock {
            Some(clock) => Some(clock.wall_ms()),
            None => lock(&self.context.last_clock).now_ms(),
        }
    }

    /// Whether the masters are known, and none counts as down.
    pub(crate) fn are_up(&self) -> bool {
        let all_up = |shards: &Shards| shards.iter().all(|(_, server)| !server.is_down());
        matches!(&*self.shards.borrow(), Some(Ok(shards)) if all_up(shards))
    }

    /// Each master once, with its first slot, in the order of those.
    pub(super) async fn masters(&self) -> Result<Vec<(u16, Arc<Server>)>, Error> {
        let mut masters: Vec<(u16, Arc<Server>)> = Vec::new();
        for (slots, server) in self.found().await? {
            if !masters.iter().any(|(_, known)| Arc::ptr_eq(known, &server)) {
                masters.push((*slots.start(), server));
            }
        }
        Ok(masters)
    }

    pub(crate) async fn ready(&self) -> Result<(), Error> {
        for (_, server) in self.found().await? {
            server.connection().await?;
        }
        Ok(())
    }

    /// Why the store must not start, if the first attempt to reach some server has shown it.
    pub(crate) async fn refusal(&self) -> Option<Error> {
        let shards = match self.found().await {
            Ok(shards) => shards,
            Err(error) => return error.is_refusal.then_some(error),
        };
        // A shard that is silent must not hide another's refusal.
        let mut verdicts: FuturesUnordered<_> =
            shards.iter().map(|(_, server)| server.refusal()).collect();
        while let Some(verdict) = verdicts.next().await {
            if verdict.is_some() {
                return verdict;
            }
        }
        None
    }

    /// Waits until the first attempt to find the masters has ended.
    async fn found(&self) -> Result<Shards, Error> {
        let mut changes = self.shards.subscribe();
        loop {
            if let Some(shards) = &*changes.borrow_and_update() {
                return shards.clone();
            }
            _ = changes.changed().await;
        }
    }

    /// Reports that the masters cannot be found. Any that were found before stay in use.
    fn fail(&self, error: Error) {
        self.context.monitor.warn(&error);
        if !matches!(*self.shards.borrow(), Some(Ok(_))) {
            self.shards.send_replace(Some(Err(error)));
        }
    }

    pub(crate) async fn follow_topology(self: Arc<Self>) {
        let mut discovery = Discovery::new(&self.context);
        loop {
            match discovery.masters().await {
                Ok(masters) => self.adopt(masters),
                Err(error) => self.fail(error),
            }
            sleep(LEAST_PAUSE).await;
            _ = timeout(USUAL_PAUSE, self.context.refresh_topology.notified()).await;
            if lock(&self.servers).values().any(|server| server.is_down()) {
                discovery.distrust();
            }
        }
    }

    fn adopt(&self, mut masters: Masters) {
        masters.sort_by_key(|(slots, _)| *slots.start());
        let shards = masters.into_iter().map(|(slots, master)| (slots, self.server_at(master)));
        self.shards.send_replace(Some(Ok(shards.collect())));
        // A server that has no slot and no call under way is held here alone.
        lock(&self.servers).retain(|_, server| Arc::strong_count(server) > 1);
    }
}
