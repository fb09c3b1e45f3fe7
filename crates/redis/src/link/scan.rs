//! Going through the states in Redis by `SCAN`, a short step at a time, so that it never blocks.

use ahash::AHashMap;
use redis::{FromRedisValue, Pipeline, aio::MultiplexedConnection, cmd};
use tokenweir::{
    Error,
    driver::{SavedKey, ScanStep},
};
use tokenweir_core::driver::KeyFilter;
use tokio::time::timeout;

use super::{Routes, Server};
use crate::{
    key_name::{self, KeyName},
    value::Stored,
};

/// About how many keys Redis looks at in a step.
const KEYS_IN_A_STEP: usize = 500;

/// A state's name in Redis, its rule and its key.
type Named = (KeyName, u32, Box<[u8]>);

impl Routes {
    /// The cursor is a master's first slot and its own cursor, so any node can go on from it.
    pub(crate) async fn scan(
        &self,
        filter: &KeyFilter,
        cursor: Option<&str>,
    ) -> Result<ScanStep, Error> {
        let (policy, prefix) = (filter.policy(), &self.context.settings.prefix);
        let (slot, position) = cursor.map_or(Some((0, 0)), read_cursor).ok_or(Error::BadCursor)?;
        let masters = self.masters().await.map_err(unlistable)?;
        if let Some(whole) = filter.whole_keys() {
            let mut keys = Vec::new();
            for (rule, key) in whole {
                let name = KeyName::new(prefix, policy.rule(rule), &key);
                let server = self.owner(self.slot_of(&name)).ok_or(Error::StoreUnavailable)?;
                keys.extend(server.read(vec![(name, rule, key)]).await?);
            }
            return Ok(ScanStep { keys, cursor: None });
        }

        let mut masters = masters.iter().skip_while(|(first, _)| *first < slot);
        let Some((first, server)) = masters.next() else { return Ok(ScanStep::default()) };
        let only_rule = filter.rules().next().filter(|_| filter.rules().len() == 1);
        let pattern = key_name::pattern(prefix, only_rule.map(|rule| policy.rule(rule)));
        let mut scan = cmd("SCAN");
        scan.arg(if *first == slot { position } else { 0 });
        scan.arg("MATCH").arg(pattern).arg("COUNT").arg(KEYS_IN_A_STEP);
        let [(position, names)]: [(u64, Vec<Vec<u8>>); 1] =
            server.ask(Pipeline::new().add_command(scan), "scan").await?;

        let places = filter.rules().enumerate();
        let places: AHashMap<_, _> =
            places.map(|it| (policy.rule(it.1).name.as_str(), it)).collect();
        let admitted = |name: &Vec<u8>| {
            let find = |rule: &str| places.get(rule).map(|it| (policy.rule(it.1), *it));
            let (name, (place, rule), key) = KeyName::parse(prefix, name, find)?;
            filter.admits(place, &key).then(|| (name, rule, key.into()))
        };
        let keys = server.read(names.iter().filter_map(admitted).collect()).await?;
        let next = if position > 0 { Some(first) } else { masters.next().map(|(first, _)| first) };
        Ok(ScanStep { keys, cursor: next.map(|slot| format!("r{slot}-{position}")) })
    }
}

fn read_cursor(text: &str) -> Option<(u16, u64)> {
    let (slot, position) = text.strip_prefix('r')?.split_once('-')?;
    slot.parse().ok().zip(position.parse().ok())
}

impl Server {
    /// Leaves out the keys that have no value which can be read.
    async fn read(&self, keys: Vec<Named>) -> Result<Vec<SavedKey>, Error> {
        if keys.is_empty() {
            return Ok(Vec::new());
        }
        let mut pipeline = Pipeline::new();
        for together in keys.chunks(if self.context.has_slots() { 1 } else { keys.len() }) {
            pipeline.cmd("MGET").arg(Vec::from_iter(together.iter().map(|it| it.0.as_str())));
        }
        let values: Vec<Vec<Option<Vec<u8>>>> = self.ask(&pipeline, "mget").await?;
        let saved = |((_, rule, key), value): (Named, Option<Vec<u8>>)| {
            Some(SavedKey { rule, key, state: Stored::read_unclaimed(&value?)?.state().into() })
        };
        Ok(keys.into_iter().zip(values.into_iter().flatten()).filter_map(saved).collect())
    }

    async fn ask<T: FromRedisValue>(&self, pipeline: &Pipeline, right: &str) -> Result<T, Error> {
        let asking = async {
            let connection = self.connection().await.map_err(unlistable)?;
            let answer = pipeline.query_async(&mut MultiplexedConnection::clone(&connection)).await;
            answer.map_err(|error| match error.to_string() {
                words if words.contains("NOPERM") || words.contains("no permissions") => {
                    unlistable(format!("the Redis user needs the right `+{right}`, and lacks it"))
                }
                _ if error.is_io_error() => Error::StoreUnavailable,
                words => unlistable(format!("Redis at {} refuses: {words}", self.address)),
            })
        };
        let answer = timeout(self.context.settings.connect_timeout(), asking).await;
        answer.or(Err(Error::StoreUnavailable))?
    }
}

fn unlistable(cause: impl std::fmt::Display) -> Error {
    Error::Unlistable(format!("cannot go through the keys: {cause}"))
}
