//! The levels that one client meets.
//!
//! Choosing a client replays the log once more, and records the path of each state that it meets.
//! Zooming then only samples those paths.

mod path;
mod state;
mod watch;

use std::array;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use tokenweir_analysis::Replayer;
use tokenweir_core::Gateway;
use tokenweir_core::driver::{CompactSort, Detail, Op, Operation, Task};
use tokenweir_logs::{Row, Table};
use tokenweir_web_model::protocol::{Levels, LevelsQuery};

pub(crate) use self::state::StateId;
use self::watch::Watch;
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
        let chosen = query.client.as_deref().and_then(|id| self.clients.find(id));
        let client = chosen.or_else(|| self.clients.ranking().first().copied())?;
        let trace = self
            .trace
            .take()
            .filter(|trace| trace.client == client)
            .unwrap_or_else(|| self.trace(client));
        let (name, trace) = (self.clients.name(client).into(), self.trace.insert(trace));
        Some(Levels {
            client: name,
            totals: self.clients.counts[client],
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
        let (mut replayer, mut met) =
            (Replayer::new(Gateway::new(policy.clone())), Op::new(policy.clone()));
        let rows = self.rows_that_bear_on(client);
        for index in rows.take(if watches.is_empty() { 0 } else { usize::MAX }) {
            let row = table.row(index);
            let is_skipped = self.verdicts.outcomes[index].is_none() && !self.leaves_rows_out();
            if !is_skipped {
                finish_until(row.timestamp_ms(), &mut replayer.gateway, &mut watches, table);
            }
            if is_skipped || !find_states(&mut met, &row) {
                // It was skipped, but in a decision log it may still bring releases.
                _ = replayer.decide(&row, Detail::Verdicts);
                continue;
            }
            let (time, is_own) = (row.timestamp_ms(), self.clients.of(index) == Some(client));
            let own_row = is_own.then_some(index);
            for watch in watches.iter_mut().filter(|watch| watch.state.is_among(&met)) {
                watch.approach(&mut replayer.gateway, table, own_row, time);
            }
            let Ok(Ok(outcome)) = replayer.decide(&row, Detail::Levels) else { continue };
            let answers: [_; MAX_TRACKS] =
                array::from_fn(|track| watches.get(track)?.state.answer_in(&outcome));
            for (watch, answer) in watches.iter_mut().zip(answers) {
                if let Some(answer) = answer {
                    let objects = !answer.verdict.allows()
                        && self.verdicts.objectors(index).contains(&watch.state.rule);
                    watch.record(&mut replayer.gateway, table, &answer, own_row, objects);
                }
            }
        }
        let end = self.log.times.map_or(0, |times| times.padded().to.ceil() as u64);
        finish_until(end, &mut replayer.gateway, &mut watches, table);
        watches.iter_mut().for_each(|watch| watch.close(&mut replayer.gateway, table, end));
        Trace { client, watches, omitted }
    }

    /// Picks the states that denied a client most, or else that it met most, and counts the others.
    fn watches(&self, client: usize) -> (Vec<Watch>, usize) {
        let (table, policy) = (&self.log.table, &self.config.policy);
        let mut op = Op::new(policy.clone());
        // For each state: its denials, its requests and the first row that meets it.
        let mut met = BTreeMap::<StateId, (u32, u32, usize)>::new();
        for row in self.clients.rows_of(client, &self.log) {
            if find_states(&mut op, &table.row(row)) {
                for charge in op.charges() {
                    let (denials, requests, _) =
                        met.entry(StateId::of(charge)).or_insert((0, 0, row));
                    *denials +=
                        u32::from(self.verdicts.objectors(row).contains(&(charge.rule as usize)));
                    *requests += 1;
                }
            }
        }
        let mut states: Vec<_> = met.into_iter().collect();
        states.compact_sort_by_key(|&(_, (denials, requests, row))| {
            (Reverse((denials, requests)), row)
        });
        let omitted = states.len().saturating_sub(MAX_TRACKS);
        states.truncate(MAX_TRACKS);
        states.compact_sort_by_key(|(state, _)| state.rule);

        let whole = self.log.times.map(|times| times.padded());
        let watch =
            |(state, (.., row)): (StateId, (u32, u32, usize))| Watch::new(state, self, row, whole?);
        (states.into_iter().filter_map(watch).collect(), omitted)
    }
}

/// Makes the finishes that are due by `time`, and draws each at its own time.
fn finish_until(time: u64, gateway: &mut Gateway, watches: &mut [Watch], table: &Table) {
    while let Some(at) = gateway.next_finish_ms().filter(|&at| at <= time) {
        let is_corrected = |watch: &&mut Watch| {
            let mut due = gateway.waiting_finishes().take_while(|&(time, _)| time == at);
            due.any(|(_, charge)| StateId::of(charge) == watch.state)
        };
        let mut corrected: Vec<_> = watches.iter_mut().filter(is_corrected).collect();
        corrected.iter_mut().for_each(|watch| watch.idle_until(gateway, table, at));
        gateway.finish_until(at);
        corrected.iter_mut().for_each(|watch| watch.record_finish(gateway, table, at));
    }
}

/// Has `op` name the states that a row meets, and says whether it could.
fn find_states(op: &mut Op, row: &Row<'_>) -> bool {
    op.prepare(Task::Read(&row.request()), row.timestamp_ms()).is_ok()
}
