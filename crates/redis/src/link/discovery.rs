//! Asks sentinels or Cluster nodes who the masters are.

use std::{collections::VecDeque, ops::RangeInclusive};

use redis::{Value, aio::MultiplexedConnection, from_redis_value_ref};
use tokio::time::timeout;

use super::{Context, fitness::classify};
use crate::{
    Error,
    url::{Address, Topology},
};

const ALL_SLOTS: RangeInclusive<u16> = 0..=u16::MAX;

/// Each master, once for each range of slots that it serves.
pub(super) type Masters = Vec<(RangeInclusive<u16>, Address)>;

pub(super) struct Discovery<'a> {
    context: &'a Context,
    /// Whom to ask, in turn. The connection is to the first.
    informants: VecDeque<Address>,
    connection: Option<MultiplexedConnection>,
}

impl<'a> Discovery<'a> {
    pub(super) fn new(context: &'a Context) -> Self {
        Self { context, informants: context.url.hosts.iter().cloned().collect(), connection: None }
    }

    /// Turns to the next informant, since this one's view may be stale.
    pub(super) fn distrust(&mut self) {
        self.informants.rotate_left(1);
        self.connection = None;
    }

    /// The first answer that any informant gives, or else a refusal, or the last failure.
    pub(super) async fn masters(&mut self) -> Result<Masters, Error> {
        let (mut untried, mut refusal) = (self.informants.len(), None);
        loop {
            let asked = self.informants[0].clone();
            let answer = timeout(self.context.settings.connect_timeout(), self.ask(&asked)).await;
            let cause = match answer {
                Ok(Ok(masters)) => return Ok(masters),
                Ok(Err(error)) => error,
                Err(_) => Error::new("no answer"),
            };
            self.distrust();
            untried -= 1;
            let error = cause.prefixed(format_args!("cannot find Redis through {asked}"));
            if untried == 0 {
                return Err(refusal.unwrap_or(error));
            }
            refusal = refusal.or(error.is_refusal.then_some(error));
        }
    }

    async fn ask(&mut self, asked: &Address) -> Result<Masters, Error> {
        let Context { url, connector, .. } = self.context;
        let login = match url.topology {
            Topology::Single => return Ok(vec![(ALL_SLOTS, asked.clone())]),
            Topology::Cluster => &url.login,
            Topology::Sentinel { .. } => &url.sentinel_login,
        };
        let connection = match &mut self.connection {
            Some(connection) => connection,
            none => none.insert(connector.open(asked, login).await.map_err(classify)?),
        };
        if let Topology::Sentinel { master } = &url.topology {
            let mut question = redis::cmd("SENTINEL");
            question.arg("GET-MASTER-ADDR-BY-NAME").arg(master);
            let answer: Option<_> = question.query_async(connection).await.map_err(classify)?;
            let unknown = || Error::refusal(format!("it knows no master named `{master}`"));
            let (host, port) = answer.ok_or_else(unknown)?;
            return Ok(vec![(ALL_SLOTS, Address { host, port })]);
        }

        let ranges: Vec<Vec<Value>> =
            redis::cmd("CLUSTER").arg("SLOTS").query_async(connection).await.map_err(classify)?;
        let masters: Masters = ranges.iter().filter_map(|range| read_range(range, asked)).collect();
        if masters.is_empty() {
            return Err(Error::new("no slots are assigned"));
        }
        self.meet(&masters);
        Ok(masters)
    }

    /// Adds the masters as informants, so that the URL's hosts may all go away.
    fn meet(&mut self, masters: &Masters) {
        let known = self.context.url.hosts.iter().chain(masters.iter().map(|(_, master)| master));
        let mut informants = VecDeque::from([self.informants[0].clone()]);
        for address in known {
            if !informants.contains(address) {
                informants.push_back(address.clone());
            }
        }
        // Only a changed list is taken, so that the turn goes round.
        if informants.len() != self.informants.len()
            || informants.iter().any(|address| !self.informants.contains(address))
        {
            self.informants = informants;
        }
    }
}

/// Reads `[FIRST, LAST, [HOST, PORT, ...], ...]`, where no host means the one that was asked.
fn read_range(range: &[Value], asked: &Address) -> Option<(RangeInclusive<u16>, Address)> {
    let [first, last, Value::Array(master), ..] = range else { return None };
    let number = |value| from_redis_value_ref::<u16>(value).ok();
    let host = from_redis_value_ref::<String>(master.first()?).ok().filter(|host| !host.is_empty());
    let host = host.unwrap_or_else(|| asked.host.clone());
    Some((number(first)?..=number(last)?, Address { host, port: number(master.get(1)?)? }))
}
