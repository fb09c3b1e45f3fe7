//! Which refills a bucket is tried with, and which of them is suggested.

use std::io;

use tokenweir_core::{driver::Rule, limits::MAX_AMOUNT};

use super::{TunedLimit, nginx::is_nginx_bucket, sizer::Sizer};
use crate::Percent;

/// How many refills are shown when the user names none.
const SHOWN_REFILLS: std::ops::RangeInclusive<usize> = 3..=8;

/// A bucket that takes longer to fill is a quota, and one burst locks a client out for that long.
const LONGEST_FILL_MS: u64 = 60_000;

/// Options are ranked by the most that one key can spend in this many refill periods.
const SUGGESTION_PERIODS: u64 = 10;

/// The bucket that the config has now, over the period that is tuned for.
#[derive(Clone, Copy)]
pub(super) struct Current {
    pub(super) capacity: u64,
    pub(super) refill: u64,
}

impl Current {
    pub(super) fn of(rule: &Rule, override_index: Option<usize>, per_ms: u64) -> Self {
        let [capacity, refill, own_per] =
            ["capacity", "refill", "per"].map(|it| amount(rule, override_index, it));
        let refill = (u128::from(refill) * u128::from(per_ms)).div_ceil(own_per.into());
        Self { capacity, refill: refill.min(MAX_AMOUNT.into()) as u64 }
    }
}

pub(super) fn amount(rule: &Rule, override_index: Option<usize>, field: &str) -> u64 {
    let variant = override_index.map_or(0, |index| index + 1);
    let (field, more) = match (is_nginx_bucket(rule), field) {
        (true, "capacity") => ("burst", 1),
        (true, "refill") => ("rate", 0),
        _ => (field, 0),
    };
    rule.variants[variant].number(field).expect("the kind has the field") + more
}

/// 1, 2, 5, 10 and so on, times `start`.
fn ladder(start: u64) -> impl Iterator<Item = u64> {
    let steps = (0..=12).flat_map(|power| [1, 2, 5].map(|it| it * 10u64.pow(power)));
    steps.map(move |step| start.saturating_mul(step)).take_while(|&it| it <= MAX_AMOUNT)
}

impl Sizer<'_> {
    /// The refills to try when the user names none: some around the config's own, or else those that
    /// lead up to where a higher one no longer helps. They go on until one makes a usable bucket.
    pub(super) fn default_refills(&self, current: Option<Current>) -> io::Result<Vec<u64>> {
        let Some(Current { refill: own, .. }) = current else { return self.useful_refills() };
        let mut refills = vec![own / 5, own / 2];
        refills.retain(|&refill| refill > 0);
        refills.dedup();
        let usual = refills.len() + 4;
        // No bucket needs more than it does at the config's own refill.
        let most = self.capacity_at(&[own])?[0];
        for refill in ladder(own) {
            refills.push(refill);
            let is_usable =
                |capacity| self.fill_ms(capacity, refill) <= self.longest_fill_ms(current);
            if refills.len() >= usual
                && (is_usable(most) || is_usable(self.capacity_at(&[refill])?[0]))
            {
                break;
            }
        }
        Ok(refills)
    }

    fn useful_refills(&self) -> io::Result<Vec<u64>> {
        let (mut refills, mut capacities) = (Vec::new(), Vec::new());
        let floor = self.capacity_at(&[MAX_AMOUNT])?[0];
        for turn in Vec::from_iter(ladder(1)).chunks(*SHOWN_REFILLS.end()) {
            refills.extend(turn);
            capacities.extend(self.capacity_at(turn)?);
            let is_enough = |(&refill, &capacity): (&u64, &u64)| {
                capacity <= refill.max(floor)
                    && self.fill_ms(capacity, refill) <= self.longest_fill_ms(None)
            };
            if let Some(enough) = refills.iter().zip(&capacities).position(is_enough) {
                refills.truncate((enough + 1).max(*SHOWN_REFILLS.start()));
                break;
            }
        }
        Ok(refills.split_off(refills.len().saturating_sub(*SHOWN_REFILLS.end())))
    }

    fn capacity_at(&self, refills: &[u64]) -> io::Result<Vec<u64>> {
        let (share, mut capacities) = (self.options.spare.unwrap_or(Percent::ALL), Vec::new());
        for turn in self.in_turns(refills) {
            capacities.extend(self.measure(turn)?.iter().map(|needs| needs.sparing(share)));
        }
        Ok(capacities)
    }

    /// A config whose bucket fills slowly is taken to mean it.
    pub(super) fn longest_fill_ms(&self, current: Option<Current>) -> u64 {
        let own = current.map_or(0, |it| self.fill_ms(it.capacity.min(self.room()), it.refill));
        own.saturating_mul(2).max(2 * self.per_ms).max(LONGEST_FILL_MS)
    }

    /// Of the options that fill in a usable time, the one with the config's own refill, or else the
    /// tightest. If none does, the quickest to fill.
    pub(super) fn suggestion<'o>(
        &self,
        options: impl Iterator<Item = &'o TunedLimit>,
        current: Option<Current>,
    ) -> usize {
        let rank = |(_, option): &(usize, &TunedLimit)| {
            let too_slow = option.fill_ms.filter(|&it| it > self.longest_fill_ms(current));
            let let_through = option.capacity + SUGGESTION_PERIODS * option.refill;
            (too_slow, Some(option.refill) != current.map(|it| it.refill), let_through)
        };
        options.enumerate().min_by_key(rank).map_or(0, |(at, _)| at)
    }
}
