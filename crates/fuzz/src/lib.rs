//! What the fuzz targets share. Beyond "nothing panics", each checks a property.

pub mod logs;

use std::sync::LazyLock;

use tokenweir_core::{Decision, Gateway, Policy, Request, limits::MAX_TIMESTAMP_MS};

/// Has every kind of rule, and reads every sort of attribute.
pub static EVERY_KIND: LazyLock<Policy> = LazyLock::new(|| {
    Policy::parse(include_str!("../seeds/policy/every-kind.json")).expect("the policy is valid")
});

/// Decides requests that differ in every field, at the earliest and the latest times.
pub fn decide_some(policy: Policy) -> Vec<Option<Decision>> {
    let mut gateway = Gateway::new(policy);
    let mut decisions = Vec::new();
    for time in [0, 1, 700, 1_768_298_400_000, 5, MAX_TIMESTAMP_MS] {
        for (client, method, path) in
            [("a", "GET", "/v1/items/7"), ("a", "POST", "/"), ("b", "", "")]
        {
            let request =
                Request::at(time).client(client).method(method).path(path).ip("192.0.2.1");
            decisions.push(gateway.handle_explained(&request).ok());
        }
    }
    decisions
}
