//! Finds which of many conditions hold, at a cost that does not grow with their number.

use alloc::{collections::BTreeMap, vec::Vec};

use hashbrown::HashMap;
use ipnet::IpNet;
use smol_str::SmolStr;

use super::{
    Attribute, AttributeTable, Clause, Comparison, Condition, Context, Pattern, Search, Test,
    path::{PathTree, Segment},
};

/// What is searched, how, and whether case is ignored.
type Manner = (Attribute, Comparison, bool);

/// A place in the index. A clause is filed under each value of one of its predicates.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Filing<'a> {
    Value(Attribute, &'a SmolStr),
    Network(IpNet),
    /// For paths that begin with these segments. Unless the flag is set, they also end there.
    Path(&'a [Segment], bool),
    Text(Manner, &'a SmolStr),
}

/// The numbers of some candidates.
type Numbers = Vec<u32>;

/// One clause of a condition, for a request that has been looked up.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    /// The place of its condition in the list.
    pub(crate) owner: u32,
    /// The pattern that the look-up has shown to fit, if its parameters count.
    pattern: Option<Pattern>,
    /// What the look-up has not shown.
    rest: Clause,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Index {
    /// In the order of the conditions, and of their clauses.
    candidates: Vec<Candidate>,
    unfiled: Numbers,
    by_value: Vec<(Attribute, HashMap<SmolStr, Numbers>)>,
    by_network: HashMap<IpNet, Numbers>,
    prefix_lengths: Vec<u8>,
    by_path: PathTree,
    /// Each search has a list for each of its texts.
    by_text: Vec<(Attribute, Search, Vec<Numbers>)>,
}

impl Index {
    /// `is_known` says whether an attribute of a clause has its value when it is looked up.
    pub(super) fn new<'a>(
        conditions: impl Iterator<Item = &'a Condition>,
        attributes: &AttributeTable,
        is_known: impl Fn(&Clause, Attribute) -> bool,
    ) -> Self {
        let owned =
            |(it, owner): (&'a Condition, u32)| it.clauses.iter().map(move |it| (it, owner));
        let clauses: Vec<_> = conditions.zip(0..).flat_map(owned).collect();
        let choices_of = |&(clause, _): &(&'a Clause, u32)| -> Vec<(usize, Vec<Filing<'a>>)> {
            let predicates = clause.predicates.iter().enumerate();
            let known =
                predicates.filter(|(_, it)| it.reads_value().is_none_or(|a| is_known(clause, a)));
            known.filter_map(|(at, predicate)| Some((at, predicate.filings()?))).collect()
        };
        let choices: Vec<_> = clauses.iter().map(choices_of).collect();
        let mut crowds: HashMap<Filing<'_>, usize> = HashMap::new();
        for filing in choices.iter().flatten().flat_map(|(_, filings)| filings) {
            *crowds.entry(*filing).or_default() += 1;
        }
        // The predicate that the fewest others share leaves the fewest candidates to test.
        let worst_crowd = |(_, all): &&(_, Vec<Filing<'_>>)| all.iter().map(|it| crowds[it]).max();

        let (mut index, mut texts) = (Self::default(), BTreeMap::new());
        for ((&(clause, owner), choices), number) in clauses.iter().zip(&choices).zip(0..) {
            let chosen = choices.iter().min_by_key(worst_crowd);
            index.candidates.push(Candidate::new(owner, clause, chosen.map(|it| it.0), attributes));
            match chosen {
                Some((_, all)) => all.iter().for_each(|it| index.file(*it, number, &mut texts)),
                None => index.unfiled.push(number),
            }
        }
        for ((attribute, comparison, ignores_case), lists) in texts {
            let (texts, lists): (Vec<_>, Vec<Numbers>) = lists.into_iter().unzip();
            match Search::new(comparison, ignores_case, texts) {
                Ok(search) => index.by_text.push((attribute, search, lists)),
                // Regexes that are too large to be joined are each tried by themselves.
                Err(_) => {
                    for number in lists.into_iter().flatten() {
                        index.candidates[number as usize].rest = clauses[number as usize].0.clone();
                        index.unfiled.push(number);
                    }
                }
            }
        }
        index
    }

    fn file(
        &mut self,
        filing: Filing<'_>,
        number: u32,
        texts: &mut BTreeMap<Manner, BTreeMap<SmolStr, Numbers>>,
    ) {
        let list = match filing {
            Filing::Value(attribute, value) => {
                let known = self.by_value.iter().position(|(filed, _)| *filed == attribute);
                let at = known.unwrap_or_else(|| {
                    self.by_value.push((attribute, HashMap::new()));
                    self.by_value.len() - 1
                });
                self.by_value[at].1.entry(value.clone()).or_default()
            }
            Filing::Network(network) => {
                if !self.prefix_lengths.contains(&network.prefix_len()) {
                    self.prefix_lengths.push(network.prefix_len());
                }
                self.by_network.entry(network).or_default()
            }
            Filing::Path(segments, and_below) => {
                return self.by_path.file(segments, and_below, number);
            }
            Filing::Text(manner, text) => {
                texts.entry(manner).or_default().entry(text.clone()).or_default()
            }
        };
        list.push(number);
    }

    /// Replaces `found` with the number of every candidate that may hold, in order.
    #[inline(always)]
    pub(crate) fn look_up(&self, context: &Context<'_>, found: &mut Numbers) {
        found.clear();
        add(&self.unfiled, found);
        self.by_path.look_up(context.path, |number| found.push(number));
        for (attribute, by_value) in &self.by_value {
            by_value.get(context.value(*attribute)).inspect(|numbers| add(numbers, found));
        }
        for &length in &self.prefix_lengths {
            let network = context.facts.address().and_then(|it| IpNet::new(it, length).ok());
            let numbers = network.and_then(|network| self.by_network.get(&network.trunc()));
            numbers.inspect(|numbers| add(numbers, found));
        }
        for (attribute, search, lists) in &self.by_text {
            search.for_each_found(context.value(*attribute), |text| add(&lists[text], found));
        }
        if found.len() > 1 {
            found.sort_unstable();
            found.dedup();
        }
    }

    /// The place of the first condition that holds. `found` is scratch space.
    #[inline]
    pub(super) fn first_holding(&self, context: &Context<'_>, found: &mut Numbers) -> Option<u32> {
        self.look_up(context, found);
        found.iter().map(|&it| self.candidate(it)).find(|it| it.holds(context)).map(|it| it.owner)
    }

    #[inline(always)]
    pub(crate) fn candidate(&self, number: u32) -> &Candidate {
        &self.candidates[number as usize]
    }
}

impl Candidate {
    /// `filed` is the index of the predicate by which the clause is looked up.
    fn new(owner: u32, clause: &Clause, filed: Option<usize>, attributes: &AttributeTable) -> Self {
        let mut candidate = Self { owner, pattern: None, rest: clause.clone() };
        let Some(filed) = filed else { return candidate };
        if let Test::Path(patterns) = &*clause.predicates[filed].test {
            let gives_parameters = |it: &&Pattern| it.gives_any_read(attributes);
            candidate.pattern =
                match (&patterns.list[..], patterns.list.iter().find(gives_parameters)) {
                    (all, _) if all.iter().any(Pattern::has_tail) => return candidate,
                    (_, None) => None,
                    ([_], only) => only.cloned(),
                    _ => return candidate,
                };
        }
        candidate.rest.predicates.remove(filed);
        candidate
    }

    /// Whether it holds as a `when`.
    #[inline]
    pub(super) fn holds(&self, context: &Context<'_>) -> bool {
        self.rest.holds(context)
    }

    /// Whether it holds as a `match`, which gives `context` its parameters.
    #[inline(always)]
    pub(crate) fn matches<'a>(&'a self, context: &mut Context<'a>) -> bool {
        if self.rest.patterns().is_some() {
            return self.rest.matches(context);
        }
        context.pattern = self.pattern.as_ref();
        self.rest.holds(context)
    }

    /// The pattern that gives its parameters, for a path under which it holds.
    #[inline(always)]
    pub(crate) fn pattern<'a>(&'a self, context: &Context<'a>) -> Option<&'a Pattern> {
        self.rest.patterns().map_or(self.pattern.as_ref(), |it| it.first_fitting(context.path))
    }
}

/// These lists are too short for a call to `memcpy` to pay.
#[inline(always)]
fn add(numbers: &[u32], found: &mut Numbers) {
    numbers.iter().for_each(|&number| found.push(number));
}
