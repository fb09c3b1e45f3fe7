//! From the tape of one target to its answers.

use std::{cmp::Reverse, collections::BTreeMap, io};

use tokenweir_core::{
    driver::{
        CalendarWindow, Concurrency, FixedWindow, KeyMap, NginxBucket, Rule, SlidingWindow,
        TokenBucketRule,
    },
    kind::RuleKind,
    limits::{MAX_AMOUNT, MAX_REPORTED},
};

use super::{
    KeyAbove, TuneOptions, TunedLimit, WorstClient,
    meter::{Amounts, Lane, Purpose, Trial},
    nginx::{LONGEST_PER_MS, MOST_CAPACITY, is_nginx_bucket},
    recorder::Recording,
    tape::{Entry, Shelf},
};
use crate::{Percent, text};

/// With many keys a trial has fewer lanes, to keep its cells at about 128 MiB.
pub(super) const MOST_CELLS: usize = 4 << 20;

const MOST_KEYS_NAMED: usize = 1000;

pub(super) fn is_bucket(rule: &Rule) -> bool {
    rule.kind() == TokenBucketRule::NAME || is_nginx_bucket(rule)
}

/// Why a rule cannot be sized, if so.
pub(super) fn obstacle(rule: &Rule) -> Option<String> {
    let with_limit =
        [FixedWindow::NAME, SlidingWindow::NAME, CalendarWindow::NAME, Concurrency::NAME];
    if !is_bucket(rule) && !with_limit.contains(&rule.kind()) {
        return Some(format!("it is a `{}`", rule.kind()));
    }
    if is_nginx_bucket(rule) && rule.variants[0].number("per").is_ok_and(|it| it > LONGEST_PER_MS) {
        return Some("its `per` is longer than 1,000 seconds".to_owned());
    }
    rule.has_supplied_fields().then(|| "requests supply its fields".to_owned())
}

pub(super) struct Sizer<'a> {
    pub(super) rule: &'a Rule,
    pub(super) recording: &'a Recording,
    pub(super) shelf: &'a Shelf,
    pub(super) clients: &'a KeyMap<()>,
    pub(super) options: &'a TuneOptions,
    /// A bucket's period.
    pub(super) per_ms: u64,
}

/// What each key needs, at one refill.
pub(super) struct Needs {
    pub(super) refill: u64,
    /// It is `u64::MAX` for a key that no amount is enough for.
    pub(super) of_keys: Vec<u64>,
    peak: Option<(u64, Entry)>,
}

impl Needs {
    /// The need of the `rank`-th key from the least, which is 1 at least and may be given.
    pub(super) fn ranked(&self, rank: u64) -> u64 {
        let most = self.peak.map_or(1, |(most, _)| most);
        match (rank as usize).checked_sub(1).filter(|at| at + 1 < self.of_keys.len()) {
            Some(at) => (*self.of_keys.clone().select_nth_unstable(at).1).clamp(1, most),
            None if rank == 0 => 1,
            None => most,
        }
    }

    /// The least amount that never denies this share of the keys.
    pub(super) fn sparing(&self, share: Percent) -> u64 {
        self.ranked(share.at_least(self.of_keys.len() as u64))
    }
}

