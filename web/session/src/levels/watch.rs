use tokenweir_core::Gateway;
use tokenweir_core::driver::{Answer, CompactSort, Op, Operation, Penalty, Rule, Time};
use tokenweir_logs::Table;
use tokenweir_web_model::protocol::Track;
use tokenweir_web_model::span::Span;

use super::StateId;
use super::path::{Motion, Path, Point};
use crate::bans::{BannedTimes, end_of_ban};
use crate::explain::describe_state;
use crate::queue::Queue;
use crate::run::Run;

/// Reading a level ahead copies its state. One that may hold more entries than this is read seldom.
const MANY_ENTRIES: f64 = 1000.0;

/// How many readings in the whole log count as seldom, which is more than any screen has columns.
const SELDOM: f64 = 8000.0;

/// Schedules are no finer than this.
const MINUTE_MS: f64 = 60_000.0;

/// Runs an operation that reads one state.
fn read_point(gateway: &mut Gateway, op: &mut Op, time: u64) -> Point {
    gateway.read_ahead(op, Time::at(time));
    let (charge, answer) = (&op.charges()[0], &op.answers()[0]);
    let tokens = op.tokens().next().unwrap_or_default();
    let (level, limit) = match Queue::of(op.policy().rule(charge.rule), charge.variant) {
        Some(queue) => (queue.wait_ms(answer, tokens) as f64, queue.max_delay_ms),
        None => (tokens, answer.level.limit()),
    };
    Point { time, level, limit: limit as f64 }
}

/// Follows one state through a replay, as one client meets it. Others may charge the same state
/// under other amounts. It asks the engine for every level, and so knows no rule's arithmetic.
pub(super) struct Watch {
    pub(super) state: StateId,
    /// The client's latest row that met it, or before that its first.
    viewer: usize,
    /// Reads the state as that row meets it.
    reader: Op,
    about: String,
    whole: Span,
    /// Whether the level slopes between requests, or else only steps.
    ramps: bool,
    keeps_entries: bool,
    /// Whether the answer to a request may have another level than the client would read.
    needs_reading: bool,
    /// When it was last read after a request or a finish.
    read_at: Option<u64>,
    /// From when it is unused, if no request comes.
    unused_from: u64,
    path: Path,
    bans: BannedTimes,
    /// The times at which it denied the client.
    denials: Vec<u64>,
}

impl Watch {
    /// Watches a state over the times `whole`, for the client whose row `first` meets it.
    pub(super) fn new(state: StateId, run: &Run, first: usize, whole: Span) -> Option<Self> {
        let (policy, row) = (&run.config.policy, run.log.table.row(first));
        let (rule, mut reader) = (&policy.rules()[state.rule], Op::new(policy.clone()));
        state.aim(&mut reader, &row.request(), row.timestamp_ms());
        let values = reader.key(reader.charges().first()?).values();
        let key = rule.key_names.iter().zip(&values).map(|(name, value)| (&**name, &**value));
        let client = run.clients.value(run.clients.of(first)?);
        let ramps = matches!(rule.kind(), "tokenBucket" | "leakyBucket" | "nginxBucket");
        let has_one_view = rule.variants.len() == 1 && !rule.has_supplied_fields();
        Some(Self {
            state,
            viewer: first,
            about: describe_state(rule.kind(), key, rule.is_shadow, client, &run.secrets),
            reader,
            whole,
            ramps,
            keeps_entries: matches!(rule.kind(), "slidingWindow" | "concurrency"),
            // An answer has only whole tokens, from before any finish.
            needs_reading: ramps || !has_one_view || policy.finishing_resources().next().is_some(),
            read_at: None,
            unused_from: 0,
            path: Path::default(),
            bans: BannedTimes::default(),
            denials: Vec::new(),
        })
    }

    fn rule(&self) -> &Rule {
        &self.reader.policy().rules()[self.state.rule]
    }

    /// Draws the path up to a request that meets the state, and is about to be decided.
    pub(super) fn approach(
        &mut self,
        gateway: &mut Gateway,
        table: &Table,
        own: Option<usize>,
        time: u64,
    ) {
        // A bucket fills at the rate of the request that finds it. A limit that a request brings, on
        // the other hand, is drawn from that request on.
        self.viewer = own.filter(|_| self.ramps).unwrap_or(self.viewer);
        self.idle_until(gateway, table, time);
    }

    fn motion(&self) -> Motion {
        let is_large = |point: Point| point.limit - point.level > MANY_ENTRIES;
        match self.ramps {
            true => Motion::Ramp,
            false if self.keeps_entries && self.path.last().is_some_and(is_large) => {
                Motion::CoarseSteps((self.whole.length() / SELDOM) as u64)
            }
            false => Motion::Steps,
        }
    }

