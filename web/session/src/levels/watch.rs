use tokenweir_core::driver::{Bill, Charge};
use tokenweir_core::{Gateway, Policy, Request};
use tokenweir_logs::Table;
use tokenweir_web_model::protocol::Track;
use tokenweir_web_model::span::Span;

use super::path::{Motion, Path, Point};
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
        Self { rule: charge.rule(), key_hash: charge.key_hash() }
    }

    fn charge_in(self, bill: &Bill) -> Option<&Charge> {
        bill.charges().iter().find(|charge| Self::of(charge) == self)
    }
}

/// Follows one state through a replay. It asks the engine for every level, and so knows no rule's
/// arithmetic.
pub(super) struct Watch {
    state: StateId,
    policy: Policy,
    about: String,
    whole: Span,
    /// Whether the level slopes between requests, or else only steps.
    ramps: bool,
    keeps_entries: bool,
    path: Path,
    /// The times at which it denied the chosen client.
    denials: Vec<u64>,
    /// The last row that met it, and from when it is unused after that.
    last: Option<(usize, u64)>,
}

impl Watch {
    /// Watches a state that `bill` meets, over the times `whole`.
    pub(super) fn new(state: StateId, policy: &Policy, bill: &Bill, whole: Span) -> Option<Self> {
        let (rule, values) = (&policy.rules()[state.rule], bill.key_values(state.charge_in(bill)?));
        let key = rule.key_names().zip(values.iter().map(String::as_str));
        Some(Self {
            state,
            policy: policy.clone(),
            about: describe_state(rule.kind(), key, rule.is_shadow()),
            whole,
            ramps: matches!(rule.kind(), "tokenBucket" | "leakyBucket"),
            keeps_entries: matches!(rule.kind(), "slidingWindow" | "concurrency"),
            path: Path::default(),
            denials: Vec::new(),
            last: None,
        })
    }

    /// Draws the path up to a request that is about to be decided, if its `bill` meets the state.
    pub(super) fn approach(&mut self, gateway: &mut Gateway, bill: &Bill, request: &Request<'_>) {
        let Some(charge) = self.state.charge_in(bill) else { return };
        let (state, policy) = (self.state, &self.policy);
        let has_schedule = policy.rules()[state.rule].follows_time_of_day();
        let mut then = None;
        let mut read = |time: u64| {
            // Under a schedule, the amounts in force at another time may be others.
            let then = has_schedule.then(|| then.get_or_insert_with(Bill::new));
            let then = then
                .and_then(|then| then.resolve(policy, &request.time(time)).ok().map(|()| &*then));
            let (bill, charge) = then
                .and_then(|then| Some((then, state.charge_in(then)?)))
                .unwrap_or((bill, charge));
            let (level, tokens) = bill.level_at(gateway.states_mut(), charge, time);
            Point { time, level: tokens as f32, limit: level.limit() as f32 }
        };
        let time = request.timestamp_ms();
        let (Some(from), Some((_, unused_from))) = (self.path.last(), self.last) else {
            return self.path.push(read(time));
        };
        let motion = match self.ramps {
            true => Motion::Ramp,
            false if self.keeps_entries && from.limit - from.level > MANY_ENTRIES => {
                Motion::CoarseSteps((self.whole.length() / SELDOM) as u64)
            }
            false => Motion::Steps,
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

    /// Notes what the decision on `row` did to the state. `bill` is that row's, before it was settled.
    pub(super) fn record(
        &mut self,
        gateway: &mut Gateway,
        bill: &Bill,
        row: usize,
        request: &Request<'_>,
        is_own: bool,
    ) {
        let (Some(&settled), Some(charge)) =
            (self.state.charge_in(gateway.bill()), self.state.charge_in(bill))
        else {
            return;
        };
        let (time, level) = (settled.clock(), settled.level());
        let tokens = match self.ramps {
            true => bill.level_at(gateway.states_mut(), charge, time).1,
            false => level.remaining() as f64,
        };
        self.path.push(Point { time, level: tokens as f32, limit: level.limit() as f32 });
        self.last = Some((row, time.saturating_add(level.reset_after_ms())));
        if is_own && !settled.verdict().allows() {
            self.denials.push(request.timestamp_ms());
        }
    }

    /// Draws the path from the last request to the end of the log.
    pub(super) fn finish(&mut self, gateway: &mut Gateway, table: &Table) {
        self.denials.sort_unstable();
        let Some((row, _)) = self.last else { return };
        let (row, mut bill) = (table.row(row), Bill::new());
        if bill.resolve(&self.policy, &row.request()).is_ok() {
            self.approach(gateway, &bill, &row.request().time(self.whole.to.ceil() as u64));
        }
    }

    pub(super) fn track(&self, visible: Span, columns: usize) -> Track {
        let rule = &self.policy.rules()[self.state.rule];
        let mut sampled = self.path.columns(visible, columns);
        let before = |time: f64| self.denials.partition_point(|&denial| (denial as f64) < time);
        for (index, column) in sampled.0.iter_mut().enumerate() {
            let [from, to] =
                [index, index + 1].map(|edge| visible.at(edge as f64 / columns as f64));
            column.denied = (before(to) - before(from)) as u32;
        }
        Track {
            rule: rule.name().into(),
            about: self.about.clone(),
            shadow: rule.is_shadow(),
            ceiling: self.path.ceiling(),
            columns: sampled,
        }
    }
}