impl Sizer<'_> {
    /// The largest amount that a policy may give the rule.
    pub(super) fn room(&self) -> u64 {
        (i64::MAX.cast_unsigned() / self.per_ms).min(if is_nginx_bucket(self.rule) {
            MOST_CAPACITY
        } else {
            MAX_AMOUNT
        })
    }

    pub(super) fn run(&self, trial: &mut Trial) -> io::Result<()> {
        fn limited<K: RuleKind>(rule: &Rule) -> impl Fn(Amounts) -> K {
            let own = K::parse(&rule.variants[0]).expect("the policy has accepted these fields");
            move |it| own.with_supplied("limit", it.amount).expect("the kind has a limit")
        }
        let (rule, source) = (self.rule, (self.rule, self.recording, self.shelf));
        match rule.kind() {
            FixedWindow::NAME => trial.run(source, limited::<FixedWindow>(rule)),
            SlidingWindow::NAME => trial.run(source, limited::<SlidingWindow>(rule)),
            CalendarWindow::NAME => trial.run(source, limited::<CalendarWindow>(rule)),
            Concurrency::NAME => trial.run(source, limited::<Concurrency>(rule)),
            NginxBucket::NAME => trial.run(source, |it| {
                NginxBucket::new(it.refill, self.per_ms, it.amount - 1, it.amount)
                    .expect("the period is short enough")
            }),
            _ => trial.run(source, |it| {
                TokenBucketRule::new(it.amount, it.refill, self.per_ms)
                    .expect("the amounts are in range")
            }),
        }
    }

    /// The refills in sets that fit in one trial.
    pub(super) fn in_turns<'r>(
        &self,
        refills: &'r [u64],
    ) -> impl Iterator<Item = &'r [u64]> + use<'r> {
        refills.chunks((MOST_CELLS / self.recording.keys.len().max(1)).max(1))
    }

    pub(super) fn measure(&self, refills: &[u64]) -> io::Result<Vec<Needs>> {
        let lanes =
            Vec::from_iter(refills.iter().map(|&refill| Amounts { amount: self.room(), refill }));
        let all = |_, add: &mut dyn FnMut(usize)| (0..lanes.len()).for_each(add);
        let mut trial = Trial::new(Purpose::Measure, &lanes, self.recording.keys.len(), all);
        self.run(&mut trial)?;
        let needs = |(at, lane): (usize, &Lane)| {
            let cells = trial.cells.iter().skip(at).step_by(lanes.len());
            let of_keys = cells.map(|it| if it.denied > 0 { u64::MAX } else { it.need }).collect();
            Needs { refill: lane.amounts.refill, of_keys, peak: lane.peak }
        };
        Ok(trial.lanes.iter().enumerate().map(needs).collect())
    }

    /// An answer for each refill. Any other kind than a bucket takes one, and ignores it.
    pub(super) fn answers(&self, refills: &[u64]) -> io::Result<Vec<(TunedLimit, Typical)>> {
        let mut answers = Vec::new();
        for refills in self.in_turns(refills) {
            let needs = self.measure(refills)?;
            for (needs, least) in needs.iter().zip(self.least_amounts(&needs, false)?) {
                answers.push(self.answer(needs, self.with_headroom(least))?);
            }
        }
        Ok(answers)
    }

    /// Answers by rising amount: those that spare some round shares of the keys, and some between.
    pub(super) fn trade_offs(&self, refill: u64) -> io::Result<Vec<(TunedLimit, Typical)>> {
        const SPARED_OF_1000: [u64; 8] = [250, 500, 800, 900, 950, 990, 999, 1000];
        let needs = &self.measure(&[refill])?[0];
        let rank = |spared: u64| (needs.of_keys.len() as u64 * spared).div_ceil(1000);
        let mut amounts = Vec::from(SPARED_OF_1000.map(|spared| needs.ranked(rank(spared))));
        let most = needs.ranked(rank(1000));
        amounts.extend([1, 2, 4, 6].map(|eighths: u64| (most * eighths).div_ceil(8)));
        amounts.sort_unstable();
        amounts.dedup();
        amounts.into_iter().map(|amount| self.answer(needs, amount)).collect()
    }

    /// The answer whose capacity is its refill.
    pub(super) fn burst_of_one_period(&self) -> io::Result<(TunedLimit, Typical)> {
        // What a key needs at the slowest refill is enough at any other.
        let amount = self.with_headroom(self.least_amounts(&self.measure(&[1])?, true)?[0]);
        self.answer(&self.measure(&[amount])?[0], amount)
    }

    fn with_headroom(&self, least: u64) -> u64 {
        let headroom = self.options.headroom.map_or(0, |it| it.at_least(least));
        least.saturating_add(headroom).min(self.room())
    }

    fn answer(&self, needs: &Needs, amount: u64) -> io::Result<(TunedLimit, Typical)> {
        let (keys, refill) = (&self.recording.keys, needs.refill);
        let is_above = |key: &usize| needs.of_keys[*key] > amount;
        let if_above = |key, add: &mut dyn FnMut(usize)| _ = is_above(&key).then(|| add(0));
        let mut trial =
            Trial::new(Purpose::Count, &[Amounts { amount, refill }], keys.len(), if_above);
        if !trial.cells.is_empty() {
            self.run(&mut trial)?;
        }
        let mut above: Vec<_> = (0..keys.len()).filter(is_above).collect();
        above.sort_by_key(|&key| Reverse(needs.of_keys[key]));
        let named = above.iter().take(MOST_KEYS_NAMED).map(|&key| KeyAbove {
            key: self.key(key),
            client: self.client(keys[key].first_client),
            needs: needs.of_keys[key].min(MAX_REPORTED),
            denied: trial.cells[trial.cells_of(key).start].denied.into(),
            requests: keys[key].requests,
        });
        let (lane, peak) = (&trial.lanes[0], needs.peak.map(|(_, entry)| entry));
        let counts = TunedLimit {
            denied: lane.denied,
            requests: self.recording.requests,
            keys: keys.len() as u64,
            keys_denied: lane.keys_denied,
            keys_above: named.collect(),
            worst_client: self.worst_client(lane)?,
            client: peak
                .map(|it| self.client(it.other_client.unwrap_or(keys[it.key].first_client))),
            key: peak.map(|it| self.key(it.key)).unwrap_or_default(),
            peak_ms: peak.map(|it| it.time),
            ..TunedLimit::default()
        };
        let answer = match is_bucket(self.rule) {
            true => {
                let (per, fill_ms) =
                    (text::policy_duration(self.per_ms), self.fill_ms(amount, refill));
                TunedLimit { refill, per, capacity: amount, fill_ms: Some(fill_ms), ..counts }
            }
            false => TunedLimit { limit: Some(amount), ..counts },
        };
        Ok((answer, Typical::of(needs)))
    }

    pub(super) fn fill_ms(&self, capacity: u64, refill: u64) -> u64 {
        (capacity * self.per_ms).div_ceil(refill).min(MAX_REPORTED)
    }

    fn worst_client(&self, lane: &Lane) -> io::Result<Option<WorstClient>> {
        let (keys, denied) = (&self.recording.keys, &lane.denied_by_client);
        let mut requests: hashbrown::HashMap<u32, u64> = denied.keys().map(|&it| (it, 0)).collect();
        let mut add = |client, count| _ = requests.get_mut(&client).map(|it| *it += count);
        if self.recording.has_shared_keys && !denied.is_empty() {
            self.recording.tape.play(self.shelf, &mut |entries| {
                entries
                    .iter()
                    .for_each(|it| add(it.other_client.unwrap_or(keys[it.key].first_client), 1));
            })?;
        } else {
            (0..keys.len()).for_each(|key| add(keys[key].first_client, keys[key].requests));
        }
        let all = denied.iter().map(|(&client, &denied)| (client, denied, requests[&client]));
        let worst = all.max_by(|a, b| {
            let [of_a, of_b] = [(a.1, b.2), (b.1, a.2)].map(|(x, y)| u128::from(x) * u128::from(y));
            (of_a, a.1, Reverse(a.0)).cmp(&(of_b, b.1, Reverse(b.0)))
        });
        Ok(worst.map(|(client, denied, requests)| WorstClient {
            client: self.client(client),
            denied,
            requests,
        }))
    }

    fn key(&self, number: usize) -> BTreeMap<String, String> {
        let names = self.rule.key_names.iter().map(ToString::to_string);
        names.zip(self.recording.keys.values_of(number)).collect()
    }

    fn client(&self, number: u32) -> String {
        self.clients.values_of(number as usize).concat()
    }
}

/// What nearly all keys need, which a few others may be far above.
pub(super) struct Typical {
    pub(super) percent: u64,
    pub(super) amount: u64,
}

impl Typical {
    fn of(needs: &Needs) -> Self {
        let percent = if needs.of_keys.len() >= 100 { 99 } else { 90 };
        Self { percent, amount: needs.sparing(Percent::whole(percent)) }
    }
}
