use tokenweir_core::limits::{MAX_AMOUNT, MAX_PLAN_AMOUNT};
use tokenweir_core::{ConfigReader, Policy};
use tokenweir_web_model::amounts::Amount;
use tokenweir_web_model::protocol::{Check, Problem, Severity};

use crate::problems;

/// A good config.
pub(crate) struct Config {
    pub(crate) text: String,
    pub(crate) policy: Policy,
}

/// Returns all that is to say of a config's text and, unless it has errors, the config.
pub(crate) fn check(text: &str, default_plan: &str) -> (Check, Option<Config>) {
    let checked = ConfigReader::new().check(text);
    let errors = checked.errors().iter().map(|error| problems::of(Severity::Error, error));
    let warnings =
        checked.warnings().iter().map(|warning| problems::of(Severity::Warning, warning));
    let problems = errors.chain(warnings).map(|problem| Problem { excerpt: None, ..problem });
    let mut check = Check { problems: problems.collect(), ..Check::default() };
    let Ok(mut policy) = checked.into_policy() else { return (check, None) };

    check.plans = policy.plan_names().into_iter().map(Into::into).collect();
    check.amounts = Some(amounts(&policy));
    if !default_plan.is_empty() {
        // Only a warning, so that renaming a plan does not stop the replay at the first keystroke.
        match policy.clone().with_default_plan(default_plan) {
            Ok(with_default) => policy = with_default,
            Err(error) => check.problems.push(Problem {
                severity: Severity::Warning,
                ..Problem::error(format!("the default plan is not used: {error}"))
            }),
        }
    }
    (check, Some(Config { text: text.into(), policy }))
}

fn amounts(policy: &Policy) -> Vec<Amount> {
    let most = if policy.is_plan_file() { MAX_PLAN_AMOUNT } else { MAX_AMOUNT };
    let of_each_rule = policy.rules().iter().flat_map(|rule| {
        rule.amounts().map(move |amount| Amount {
            rule: rule.name.to_string(),
            in_override: amount.override_index,
            field: amount.field.into(),
            value: amount.value,
            is_default: amount.is_default,
            most,
            bytes: amount.span,
        })
    });
    of_each_rule.collect()
}
