//! The `lists` of a policy. Each is compiled once for each way in which attributes read it.

use alloc::{format, string::String, vec, vec::Vec};

use hashbrown::HashMap;

use super::{Reader, conditions::Place};
use crate::{
    config::json::{Member, Node, Value},
    policy::{Attribute, Predicate},
    text::{Quoted, did_you_mean},
};

/// How many lists may lead from one to the next.
const MOST_LISTS_DEEP: usize = 8;

#[derive(Default)]
pub(super) struct Lists<'n> {
    members: &'n [Member<'n>],
    indices: HashMap<&'n str, usize>,
    are_used: Vec<bool>,
    /// By the list's index.
    compiled: HashMap<(usize, ReadAs), Option<Predicate>>,
}

/// What decides how a list is compiled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ReadAs {
    Text,
    /// The values of an attribute that has several spellings.
    ValuesOf(Attribute),
    PathsWithoutParameters,
}

impl ReadAs {
    fn at(Place { attribute, gives_no_parameters, .. }: Place<'_>) -> Self {
        match attribute {
            Attribute::PATH if gives_no_parameters => Self::PathsWithoutParameters,
            Attribute::PATH | Attribute::IP | Attribute::METHOD | Attribute::CLIENT => {
                Self::ValuesOf(attribute)
            }
            _ => Self::Text,
        }
    }
}

impl<'n> Lists<'n> {
    pub(super) fn new(members: &'n [Member<'n>]) -> Self {
        let indices = members.iter().map(|member| &*member.name).zip(0..).collect();
        Self { members, indices, are_used: vec![false; members.len()], compiled: HashMap::new() }
    }

    /// How a condition names a list, quoted for a message, if there is one of that name.
    pub(super) fn test_of(&self, name: &str) -> Option<String> {
        let test = || format!("{{\"list\": {}}}", Node::text(name));
        self.indices.contains_key(name).then(|| format!("{}", Quoted(&test())))
    }
}

impl Reader<'_> {
    pub(super) fn named_list(&mut self, node: &Node<'_>, place: Place<'_>) -> Option<Predicate> {
        if matches!(node.value, Value::List(_)) {
            let cause = "`list` takes the name of one of the policy's `lists`";
            self.findings
                .error(node.span.clone(), cause)
                .hint("to give the values here, use them in place of the test");
            return None;
        }
        let (name, members) = (self.text(node, "list")?, self.lists.members);
        let Some(&index) = self.lists.indices.get(name) else {
            let cause = format!("the list {} is not defined", Quoted(name));
            self.findings.error(node.span.clone(), cause).hint_with(|| {
                let nearest = did_you_mean(name, members.iter().map(|member| &*member.name));
                nearest.or_else(|| Some("define it in the policy's `lists`".into()))
            });
            return None;
        };
        if place.lists_deep == MOST_LISTS_DEEP {
            let name = Quoted(name);
            let cause =
                format!("the list {name} names itself, or is over {MOST_LISTS_DEEP} lists deep");
            self.findings.error(node.span.clone(), cause).hint("write its values here");
            return None;
        }
        self.lists.are_used[index] = true;
        let use_of_it = (index, ReadAs::at(place));
        if let Some(compiled) = self.lists.compiled.get(&use_of_it) {
            return compiled.clone().map(|it| Predicate { reads: Some(place.attribute), ..it });
        }
        let read =
            self.entry(&members[index].node, Place { lists_deep: place.lists_deep + 1, ..place });
        let predicate = read.map(|predicate| Predicate { is_named: true, ..predicate });
        self.lists.compiled.insert(use_of_it, predicate.clone());
        predicate
    }

    pub(super) fn warn_of_unused_lists(&mut self) {
        let all = self.lists.members.iter().zip(&self.lists.are_used);
        for (Member { name, name_span, .. }, _) in all.filter(|(_, is_used)| !**is_used) {
            let cause = format!("nothing uses the list {}", Quoted(name));
            let hint = || Some(format!("test an attribute with {}", self.lists.test_of(name)?));
            self.findings.warn(name_span.clone(), cause).hint_with(hint);
        }
    }
}
