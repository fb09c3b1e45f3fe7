use alloc::{boxed::Box, sync::Arc};
use core::ops::Range;

use smol_str::SmolStr;

use super::{Condition, Context, Cost, Facts, Finishing, Path, Rule};
use crate::{ResourceAction, engine::Step};

/// A rule that a resource charges, and how often it names it through all of its links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mention {
    pub(crate) rule: usize,
    pub(crate) times: u64,
    pub(crate) step: Step,
}

/// Resources of which each reading of a request gets only the first that it matches.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub(crate) name: SmolStr,
    /// The index of its first resource, which tells it from other groups.
    pub(crate) first: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub(crate) index: u32,
    pub(crate) name: SmolStr,
    pub(crate) condition: Condition,
    pub(crate) group: Option<Group>,
    /// What it does in place of charging rules.
    pub(crate) action: Option<ResourceAction>,
    /// Whether its block is only reported.
    pub(crate) is_shadow: bool,
    pub(crate) cost: Cost,
    pub(crate) finishing: Option<Box<Finishing>>,
    /// Each rule once, in the order of its first mention. Equal lists are shared, so that
    /// hundreds of routes keep only a few in the processor's cache.
    pub(crate) mentions: Arc<[Mention]>,
    pub(crate) name_span: Range<usize>,
    /// Where the cost is written, or else the name.
    pub(crate) cost_span: Range<usize>,
}

impl Resource {
    #[inline]
    pub(crate) fn shares_group_with(&self, other: &Self) -> bool {
        self.group.as_ref().zip(other.group.as_ref()).is_some_and(|(a, b)| a.first == b.first)
    }

    /// Tells its rules for how long a finish may correct them.
    pub(super) fn note_finishes_in(&self, rules: &mut [Rule]) {
        let Some(finishing) = &self.finishing else { return };
        for mention in &*self.mentions {
            let rule = &mut rules[mention.rule];
            if !rule.holds_leases() {
                rule.takes_back_within_ms = rule.takes_back_within_ms.max(finishing.within_ms);
            }
        }
    }

    /// Whether it denies every request that gets it.
    #[inline]
    pub(crate) fn blocks(&self) -> bool {
        self.action == Some(ResourceAction::Block) && !self.is_shadow
    }
}

impl Resource {
    /// A request within it, whether or not it matches, with the parameters of a pattern that fits.
    pub(crate) fn context_when_named<'a>(
        &'a self,
        facts: &'a Facts<'a>,
        readings: &'a [Path<'a>],
    ) -> Context<'a> {
        let within = |path| Context { resource: Some(self), ..Context::new(facts, path) };
        let fitting = readings.iter().map(within).find_map(|mut context| {
            let pattern = self.condition.fitting_pattern(&context)?;
            if !self.condition.matches(&mut context) {
                context.pattern = Some(pattern);
            }
            Some(context)
        });
        fitting.unwrap_or(within(&readings[0]))
    }
}
