//! Runs the requests of one rule through many buckets at once, all of them the engine's.

use tokenweir_core::driver::{Bill, Charge, LoneCharge, Spent, TokenBucketRule};
use tokenweir_logs::Row;

/// The request that a charge is for.
pub(super) enum Source<'a> {
    Row(&'a Row<'a>, &'a Bill),
    /// With its time. Its key is its client.
    Lone(&'a LoneCharge<'a>, u64),
}

/// One capacity and refill on trial, for all keys.
#[derive(Clone, Debug)]
pub(super) struct Lane {
    bucket: TokenBucketRule,
    pub(super) denied: u64,
    most_spent: Spent,
    pub(super) peak: Option<Peak>,
}

/// The request at which a lane's bucket was emptiest.
#[derive(Clone, Debug)]
pub(super) struct Peak {
    slot: usize,
    pub(super) key: Vec<String>,
    pub(super) client: String,
    pub(super) time: u64,
}

impl Lane {
    /// A bucket that is too large to deny anything has spent, at its emptiest, the least capacity
    /// that denies nothing.
    pub(super) fn capacity_used(&self) -> u64 {
        self.bucket.tokens_spent(self.most_spent).max(1)
    }

    #[cold]
    fn note_peak(&mut self, spent: Spent, charge: &Charge, source: &Source<'_>) {
        let mut peak =
            self.peak.take().filter(|it| it.slot == charge.slot()).unwrap_or_else(|| {
                let (key, client) = match *source {
                    Source::Row(_, bill) => (bill.key_values(charge), String::new()),
                    Source::Lone(lone, _) => (vec![lone.client()], lone.client()),
                };
                Peak { slot: charge.slot(), key, client, time: 0 }
            });
        match *source {
            Source::Row(row, _) => {
                row.client().clone_into(&mut peak.client);
                peak.time = row.timestamp_ms();
            }
            Source::Lone(_, time) => peak.time = time,
        }
        (self.most_spent, self.peak) = (spent, Some(peak));
    }
}

#[derive(Clone, Debug)]
pub(super) struct Meter {
    pub(super) lanes: Vec<Lane>,
    pub(super) requests: u64,
    /// A lane that has denied more than this has failed, and is run no further.
    budget: u64,
    /// For each key, its clock, and then in `spent` its state in each lane.
    clocks: Vec<u64>,
    spent: Vec<Spent>,
}

impl Meter {
    pub(super) fn new(buckets: impl IntoIterator<Item = TokenBucketRule>, budget: u64) -> Self {
        let lane = |bucket| Lane { bucket, denied: 0, most_spent: Spent::default(), peak: None };
        let lanes = buckets.into_iter().map(lane).collect();
        Self { lanes, requests: 0, budget, clocks: Vec::new(), spent: Vec::new() }
    }

    pub(super) fn key_count(&self) -> usize {
        self.clocks.len()
    }

    /// Charges each lane. The settled `charge` gives the key's number and its clock.
    #[inline]
    pub(super) fn charge(&mut self, charge: &Charge, source: &Source<'_>) {
        let (slot, width) = (charge.slot(), self.lanes.len());
        if slot >= self.clocks.len() {
            self.clocks.resize(slot + 1, 0);
            self.spent.resize((slot + 1) * width, Spent::default());
        }
        let elapsed_ms = charge.clock() - std::mem::replace(&mut self.clocks[slot], charge.clock());
        self.requests += 1;
        for (lane, spent) in self.lanes.iter_mut().zip(&mut self.spent[slot * width..]) {
            if lane.denied <= self.budget {
                lane.denied += u64::from(!lane.bucket.admit(spent, elapsed_ms, charge.cost()));
                if *spent > lane.most_spent {
                    lane.note_peak(*spent, charge, source);
                }
            }
        }
    }
}
