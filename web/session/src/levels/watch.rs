use tokenweir_analysis::Secrets;
use tokenweir_core::driver::{Answer, Charge, Op, Operation, Outcome, Penalty, Task, Time};
use tokenweir_core::{Gateway, Policy, Request};
use tokenweir_logs::Table;
use tokenweir_web_model::protocol::Track;
use tokenweir_web_model::span::Span;

use super::path::{Motion, Path, Point};
use crate::bans::{BannedTimes, end_of_ban};
use crate::explain::describe_state;

/// Reading a level ahead copies its state. One that may hold more entries than this is read seldom.
const MANY_ENTRIES: f32 = 1000.0;

/// How many readings in the whole log count as seldom, which is more than any screen has columns.
const SELDOM: f64 = 8000.0;

/// Schedules are no finer than this.
const MINUTE_MS: f64 = 60_000.0;

/// One rule's state for one key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StateId {
    pub(super) rule: usize,
    key_hash: u64,
}

impl StateId {
    pub(super) fn of(charge: &Charge) -> Self {
        Self { rule: charge.rule as usize, key_hash: charge.key_hash() }
    }

    pub(super) fn is_among(self, op: &Op) -> bool {
        self.place_in(op).is_some()
    }

    pub(super) fn answer_in(self, outcome: &Outcome<'_>) -> Option<Answer> {
        let mut settled = outcome.settled();
        settled.find(|(charge, _)| Self::of(charge) == self).map(|it| *it.1)
    }

    fn place_in(self, op: &Op) -> Option<usize> {
        op.charges().iter().position(|charge| Self::of(charge) == self)
    }

    /// Has `op` read this state alone, as `request` meets it at `time`. Says whether it does meet it.
    fn aim(self, op: &mut Op, request: &Request<'_>, time: u64) -> bool {
        let place = op.prepare(Task::Read(request), time).ok().and_then(|()| self.place_in(op));
        let mut places = 0..;
        op.pass_over(|_, _| places.next() != place);
        place.is_some()
    }
}

/// Runs an operation that reads one state.
fn read_point(gateway: &mut Gateway, op: &mut Op, time: u64) -> Point {
    gateway.read_ahead(op, Time::at(time));
    let level = op.tokens().next().unwrap_or_default() as f32;
    Point { time, level, limit: op.answers()[0].level.limit() as f32 }
}

/// Follows one state through a replay. It asks the engine for every level, and so knows no rule's
/// arithmetic.
pub(super) struct Watch {
    pub(super) state: StateId,
    /// Reads the state as the last request met it.
    reader: Op,
    about: String,
    whole: Span,
    /// Whether the level slopes between requests, or else only steps.
    ramps: bool,
    keeps_entries: bool,
    /// Whether a finish may correct it as soon as it is charged.
    may_be_corrected: bool,
    /// When it was last read after a request or a finish.
    read_at: Option<u64>,
    path: Path,
    bans: BannedTimes,
    /// The times at which it denied the chosen client.
    denials: Vec<u64>,
    /// The last row that met it, and from when it is unused after that.
    last: Option<(usize, u64)>,
}

impl Watch {
    /// Watches a state that a `request` of `client` meets, over the times `whole`.
    pub(super) fn new(
        state: StateId,
        policy: &Policy,
        secrets: &Secrets,
        client: &str,
        request: &Request<'_>,
        whole: Span,
    ) -> Option<Self> {
        let (rule, mut reader) = (&policy.rules()[state.rule], Op::new(policy.clone()));
        state.aim(&mut reader, request, request.timestamp_ms());
        let values = reader.key(reader.charges().first()?).values();
        let key = rule.key_names.iter().zip(&values).map(|(name, value)| (&**name, &**value));
        Some(Self {
            state,
            about: describe_state(rule.kind(), key, rule.is_shadow, client, secrets),
            reader,
            whole,
            ramps: matches!(rule.kind(), "tokenBucket" | "leakyBucket"),
            keeps_entries: matches!(rule.kind(), "slidingWindow" | "concurrency"),
            may_be_corrected: policy.finishing_resources().next().is_some(),
            read_at: None,
            path: Path::default(),
            bans: BannedTimes::default(),
            denials: Vec::new(),
            last: None,
        })
    }

    /// Draws the path up to a request that meets the state, and is about to be decided.
    pub(super) fn approach(&mut self, gateway: &mut Gateway, table: &Table, request: &Request<'_>) {
        let time = request.timestamp_ms();
        // A bucket fills at the rate of the request that finds it. A limit that a request brings, on
        // the other hand, is drawn from that request on.
        match self.last.filter(|_| !self.ramps) {
            Some((row, _)) => self.draw_until(gateway, &table.row(row).request(), time),
            None => self.draw_until(gateway, request, time),
        }
    }

