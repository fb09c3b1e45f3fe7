//! What differs between two policies, and which requests have a bearing on each difference.

mod meaning;
mod order;
mod resources;
mod rules;

use alloc::{string::String, vec::Vec};

use serde::Serialize;

use self::meaning::{Digests, derived_meaning, profile_meaning};
use super::{Attribute, Condition, Policy, Rule};

/// A sort of thing that a config has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ConfigPart {
    /// `unknownClients`, `paths` or an entry of `attributes`.
    Setting,
    /// A plan of a plan file.
    Plan,
    /// A rule of a JSON policy, apart from its overrides.
    Rule,
    /// A resource.
    Resource,
    /// One of a rule's overrides.
    Override,
    /// A listed client.
    Client,
}

/// What became of a part of a config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ConfigEdit {
    /// Only the new config has it.
    Added,
    /// Only the old config has it.
    Removed,
    /// Both have it, with different meanings.
    Edited,
    /// An override, or a resource of a group, now comes before another that may hold for the same requests.
    Moved,
}

/// Something that a bill shows, by the indices that bills have.
#[derive(Clone, Copy, Debug)]
pub enum Sign {
    /// The request met this rule, under this variant.
    Variant(usize, usize),
    /// It got this resource.
    Resource(usize),
    /// It came from this listed client.
    Listed(usize),
    /// It came from a client that is not listed.
    NotListed,
}

/// One change from an old policy to a new one.
#[derive(Clone, Debug)]
pub struct Difference {
    /// What was changed.
    pub part: ConfigPart,
    /// Its name or id. An override goes by its rule's.
    pub name: String,
    /// An override's place in the new policy or, if it was removed, in the old one.
    pub override_index: Option<usize>,
    /// How it was changed.
    pub edit: ConfigEdit,
    /// A request meets the change if it shows any of these: under the old policy, or the new one.
    pub signs: [Vec<Sign>; 2],
}

impl Difference {
    /// A change to a part that is at `places` in the old policy and the new one.
    fn new<T, S: IntoIterator<Item = Sign>>(
        part: ConfigPart,
        name: &str,
        places: [Option<T>; 2],
        signs: impl Fn(T) -> S,
    ) -> Self {
        let edit = match places {
            [None, _] => ConfigEdit::Added,
            [_, None] => ConfigEdit::Removed,
            _ => ConfigEdit::Edited,
        };
        let signs = places.map(|place| place.into_iter().flat_map(&signs).collect());
        Self { part, name: name.into(), override_index: None, edit, signs }
    }
}

impl Policy {
    /// The changes that lead from this policy to `new`. Another spelling or order is none.
    #[doc(hidden)]
    pub fn differences(&self, new: &Self) -> Vec<Difference> {
        let (policies, mut found) = ([self, new], Vec::new());
        settings(policies, &mut found);
        attributes(policies, &mut found);
        rules::compare(policies, &mut found);
        resources::compare(policies, &mut found);
        clients(policies, &mut found);
        found.sort_by_key(|difference| difference.part);
        found
    }
}

/// For each thing in either of two lists, its index in both. `find` looks the thing at an index of
/// one list up in the other.
fn paired(
    [old_len, new_len]: [usize; 2],
    find: impl Fn(usize, usize) -> Option<usize>,
) -> impl Iterator<Item = [Option<usize>; 2]> {
    let kept: Vec<_> = (0..new_len).map(|new| [find(1, new), Some(new)]).collect();
    let removed = (0..old_len).filter(move |&old| find(0, old).is_none());
    kept.into_iter().chain(removed.map(|old| [Some(old), None]))
}

/// Looks up what is at each of `places`, given which policy it is in.
fn at<T>(places: [Option<usize>; 2], mut get: impl FnMut(usize, usize) -> T) -> [Option<T>; 2] {
    [0, 1].map(|side| places[side].map(|index| get(side, index)))
}

fn settings(policies @ [old, new]: [&Policy; 2], found: &mut Vec<Difference>) {
    let (part, both) = (ConfigPart::Setting, policies.map(Some));
    if old.denies_unknown_clients() != new.denies_unknown_clients() {
        found.push(Difference::new(part, "unknownClients", both, |_| [Sign::NotListed]));
    }
    if old.ignores_path_case() != new.ignores_path_case() {
        let difference = Difference::new(part, "paths", both, signs_of_a_path);
        found.extend(difference.signs.iter().all(|it| !it.is_empty()).then_some(difference));
    }
}

fn attributes(policies: [&Policy; 2], found: &mut Vec<Difference>) {
    let (lists, mut digests) = (policies.map(Policy::derived), Digests::new());
    let find = |side: usize, index: usize| {
        let attributes = policies[1 - side].attributes();
        attributes.derived_place(attributes.find(&lists[side][index].name)?)
    };
    for places in paired(lists.map(<[_]>::len), find) {
        // One that comes or goes belongs to the change of whatever reads it.
        if let [Some(old), Some(new)] = at(places, |side, index| {
            derived_meaning(&lists[side][index], policies[side], &mut digests)
        }) && old != new
        {
            let name = &lists[0][places[0].unwrap_or_default()].name;
            let signs = |policy: &Policy| (0..policy.resources().len()).map(Sign::Resource);
            found.push(Difference::new(ConfigPart::Setting, name, policies.map(Some), signs));
        }
    }
}

/// What shows that a request's path had a say.
fn signs_of_a_path(policy: &Policy) -> Vec<Sign> {
    let tests_path = |condition: &Condition| condition.reads(Attribute::PATH);
    let resources = policy.resources().iter().filter(|it| tests_path(&it.condition));
    let mut signs: Vec<_> = resources.map(|it| Sign::Resource(it.index as usize)).collect();
    for (index, Rule { key, overrides, .. }) in policy.rules().iter().enumerate() {
        let reads_path = |&variant: &usize| {
            key.iter().any(|part| part.attribute == Attribute::PATH)
                || variant > 0 && tests_path(&overrides[variant - 1].condition)
        };
        signs.extend((0..=overrides.len()).filter(reads_path).map(|it| Sign::Variant(index, it)));
    }
    signs
}

fn clients(policies: [&Policy; 2], found: &mut Vec<Difference>) {
    let listed = policies.map(|policy| policy.clients().listed().collect::<Vec<_>>());
    let profiles = policies.map(|policy| {
        let profiles = policy.clients().profiles().iter();
        profiles.map(|it| profile_meaning(it, policy)).collect::<Vec<_>>()
    });
    let find = |side: usize, index: usize| policies[1 - side].clients().find(listed[side][index].0);
    for places in paired([listed[0].len(), listed[1].len()], find) {
        let [old, new] = at(places, |side, index| &profiles[side][listed[side][index].1]);
        let [old_id, new_id] = at(places, |side, index| listed[side][index].0);
        if old != new
            && let Some(id) = new_id.or(old_id)
        {
            let sign = |index| [Sign::Listed(index)];
            found.push(Difference::new(ConfigPart::Client, &id.text(), places, sign));
        }
    }
}
