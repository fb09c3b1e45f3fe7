//! Counts for each client.

use std::collections::BTreeMap;

use super::{ClientReport, DenialRun};

/// The clients that a policy lets in, by the gateway's dense numbers.
#[derive(Debug, Default)]
pub(super) struct Clients {
    /// Every row touches one of these, so they are small.
    tallies: Vec<Tally>,
    names: Vec<(String, usize)>,
}

#[derive(Debug, Default)]
struct Tally {
    allowed: u64,
    denials: Option<Box<Denials>>,
}

#[derive(Debug)]
struct Denials {
    count: u64,
    first_ms: u64,
    run: DenialRun,
    longest: DenialRun,
    /// The client's allowed count when `run` began. While it stands, the run goes on.
    allowed_before_run: u64,
}

impl Clients {
    #[inline(always)]
    pub(super) fn count(
        &mut self,
        index: usize,
        name: impl FnOnce() -> String,
        is_allowed: bool,
        time: u64,
    ) {
        if self.tallies.get(index).is_none_or(|it| it.allowed == 0 && it.denials.is_none()) {
            self.add(index, name());
        }
        let tally = &mut self.tallies[index];
        if is_allowed {
            tally.allowed += 1;
        } else {
            tally.deny(time);
        }
    }

    #[cold]
    fn add(&mut self, index: usize, name: String) {
        self.tallies.resize_with(self.tallies.len().max(index + 1), Tally::default);
        self.names.push((name, index));
    }

    pub(super) fn into_report(self) -> BTreeMap<String, ClientReport> {
        let report = |Tally { allowed, denials }: &Tally| ClientReport {
            allowed: *allowed,
            denied: denials.as_ref().map_or(0, |it| it.count),
            first_denial_ms: denials.as_ref().map(|it| it.first_ms),
            longest_run: denials.as_ref().map(|it| it.longest),
        };
        self.names.into_iter().map(|(name, index)| (name, report(&self.tallies[index]))).collect()
    }
}

impl Tally {
    #[inline]
    fn deny(&mut self, time: u64) {
        let (allowed, fresh) =
            (self.allowed, DenialRun { denied: 0, start_ms: time, end_ms: time });
        let denials = self.denials.get_or_insert_with(|| {
            let (run, longest) = (fresh, fresh);
            Box::new(Denials {
                count: 0,
                first_ms: time,
                run,
                longest,
                allowed_before_run: allowed,
            })
        });
        let run = if denials.allowed_before_run == allowed { denials.run } else { fresh };
        denials.run = DenialRun {
            denied: run.denied + 1,
            start_ms: run.start_ms.min(time),
            end_ms: run.end_ms.max(time),
        };
        denials.allowed_before_run = allowed;
        denials.count += 1;
        if denials.run.denied > denials.longest.denied {
            denials.longest = denials.run;
        }
    }
}
