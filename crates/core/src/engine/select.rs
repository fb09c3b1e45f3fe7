//! Which resources a request gets, under all the readings of its path.

use alloc::vec::Vec;

use crate::{
    Policy, ResourceAction,
    compact_sort::CompactSort,
    policy::{Context, Facts, Path, Resource},
};

/// The resources that one request has matched, in reused buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Selection {
    /// Each resource once, in the policy's order.
    pub(super) matched: Vec<Matched>,
    /// Whether every reading has matched a resource that exempts.
    pub(super) is_exempt: bool,
    /// Whether to find out which resources are [`Self::hidden`], which only an explanation needs.
    pub(super) finds_hidden: bool,
    /// The index of a resource, and that of a later one of its group that would have matched too.
    pub(super) hidden: Vec<(u32, u32)>,
    candidates: Vec<u32>,
}

/// A resource, and the first reading and clause under which it holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Matched {
    pub(super) resource: u32,
    reading: u32,
    candidate: u32,
}

impl Matched {
    /// The request within this resource, with its path parameters.
    #[inline(always)]
    pub(super) fn context<'a>(
        &self,
        policy: &'a Policy,
        facts: &'a Facts<'a>,
        readings: &'a [Path<'a>],
    ) -> (&'a Resource, Context<'a>) {
        let resource = &policy.resources()[self.resource as usize];
        let mut context = Context::new(facts, &readings[self.reading as usize]);
        context.pattern = policy.resources_index().candidate(self.candidate).pattern(&context);
        (resource, Context { resource: Some(resource), ..context })
    }
}

impl Selection {
    /// How many candidates the last reading had.
    pub(super) fn tried(&self) -> usize {
        self.candidates.len()
    }

    pub(super) fn clear(&mut self) {
        self.matched.clear();
        self.hidden.clear();
        self.is_exempt = false;
    }

    #[inline(always)]
    pub(super) fn fill(&mut self, policy: &Policy, facts: &Facts<'_>, readings: &[Path<'_>]) {
        self.is_exempt = policy.has_actions();
        for (path, reading) in readings.iter().zip(0..) {
            self.add_reading(policy, Context::new(facts, path), reading);
        }
        if readings.len() > 1 {
            self.matched.sort_by_key(|it| it.resource);
            self.matched.dedup_by_key(|it| it.resource);
            self.hidden.compact_sort();
            self.hidden.dedup();
            self.hidden.retain(|&(_, hidden)| self.matched.iter().all(|it| it.resource != hidden));
        }
    }

    #[inline(always)]
    fn add_reading<'a>(&mut self, policy: &'a Policy, mut context: Context<'a>, reading: u32) {
        let (index, resources) = (policy.resources_index(), policy.resources());
        let (first, mut last_matched, mut is_exempt) = (self.matched.len(), None, false);
        index.look_up(&context, &mut self.candidates);
        for &number in &self.candidates {
            let candidate = index.candidate(number);
            let resource = &resources[candidate.owner as usize];
            let mut earlier = self.matched[first..].iter().map(|it| it.resource);
            let hider = (resource.group.as_ref()).and_then(|_| {
                earlier.find(|&it| resources[it as usize].shares_group_with(resource))
            });
            if last_matched == Some(candidate.owner) || hider.is_some() && !self.finds_hidden {
                continue;
            }
            context.resource = Some(resource);
            if !candidate.matches(&mut context) {
                continue;
            }
            last_matched = Some(candidate.owner);
            is_exempt |= resource.action == Some(ResourceAction::Exempt);
            match hider {
                Some(hider) => self.hidden.push((hider, candidate.owner)),
                None => self.matched.push(Matched {
                    resource: candidate.owner,
                    reading,
                    candidate: number,
                }),
            }
        }
        self.is_exempt &= is_exempt;
    }
}
