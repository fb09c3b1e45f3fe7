//! How each kind of rule counts.

use super::{
    Fraction,
    rule::{Kind, Rule},
};

/// The wait of what never passes.
pub(super) const NEVER_MS: u64 = u64::MAX;

/// Longer than any wait under the random policies, but for a calendar window's.
const LONGEST_TRIED_MS: u64 = 10_000;

#[derive(Clone)]
struct Lease {
    id: usize,
    cost: u64,
    expires: u64,
    ends: Option<u64>,
}

/// The usage of any kind. Each kind uses its own fields.
#[derive(Clone)]
pub(super) struct Usage {
    pub(super) clock: u64,
    /// A token bucket's spent tokens, or a leaky bucket's backlog.
    fluid: Fraction,
    opened: Option<u64>,
    /// When the open calendar window ends.
    ends: Option<u64>,
    /// The time of each single token in a window.
    tokens: Vec<u64>,
    leases: Vec<Lease>,
}

impl Usage {
    pub(super) fn new(clock: u64) -> Self {
        let (tokens, leases) = (Vec::new(), Vec::new());
        Self { clock, fluid: Fraction::ZERO, opened: None, ends: None, tokens, leases }
    }

    pub(super) fn advance(&mut self, rule: &Rule, time: u64) {
        let now = time.max(self.clock);
        let elapsed = Fraction::from(now - self.clock);
        self.clock = now;
        // Amounts are whole `per`ths of a token, so a new `per` rounds usage up.
        self.fluid = Fraction::new((self.fluid * rule.span.into()).ceil(), rule.span);
        match rule.kind {
            Kind::Bucket { refill, ceiling } => {
                let spent = self.fluid.min(ceiling.into());
                self.fluid =
                    (spent - Fraction::new(refill, rule.span) * elapsed).max(Fraction::ZERO);
            }
            Kind::Leaky { .. } => {
                self.fluid = (self.fluid - rule.rate() * elapsed).max(Fraction::ZERO)
            }
            Kind::Fixed { .. } => {
                if self.opened.take_if(|opened| now >= *opened + rule.span).is_some() {
                    self.tokens.clear();
                }
            }
            Kind::Calendar { .. } => {
                if self.ends.take_if(|ends| now >= *ends).is_some() {
                    self.tokens.clear();
                }
            }
            Kind::Sliding => self.tokens.retain(|at| at + rule.span > now),
            Kind::Concurrency => {
                self.leases
                    .retain(|lease| lease.expires > now && lease.ends.is_none_or(|end| end > now));
            }
        }
    }

    pub(super) fn used(&self) -> Fraction {
        let held: u64 = self.leases.iter().map(|lease| lease.cost).sum();
        self.fluid + (self.tokens.len() as u64 + held).into()
    }

    pub(super) fn is_unused(&self) -> bool {
        self.used() == Fraction::ZERO
    }

    /// When it has no usage and no open window, if it is left alone.
    pub(super) fn runs_out(&self, rule: &Rule) -> u64 {
        let unused = || self.clock + self.first_wait(rule, self.clock, Self::is_unused);
        self.opened.map_or_else(unused, |opened| opened + rule.span)
    }

    pub(super) fn allows(&self, rule: &Rule, cost: u64) -> bool {
        match rule.kind {
            _ if cost == 0 => true,
            Kind::Leaky { max_delay } => self.fluid / rule.rate() <= max_delay.into(),
            _ => self.used() + cost.into() <= rule.amount.into(),
        }
    }

    pub(super) fn remaining(&self, rule: &Rule) -> u64 {
        if let Kind::Calendar { .. } = rule.kind {
            return rule.amount.saturating_sub(self.tokens.len() as u64);
        }
        let mut copy = self.clone();
        let takes_one = || copy.allows(rule, 1).then(|| copy.take(rule, 1, 0, None));
        std::iter::from_fn(takes_one).count() as u64
    }

    /// The least wait from `time` until `is_met`. Only expiry counts, and no known end.
    pub(super) fn first_wait(&self, rule: &Rule, time: u64, is_met: impl Fn(&Self) -> bool) -> u64 {
        let mut later = self.clone();
        later.leases.iter_mut().for_each(|lease| lease.ends = None);
        // Nothing happens in a calendar window until its last millisecond.
        let skipped = self.ends.map_or(0, |ends| ends - 1 - time);
        for wait in [0].into_iter().chain(skipped..skipped + LONGEST_TRIED_MS) {
            later.advance(rule, time + wait);
            if is_met(&later) {
                return wait;
            } else if later.is_unused() {
                break;
            }
        }
        NEVER_MS
    }

    /// Returns the delay.
    pub(super) fn take(&mut self, rule: &Rule, cost: u64, id: usize, duration: Option<u64>) -> u64 {
        let (now, backlog) = (self.clock, self.fluid);
        match rule.kind {
            Kind::Bucket { .. } | Kind::Leaky { .. } => self.fluid = self.fluid + cost.into(),
            Kind::Fixed { .. } | Kind::Calendar { .. } | Kind::Sliding => {
                self.tokens.extend((0..cost).map(|_| now))
            }
            Kind::Concurrency => {
                let ends = duration.map(|duration| now + duration);
                self.leases.push(Lease { id, cost, expires: now + rule.span, ends });
            }
        }
        if let Kind::Fixed { on_clock } = rule.kind {
            self.opened.get_or_insert(if on_clock { now / rule.span * rule.span } else { now });
        }
        if let Kind::Calendar { period, zone } = rule.kind {
            self.ends.get_or_insert_with(|| zone.next_start(period, now));
        }
        if let Kind::Leaky { .. } = rule.kind { (backlog / rule.rate()).ceil() } else { 0 }
    }

    pub(super) fn give_back(&mut self, cost: u64) {
        self.fluid = (self.fluid - cost.into()).max(Fraction::ZERO);
        self.tokens.truncate(self.tokens.len().saturating_sub(cost as usize));
    }

    /// Says whether the lease was there.
    pub(super) fn release(&mut self, id: usize) -> bool {
        self.leases.extract_if(.., |lease| lease.id == id).count() > 0
    }
}
