//! The one pass over the logs, which puts each charge on the tapes of its rule.

use std::{collections::BTreeMap, io, rc::Rc};

use hashbrown::HashMap;
use tokenweir_core::{
    Policy, Reason,
    driver::{Bill, Charge, Detail, KeyMap, Op, Outcome, Rule},
};

use super::tape::{End, Entry, Shelf, Tape};
use crate::{Observer, Origin, replayer::prepare_row};

/// What gets an answer of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Target {
    pub(super) rule: u32,
    pub(super) resource: Option<u32>,
    pub(super) scope: Scope,
}

/// Which of a rule's requests count. One with overrides is recorded whole and in parts, since only
/// the rows tell whether its keys stay within one part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Scope {
    Whole,
    /// Those under one override, or under none.
    Under(Option<usize>),
}

impl Scope {
    pub(super) fn override_index(self) -> Option<usize> {
        if let Self::Under(index) = self { index } else { None }
    }
}

/// The charges of one target.
#[derive(Clone, Default)]
pub(super) struct Recording {
    pub(super) tape: Tape,
    pub(super) keys: KeyMap<KeyUse>,
    pub(super) requests: u64,
    /// Whether any one key was charged under two different overrides.
    pub(super) mixes_overrides: bool,
    /// Whether any was charged by two different clients.
    pub(super) has_shared_keys: bool,
}

#[derive(Clone, Copy)]
pub(super) struct KeyUse {
    pub(super) first_client: u32,
    first_variant: u32,
    pub(super) requests: u64,
}

/// Every request that meets a rule counts for it, whatever the config's own amounts make of it.
#[derive(Clone)]
pub(super) struct Recorder<'p> {
    policy: &'p Policy,
    /// For each rule, whether it is tuned.
    is_wanted: Vec<bool>,
    by_resource: bool,
    pub(super) shelf: Shelf,
    recordings: HashMap<Target, Recording>,
    pub(super) clients: KeyMap<()>,
    pub(super) unknown_rows: u64,
    /// The rules whose charges depend on what a decision log says only of requests that passed.
    pub(super) unsettled: Vec<u32>,
    pub(super) failure: Option<Rc<io::Error>>,
    /// For the bill of one resource, of a request that has several.
    op: Option<Op>,
}

impl<'p> Recorder<'p> {
    pub(super) fn new(policy: &'p Policy, is_wanted: Vec<bool>, by_resource: bool) -> Self {
        let (recordings, clients, unsettled, shelf) =
            (HashMap::new(), KeyMap::default(), Vec::new(), Shelf::new());
        let (unknown_rows, failure, op) = (0, None, None);
        Self {
            policy,
            is_wanted,
            by_resource,
            shelf,
            recordings,
            clients,
            unknown_rows,
            unsettled,
            failure,
            op,
        }
    }

    pub(super) fn take_recordings(&mut self) -> BTreeMap<Target, Recording> {
        self.recordings.drain().collect()
    }

    #[inline(always)]
    fn record(&mut self, bill: &Bill<'_>, resource: Option<u32>, time: u64, origin: Origin<'_>) {
        let client = self.clients.find(bill.client);
        let client = client.unwrap_or_else(|| self.clients.push(bill.client, ())) as u32;
        for charge in bill.charges {
            if !self.is_wanted[charge.rule as usize] {
                continue;
            }
            let rule = self.policy.rule(charge.rule);
            let end = match rule.holds_leases() || bill.is_unfinished() {
                true => self.end_of(rule, bill, charge, origin),
                false => End::Nothing,
            };
            let part = Scope::Under((charge.variant as usize).checked_sub(1));
            for &scope in &[Scope::Whole, part][..rule.variants.len().min(2)] {
                let target = Target { rule: charge.rule, resource, scope };
                let recording = self.recordings.entry(target).or_default();
                let (key, first_client) = recording.count(bill, charge, client);
                let other_client = Some(client).filter(|&it| it != first_client);
                let entry =
                    Entry { key, time, cost: charge.cost, spend: charge.spend, other_client, end };
                if let Err(error) = recording.tape.push(entry, &self.shelf) {
                    self.failure = Some(error.into());
                }
            }
        }
    }

    #[inline(never)]
    fn end_of(&mut self, rule: &Rule, bill: &Bill<'_>, charge: &Charge, origin: Origin<'_>) -> End {
        let is_unsettled =
            bill.awaits_finish(charge) || rule.holds_leases() && origin.is_recorded();
        if is_unsettled && !self.unsettled.contains(&charge.rule) {
            self.unsettled.push(charge.rule);
        }
        let end = match rule.holds_leases() {
            true => origin.with_request(|it| it.get_number("durationMs")).map(End::ReleaseAfter),
            false => bill.own_finish(charge).map(End::Finish),
        };
        end.unwrap_or(End::Nothing)
    }

    /// Bills each resource as if the request had named it, since charges on one state are merged.
    #[cold]
    fn record_each_resource(&mut self, outcome: &Outcome<'_>, origin: Origin<'_>) {
        let policy = self.policy;
        let mut op = self.op.take().unwrap_or_else(|| Op::new(policy.clone()));
        for &index in outcome.bill.resources {
            let name = policy.resource_names().nth(index as usize).unwrap_or_default();
            // One with an action cannot be named, and has no rules.
            if origin
                .with_request(|it| prepare_row(&mut op, &it.resource(name), Detail::Verdicts))
                .is_ok()
            {
                self.record(&op.first_bill(), Some(index), outcome.now_ms, origin);
            }
        }
        self.op = Some(op);
    }
}

impl Recording {
    /// Gives the number of the charge's key, and that key's first client.
    #[inline(always)]
    fn count(&mut self, bill: &Bill<'_>, charge: &Charge, client: u32) -> (usize, u32) {
        let first = KeyUse { first_client: client, first_variant: charge.variant, requests: 0 };
        let key = bill.key(charge);
        let number = self.keys.find(key).unwrap_or_else(|| self.keys.push(key, first));
        let usage = &mut self.keys[number];
        usage.requests += 1;
        self.requests += 1;
        self.mixes_overrides |= usage.first_variant != charge.variant;
        self.has_shared_keys |= usage.first_client != client;
        (number, usage.first_client)
    }
}

impl Observer for Recorder<'_> {
    const WANTS_SPREAD: bool = false;

    #[inline]
    fn decided(&mut self, _config: usize, outcome: &Outcome<'_>, origin: Origin<'_>) {
        self.unknown_rows += u64::from(outcome.reason == Reason::UnknownClient);
        match outcome.bill.resources {
            _ if outcome.bill.charges.is_empty() || self.failure.is_some() => {}
            [_, _, ..] if self.by_resource => self.record_each_resource(outcome, origin),
            got => {
                let resource = got.first().copied().filter(|_| self.by_resource);
                self.record(&outcome.bill, resource, outcome.now_ms, origin);
            }
        }
    }
}
