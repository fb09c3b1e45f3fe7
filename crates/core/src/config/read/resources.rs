//! The `resources` of a policy.

use alloc::{format, vec::Vec};

use smol_str::{SmolStr, StrExt};

use super::{Reader, links::Links};
use crate::{
    config::{
        json::{Member, Node},
        vocabulary,
    },
    policy::{Cost, MethodCosts, Resource},
    text::{Quoted, did_you_mean},
};

impl Reader<'_> {
    pub(super) fn resources(
        &mut self,
        members: &[Member<'_>],
        links: &mut Links<'_>,
    ) -> Vec<Resource> {
        let read = members.iter().zip(0..).map(|(member, at)| self.resource(member, at, links));
        read.flatten().collect()
    }

    fn resource(
        &mut self,
        member: &Member<'_>,
        index: u32,
        links: &mut Links<'_>,
    ) -> Option<Resource> {
        let node = &member.node;
        if member.name.is_empty() {
            self.findings.error(member.name_span.clone(), "the resource's name is empty");
        }
        self.fields(node, "a resource", vocabulary::RESOURCE, [])?;
        let condition = node.get("match").map(|node| self.a_match(node)).unwrap_or_default();
        let cost = node.get("cost").map_or(Some(Cost::Requested), |node| self.cost(node));
        let names = self.names(node.get("rules")?, "rules");
        Some(Resource {
            index,
            name: SmolStr::new(&member.name),
            condition,
            mentions: links.mentions(&names, self.findings),
            cost: cost?,
            cost_span: node.get("cost").map_or(&member.name_span, |cost| &cost.span).clone(),
        })
    }

    fn cost(&mut self, node: &Node<'_>) -> Option<Cost> {
        let Some(members) = node.members() else {
            return self.whole_number(node, "cost", 0).map(Cost::Fixed);
        };
        if members.iter().any(|member| did_you_mean(&member.name, ["sum"]).is_some()) {
            self.fields(node, "a cost that is a sum", vocabulary::SUM_COST, []);
            let terms = self.names(node.get("sum")?, "sum");
            return Some(Cost::Sum(
                terms.iter().map(|(name, _)| self.attributes.read(name)).collect(),
            ));
        }
        self.fields(node, "a cost by method", vocabulary::METHOD_COST, []);
        let default = node.get("default").map_or(Some(1), |n| self.whole_number(n, "default", 0));
        let mut listed = Vec::new();
        let mut seen = hashbrown::HashMap::new();
        for member in self.object(node.get("methods")?, "methods")? {
            let method = member.name.to_ascii_uppercase_smolstr();
            if seen.insert(method.clone(), &member.name).is_some_and(|first| *first != member.name)
            {
                let cause = format!("the method {} is given twice, in any case", Quoted(&method));
                self.findings.error(member.name_span.clone(), cause);
            }
            listed.extend(
                self.whole_number(&member.node, &member.name, 0).map(|cost| (method, cost)),
            );
        }
        Some(Cost::ByMethod(MethodCosts::new(listed, default?)))
    }
}
