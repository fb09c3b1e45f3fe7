use tokenweir_analysis::{Setup, count_unfollowed};
use tokenweir_core::driver::{Input, NO_ZONES_HINT, json};
use tokenweir_core::limits::{MAX_AMOUNT, MAX_PLAN_AMOUNT};
use tokenweir_core::{Checked, ConfigReader, Policy};
use tokenweir_logs::{LogError, Reading, Table};
use tokenweir_nginx::{NginxConfig, NoFiles, Unfollowed};
use tokenweir_web_model::Sort;
use tokenweir_web_model::amounts::Amount;
use tokenweir_web_model::protocol::{Check, Problem, Severity};

use crate::problems;

/// A good config.
pub(crate) struct Config {
    pub(crate) text: String,
    default_plan: String,
    pub(crate) policy: Policy,
    pub(crate) reader: Reader,
}

/// Takes configs of some forms. Only the program that names one has its code.
#[derive(Clone, Copy)]
pub(crate) struct Reader {
    check: fn(&str) -> Checked,
    /// Notes how many rows could meet a directive that is not followed.
    pub(crate) count_unfollowed: fn(&Policy, &Setup, &Table, &mut Reading) -> Result<(), LogError>,
}

pub(crate) const OWN_FORMS: Reader =
    Reader { check: |text| ConfigReader::new().check(text), count_unfollowed: |_, _, _, _| Ok(()) };

/// Also nginx's. The page goes on without what it cannot follow, and says how many rows could meet that.
pub(crate) const ANY_FORM: Reader = Reader {
    check: |text| {
        tokenweir_nginx::check(&ConfigReader::new(), text.as_bytes(), &NoFiles, Unfollowed::Allow)
    },
    count_unfollowed: |policy, setup, mut table, reading| {
        count_unfollowed(policy, setup, &mut table, reading).map(drop)
    },
};

/// Returns whether a config names a time zone, in a program that was built without them.
pub(crate) fn lacks_zones(check: &Check) -> bool {
    check.problems.iter().any(|problem| problem.fix.as_deref() == Some(NO_ZONES_HINT))
}

/// Returns all that is to say of a config's text and, unless it has errors, the config.
pub(crate) fn check(reader: Reader, text: &str, default_plan: &str) -> (Check, Option<Config>) {
    let checked = (reader.check)(text);
    if !checked.errors().is_empty() && Sort::of(text.as_bytes()) == Sort::Log {
        let problem = Problem {
            fix: Some("paste it under “Request log”".into()),
            ..Problem::error("this looks like a log, and not like a config")
        };
        return (Check { problems: vec![problem], ..Check::default() }, None);
    }
    let errors = checked.errors().iter().map(|error| problems::of(Severity::Error, error));
    let warnings =
        checked.warnings().iter().map(|warning| problems::of(Severity::Warning, warning));
    let problems = errors.chain(warnings).map(|problem| Problem { excerpt: None, ..problem });
    let mut check = Check { problems: problems.collect(), ..Check::default() };
    let Ok(mut policy) = checked.into_policy() else { return (check, None) };

    check.plans = policy.plan_names().into_iter().map(Into::into).collect();
    check.reads = policy.inputs().iter().map(|Input { name, .. }| (*name).into()).collect();
    if !policy.is_plan_file() {
        let keys = policy.rules().iter().flat_map(|rule| &rule.key_names).map(|it| it.as_str());
        let given = keys.chain(["plan", "resource"]).filter(|name| policy.gives(name));
        check.gives = given.map(Into::into).collect();
    }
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
    let config = Config { text: text.into(), default_plan: default_plan.into(), policy, reader };
    (Check { amounts: Some(config.amounts()), ..check }, Some(config))
}

impl Config {
    /// Returns whether the two are sure to give the same decisions.
    pub(crate) fn says_the_same(&self, other: &Self) -> bool {
        let is_same_json = || match (json::parse(&self.text), json::parse(&other.text)) {
            (Ok(own), Ok(other)) => own.says_the_same(&other),
            _ => false,
        };
        self.default_plan == other.default_plan && (self.text == other.text || is_same_json())
    }

    pub(crate) fn amounts(&self) -> Vec<Amount> {
        if let Some(config) = NginxConfig::of(&self.policy) {
            return numbers(config, &self.text);
        }
        let most = if self.policy.is_plan_file() { MAX_PLAN_AMOUNT } else { MAX_AMOUNT };
        let of_each_rule = self.policy.rules().iter().flat_map(|rule| {
            rule.amounts().map(move |amount| Amount {
                rule: rule.name.to_string(),
                in_override: amount.override_index,
                field: amount.field.into(),
                value: amount.value,
                is_default: amount.is_default,
                most,
                bytes: amount.span,
                around: Default::default(),
                line: None,
            })
        });
        of_each_rule.collect()
    }
}

fn numbers(config: &NginxConfig, text: &str) -> Vec<Amount> {
    let amounts = config.numbers(text).into_iter().map(|number| Amount {
        rule: number.zone.into(),
        in_override: None,
        field: number.field.into(),
        value: text.get(number.bytes.clone()).and_then(|it| it.parse().ok()).unwrap_or(0),
        is_default: false,
        most: if number.field == "connections" { u16::MAX.into() } else { MAX_PLAN_AMOUNT },
        around: number.around.map(Into::into),
        line: (number.field != "rate").then_some(number.line),
        bytes: number.bytes,
    });
    amounts.collect()
}
