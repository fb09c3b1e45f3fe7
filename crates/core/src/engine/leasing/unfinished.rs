//! The part of a bill that a finish may correct.

use alloc::vec::Vec;

use smol_str::SmolStr;

use crate::{
    engine::{Answer, Bill, Charge, Ending, Op, Operation, Outcome, bill::Span},
    policy::{Attribute, Context, CostBasis, Finishing},
};

/// The resources of some bills that are yet to be finished.
#[derive(Clone, Debug, Default)]
pub(in crate::engine) struct Unfinished {
    pub(in crate::engine) resources: Vec<OpenResource>,
    shares: Vec<(Charge, u64)>,
    attributes: Vec<(SmolStr, SmolStr)>,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::engine) struct OpenResource {
    pub(super) index: u32,
    pub(super) cost: u64,
    /// Known only for a request that is its own outcome.
    pub(super) final_cost: u64,
    basis: CostBasis,
    /// So is this.
    duration_ms: Option<u64>,
    pub(super) within_ms: u64,
    shares: Span,
    attributes: Span,
}

/// What one resource costs a request that is its own outcome, if that passes.
#[derive(Clone, Copy, Debug)]
pub struct FinalCost<'a> {
    /// The resource's name.
    pub resource: &'a str,
    /// What is charged at once.
    pub first: u64,
    /// What that becomes when the request ends.
    pub last: u64,
    /// Why it does.
    pub basis: CostBasis,
    /// How long the request takes to end.
    pub after_ms: u64,
}

impl Op {
    /// Once prepared for a request that is its own outcome: each resource that it finishes.
    pub fn final_costs(&self) -> impl Iterator<Item = FinalCost<'_>> {
        let after_ms = self.moment.duration_ms.unwrap_or(0);
        self.preparer.ledger.unfinished.resources.iter().map(move |open| {
            let (last, basis) = match after_ms < open.within_ms {
                true => (open.final_cost, open.basis),
                false => (open.cost, CostBasis::TooLate),
            };
            let resource = &self.policy.resources()[open.index as usize].name;
            FinalCost { resource, first: open.cost, last, basis, after_ms }
        })
    }
}

/// What the finish of a request that is its own outcome does to one of its charges, if it passes.
#[derive(Clone, Copy, Debug)]
pub struct OwnFinish {
    /// How long after the request it comes.
    pub after_ms: u64,
    /// The part of the charge that it corrects.
    pub first: u64,
    /// What that part becomes.
    pub last: u64,
}

impl Bill<'_> {
    /// Whether it has got a resource that is to be finished.
    #[inline(always)]
    pub fn is_unfinished(&self) -> bool {
        self.unfinished.is_some_and(|(_, own)| !own.range().is_empty())
    }

    /// Whether only a finish that is yet to be told can settle one of its charges.
    pub fn awaits_finish(&self, charge: &Charge) -> bool {
        self.shares_of(charge).any(|(open, _)| open.duration_ms.is_none())
    }

    /// The finish of one of its charges, if that is known ahead and comes in time.
    pub fn own_finish(&self, charge: &Charge) -> Option<OwnFinish> {
        let parts = self.shares_of(charge).filter_map(|(open, times)| {
            let after_ms = open.duration_ms.filter(|&it| it < open.within_ms)?;
            let [first, last] = [open.cost, open.final_cost].map(|it| it.saturating_mul(times));
            Some(OwnFinish { after_ms, first, last })
        });
        parts.reduce(|sum, part| OwnFinish {
            first: sum.first.saturating_add(part.first),
            last: sum.last.saturating_add(part.last),
            ..sum
        })
    }

    /// The unfinished resources that have a part in a charge, each with its mentions.
    fn shares_of(&self, charge: &Charge) -> impl Iterator<Item = (&OpenResource, u64)> {
        self.unfinished.into_iter().flat_map(move |(all, own)| {
            all.resources[own.range()].iter().flat_map(move |open| {
                let shares = all.shares[open.shares.range()].iter();
                shares
                    .filter(move |(it, _)| {
                        it.rule == charge.rule && it.key.equals(charge.key, self.keys)
                    })
                    .map(move |&(_, times)| (open, times))
            })
        })
    }
}

impl Unfinished {
    #[inline(always)]
    pub(in crate::engine) fn clear(&mut self) {
        if !self.resources.is_empty() {
            self.resources.clear();
            self.shares.clear();
            self.attributes.clear();
        }
    }

