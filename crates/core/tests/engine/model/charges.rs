//! What a request is charged: the costs of its resources, and the key and amounts of each rule.

use serde_json::Value;

use super::{
    entries, items,
    resources::{Got, Selection},
    rule::{Rule, key_parts},
    texts,
    view::View,
};

/// A state outlives an edit by its rule's name, kind and key.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct StateId {
    pub(super) rule: String,
    kind: String,
    key: Vec<(Value, String)>,
}

impl StateId {
    pub(super) fn is_in_force(&self, policy: &Value) -> bool {
        let rule = &policy["rules"][&self.rule];
        rule["kind"] == self.kind && self.key.iter().map(|(part, _)| part).eq(&key_parts(rule))
    }
}

#[derive(Clone)]
pub(super) struct Charge {
    pub(super) id: StateId,
    pub(super) rule: Rule,
    pub(super) cost: u64,
    /// What the rule must have room for.
    pub(super) judged: u64,
    pub(super) resource: String,
}

/// A charge for each mention of a rule, or `None` if the request is an error.
pub(super) fn mentions(selection: &Selection, own_cost_first: bool) -> Option<Vec<Charge>> {
    let mut charges = Vec::new();
    for Got { view, fields, .. } in &selection.got {
        let cost = match view.ask.get("cost").parse().ok() {
            Some(cost) if own_cost_first || fields["cost"].is_null() => cost,
            _ => view.cost(&fields["cost"])?,
        };
        view.mention(&fields["rules"], cost, &mut charges)?;
    }
    Some(charges)
}

impl View<'_> {
    pub(super) fn cost(&self, cost: &Value) -> Option<u64> {
        if let Some(sum) = cost.get("sum") {
            let weighted = entries(sum).map(|(name, weight)| (name, weight.as_u64().unwrap()));
            let terms = texts(sum).into_iter().map(|name| (name, 1)).chain(weighted);
            return terms.map(|(name, by)| Some(by * self.get(name).parse::<u64>().ok()?)).sum();
        }
        let method = self.get("method");
        let of_get = cost["methods"]["GET"].as_u64().filter(|_| method == "HEAD");
        let by_method = cost["methods"][&method].as_u64().or(of_get).or(cost["default"].as_u64());
        cost.as_u64().or(by_method).or(Some(1))
    }

    fn mention(&self, names: &Value, cost: u64, charges: &mut Vec<Charge>) -> Option<()> {
        for name in texts(names) {
            let rule = &self.policy["rules"][name];
            let replaced = items(&rule["overrides"]).find(|each| self.holds(&each["when"]));
            let replaced = replaced.unwrap_or(&Value::Null);
            if rule["kind"] == "linked" {
                self.mention(&rule["rules"], cost, charges)?;
            } else if replaced["unlimited"] != true {
                let key = key_parts(rule).iter().map(|it| (it.clone(), self.key(it))).collect();
                let kind = rule["kind"].as_str().unwrap().into();
                let id = StateId { rule: name.into(), kind, key };
                let has_final_cost =
                    !self.policy["resources"][self.resource]["finalCost"].is_null();
                let judged = if cost == 0 && has_final_cost { 1 } else { cost };
                let (rule, resource) = (Rule::read(self, rule, replaced)?, self.resource.into());
                charges.push(Charge { id, rule, cost, judged, resource });
            }
        }
        Some(())
    }
}
