//! The levels that one client meets.
//!
//! Choosing a client replays the log once more, and records the path of each state that it meets.
//! Zooming then only samples those paths.

mod path;
mod watch;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tokenweir_core::Gateway;
use tokenweir_core::driver::{Bill, Detail};
use tokenweir_web_model::protocol::{Levels, LevelsQuery};

use self::watch::{StateId, Watch};
use crate::run::Run;

/// How many of a client's states are drawn.
const MAX_TRACKS: usize = 8;

/// The paths of the states that one client meets.
pub(crate) struct Trace {
    client: usize,
    watches: Vec<Watch>,
    omitted: usize,
}

impl Run {
    pub(crate) fn levels(&mut self, query: &LevelsQuery) -> Option<Levels> {
        let chosen = query.client.as_deref().and_then(|id| self.log.find_client(id));
        let client = chosen.or_else(|| self.tallies().ranking.first().copied())?;
        let trace = self
            .trace
            .take()
            .filter(|trace| trace.client == client)
            .unwrap_or_else(|| self.trace(client));
        let trace = self.trace.insert(trace);
        Some(Levels {
            client: self.log.table.client(client).into(),
            totals: self.clients[client],
            visible: query.visible,
            tracks: trace
                .watches
                .iter()
                .map(|watch| watch.track(query.visible, query.columns))
                .collect(),
            omitted: trace.omitted,
        })
    }

    fn trace(&self, client: usize) -> Trace {
        let (table, policy) = (&self.log.table, &self.config.policy);
        let (mut watches, omitted) = self.watches(client);
        let mut gateway = Gateway::new(policy.clone());
        let mut bill = Bill::new();
        let rows = self.rows_that_bear_on(client);
        for index in rows.take(if watches.is_empty() { 0 } else { usize::MAX }) {
            let row = table.row(index);
            let request = row.request();
            if self.verdicts.outcomes[index].is_none() || bill.resolve(policy, &request).is_err() {
                // It was skipped, but in a decision log it may still bring releases.
                _ = row.settle(&mut gateway, Detail::Verdicts);
                continue;
            }
            watches.iter_mut().for_each(|watch| watch.approach(&mut gateway, &bill, &request));
            _ = row.settle(&mut gateway, Detail::Levels);
            let is_own = table.client_index(index) == client;
            watches
                .iter_mut()
                .for_each(|watch| watch.record(&mut gateway, &bill, index, &request, is_own));
        }
        watches.iter_mut().for_each(|watch| watch.finish(&mut gateway, table));
        Trace { client, watches, omitted }
    }

    /// Picks the states that denied a client most, or else that it met most, and counts the others.
    fn watches(&self, client: usize) -> (Vec<Watch>, usize) {
        let (table, policy) = (&self.log.table, &self.config.policy);
        let mut bill = Bill::new();
        // For each state: its denials, its requests and a row that meets it.
        let mut met = BTreeMap::<StateId, (u32, u32, usize)>::new();
        for row in self.log.rows_of(client).into_iter().map(|row| row as usize) {
            if self.verdicts.outcomes[row].is_some()
                && bill.resolve(policy, &table.row(row).request()).is_ok()
            {
                for charge in bill.charges() {
                    let (denials, requests, _) =
                        met.entry(StateId::of(charge)).or_insert((0, 0, row));
                    *denials += u32::from(self.verdicts.objectors(row).contains(&charge.rule()));
                    *requests += 1;
                }
            }
        }
        let mut states: Vec<_> = met.into_iter().collect();
        states.sort_by_key(|&(_, (denials, requests, row))| (Reverse((denials, requests)), row));
        let omitted = states.len().saturating_sub(MAX_TRACKS);
        states.truncate(MAX_TRACKS);
        states.sort_by_key(|(state, _)| state.rule);

        let whole = self.times.map(|times| times.padded());
        let watch = |(state, (.., row)): (StateId, (u32, u32, usize))| {
            bill.resolve(policy, &table.row(row).request()).ok()?;
            Watch::new(state, policy, &bill, whole?)
        };
        (states.into_iter().filter_map(watch).collect(), omitted)
    }
}
