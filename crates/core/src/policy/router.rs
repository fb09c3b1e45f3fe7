//! Narrows the resources to a few candidates, at a cost that does not grow with their number.

use alloc::{vec, vec::Vec};

use hashbrown::HashMap;
use smol_str::SmolStr;

use super::{
    Attribute, Block, Condition, Facts, Pattern, Resource,
    path::{Segment, Segments},
};

/// A place in the index. A resource is filed under each value of one entry of its `match`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Filing<'a> {
    Value(Attribute, &'a SmolStr),
    Block(Block),
    /// At a node of the tree of paths: for paths that end there, or for all that pass it.
    Path {
        node: usize,
        and_below: bool,
    },
}

#[derive(Clone, Debug, Default)]
struct PathNode {
    literals: HashMap<SmolStr, usize>,
    parameter: Option<usize>,
    ending_here: Vec<u32>,
    here_and_below: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Router {
    unfiled: Vec<u32>,
    by_value: Vec<(Attribute, HashMap<SmolStr, Vec<u32>>)>,
    by_block: HashMap<Block, Vec<u32>>,
    block_lengths: Vec<u8>,
    /// The root is first.
    path_nodes: Vec<PathNode>,
    has_paths: bool,
}

impl Router {
    pub(super) fn new(resources: &[Resource]) -> Self {
        let mut router = Self { path_nodes: vec![PathNode::default()], ..Self::default() };
        let choices: Vec<_> = resources.iter().map(|r| router.filings(&r.condition)).collect();
        let mut crowds: HashMap<Filing<'_>, usize> = HashMap::new();
        for filing in choices.iter().flatten().flatten() {
            *crowds.entry(*filing).or_default() += 1;
        }
        // The entry that the fewest others share leaves the fewest candidates to check.
        let worst_crowd = |entry: &&Vec<Filing<'_>>| entry.iter().map(|f| crowds[f]).max();
        for (resource, entries) in resources.iter().zip(&choices) {
            match entries.iter().min_by_key(worst_crowd) {
                Some(entry) => entry.iter().for_each(|f| router.list_at(*f).push(resource.index)),
                None => router.unfiled.push(resource.index),
            }
        }
        router
    }

    /// The ways to file a condition: one for each entry that can be looked up before a resource
    /// is chosen.
    fn filings<'a>(&mut self, condition: &'a Condition) -> Vec<Vec<Filing<'a>>> {
        let mut entries: Vec<Vec<Filing<'a>>> = Vec::new();
        for (attribute, values) in &condition.values {
            if *attribute != Attribute::RESOURCE && !condition.captures(*attribute) {
                entries.push(values.iter().map(|value| Filing::Value(*attribute, value)).collect());
            }
        }
        if !condition.patterns.is_empty() {
            entries.push(condition.patterns.iter().map(|p| self.plant(p)).collect());
        }
        if let Some(addresses) = &condition.addresses {
            let names = addresses.host_names.iter().map(|name| Filing::Value(Attribute::IP, name));
            entries
                .push(addresses.blocks.iter().copied().map(Filing::Block).chain(names).collect());
        }
        entries
    }

    fn plant(&mut self, pattern: &Pattern) -> Filing<'static> {
        let mut node = 0;
        for segment in &pattern.head {
            let (new, parent) = (self.path_nodes.len(), &mut self.path_nodes[node]);
            node = match segment {
                Segment::Literal(literal) => *parent.literals.entry(literal.clone()).or_insert(new),
                Segment::Parameter(_) => *parent.parameter.get_or_insert(new),
            };
            if node == new {
                self.path_nodes.push(PathNode::default());
            }
        }
        Filing::Path { node, and_below: pattern.rest.is_some() }
    }

    fn list_at(&mut self, filing: Filing<'_>) -> &mut Vec<u32> {
        match filing {
            Filing::Value(attribute, value) => {
                let known = self.by_value.iter().position(|(filed, _)| *filed == attribute);
                let index = known.unwrap_or_else(|| {
                    self.by_value.push((attribute, HashMap::new()));
                    self.by_value.len() - 1
                });
                self.by_value[index].1.entry(value.clone()).or_default()
            }
            Filing::Block(block) => {
                if !self.block_lengths.contains(&block.length) {
                    self.block_lengths.push(block.length);
                }
                self.by_block.entry(block).or_default()
            }
            Filing::Path { node, and_below } => {
                self.has_paths = true;
                let node = &mut self.path_nodes[node];
                if and_below { &mut node.here_and_below } else { &mut node.ending_here }
            }
        }
    }

    /// Lists, in the policy's order, every resource whose `match` may hold.
    pub(crate) fn candidates(&self, facts: &Facts<'_>, found: &mut Vec<u32>) {
        found.clear();
        found.extend(self.unfiled.iter().copied());
        for (attribute, by_value) in &self.by_value {
            found.extend(by_value.get(facts.own_value(*attribute)).into_iter().flatten());
        }
        for &length in &self.block_lengths {
            let block = facts.cleaned.address.map(|address| address.block(length));
            found.extend(block.and_then(|block| self.by_block.get(&block)).into_iter().flatten());
        }
        if self.has_paths {
            self.walk(0, Segments(facts.own_value(Attribute::PATH)), found);
        }
        if found.len() > 1 {
            found.sort_unstable();
            found.dedup();
        }
    }

    /// Recurs no deeper than the longest pattern.
    fn walk(&self, node: usize, mut path: Segments<'_>, found: &mut Vec<u32>) {
        let node = &self.path_nodes[node];
        node.here_and_below.iter().for_each(|&resource| found.push(resource));
        let Some(segment) = path.next() else {
            return node.ending_here.iter().for_each(|&resource| found.push(resource));
        };
        for &child in node.literals.get(segment).into_iter().chain(&node.parameter) {
            self.walk(child, path, found);
        }
    }
}
