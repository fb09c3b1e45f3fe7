//! The `lists` of a policy. Each is compiled once for each attribute that is tested against it.

use alloc::{format, vec, vec::Vec};

use hashbrown::HashMap;

use super::{Reader, conditions::Place};
use crate::{
    config::json::{Member, Node},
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
    /// By the list's index, the attribute, and whether it stands inside a `not`.
    compiled: HashMap<(usize, Attribute, bool), Option<Predicate>>,
}

impl<'n> Lists<'n> {
    pub(super) fn new(members: &'n [Member<'n>]) -> Self {
        let indices = members.iter().map(|member| &*member.name).zip(0..).collect();
        Self { members, indices, are_used: vec![false; members.len()], compiled: HashMap::new() }
    }
}

impl Reader<'_> {
    pub(super) fn named_list(&mut self, node: &Node<'_>, place: Place<'_>) -> Option<Predicate> {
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
            let cause = format!("lists name each other in a cycle, or over {MOST_LISTS_DEEP} deep");
            self.findings.error(node.span.clone(), cause);
            return None;
        }
        self.lists.are_used[index] = true;
        let use_of_it = (index, place.attribute, place.is_inside_not);
        if let Some(compiled) = self.lists.compiled.get(&use_of_it) {
            return compiled.clone();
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
            let test = format!("{{\"list\": {}}}", Node::text(&**name));
            let cause = format!("nothing uses the list {}", Quoted(name));
            let hint = format!("test an attribute with {}", Quoted(&test));
            self.findings.warn(name_span.clone(), cause).hint(hint);
        }
    }
}