    /// Extends the path to `time`.
    pub(super) fn idle_until(&mut self, gateway: &mut Gateway, table: &Table, time: u64) {
        let (motion, has_schedule) = (self.motion(), self.rule().follows_time_of_day());
        let (row, state, reader) = (table.row(self.viewer), self.state, &mut self.reader);
        let request = &row.request();
        let mut is_met = state.aim(reader, request, row.timestamp_ms());
        let mut read = |time: u64| {
            // Under a schedule, the amounts in force at another time may be others, or none.
            if has_schedule {
                is_met = state.aim(reader, request, time);
            }
            if is_met { read_point(gateway, reader, time) } else { Point::unlimited(time) }
        };
        let from = self.path.last().unwrap_or_else(|| read(time.min(self.whole.from as u64)));
        self.path.push(from);
        if has_schedule {
            // A whole peak may lie between two requests, at which the level is the same.
            let step = (self.whole.length() / SELDOM).max(MINUTE_MS) as usize;
            (from.time..time)
                .step_by(step)
                .for_each(|stop| self.path.follow(stop, motion, &mut read));
        }
        // Most paths bend only where the state is unused again, so going by way of there saves the search.
        self.path.follow(self.unused_from.min(time), motion, &mut read);
        self.path.follow(time, motion, &mut read);
    }

    /// Notes what a request that has been approached did to the state. `own` is its row, if it is
    /// the client's, and `objects` says whether this state is among its objectors.
    pub(super) fn record(
        &mut self,
        gateway: &mut Gateway,
        table: &Table,
        answer: &Answer,
        own: Option<usize>,
        objects: bool,
    ) {
        let (time, level) = (answer.clock, answer.level);
        self.viewer = own.unwrap_or(self.viewer);
        self.unused_from = time.saturating_add(level.reset_after_ms());
        let ban_end = end_of_ban(answer);
        if let (Penalty::BanBegins(_), Some(end)) = (answer.penalty, ban_end) {
            self.bans.add(time, end);
        }
        // Under a ban, an answer has no tokens at all.
        let point = match self.needs_reading || ban_end.is_some() {
            true => self.read_changed(gateway, table, time),
            false => {
                Some(Point { time, level: level.remaining() as f64, limit: level.limit() as f64 })
            }
        };
        point.into_iter().for_each(|point| self.path.push(point));
        if own.is_some() && objects {
            self.denials.push(time);
        }
    }

    /// Notes what a finish did to the state, which has been drawn until then.
    pub(super) fn record_finish(&mut self, gateway: &mut Gateway, table: &Table, time: u64) {
        let time = time.max(self.path.last().map_or(0, |from| from.time));
        if let Some(point) = self.read_changed(gateway, table, time) {
            self.path.push(point);
        }
    }

    /// Reads a state that has just changed, unless it is a large one that was read a moment ago.
    fn read_changed(&mut self, gateway: &mut Gateway, table: &Table, time: u64) -> Option<Point> {
        if let (Motion::CoarseSteps(grain), Some(last)) = (self.motion(), self.read_at)
            && time.saturating_sub(last) < grain
        {
            return None;
        } else if !self.state.aim(&mut self.reader, &table.row(self.viewer).request(), time) {
            return Some(Point::unlimited(time));
        }
        let point = read_point(gateway, &mut self.reader, time);
        self.unused_from = time.saturating_add(self.reader.answers()[0].level.reset_after_ms());
        self.read_at = Some(time);
        Some(point)
    }

    /// Draws the path from the last request to the `end` of the log.
    pub(super) fn close(&mut self, gateway: &mut Gateway, table: &Table, end: u64) {
        self.denials.compact_sort();
        self.idle_until(gateway, table, end);
    }

    pub(super) fn track(&self, visible: Span, columns: usize) -> Track {
        let rule = self.rule();
        let mut sampled = self.path.columns(visible, columns);
        let before = |time: f64| self.denials.partition_point(|&denial| (denial as f64) < time);
        for (index, column) in sampled.0.iter_mut().enumerate() {
            let [from, to] =
                [index, index + 1].map(|edge| visible.at(edge as f64 / columns as f64));
            column.denied = (before(to) - before(from)) as u64;
        }
        Track {
            state: self.state.number(),
            rule: rule.name.to_string(),
            about: self.about.clone(),
            shadow: rule.is_shadow,
            is_wait: Queue::of(rule, 0).is_some(),
            ceiling: self.path.ceiling(),
            floor: self.path.floor(),
            bans: self.bans.within(visible, columns),
            columns: sampled,
        }
    }
}
