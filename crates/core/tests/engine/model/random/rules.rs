//! Random rules, with their keys and overrides.

use serde_json::{Value, json};

use super::Author;

const KINDS: [&str; 9] = [
    "tokenBucket",
    "tokenBucket",
    "tokenBucket",
    "fixedWindow",
    "calendarWindow",
    "calendarWindow",
    "slidingWindow",
    "leakyBucket",
    "concurrency",
];

/// These follow from a client's profile and the method, so the engine works out bills in advance.
const SIMPLE_KEYS: &[&[&str]] =
    &[&["client"], &["client"], &["client"], &["org"], &[], &["method"], &["plan", "resource"]];
const KEYS: &[&[&str]] = &[
    &["client"],
    &["client"],
    &["org"],
    &[],
    &["ip"],
    &["ip"],
    &["path"],
    &["path"],
    &["id"],
    &["agent"],
    &["rest"],
    &["client", "resource"],
    &["client", "region"],
    &["region", "id"],
    &["ip", "method"],
];

impl Author<'_> {
    pub(super) fn new_rule(&mut self) -> Value {
        let names = self.dice.pick(if self.is_simple { SIMPLE_KEYS } else { KEYS });
        let key = names.iter().map(|name| self.key_part(name)).collect();
        match self.dice.pick(&KINDS) {
            "calendarWindow" if !self.may_read_clock => self.rule("fixedWindow", &key),
            kind => self.rule(kind, &key),
        }
    }

    fn key_part(&mut self, name: &str) -> Value {
        let mut part = json!({ "attribute": name });
        match self.dice.roll(0..8) {
            _ if !self.has_tests => return json!(name),
            0 => {}
            1 | 2 => part["ignoreCase"] = json!(true),
            3..7 if name == "ip" || name == "client" && self.dice.one_in(3) => {
                for (field, lengths) in [("v4", [0, 24, 31, 32]), ("v6", [0, 48, 64, 128])] {
                    if !self.dice.one_in(3) {
                        part[field] = json!(self.dice.pick(&lengths));
                    }
                }
            }
            _ => return json!(name),
        }
        part
    }

    pub(super) fn rule(&mut self, kind: &str, key: &Value) -> Value {
        let mut rule = json!({ "kind": kind, "key": key, "shadow": self.dice.one_in(8) });
        let (amounts, span): (&[&str], _) = match kind {
            "tokenBucket" => (&["capacity", "refill"], "per"),
            "leakyBucket" => (&["rate"], "per"),
            "concurrency" => (&["limit"], "leaseTtl"),
            _ => (&["limit"], "window"),
        };
        match kind {
            "calendarWindow" => self.add_calendar(&mut rule),
            _ => rule[span] = self.span(1..30),
        }
        amounts.iter().for_each(|&name| rule[name] = self.amount(name));
        if kind == "leakyBucket" {
            rule["maxDelay"] = self.span(0..25);
        } else if kind == "fixedWindow" && self.dice.one_in(2) && self.may_read_clock {
            rule["align"] = json!("clock");
        }
        rule["overrides"] = (0..self.dice.roll(0..3)).map(|_| self.an_override(amounts)).collect();
        if self.has_outcomes {
            self.add_penalties(&mut rule);
        }
        rule
    }

    fn add_calendar(&mut self, rule: &mut Value) {
        let period = self.dice.pick(&["day", "day", "week", "month", "month", "year"]);
        rule["period"] = json!(period);
        if !self.dice.one_in(4) {
            let zones = ["UTC", "Europe/Berlin", "Europe/Berlin", "America/Phoenix"];
            rule["zone"] = json!(self.dice.pick(&zones));
        }
        let (day, from) = match period {
            "week" => (json!(self.dice.pick(&["mon", "tue", "fri", "sat", "sun"])), "weekStart"),
            "month" => {
                let from = if self.is_simple { "seats" } else { "billingDay" };
                (json!(self.dice.pick(&[1, 2, 25, 26, 28, 29, 30, 31])), from)
            }
            _ => return,
        };
        match self.dice.roll(0..4) {
            0 => {}
            1 => rule["startDay"] = day,
            _ => rule["startDay"] = json!({ "from": from, "default": day }),
        }
    }

    fn amount(&mut self, name: &str) -> Value {
        let amount = self.dice.roll(if name == "refill" { 1..4 } else { 1..10 });
        if name != "limit" || !self.has_tests || !self.dice.one_in(3) {
            return json!(amount);
        }
        let from = if self.is_simple || self.dice.one_in(3) { "seats" } else { "quota" };
        json!({ "from": from, "default": amount })
    }

    fn an_override(&mut self, amounts: &[&str]) -> Value {
        let names: &[&str] = match self.is_simple {
            true => &["plan", "plan", "org", "method", "seats"],
            false => &[
                "plan", "client", "region", "method", "ip", "path", "id", "resource", "time",
                "time", "agent", "size",
            ],
        };
        let mut replaced = json!({ "when": self.condition(names) });
        if self.dice.one_in(5) {
            replaced["unlimited"] = json!(true);
        } else {
            for name in self.dice.picks(1..4, amounts) {
                replaced[name] = self.amount(name);
            }
        }
        replaced
    }
}
