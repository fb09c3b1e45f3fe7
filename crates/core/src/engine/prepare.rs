//! From a request to its bill. This reads the policy alone, and no state.

use alloc::vec::Vec;

use super::{
    Ending,
    bill::{Entry, Ledger, Merger, Span},
    biller::Biller,
    select::Selection,
};
use crate::{
    Policy, Reason, Request, RequestError, ResourceAction,
    policy::{AddressSpellings, Facts, Identity, Path, Resource, Standing, View},
    state::StoredKey,
};

/// What a bill is for, which decides its rules and its costs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Decide(Ending),
    /// A decision that also notes which resources their groups hide.
    Explain(Ending),
    GiveBack,
    /// The rules that the request meets, whatever it costs.
    Levels,
    /// The rules keyed only by the client or its profile, on any resource that it can get.
    ClientLevels,
}

/// Adds bills to a ledger.
#[derive(Clone, Debug, Default)]
pub(super) struct Preparer {
    pub(super) ledger: Ledger,
    pub(super) scratch: Scratch,
    address: AddressSpellings,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    pub(super) merger: Merger,
    pub(super) selection: Selection,
    pub(super) view: View,
    overrides: Vec<u32>,
}

/// A request, with what has been found out about its client.
pub(super) struct Subject<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) identity: Identity<'a>,
    /// `None` for a client that the policy refuses, to which only actions apply.
    pub(super) profile: Option<usize>,
    /// The key of a rule that is keyed by the client alone.
    pub(super) client_key: StoredKey,
    pub(super) wall_ms: u64,
}

impl Preparer {
    /// Adds the bill of `request`, at a time on the wall clock. `entry` is written in place, since a
    /// copy of what has just been written field by field would stall.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        policy: &Policy,
        purpose: Purpose,
        request: &Request<'_>,
        wall_ms: u64,
        entry: &mut Entry,
    ) -> Result<(), RequestError> {
        let Self { ledger, scratch, address } = self;
        let (first_resource, first_charge) = (ledger.resources.len(), ledger.charges.len());
        let (first_lifted, first_unfinished) =
            (ledger.lifted.len(), ledger.unfinished.resources.len());
        let identity = policy.identify(request.asker(), address);
        let client = identity.id.store_in(&mut ledger.keys);
        let client_key = match identity.network {
            Some(network) => policy.hasher().key(network.as_bytes()).store_in(&mut ledger.keys),
            None => client,
        };
        let profile = policy.clients().profile_of(identity.standing);
        let is_done = match profile {
            Some(profile) => {
                matches!(purpose, Purpose::Decide(_))
                    && policy.standard_bills().copy(profile, request, client_key, ledger)
            }
            None => !policy.has_actions(),
        };
        let subject = || Subject { request, identity, profile, client_key, wall_ms };
        let action =
            if is_done { None } else { scratch.work_out(policy, purpose, &subject(), ledger)? };
        let (admission, standing) = match (action, identity.standing) {
            (None, Standing::Unknown) => (Reason::UnknownClient, Standing::Unknown),
            // An action comes before the list of clients, so the request counts as anyone's does.
            (Some(action), Standing::Unknown) => (action.reason(), Standing::Unlisted),
            (_, standing) => (action.map_or(Reason::Ok, ResourceAction::reason), standing),
        };
        *entry = Entry {
            client,
            standing,
            admission,
            resources: Span::since(first_resource, &ledger.resources),
            charges: Span::since(first_charge, &ledger.charges),
            lifted: Span::since(first_lifted, &ledger.lifted),
            unfinished: Span::since(first_unfinished, &ledger.unfinished.resources),
        };
        Ok(())
    }
}

impl Scratch {
    /// Adds the resources and the charges of a request. Returns the action that decides it in place
    /// of rules, if there is one.
    pub(super) fn work_out(
        &mut self,
        policy: &Policy,
        purpose: Purpose,
        subject: &Subject<'_>,
        ledger: &mut Ledger,
    ) -> Result<Option<ResourceAction>, RequestError> {
        let Self { merger, selection, view, overrides } = self;
        let Subject {
            request, identity: Identity { name, network, .. }, client_key, wall_ms, ..
        } = *subject;
        let profile = &policy.clients().profiles()[subject.profile.unwrap_or(0)];
        let first_charge = ledger.charges.len();
        let biller =
            Biller { policy, purpose, client_key, first_charge, ledger, merger, overrides };
        view.with_facts(
            policy,
            request,
            profile,
            (name, network.unwrap_or(name)),
            wall_ms,
            #[inline(always)]
            |facts, readings| {
                select_and_charge(biller, selection, subject.profile.is_some(), facts, readings)
            },
        )
    }
}

#[inline(always)]
fn select_and_charge(
    mut biller: Biller<'_>,
    selection: &mut Selection,
    is_let_in: bool,
    facts: &Facts<'_>,
    readings: &[Path<'_>],
) -> Result<Option<ResourceAction>, RequestError> {
    let Biller { policy, purpose, .. } = biller;
    let named = Some(facts.request.resource).filter(|it| !it.is_empty() && !policy.is_plan_file());
    selection.clear();
    selection.finds_hidden = matches!(purpose, Purpose::Explain(_)) && named.is_none();
    if purpose != Purpose::ClientLevels && (named.is_none() || policy.has_actions()) {
        selection.fill(policy, facts, readings);
    }
    let first_resource = biller.ledger.resources.len();
    if policy.has_actions() {
        let action = take_actions(policy, selection, &mut biller.ledger.resources);
        if action.is_some() || !is_let_in {
            return Ok(action);
        }
    }
    match (purpose, named) {
        (Purpose::ClientLevels, _) => biller.charge_reachable(facts)?,
        (_, Some(name)) => biller.charge_named(name, facts, readings)?,
        _ => {
            for matched in &selection.matched {
                let (resource, context) = matched.context(policy, facts, readings);
                biller.charge(resource, &context, selection.matched.len() > 1)?;
            }
        }
    }
    let Ledger { resources, hidden, .. } = biller.ledger;
    if policy.has_actions() {
        resources[first_resource..].sort_unstable();
    }
    for &(hider, index) in &selection.hidden {
        let place = resources[first_resource..].binary_search(&hider);
        hidden.extend(place.map(|place| (first_resource + place, index)));
    }
    Ok(None)
}

/// Moves the resources whose actions count from `selection` to `got`. Returns the action that
/// decides the request, if any does.
fn take_actions(
    policy: &Policy,
    selection: &mut Selection,
    got: &mut Vec<u32>,
) -> Option<ResourceAction> {
    let counting = if selection.is_exempt { ResourceAction::Exempt } else { ResourceAction::Block };
    let mut decides = false;
    selection.matched.retain(|matched| {
        let Resource { action, is_shadow, .. } = policy.resources()[matched.resource as usize];
        if action == Some(counting) {
            got.push(matched.resource);
            decides |= !is_shadow;
        }
        action.is_none()
    });
    decides.then_some(counting)
}