    /// Adds a resource that is being charged `cost`. Its shares follow.
    #[inline(never)]
    pub(in crate::engine) fn open(
        &mut self,
        (index, finishing): (u32, &Finishing),
        cost: u64,
        context: &Context<'_>,
        ending: Ending,
    ) {
        let (first_attribute, mut final_cost, mut basis) =
            (self.attributes.len(), cost, CostBasis::Untold);
        let mut duration_ms = None;
        if ending == Ending::OwnOutcome {
            (final_cost, basis) = finishing.cost(context, cost);
            // A bad duration refuses the request once it has been billed.
            duration_ms = context.facts.request.whole_duration_ms().unwrap_or(None).or(Some(0));
        } else {
            for &attribute in finishing.reads.iter().filter(|&&it| it != Attribute::RESOURCE) {
                let value = match attribute {
                    Attribute::METHOD => context.facts.request.method,
                    _ => context.value(attribute),
                };
                if !value.is_empty() {
                    self.attributes
                        .push((context.facts.attributes.name(attribute).into(), value.into()));
                }
            }
        }
        self.resources.push(OpenResource {
            index,
            cost,
            final_cost,
            basis,
            duration_ms,
            within_ms: finishing.within_ms,
            shares: Span::since(self.shares.len(), &self.shares),
            attributes: Span::since(first_attribute, &self.attributes),
        });
    }

    /// Adds a charge of the resource that was opened last.
    #[inline]
    pub(in crate::engine) fn add_share(&mut self, charge: Charge, times: u64) {
        self.shares.push((charge, times));
        if let Some(OpenResource { shares, .. }) = self.resources.last_mut() {
            *shares = Span::since(shares.range().start, &self.shares);
        }
    }

    #[inline]
    pub(super) fn attributes(&self, resource: &OpenResource) -> &[(SmolStr, SmolStr)] {
        &self.attributes[resource.attributes.range()]
    }

    /// The charges of a resource that counted, each with its mentions and its state's answer.
    /// A shadow rule that objected was not charged, and nor was one that was passed over.
    #[inline]
    pub(super) fn counted<'a>(
        &'a self,
        resource: &OpenResource,
        outcome: &'a Outcome<'_>,
    ) -> impl Iterator<Item = (&'a Charge, u64, &'a Answer)> + use<'a> {
        let (settled, bill) = (outcome.settled(), outcome.bill);
        self.shares[resource.shares.range()].iter().filter_map(move |(share, times)| {
            let is_its_state =
                |it: &Charge| it.rule == share.rule && it.key.equals(share.key, bill.keys);
            let (charge, answer) = settled.clone().find(|(charge, _)| is_its_state(charge))?;
            answer.verdict.allows().then_some((charge, *times, answer))
        })
    }
}

impl Op {
    /// Once prepared: whether a finish that is yet to be told may correct one of its charges.
    pub fn awaits_finish(&self, charge: &Charge) -> bool {
        self.entries.iter().any(|entry| self.bill(entry).awaits_finish(charge))
    }

    /// Once prepared: at most how many bytes of its lease id serve a finish, if it needs one.
    pub fn unfinished_bytes(&self) -> Option<usize> {
        /// The numbers of one part, at their longest.
        const NUMBERS: usize = 64 + size_of::<Charge>();
        let Unfinished { resources, shares, attributes } = &self.preparer.ledger.unfinished;
        let names =
            resources.iter().map(|it| self.policy.resources()[it.index as usize].name.len());
        let length = |charge: &Charge| {
            self.policy.rule(charge.rule).name.len() + self.key(charge).with_bytes(<[u8]>::len)
        };
        // The place of its ticket is named after one of its states, in which any byte may be escaped.
        let place = self.charges().iter().map(|charge| {
            let names = self.policy.rule(charge.rule).key_names.iter().map(|it| it.len() + 1);
            3 * (length(charge) + names.sum::<usize>())
        });
        let attributes = attributes.iter().map(|(name, value)| name.len() + value.len());
        let texts = names.chain(attributes).chain(shares.iter().map(|(charge, _)| length(charge)));
        let parts: usize = texts.chain([place.max().unwrap_or(0)]).map(|text| text + NUMBERS).sum();
        self.is_unfinished().then_some(parts)
    }
}
