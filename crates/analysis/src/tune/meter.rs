//! Plays a tape through a rule with several amounts at once. The engine's own kinds decide.

use std::{io, ops::Range};

use hashbrown::HashMap;
use tokenweir_core::{
    driver::{Agenda, Ban, OwnFinish, Rule},
    kind::{Grant, RuleKind, Verdict},
};

use super::{
    recorder::Recording,
    tape::{End, Entry, Shelf},
};

/// The amounts of one lane of a trial. Only a token bucket has a refill.
#[derive(Clone, Copy, Debug)]
pub(super) struct Amounts {
    pub(super) amount: u64,
    pub(super) refill: u64,
}

/// What a trial is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The amounts are too large to deny anything, and each key's need is noted.
    Measure,
    /// A lane that has denied more than this has failed, and is run no further.
    Search(u64),
    /// Denials are counted for each client too.
    Count,
}

/// A trial, and then what came of it.
pub(super) struct Trial {
    pub(super) lanes: Vec<Lane>,
    /// One for each key in each lane that may deny it.
    pub(super) cells: Vec<Cell>,
    /// Where the cells of each key begin, and where the last ones end.
    starts: Vec<usize>,
    purpose: Purpose,
}

#[derive(Clone)]
pub(super) struct Lane {
    pub(super) amounts: Amounts,
    pub(super) denied: u64,
    pub(super) keys_denied: u64,
    pub(super) denied_by_client: HashMap<u32, u64>,
    /// The greatest need, and the charge that first had it.
    pub(super) peak: Option<(u64, Entry)>,
}

#[derive(Clone, Copy)]
pub(super) struct Cell {
    lane: u32,
    pub(super) denied: u32,
    /// The least amount that would have held all that the key was allowed.
    pub(super) need: u64,
}

impl Trial {
    /// `lanes_of` names the lanes in which a key runs, in rising order.
    pub(super) fn new(
        purpose: Purpose,
        amounts: &[Amounts],
        key_count: usize,
        lanes_of: impl Fn(usize, &mut dyn FnMut(usize)),
    ) -> Self {
        let (mut cells, mut starts) = (Vec::new(), vec![0]);
        for key in 0..key_count {
            lanes_of(key, &mut |lane| cells.push(Cell { lane: lane as u32, denied: 0, need: 0 }));
            starts.push(cells.len());
        }
        let lane = |&amounts| Lane {
            amounts,
            denied: 0,
            keys_denied: 0,
            denied_by_client: HashMap::new(),
            peak: None,
        };
        Self { lanes: amounts.iter().map(lane).collect(), cells, starts, purpose }
    }

    #[inline(always)]
    pub(super) fn cells_of(&self, key: usize) -> Range<usize> {
        self.starts[key]..self.starts[key + 1]
    }

    pub(super) fn run<K: RuleKind>(
        &mut self,
        (rule, recording, shelf): (&Rule, &Recording, &Shelf),
        kind_with: impl Fn(Amounts) -> K,
    ) -> io::Result<()> {
        let mut meter = Meter {
            kinds: self.lanes.iter().map(|lane| kind_with(lane.amounts)).collect(),
            states: vec![K::State::default(); self.cells.len()],
            clocks: vec![0; recording.keys.len()],
            bans: HashMap::new(),
            finishes: Agenda::default(),
            passed: Vec::new(),
            leases: 0,
            trial: self,
            rule,
            recording,
        };
        recording.tape.play(shelf, &mut |entries| entries.iter().for_each(|it| meter.charge(it)))
    }
}

struct Meter<'a, K: RuleKind> {
    trial: &'a mut Trial,
    rule: &'a Rule,
    recording: &'a Recording,
    kinds: Vec<K>,
    /// One for each cell.
    states: Vec<K::State>,
    clocks: Vec<u64>,
    /// The latest ban of a cell.
    bans: HashMap<usize, Ban>,
    finishes: Agenda<Finish>,
    /// The cells that have allowed the last charge, if that is to be finished.
    passed: Vec<usize>,
    leases: u64,
}

struct Finish {
    key: usize,
    cells: Vec<usize>,
    charged_at: u64,
    costs: OwnFinish,
}

