//! Random `countIf`, `finalCost`, `ban` and `countDenied`, and the outcomes that they go by.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Author, Dice};

impl Author<'_> {
    pub(super) fn add_finishing(&mut self, resource: &mut Value) {
        let (has_count_if, has_final_cost) =
            self.dice.pick(&[(true, false), (false, true), (false, true), (true, true)]);
        if has_count_if {
            let others = ["used", "region", "plan", "method", "id", "path", "ip", "client"];
            let other = self.dice.pick(&others);
            resource["countIf"] = self.condition(&["status", "status", other]);
        }
        if has_final_cost {
            resource["finalCost"] = match self.dice.roll(0..8) {
                0 => json!(self.dice.roll(0..6)),
                1 => json!({ "methods": { "GET": 4, "": 0 }, "default": 2 }),
                2 => json!({ "sum": { "used": 2, "out": self.dice.roll(0..3) } }),
                3 => json!({ "sum": ["seats", "used"] }),
                4 => json!({ "sum": ["in", "used"] }),
                _ => json!({ "sum": ["used"] }),
            };
            if self.dice.one_in(4) {
                resource["cost"] = json!(0);
            }
        }
        if self.dice.one_in(3) {
            resource["finishWithin"] = self.span(1..12);
        }
    }

    pub(super) fn add_penalties(&mut self, rule: &mut Value) {
        if self.dice.one_in(2) {
            rule["ban"]["for"] = match self.dice.roll(0..4) {
                0 => self.span(1..20),
                count => (0..count).map(|_| self.span(1..10)).collect(),
            };
            if !self.dice.one_in(3) {
                rule["ban"]["forgetAfter"] = self.span(1..12);
            }
        }
        let is_window = rule["kind"] == "fixedWindow" || rule["kind"] == "calendarWindow";
        if is_window && self.dice.one_in(3) {
            rule["countDenied"] = json!(true);
        }
    }
}

/// How a request ended. At times something is missing, or is no number.
pub(super) fn outcome(dice: &mut Dice) -> BTreeMap<String, String> {
    let used = ["0", "0", "0", "1", "1", "2", "3", "05", "8", "12", "", "", "-1", "2.5", "many"];
    let mut attributes = vec![
        ("status", dice.pick(&["200", "200", "200", "401", "401", "403", "500", ""])),
        ("used", dice.pick(&used)),
    ];
    // The request may have these too, and no outcome can claim those that profiles set.
    let others = [
        ("out", "3"),
        ("region", "us"),
        ("method", "POST"),
        ("id", "7"),
        ("plan", "gold"),
        ("seats", "1"),
    ];
    attributes.extend(dice.picks(0..2, &others));
    attributes.retain(|(_, value)| !value.is_empty());
    attributes.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}
