//! Counts for each client.

use std::collections::BTreeMap;

use tokenweir_core::driver::{Bill, Key, KeyMap, Standing};

use super::{ClientReport, DenialRun};
use crate::{Origin, delays::Delays};

#[derive(Clone, Debug, Default)]
pub(super) struct Clients {
    /// By their place in the policy. Every row touches a tally, so they are small.
    listed: Vec<Tally>,
    listed_names: Vec<(String, usize)>,
    unlisted: KeyMap<Tally>,
    /// The requests of each client that the policy refuses.
    unknown: KeyMap<u64>,
}

#[derive(Clone, Debug, Default)]
struct Tally {
    allowed: u64,
    denials: Option<Box<Denials>>,
}

#[derive(Clone, Debug)]
struct Denials {
    count: u64,
    first_ms: u64,
    run: DenialRun,
    longest: DenialRun,
    /// The client's allowed count when `run` began. While it stands, the run goes on.
    allowed_before_run: u64,
    user_agent: Option<String>,
}

impl Clients {
    #[inline(always)]
    pub(super) fn count(
        &mut self,
        bill: &Bill<'_>,
        is_allowed: bool,
        time: u64,
        origin: Origin<'_>,
    ) {
        let tally = match bill.standing {
            Standing::Listed(index) => self.listed(index as usize, bill.client),
            Standing::Unlisted => self.unlisted.get_or_default(bill.client),
            Standing::Unknown => return *self.unknown.get_or_default(bill.client) += 1,
        };
        if is_allowed {
            tally.allowed += 1;
        } else {
            tally.deny(time, origin);
        }
    }

    #[inline(always)]
    fn listed(&mut self, index: usize, id: Key<'_>) -> &mut Tally {
        if self.listed.get(index).is_none_or(|it| it.allowed == 0 && it.denials.is_none()) {
            self.add_listed(index, id);
        }
        &mut self.listed[index]
    }

    #[cold]
    fn add_listed(&mut self, index: usize, id: Key<'_>) {
        self.listed.resize_with(self.listed.len().max(index + 1), Tally::default);
        self.listed_names.push((id.text(), index));
    }

    /// The clients that the policy lets in, and the requests of each that it does not.
    pub(super) fn into_reports(
        self,
        delays: &Delays,
    ) -> (BTreeMap<String, ClientReport>, BTreeMap<String, u64>) {
        let listed = self.listed_names.into_iter().map(|(id, index)| (id, &self.listed[index]));
        let unlisted = self.unlisted.iter().map(|(id, tally)| (id.text(), tally));
        let mut reports: BTreeMap<_, _> =
            listed.chain(unlisted).map(|(id, tally)| (id, tally.report())).collect();
        for (id, held) in delays.clients() {
            if let Some(report) = reports.get_mut(&id) {
                (report.delayed, report.longest_delay_ms) = (Some(held.count), Some(held.max_ms));
            }
        }
        (reports, self.unknown.iter().map(|(id, &requests)| (id.text(), requests)).collect())
    }
}

impl Tally {
    fn report(&self) -> ClientReport {
        let denials = self.denials.as_deref();
        ClientReport {
            allowed: self.allowed,
            denied: denials.map_or(0, |it| it.count),
            first_denial_ms: denials.map(|it| it.first_ms),
            longest_run: denials.map(|it| it.longest),
            user_agent: denials.and_then(|it| it.user_agent.clone()),
            delayed: None,
            longest_delay_ms: None,
        }
    }

    #[inline]
    fn deny(&mut self, time: u64, origin: Origin<'_>) {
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
                user_agent: origin.user_agent(),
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
