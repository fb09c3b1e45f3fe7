//! What a policy asks of a log.

use tokenweir_core::Policy;
use tokenweir_logs::Needs;

/// Adds the attributes that `policy` reads from a request to `needs`.
pub fn add_needs(mut needs: Needs, policy: &Policy) -> Needs {
    if policy.is_plan_file() {
        return needs;
    }
    needs = needs.optional("resource").number("cost");
    if policy.has_leases() {
        needs = needs.attribute("durationMs");
    }
    needs = policy.needed_attributes().fold(needs, Needs::attribute);
    needs = policy.parameter_attributes().fold(needs, Needs::optional);
    needs = policy.summed_attributes().fold(needs, Needs::number);
    policy.key_attributes().fold(needs, Needs::key)
}
