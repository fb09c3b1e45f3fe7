//! What differs between the resources of two policies, and between their orders in a group.

use alloc::{collections::BTreeMap, vec::Vec};

use hashbrown::HashSet;

use super::{
    ConfigEdit, ConfigPart, Difference, Sign, at,
    meaning::{Digests, ResourceMeaning},
    order, paired,
};
use crate::Policy;

pub(super) fn compare(policies: [&Policy; 2], found: &mut Vec<Difference>) {
    // A parameter that only one policy reads belongs to the change of whatever reads it.
    let [old_inputs, new_inputs] =
        policies.map(|it| it.inputs().iter().map(|input| input.name).collect::<HashSet<_>>());
    let counts = |name: &str| old_inputs.contains(name) == new_inputs.contains(name);

    let resource = |side: usize, index: usize| &policies[side].resources()[index];
    let find = |side: usize, index| {
        policies[1 - side].resource_index(&resource(side, index).name).map(|it| it as usize)
    };
    // For each group, its resources that mean what they did, each with its old index and its new.
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    let mut digests = Digests::new();
    for places in paired(policies.map(|it| it.resources().len()), find) {
        // The resource of a plan comes and goes with it.
        if !at(places, |side, _| policies[side].is_plan_file()).contains(&Some(false)) {
            continue;
        }
        let meanings = at(places, |side, index| {
            ResourceMeaning::of(resource(side, index), policies[side], &counts, &mut digests)
        });
        match (meanings, places) {
            ([Some(old), Some(new)], [Some(before), Some(after)]) if old == new => {
                if let Some(group) = &resource(1, after).group {
                    groups.entry(group.first).or_default().push((new.condition, (before, after)));
                }
            }
            ([_, Some(meaning)] | [Some(meaning), None], _) => {
                let sign = |index| [Sign::Resource(index)];
                found.push(Difference::new(ConfigPart::Resource, meaning.name, places, sign));
            }
            ([None, None], _) => {}
        }
    }
    for members in groups.into_values() {
        let (conditions, indices): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        let kept: Vec<_> = indices.iter().map(|&(before, _)| before).zip(0..).collect();
        let moved = order::moved_ahead(&conditions, &kept, |_, _| true);
        for (&(_, index), _) in indices.iter().zip(moved).filter(|&(_, has_moved)| has_moved) {
            let (name, sign) = (&resource(1, index).name, |index| [Sign::Resource(index)]);
            let added = Difference::new(ConfigPart::Resource, name, [None, Some(index)], sign);
            found.push(Difference { edit: ConfigEdit::Moved, ..added });
        }
    }
}
