//! The plan file, and the policy that it stands for: a bucket and a resource for each plan.

mod parse;

use alloc::{format, string::String, vec::Vec};
use core::ops::Range;

pub(super) use parse::parse;
use smol_str::SmolStr;

use super::{Findings, json::Node, read};
use crate::{
    kind::Registry,
    policy::{ClientsBuilder, Parts},
};

/// These cost 1, and so does a request with no method. Every other costs 2.
const READING_METHODS: [&str; 4] = ["GET", "HEAD", "OPTIONS", ""];

struct Plan {
    name: SmolStr,
    capacity: (u64, Range<usize>),
    refill: (u64, Range<usize>),
}

pub(super) struct PlanFile<'a> {
    plans: Vec<Plan>,
    /// Each client's id, and the index of its plan.
    clients: Vec<(&'a str, usize)>,
}

impl PlanFile<'_> {
    pub(super) fn compile(&self, findings: &mut Findings) -> Option<Parts> {
        if findings.has_errors() {
            return None;
        }
        // The clients bypass the tree, which would take far more memory than they do.
        let mut parts = read::policy(&self.tree(None), &Registry::new(), findings)?;
        let plan = parts.attributes.set_by_profiles("plan");
        let mut clients = ClientsBuilder::new();
        for &(id, index) in &self.clients {
            clients.add(id, &[(plan, self.plans[index].name.clone())]);
        }
        Some(Parts { is_plan_file: true, clients: clients.finish(), ..parts })
    }

    pub(super) fn to_json(&self) -> String {
        let clients = self.clients.iter().map(|&(id, index)| {
            // With `resource` in the profiles, no request can name another plan's.
            let plan = Node::text(self.plans[index].name.as_str());
            (id, Node::object([("plan", plan), ("resource", Node::text(""))]))
        });
        format!("{:#}\n", self.tree(Some(Node::object(clients))))
    }

    fn tree<'t>(&'t self, clients: Option<Node<'t>>) -> Node<'t> {
        let each_plan = |part: fn(&'t Plan) -> Node<'t>| {
            Node::object(self.plans.iter().map(|plan| (plan.name.as_str(), part(plan))))
        };
        let sections = [
            ("version", Node::number(1)),
            ("unknownClients", Node::text("deny")),
            ("rules", each_plan(Plan::rule)),
            ("resources", each_plan(Plan::resource)),
        ];
        Node::object(sections.into_iter().chain(clients.map(|clients| ("clients", clients))))
    }
}

impl Plan {
    fn rule(&self) -> Node<'_> {
        let amount = |(value, span): &(u64, Range<usize>)| Node::number(*value).at(span.clone());
        Node::object([
            ("kind", Node::text("tokenBucket")),
            ("capacity", amount(&self.capacity)),
            ("refill", amount(&self.refill)),
            ("per", Node::text("1s")),
        ])
    }

    fn resource(&self) -> Node<'_> {
        let name = || Node::text(self.name.as_str());
        let methods = Node::object(READING_METHODS.map(|method| (method, Node::number(1))));
        let cost = Node::object([("methods", methods), ("default", Node::number(2))]);
        Node::object([
            ("match", Node::object([("plan", name())])),
            ("cost", cost.at(self.capacity.1.clone())),
            ("rules", Node::list([name()])),
        ])
    }
}
