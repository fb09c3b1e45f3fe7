//! What a policy asks of a log.

use tokenweir_core::{
    Policy,
    driver::{Input, Rule},
};
use tokenweir_logs::Needs;
use tokenweir_nginx::NginxConfig;

use crate::nginx::STATUS_COLUMN;

/// Adds the attributes that `policy` reads from a request to `needs`.
pub fn add_needs(mut needs: Needs, policy: &Policy) -> Needs {
    if policy.is_plan_file() {
        return needs.attribute("client").optional("method");
    }
    let nginx = NginxConfig::of(policy);
    needs = match nginx {
        Some(config) => needs.as_nginx(config.log_formats()).optional(STATUS_COLUMN),
        None => needs.optional("resource").number("cost"),
    };
    if policy.rules().iter().any(Rule::holds_leases) {
        needs = needs.attribute("durationMs");
    } else if policy.finishing_resources().next().is_some() {
        needs = needs.optional("durationMs");
    }
    for Input { name, is_optional, has_default, is_key, is_number, .. } in policy.inputs() {
        // To nginx, a request cannot name its location.
        if nginx.is_some() && name == "resource" {
            continue;
        }
        let is_optional = is_optional || nginx.is_some_and(|it| it.can_do_without(name));
        needs = if is_optional { needs.optional(name) } else { needs.attribute(name) };
        if has_default {
            needs = needs.with_default(name);
        }
        if is_number {
            needs = needs.number(name);
        }
        if is_key {
            needs = needs.key(name);
        }
    }
    needs
}
