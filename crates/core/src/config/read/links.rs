//! Flattens linked rules to counted mentions, so that links which double stay small.

use alloc::{format, string::String, vec, vec::Vec};
use core::ops::Range;

use hashbrown::HashMap;

use crate::{
    config::{
        Findings,
        json::{Member, Node},
    },
    engine::Step,
    limits::{MAX_FLATTENED_LINKS, MAX_MENTIONS},
    policy::Mention,
    text::{Quoted, did_you_mean},
};

/// A name in a list of rules: the index of what it names, and where it is written.
type Reference = (usize, Range<usize>);

#[derive(Clone, Copy, Default, PartialEq)]
enum Progress {
    #[default]
    Done,
    Waiting,
    Open,
}

/// One of the policy's `rules`. One with an error stands for nothing.
#[derive(Clone, Default)]
struct Entry {
    links: Vec<Reference>,
    flat: Vec<Mention>,
    progress: Progress,
    is_used: bool,
}

pub(super) struct Links<'n> {
    members: &'n [Member<'n>],
    indices: HashMap<&'n str, usize>,
    entries: Vec<Entry>,
    /// How many more mentions may be flattened. `None` once that was reported.
    budget: Option<usize>,
}

impl<'n> Links<'n> {
    pub(super) fn new(members: &'n [Member<'n>]) -> Self {
        Self {
            members,
            indices: members.iter().map(|member| &*member.name).zip(0..).collect(),
            entries: vec![Entry::default(); members.len()],
            budget: Some(MAX_FLATTENED_LINKS),
        }
    }

    pub(super) fn define_stateful(&mut self, index: usize, rule: usize) {
        self.entries[index].flat = vec![Mention { rule, times: 1, step: Step::FIRST }];
    }

    pub(super) fn define_linked(
        &mut self,
        index: usize,
        names: &[(&str, &Node<'_>)],
        findings: &mut Findings,
    ) {
        self.entries[index].links = self.look_up(names, findings);
        self.entries[index].progress = Progress::Waiting;
    }

    /// What a resource's list of rules comes to.
    pub(super) fn mentions(
        &mut self,
        names: &[(&str, &Node<'_>)],
        findings: &mut Findings,
    ) -> Vec<Mention> {
        let references = self.look_up(names, findings);
        let mut unmarked: Vec<usize> = references.iter().map(|(index, _)| *index).collect();
        while let Some(index) = unmarked.pop() {
            if !core::mem::replace(&mut self.entries[index].is_used, true) {
                unmarked.extend(self.entries[index].links.iter().map(|(linked, _)| *linked));
            }
        }
        self.combine(&references, findings)
    }

    fn look_up(&self, names: &[(&str, &Node<'_>)], findings: &mut Findings) -> Vec<Reference> {
        let look_up = |&(name, node): &(&str, &Node<'_>)| {
            let index = self.indices.get(name);
            if index.is_none() {
                let cause = format!("the rule {} is not defined", Quoted(name));
                let defined = self.members.iter().map(|member| &*member.name);
                findings.error(node.span.clone(), cause).hint_with(|| did_you_mean(name, defined));
            }
            Some((*index?, node.span.clone()))
        };
        names.iter().filter_map(look_up).collect()
    }

    /// Walks depth first on a stack of its own, so links may nest to any depth.
    pub(super) fn flatten(&mut self, findings: &mut Findings) {
        let mut path: Vec<(usize, usize)> = Vec::new();
        for root in 0..self.entries.len() {
            self.open(root, &mut path);
            while let Some((index, next_link)) = path.last_mut() {
                let (index, link) = (*index, self.entries[*index].links.get(*next_link).cloned());
                *next_link += 1;
                match link {
                    Some((linked, span)) if self.entries[linked].progress == Progress::Open => {
                        let added = findings.error(span, "linked rules form a cycle");
                        added.hint_with(|| Some(self.describe_cycle(&path, linked)));
                    }
                    Some((linked, _)) => self.open(linked, &mut path),
                    None => {
                        let links = self.entries[index].links.clone();
                        self.entries[index].flat = self.combine(&links, findings);
                        self.entries[index].progress = Progress::Done;
                        path.pop();
                    }
                }
            }
        }
    }

    fn open(&mut self, index: usize, path: &mut Vec<(usize, usize)>) {
        if self.entries[index].progress == Progress::Waiting {
            self.entries[index].progress = Progress::Open;
            path.push((index, 0));
        }
    }

    fn describe_cycle(&self, path: &[(usize, usize)], closing: usize) -> String {
        let name = |index: usize| format!("{}", Quoted(&self.members[index].name));
        let cycle = path.iter().map(|(index, _)| *index).skip_while(|&index| index != closing);
        let mut names: Vec<String> = cycle.take(9).map(name).collect();
        if let Some(one_too_many) = names.get_mut(8) {
            *one_too_many = "...".into();
        }
        format!("remove one link of {} -> {}", names.join(" -> "), name(closing))
    }

    /// Adds up flat lists, and keeps the order of first mention.
    fn combine(&mut self, references: &[Reference], findings: &mut Findings) -> Vec<Mention> {
        let mut combined: Vec<Mention> = Vec::new();
        let mut places: HashMap<usize, usize> = HashMap::new();
        for (index, span) in references {
            let (Some(budget), flat) = (self.budget, &self.entries[*index].flat) else { break };
            self.budget = budget.checked_sub(flat.len());
            if self.budget.is_none() {
                let cause = "the links of this policy come to more than the limit of 10 million";
                findings.error(span.clone(), cause);
            }
            for mention in flat {
                let place = *places.entry(mention.rule).or_insert(combined.len());
                if place == combined.len() {
                    combined.push(Mention { times: 0, ..*mention });
                }
                combined[place].times += mention.times;
                if combined[place].times > MAX_MENTIONS {
                    let cause = "through its links, this mentions a rule more than the limit of a million times";
                    findings.error(span.clone(), cause).hint("give the resource a `cost` instead");
                    return Vec::new();
                }
            }
        }
        combined
    }

    pub(super) fn warn_of_unused(&self, findings: &mut Findings) {
        for (member, _) in self.members.iter().zip(&self.entries).filter(|(_, e)| !e.is_used) {
            let cause = format!("nothing uses the rule {}", Quoted(&member.name));
            findings.warn(member.name_span.clone(), cause).hint("name it in a resource's `rules`");
        }
    }
}