    /// Extends the path to `time`, under the amounts of the last request.
    pub(super) fn idle_until(&mut self, gateway: &mut Gateway, table: &Table, time: u64) {
        if let Some((row, _)) = self.last {
            self.draw_until(gateway, &table.row(row).request(), time);
        }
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

    /// Extends the path to `time`, under the amounts that `request` gets.
    fn draw_until(&mut self, gateway: &mut Gateway, request: &Request<'_>, time: u64) {
        let (motion, state, reader) = (self.motion(), self.state, &mut self.reader);
        if !state.aim(reader, request, request.timestamp_ms()) {
            return;
        }
        let has_schedule = gateway.policy().rules()[state.rule].follows_time_of_day();
        let mut scheduled = has_schedule.then(|| reader.clone());
        let mut read = |time: u64| {
            // Under a schedule, the amounts in force at another time may be others.
            let then = scheduled.as_mut().and_then(|op| state.aim(op, request, time).then_some(op));
            read_point(gateway, then.unwrap_or(reader), time)
        };
        let (Some(from), Some((_, unused_from))) = (self.path.last(), self.last) else {
            return self.path.push(read(time));
        };
        if has_schedule {
            // A whole peak may lie between two requests, at which the level is the same.
            let step = (self.whole.length() / SELDOM).max(MINUTE_MS) as usize;
            (from.time..time)
                .step_by(step)
                .for_each(|stop| self.path.follow(stop, motion, &mut read));
        }
        // Most paths bend only where the state is unused again, so going by way of there saves the search.
        self.path.follow(unused_from.min(time), motion, &mut read);
        self.path.follow(time, motion, &mut read);
    }

    /// Notes what the decision on `row`, which has been approached, did to the state.
    pub(super) fn record(
        &mut self,
        gateway: &mut Gateway,
        answer: &Answer,
        row: usize,
        request: &Request<'_>,
        is_own: bool,
    ) {
        let (time, level) = (answer.clock, answer.level);
        self.last = Some((row, time.saturating_add(level.reset_after_ms())));
        let ban_end = end_of_ban(answer);
        if let (Penalty::BanBegins(_), Some(end)) = (answer.penalty, ban_end) {
            self.bans.add(time, end);
        }
        // An answer has only whole tokens, from before any finish, and none at all under a ban.
        let needs_reading = self.ramps || self.may_be_corrected || ban_end.is_some();
        let read = if needs_reading { self.read_changed(gateway, request, time) } else { None };
        let unchanged = self.path.last().filter(|_| ban_end.is_some());
        let tokens = read.or(unchanged).map_or(level.remaining() as f32, |point| point.level);
        self.path.push(Point { time, level: tokens, limit: level.limit() as f32 });
        if is_own && !answer.verdict.allows() {
            self.denials.push(request.timestamp_ms());
        }
    }

    /// Notes what a finish did to the state, which has been drawn until then.
    pub(super) fn record_finish(&mut self, gateway: &mut Gateway, table: &Table, time: u64) {
        let (Some(from), Some((row, _))) = (self.path.last(), self.last) else { return };
        let time = time.max(from.time);
        if let Some(point) = self.read_changed(gateway, &table.row(row).request(), time) {
            self.path.push(point);
        }
    }

    /// Reads a state that has just changed, unless it is a large one that was read a moment ago.
    fn read_changed(
        &mut self,
        gateway: &mut Gateway,
        request: &Request<'_>,
        time: u64,
    ) -> Option<Point> {
        let is_too_soon = match (self.motion(), self.read_at) {
            (Motion::CoarseSteps(grain), Some(last)) => time.saturating_sub(last) < grain,
            _ => false,
        };
        if is_too_soon || !self.state.aim(&mut self.reader, request, time) {
            return None;
        }
        let point = read_point(gateway, &mut self.reader, time);
        let unused_from = time.saturating_add(self.reader.answers()[0].level.reset_after_ms());
        (self.read_at, self.last) = (Some(time), self.last.map(|(row, _)| (row, unused_from)));
        Some(point)
    }

    /// Draws the path from the last request to the `end` of the log.
    pub(super) fn close(&mut self, gateway: &mut Gateway, table: &Table, end: u64) {
        self.denials.sort_unstable();
        self.idle_until(gateway, table, end);
    }

    pub(super) fn track(&self, visible: Span, columns: usize) -> Track {
        let rule = &self.reader.policy().rules()[self.state.rule];
        let mut sampled = self.path.columns(visible, columns);
        let before = |time: f64| self.denials.partition_point(|&denial| (denial as f64) < time);
        for (index, column) in sampled.0.iter_mut().enumerate() {
            let [from, to] =
                [index, index + 1].map(|edge| visible.at(edge as f64 / columns as f64));
            column.denied = (before(to) - before(from)) as u32;
        }
        Track {
            rule: rule.name.to_string(),
            about: self.about.clone(),
            shadow: rule.is_shadow,
            ceiling: self.path.ceiling(),
            floor: self.path.floor(),
            bans: self.bans.within(visible, columns),
            columns: sampled,
        }
    }
}