impl<K: RuleKind> Meter<'_, K> {
    #[inline(always)]
    fn charge(&mut self, entry: &Entry) {
        let cells = self.trial.cells_of(entry.key);
        if cells.is_empty() {
            return;
        } else if !self.finishes.is_empty() {
            self.finish_until(entry.time);
        }
        let (from, now) = self.move_clock(entry.key, entry.time);
        let ends_at = if let End::ReleaseAfter(ms) = entry.end {
            Some(entry.time.saturating_add(ms))
        } else {
            None
        };
        self.leases += 1;
        let grant = Grant::plain(entry.spend, now).leased(self.leases, ends_at);
        let (purpose, rule) = (self.trial.purpose, self.rule);
        for index in cells {
            let (cell, state) = (&mut self.trial.cells[index], &mut self.states[index]);
            let (lane, kind) =
                (&mut self.trial.lanes[cell.lane as usize], &self.kinds[cell.lane as usize]);
            if matches!(purpose, Purpose::Search(budget) if lane.denied > budget) {
                continue;
            }
            kind.advance(state, from, now);
            let verdict =
                if entry.cost == 0 { Verdict::Allow } else { kind.check(state, now, entry.cost) };
            let is_banned = rule.bans() && meets_ban(&mut self.bans, index, rule, verdict, now);
            if is_banned || !verdict.allows() {
                lane.denied += 1;
                lane.keys_denied += u64::from(cell.denied == 0);
                cell.denied = cell.denied.saturating_add(1);
                if purpose == Purpose::Count {
                    let client =
                        entry.other_client.unwrap_or(self.recording.keys[entry.key].first_client);
                    *lane.denied_by_client.entry(client).or_default() += 1;
                }
                if rule.counts_denied() && entry.spend > 0 {
                    kind.overdraw(state, now, &grant);
                }
                continue;
            }
            // Asking whether the need so far would do is quicker than reading the level.
            let room = lane.amounts.amount;
            if purpose == Purpose::Measure
                && entry.cost > 0
                && !kind.check(state, now, room - cell.need + entry.cost).allows()
            {
                cell.need = room - kind.level(state, now).remaining() + entry.cost;
                if lane.peak.is_none_or(|(most, _)| cell.need > most) {
                    lane.peak = Some((cell.need, *entry));
                }
            }
            if entry.spend > 0 {
                kind.take(state, now, &grant);
            }
            if let End::Finish(_) = entry.end {
                self.passed.push(index);
            }
        }
        if let End::Finish(costs) = entry.end {
            let finish = Finish {
                key: entry.key,
                cells: std::mem::take(&mut self.passed),
                charged_at: now,
                costs,
            };
            self.finishes.add(entry.time.saturating_add(costs.after_ms), finish);
            self.finish_until(entry.time);
        }
    }

    #[inline(never)]
    fn finish_until(&mut self, now_ms: u64) {
        while let Some((at, Finish { key, mut cells, charged_at, costs })) =
            self.finishes.take_due(now_ms)
        {
            let (from, now) = self.move_clock(key, at);
            let mut passed = cells.iter().peekable();
            for index in self.trial.cells_of(key) {
                let (kind, state) =
                    (&self.kinds[self.trial.cells[index].lane as usize], &mut self.states[index]);
                kind.advance(state, from, now);
                match (passed.next_if_eq(&&index), costs.last.checked_sub(costs.first)) {
                    (None, _) | (_, Some(0)) => {}
                    (_, Some(more)) => kind.overdraw(state, now, &Grant::plain(more, now)),
                    (_, None) => kind.refund(state, now, costs.first - costs.last, charged_at),
                }
            }
            cells.clear();
            self.passed = cells;
        }
    }

    /// Gives a key's clock before and after. It never goes back.
    #[inline(always)]
    fn move_clock(&mut self, key: usize, time: u64) -> (u64, u64) {
        let from = self.clocks[key];
        self.clocks[key] = from.max(time);
        (from, self.clocks[key])
    }
}

/// Whether a cell is banned already. If not, a `verdict` of no room begins a ban.
#[cold]
fn meets_ban(
    bans: &mut HashMap<usize, Ban>,
    cell: usize,
    rule: &Rule,
    verdict: Verdict,
    now: u64,
) -> bool {
    let last = bans.get(&cell).copied();
    let was_banned = last.is_some_and(|ban| ban.left_ms(now) > 0);
    if !was_banned && matches!(verdict, Verdict::Wait(_)) {
        bans.extend(rule.next_ban(last, now).map(|ban| (cell, ban)));
    }
    was_banned
}
