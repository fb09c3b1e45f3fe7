//! The `resources` of a policy.

use alloc::{collections::BTreeMap, format, vec::Vec};

use hashbrown::{HashMap, HashSet};
use smol_str::{SmolStr, StrExt};

use super::{Reader, links::Links};
use crate::{
    ResourceAction,
    config::{
        json::{Member, Node, Value},
        vocabulary,
    },
    engine::Step,
    policy::{Attribute, Condition, Cost, Group, Mention, MethodCosts, Resource},
    text::{Quoted, did_you_mean},
};

/// Each takes a search among all groups.
const MOST_LONE_GROUPS_CHECKED: usize = 100;

impl Reader<'_> {
    pub(super) fn resources(
        &mut self,
        members: &[Member<'_>],
        links: &mut Links<'_>,
    ) -> Vec<Resource> {
        let mut groups = HashMap::new();
        let read = |(member, at)| {
            let mut resource = self.resource(member, at, links)?;
            if let Some(Group { name, first }) = &mut resource.group {
                *first = *groups.entry(name.clone()).or_insert(at);
            }
            Some(resource)
        };
        let resources: Vec<_> = members.iter().zip(0..).filter_map(read).collect();
        self.warn_of_misspelt_groups(&resources);
        resources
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
        let condition = node.get("match").map(|node| self.condition(node, "match"));
        let cost = node.get("cost").map_or(Some(Cost::Requested), |node| self.cost(node, "cost"));
        let finishing = self.finishing(node);
        let group = node.get("group").and_then(|node| self.name(node, "group", "a name"));
        let (action, is_shadow) = (self.action(node), self.flag(node, "shadow"));
        let rules = match node.get("action") {
            Some(_) => Vec::new(),
            None => self.require(node, "a resource", "rules").map(|it| self.names(it, "rules"))?,
        };
        if let Some(shadow) =
            node.member("shadow").filter(|_| is_shadow && action != Some(ResourceAction::Block))
        {
            let cause = "of resources, only one with `\"action\": \"block\"` can be a shadow";
            self.findings.error(shadow.name_span.clone(), cause).hint("put `shadow` in a rule");
        }
        Some(Resource {
            index,
            name: SmolStr::new(&member.name),
            mentions: self.mentions(node, &rules, links).into(),
            condition: condition.unwrap_or(Some(Condition::always()))?,
            group: group.map(|name| Group { name: name.into(), first: index }),
            action,
            is_shadow,
            cost: cost?,
            finishing,
            name_span: member.name_span.clone(),
            cost_span: node.get("cost").map_or(&member.name_span, |cost| &cost.span).clone(),
        })
    }

    /// What `rules` come to, and then those of any `then`.
    fn mentions(
        &mut self,
        resource: &Node<'_>,
        rules: &[(&str, &Node<'_>)],
        links: &mut Links<'_>,
    ) -> Vec<Mention> {
        let mut mentions = links.mentions(rules, self.findings);
        let is_dry = self.flag(resource, "dryRun");
        mentions.iter_mut().for_each(|it| it.step.is_dry = is_dry);
        if let Some(then) = resource.get("then")
            && self.fields(then, "`then`", vocabulary::THEN, []).is_some()
        {
            let step = Step { is_later: true, is_dry: self.flag(then, "dryRun") };
            let names = then.get("rules").map(|it| self.names(it, "rules")).unwrap_or_default();
            let later = links.mentions(&names, self.findings);
            let first: HashSet<_> = mentions.iter().map(|it| it.rule).collect();
            if later.iter().any(|it| first.contains(&it.rule)) {
                self.findings.error(then.span.clone(), "a rule is both in `rules` and in `then`");
            }
            mentions.extend(later.into_iter().map(|it| Mention { step, ..it }));
        }
        if let Some(other) = resource.member("countIf").or(resource.member("finalCost"))
            && mentions.iter().any(|it| it.step != Step::FIRST)
        {
            let cause = format!("{} does not go with `dryRun` or `then`", Quoted(&other.name));
            self.findings.error(other.name_span.clone(), cause);
        }
        mentions
    }

    fn action(&mut self, resource: &Node<'_>) -> Option<ResourceAction> {
        let word = self.choice(resource.get("action")?, "action", vocabulary::ACTIONS);
        self.require(resource, "a resource with an `action`", "match");
        for other in vocabulary::NOT_WITH_AN_ACTION.into_iter().filter_map(|it| resource.member(it))
        {
            let cause = format!("a resource with an `action` has no {}", Quoted(&other.name));
            let hint = "remove it, since an action decides before any group or rule";
            self.findings.error(other.name_span.clone(), cause).hint(hint);
        }
        Some(if word? == "block" { ResourceAction::Block } else { ResourceAction::Exempt })
    }

    /// A group of one hides nothing, so if its name is near another's, that one was meant.
    fn warn_of_misspelt_groups(&mut self, resources: &[Resource]) {
        let mut members = BTreeMap::<&str, Vec<&Resource>>::new();
        for resource in resources {
            resource
                .group
                .iter()
                .for_each(|it| members.entry(&it.name).or_default().push(resource));
        }
        let lone = members.iter().filter(|(_, all)| all.len() == 1);
        for (&name, all) in lone.take(MOST_LONE_GROUPS_CHECKED) {
            // `v1` beside `v2` is no slip.
            let others = members.keys().copied().filter(|it| unnumbered(it) != unnumbered(name));
            if let Some(hint) = did_you_mean(name, others) {
                let cause = format!("no other resource is in the group {}", Quoted(name));
                self.findings.warn(all[0].name_span.clone(), cause).hint(hint);
            }
        }
    }

    pub(super) fn cost(&mut self, node: &Node<'_>, field: &str) -> Option<Cost> {
        let names_attributes = match &node.value {
            Value::Text(text) => text.starts_with(char::is_alphabetic),
            Value::List(_) => true,
            _ => node.get("from").is_some(),
        };
        if names_attributes {
            let cause = format!("{} must be a number, a cost by method or a sum", Quoted(field));
            let hint = "to take it from attributes, write it like `{\"sum\": [\"tokens\"]}`";
            self.findings.error(node.span.clone(), cause).hint(hint);
            return None;
        }
        let Some(members) = node.members() else {
            return self.whole_number(node, field).map(Cost::Fixed);
        };
        if members.iter().any(|member| did_you_mean(&member.name, ["sum"]).is_some()) {
            self.fields(node, "a cost that is a sum", vocabulary::SUM_COST, []);
            return Some(Cost::Sum(self.terms(node.get("sum")?)));
        }
        self.fields(node, "a cost by method", vocabulary::METHOD_COST, []);
        let default = node.get("default").map_or(Some(1), |n| self.whole_number(n, "default"));
        let mut listed = Vec::new();
        let mut seen = HashMap::new();
        for member in self.object(node.get("methods")?, "methods")? {
            let method = member.name.to_ascii_uppercase_smolstr();
            if seen.insert(method.clone(), &member.name).is_some_and(|first| *first != member.name)
            {
                let cause = format!("the method {} is given twice, in any case", Quoted(&method));
                self.findings.error(member.name_span.clone(), cause);
            }
            listed.extend(self.whole_number(&member.node, &member.name).map(|cost| (method, cost)));
        }
        Some(Cost::ByMethod(MethodCosts::new(listed, default?)))
    }

    /// The attributes of a sum, each with its weight.
    fn terms(&mut self, sum: &Node<'_>) -> Vec<(Attribute, u64)> {
        let Some(weights) = sum.members() else {
            let names = self.names(sum, "sum");
            return names.iter().map(|(name, _)| (self.attributes.read(name), 1)).collect();
        };
        let term = |Member { name, node, .. }: &Member<'_>| {
            Some((self.attributes.read(name), self.whole_number(node, name)?))
        };
        weights.iter().filter_map(term).collect()
    }
}

fn unnumbered(name: &str) -> &str {
    name.trim_end_matches(|it: char| it.is_ascii_digit())
}
