//! Giving a decision its lease: the token, the ticket and the id.

use alloc::{borrow::ToOwned, boxed::Box};

use crate::{
    LeaseId,
    engine::{Action, Ending, Op, Operation, Outcome, Shards},
    kind::LeaseToken,
    lease::{Holding, Share, UnfinishedResource},
    state::{OwnedKey, Ticket},
};

impl Op {
    /// Says of a prepared task that its states are in a store which several nodes share.
    pub fn go_to_shared_store(&mut self) {
        self.is_in_shared_store = true;
    }

    /// Notes where a shared store keeps a decision's ticket, which then goes into its lease id.
    pub fn set_ticket_place(&mut self, place: &str) {
        place.clone_into(&mut self.ticket_place);
    }

    /// For a release or a finish: where a shared store has its ticket. It is empty if none has issued that.
    pub fn ticket_place(&self) -> &str {
        &self.ticket_place
    }

    /// Whether it is one request that has got a resource which is to be finished.
    #[inline]
    pub(in crate::engine) fn is_unfinished(&self) -> bool {
        matches!(&self.entries[..], [only] if !only.unfinished.range().is_empty())
    }

    /// Names the lease of a decision, and its ticket if it needs one.
    pub(in crate::engine) fn set_lease(&mut self, token: LeaseToken) {
        self.moment.lease = token;
        let needs_ticket = self.is_unfinished() && self.ending != Ending::OwnOutcome;
        self.ticket = needs_ticket.then(|| Ticket::new(token, 0));
    }

    /// It is good for as long as any of the request's resources can be finished.
    #[inline(never)]
    pub(in crate::engine) fn issue_ticket(&mut self, shards: &mut impl Shards) {
        let Some(ticket) = &mut self.ticket else { return };
        let (resources, now_ms) =
            (&self.preparer.ledger.unfinished.resources, self.moment.time.now_ms);
        ticket.expires_at =
            now_ms.saturating_add(resources.iter().map(|it| it.within_ms).max().unwrap_or(0));
        shards.issue(*ticket, now_ms);
    }

    /// The id of what the request at `index` holds or leaves to be finished, if there is anything.
    #[inline(never)]
    pub(in crate::engine) fn lease_id(&self, index: usize) -> Option<Box<LeaseId>> {
        let is_charged = self.action == Action::Decide && self.passed && self.undecided.is_none();
        let (is_unfinished, outcome) = (is_charged && self.is_unfinished(), self.outcome(index));
        let mut held = outcome
            .settled()
            .filter(|(it, answer)| answer.is_taken && it.holds_lease(&self.policy))
            .peekable();
        if !is_unfinished && held.peek().is_none() {
            return None;
        }
        // Its lists are filled in place, since they are large.
        let mut id = Box::write(Box::new_uninit(), LeaseId::empty(self.moment.lease));
        for (charge, _) in held {
            let rule = self.policy.rule(charge.rule).name.clone();
            id.holdings.push(Holding { rule, key: OwnedKey::new(self.key(charge)) });
        }
        if is_unfinished {
            self.add_unfinished(&outcome, &mut id);
        }
        if !self.ticket_place.is_empty() {
            id.ticket_place = self.ticket_place.as_str().into();
        }
        Some(id)
    }

    #[inline]
    fn add_unfinished(&self, outcome: &Outcome<'_>, id: &mut LeaseId) {
        let unfinished = &self.preparer.ledger.unfinished;
        for open in &unfinished.resources {
            let earlier_shares = id.shares.len();
            for (charge, times, answer) in unfinished.counted(open, outcome) {
                let rule = self.policy.rule(charge.rule);
                // The clock of a reserve's view runs ahead, and would seem to come after a reset.
                let is_ahead = self.is_in_shared_store && rule.reserve > 0;
                id.shares.push(Share {
                    key: OwnedKey::new(self.key(charge)),
                    rule: rule.name.clone(),
                    index: charge.rule,
                    fingerprint: rule.fingerprint,
                    variant: charge.variant,
                    supplied: charge.supplied,
                    times,
                    charged_at: if is_ahead { outcome.now_ms } else { answer.clock },
                });
            }
            id.resources.push(UnfinishedResource {
                attributes: unfinished.attributes(open).into(),
                name: self.policy.resources()[open.index as usize].name.clone(),
                index: open.index,
                config: self.policy.id().0,
                cost: open.cost,
                deadline: outcome.now_ms.saturating_add(open.within_ms),
                share_count: (id.shares.len() - earlier_shares) as u32,
            });
        }
    }
}
