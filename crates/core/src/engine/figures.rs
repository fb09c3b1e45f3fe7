//! What a request's settled charges come to.

use super::{Answer, Charge, Outcome};
use crate::{Reason, limits::MAX_REPORTED};

/// The numbers of a [`Decision`](crate::Decision), which are had without copying any text.
#[derive(Clone, Copy, Debug)]
pub struct Figures<'a> {
    /// The whole tokens left in the tightest enforced rule.
    pub remaining: Option<u64>,
    /// That rule's capacity or limit.
    pub limit: Option<u64>,
    /// The time until that rule is unused again.
    pub reset_after_ms: Option<u64>,
    /// The least wait after which a denied request would pass.
    pub retry_after_ms: Option<u64>,
    /// How long an allowed request should be held.
    pub delay_ms: u64,
    /// Whether an enforced rule has its key banned.
    pub is_banned: bool,
    /// The charge that denied the request.
    pub denial: Option<(&'a Charge, &'a Answer)>,
    pub(super) tightest: Option<(&'a Charge, &'a Answer)>,
}

impl<'a> Outcome<'a> {
    /// The numbers of its decision, if it was settled with levels.
    #[inline(always)]
    pub fn figures(&self) -> Figures<'a> {
        let (mut tightest, mut delay_ms) = (None::<(&Charge, &Answer)>, 0);
        for (charge, answer) in self.settled().filter(|(charge, _)| !charge.is_shadow) {
            if tightest.is_none_or(|(_, least)| answer.level.remaining < least.level.remaining) {
                tightest = Some((charge, answer));
            }
            delay_ms = answer.delay_ms().max(delay_ms);
        }
        let denial = if self.reason == Reason::RateLimited { self.denial() } else { None };

        let of_tightest = |number: fn(&Answer, u64) -> u64| {
            tightest.map(|(_, answer)| reported(number(answer, self.now_ms)))
        };
        let of_refused = (!self.bill.admission.allows()).then_some(0);
        Figures {
            remaining: of_tightest(|answer, _| answer.level.remaining).or(of_refused),
            limit: of_tightest(|answer, _| answer.level.limit),
            reset_after_ms: of_tightest(|it, now| it.counted_from(now, it.level.reset_after_ms)),
            retry_after_ms: denial.and_then(|_| self.retry_after_ms()).map(reported),
            is_banned: denial.is_some() && self.enforced().any(|it| it.penalty.ban_ms().is_some()),
            delay_ms: if denial.is_none() { reported(delay_ms) } else { 0 },
            denial,
            tightest,
        }
    }

    /// How long the request is held, if it was allowed.
    #[inline]
    pub fn delay_ms(&self) -> u64 {
        let longest = self.enforced().map(Answer::delay_ms).max();
        longest.filter(|_| self.reason.allows()).map_or(0, reported)
    }

    #[inline(always)]
    fn enforced(&self) -> impl Iterator<Item = &'a Answer> {
        self.settled().filter(|(charge, _)| !charge.is_shadow).map(|(_, answer)| answer)
    }

    /// The longest wait of any rule. One that counts denied requests may have one without denying.
    #[inline(always)]
    fn retry_after_ms(&self) -> Option<u64> {
        self.enforced()
            .try_fold(0, |longest, answer| Some(answer.wait_ms(self.now_ms)?.max(longest)))
    }
}

#[inline(always)]
pub(super) fn reported(number: u64) -> u64 {
    number.min(MAX_REPORTED)
}
