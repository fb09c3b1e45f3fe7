//! Random policies, and edits of them.

use std::ops::Range;

use serde_json::{Map, Value, json};

use super::{
    super::{items, view::attribute_of},
    Dice,
};

const RULES: [&str; 4] = ["r0", "r1", "r2", "r3"];

pub(super) struct Author<'a> {
    pub(super) dice: &'a mut Dice,
    /// Only the client's profile and the method matter.
    pub(super) is_simple: bool,
    /// One resource has one rule, so the engine settles a single charge.
    is_single: bool,
    /// Whether it writes tests, groups, actions, supplied limits and keys that are objects. The
    /// engine has quicker ways for policies with none.
    pub(super) has_tests: bool,
    /// Whether it writes `countIf`, `finalCost`, `ban` and `countDenied`.
    pub(super) has_outcomes: bool,
    pub(super) may_read_clock: bool,
    pub(super) lists: Map<String, Value>,
}

impl<'a> Author<'a> {
    pub(super) fn new(dice: &'a mut Dice, may_read_clock: bool) -> Self {
        let (is_simple, is_single, has_tests) = (dice.one_in(4), dice.one_in(3), !dice.one_in(3));
        let (has_outcomes, lists) = (dice.one_in(2), Map::new());
        Self { dice, is_simple, is_single, has_tests, has_outcomes, may_read_clock, lists }
    }

    pub(super) fn span(&mut self, range_ms: Range<u64>) -> Value {
        json!(format!("{}ms", self.dice.roll(range_ms)))
    }

    pub(super) fn policy(&mut self) -> Value {
        let mut policy = json!({
            "clients": {
                "a": { "org": "x", "seats": 2 },
                "vip": { "org": "x", "plan": "gold", "seats": "7" },
                "192.0.2.8": { "org": "y", "plan": "gold" },
                "2001:db8::2": { "plan": "silver", "seats": "many" },
            },
            "paths": { "caseSensitive": self.dice.one_in(4) },
            "unknownClients": if self.dice.one_in(12) { "deny" } else { "allow" },
        });
        for name in RULES {
            policy["rules"][name] = self.new_rule();
        }
        if self.is_single {
            policy["resources"]["s0"] = self.resource(vec!["r0"]);
        } else {
            self.add_linked_resources(&mut policy);
        }
        if self.has_tests && self.dice.one_in(2) {
            // The file has resources in the order of their names, so these stand among the others.
            for name in self.dice.picks(1..4, &["a0", "a1", "s1a", "z0"]) {
                policy["resources"][name] = self.action();
            }
        }
        policy["lists"] = json!(self.lists);
        policy
    }

    fn add_linked_resources(&mut self, policy: &mut Value) {
        let mut names = RULES.to_vec();
        for link in ["r4", "r5"] {
            let rules = self.dice.picks(1..3, &names);
            policy["rules"][link] = json!({ "kind": "linked", "rules": rules });
            names.push(link);
        }
        let has_groups = self.has_tests && !self.dice.one_in(3);
        for index in 0..self.dice.roll(if has_groups { 2..8 } else { 1..5 }) {
            let rules = self.dice.picks(u64::from(index < 2)..3, &names);
            let mut resource = self.resource(rules);
            if has_groups && !self.dice.one_in(5) {
                resource["group"] = json!(self.dice.pick(&["site", "site", "api"]));
            }
            policy["resources"][format!("s{index}")] = resource;
        }
    }

    /// The policy with some rules renamed, replaced, or given other amounts, spans and overrides.
    pub(super) fn edited(&mut self, policy: &Value) -> Value {
        let mut policy = policy.clone();
        for name in RULES {
            let old = policy["rules"][name].clone();
            match self.dice.roll(0..6) {
                0 => {}
                1 => {
                    let mut new = self.new_rule();
                    // It is left open whether usage survives a key that only groups values anew.
                    if items(&new["key"]).map(attribute_of).eq(items(&old["key"]).map(attribute_of))
                    {
                        new["key"] = old["key"].clone();
                    }
                    policy["rules"][name] = new;
                }
                2 => {
                    let text = policy.to_string().replace(name, &format!("{name}-renamed"));
                    policy = serde_json::from_str(&text).unwrap();
                }
                _ => {
                    let mut new = self.rule(old["kind"].as_str().unwrap(), &old["key"]);
                    if old["ban"].is_object() && self.dice.one_in(2) {
                        new["ban"] = old["ban"].clone();
                    }
                    policy["rules"][name] = new;
                }
            }
        }
        if self.has_tests && self.dice.one_in(4) {
            policy["resources"]["a0"] = self.action();
        }
        policy["lists"] = json!(self.lists);
        policy
    }

    fn action(&mut self) -> Value {
        let condition = self.condition(match self.is_simple {
            true => &["method", "plan"],
            false => &["path", "path", "path", "ip", "client", "method", "agent", "plan"],
        });
        match self.dice.roll(0..3) {
            0 => json!({ "match": condition, "action": "exempt" }),
            1 => json!({ "match": condition, "action": "block" }),
            _ => json!({ "match": condition, "action": "block", "shadow": true }),
        }
    }

    fn resource(&mut self, rules: Vec<&str>) -> Value {
        let mut resource = json!({ "rules": rules });
        if !self.dice.one_in(if self.is_single { 2 } else { 4 }) {
            let is_varied = self.has_tests && self.dice.one_in(2);
            resource["match"] = self.condition(match self.is_simple {
                true => &["method", "method", "org"],
                false if is_varied => &["path", "path", "id", "agent", "size", "client", "ip"],
                false => &["path", "path", "path", "path", "path", "method", "ip", "region"],
            });
        }
        match self.dice.roll(0..12) {
            0 | 1 => resource["cost"] = json!(self.dice.roll(0..4)),
            2 => resource["cost"] = json!({ "methods": { "GET": 2, "": 3 }, "default": 1 }),
            3 => resource["cost"] = json!({ "methods": { "HEAD": 0, "PURGE": 3 }, "default": 2 }),
            4 if !self.is_simple => resource["cost"] = json!({ "sum": ["in", "out"] }),
            5 if !self.is_simple => {
                resource["cost"] = json!({ "sum": { "in": self.dice.roll(0..3), "out": 2 } });
            }
            _ => {}
        }
        if self.has_outcomes && !self.dice.one_in(4) {
            self.add_finishing(&mut resource);
        }
        resource
    }
}
