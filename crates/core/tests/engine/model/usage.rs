//! How each kind of rule counts.

use super::{
    Fraction,
    rule::{Kind, Rule},
};

/// The wait of what never passes.
pub(super) const NEVER_MS: u64 = u64::MAX;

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
    /// What a token bucket was charged beyond its capacity.
    debt: Fraction,
    opened: Option<u64>,
    /// When the open window was first charged.
    first_charged: Option<u64>,
    /// When the open calendar window ends.
    ends: Option<u64>,
    /// The time of each single token in a window.
    tokens: Vec<u64>,
    leases: Vec<Lease>,
}

impl Usage {
    pub(super) fn new(clock: u64) -> Self {
        let (tokens, leases) = (Vec::new(), Vec::new());
        let (fluid, debt) = (Fraction::ZERO, Fraction::ZERO);
        Self { clock, fluid, debt, opened: None, first_charged: None, ends: None, tokens, leases }
    }

    pub(super) fn advance(&mut self, rule: &Rule, time: u64) {
        let now = time.max(self.clock);
        let elapsed = Fraction::from(now - self.clock);
        self.clock = now;
        // Amounts are whole `per`ths of a token, so a new `per` rounds usage up.
        let rounded = |it: Fraction| Fraction::new((it * rule.span.into()).ceil(), rule.span);
        let debt = rounded(self.debt);
        (self.fluid, self.debt) = (rounded(self.fluid + self.debt) - debt, debt);
        match rule.kind {
            Kind::Bucket { refill, ceiling } => {
                self.fluid = self.fluid.min(ceiling.into());
                self.drain(Fraction::new(refill, rule.span) * elapsed);
            }
            Kind::Leaky { .. } => self.drain(rule.rate() * elapsed),
            Kind::Fixed { .. } => {
                if self.opened.take_if(|opened| now >= *opened + rule.span).is_some() {
                    (self.tokens, self.first_charged) = (Vec::new(), None);
                }
            }
            Kind::Calendar { .. } => {
                if self.ends.take_if(|ends| now >= *ends).is_some() {
                    (self.tokens, self.first_charged) = (Vec::new(), None);
                }
            }
            Kind::Sliding => self.tokens.retain(|at| at + rule.span > now),
            Kind::Concurrency => {
                self.leases
                    .retain(|lease| lease.expires > now && lease.ends.is_none_or(|end| end > now));
            }
        }
    }

    /// Lowers debt, and then usage.
    fn drain(&mut self, amount: Fraction) {
        let paid = amount.min(self.debt);
        self.debt = self.debt - paid;
        self.fluid = (self.fluid - (amount - paid)).max(Fraction::ZERO);
    }

    pub(super) fn used(&self) -> Fraction {
        let held: u64 = self.leases.iter().map(|lease| lease.cost).sum();
        self.fluid + self.debt + (self.tokens.len() as u64 + held).into()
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
        let after = |wait: u64| {
            let mut later = self.clone();
            later.leases.iter_mut().for_each(|lease| lease.ends = None);
            later.advance(rule, time + wait);
            later
        };
        // Waiting only ever helps, so the wait is doubled until it is enough, and then narrowed.
        let (mut least, mut enough) = (0, 0);
        loop {
            match after(enough) {
                later if is_met(&later) => break,
                later if later.is_unused() => return NEVER_MS,
                _ => (least, enough) = (enough + 1, enough * 2 + 1),
            }
        }
        while least < enough {
            let middle = least.midpoint(enough);
            if is_met(&after(middle)) { enough = middle } else { least = middle + 1 }
        }
        enough
    }

    /// For how long a request that passes now is held.
    pub(super) fn delay(&self, rule: &Rule) -> u64 {
        if let Kind::Leaky { .. } = rule.kind { (self.fluid / rule.rate()).ceil() } else { 0 }
    }

    pub(super) fn take(&mut self, rule: &Rule, cost: u64, id: usize, duration: Option<u64>) {
        let now = self.clock;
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
        self.first_charged.get_or_insert(now);
        if let Kind::Fixed { on_clock } = rule.kind {
            self.opened.get_or_insert(if on_clock { now / rule.span * rule.span } else { now });
        }
        if let Kind::Calendar { period, zone } = rule.kind {
            self.ends.get_or_insert_with(|| zone.next_start(period, now));
        }
    }

    pub(super) fn give_back(&mut self, cost: u64) {
        self.drain(cost.into());
        self.tokens.truncate(self.tokens.len().saturating_sub(cost as usize));
    }

    /// Changes by some tokens the cost of a request that was charged at `charged_at`.
    pub(super) fn correct(&mut self, rule: &Rule, by: i64, charged_at: u64) {
        let amount = by.unsigned_abs();
        match rule.kind {
            Kind::Bucket { .. } if by > 0 => {
                let room = (Fraction::from(rule.amount) - self.used()).max(Fraction::ZERO);
                let fitting = room.min(amount.into());
                self.fluid = self.fluid + fitting;
                self.debt = self.debt + Fraction::from(amount) - fitting;
            }
            _ if by > 0 => self.take(rule, amount, 0, None),
            Kind::Sliding => {
                let own = self.tokens.extract_if(.., |at| *at == charged_at);
                own.take(amount as usize).for_each(drop);
            }
            Kind::Fixed { .. } | Kind::Calendar { .. } if self.first_charged > Some(charged_at) => {
            }
            _ => self.give_back(amount),
        }
    }

    /// Says whether the lease was there.
    pub(super) fn release(&mut self, id: usize) -> bool {
        self.leases.extract_if(.., |lease| lease.id == id).count() > 0
    }
}
