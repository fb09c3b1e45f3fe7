//! What there is to say of a config before any request.

use serde::Serialize;
use tokenweir_core::{Checked, Diagnostic, ParseError, Policy, Quoted, driver::Rule};
use tokenweir_nginx::NginxConfig;

/// The rules or resources that one note names. The rest are counted.
const MOST_NAMED: usize = 100;

/// The errors and warnings of a config, and what it holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CheckReport {
    /// Whether it has no error.
    pub valid: bool,
    /// The errors, in the order of the text.
    pub errors: Vec<ParseError>,
    /// How many more errors there are than are listed.
    pub omitted_errors: usize,
    /// The warnings, in the order of the text.
    pub warnings: Vec<Diagnostic>,
    /// How many more warnings there are than are listed.
    pub omitted_warnings: usize,
    /// Where a proxy cannot enforce all that it says.
    pub notes: Vec<String>,
    /// How many plans it has, or rules other than linked ones.
    pub rules: usize,
    /// How many resources it has. A plan file has none.
    pub resources: usize,
    /// How many clients it lists.
    pub clients: usize,
}

/// Reports on a config that was checked.
///
/// ```
/// let checked = tokenweir_core::ConfigReader::new().check("plan=pro capacity=0 refill=5");
/// assert_eq!(tokenweir_analysis::check(&checked).errors[0].line(), 1);
/// ```
pub fn check(checked: &Checked) -> CheckReport {
    let policy = checked.policy();
    let json_policy = policy.filter(|policy| !policy.is_plan_file());
    CheckReport {
        valid: policy.is_some(),
        errors: checked.errors().to_vec(),
        omitted_errors: checked.omitted_errors(),
        warnings: checked.warnings().to_vec(),
        omitted_warnings: checked.omitted_warnings(),
        // nginx enforces its own config.
        notes: policy.filter(|it| NginxConfig::of(it).is_none()).map(notes).unwrap_or_default(),
        rules: policy.map_or(0, |policy| policy.rule_names().len()),
        resources: json_policy.map_or(0, |policy| policy.resource_names().len()),
        clients: policy.map_or(0, Policy::client_count),
    }
}

fn notes(policy: &Policy) -> Vec<String> {
    let of_rules = |cause, applies: fn(&Rule) -> bool| {
        note(cause, policy.rules().iter().filter(|rule| applies(rule)).map(|it| it.name.as_str()))
    };
    let of_resources = |cause, is_skipped: bool| {
        note(cause, policy.finishing_resources().filter(|it| it.1 == is_skipped).map(|it| it.0))
    };
    let unfinished = "forward-auth and Envoy never say how a request ended, so without \
                      `\"skipBehindProxy\": true` their calls are denied by the resource";
    let denied = "forward-auth and Envoy never say when a request ends, so without \
                  `\"skipBehindProxy\": true` their calls are denied by the concurrency rule";
    let skipped = "forward-auth and Envoy pass over the concurrency rule";
    let delays = "Envoy cannot hold a request for its `delayMs`, so it does not space those of";
    let notes = [
        of_rules(denied, Rule::refuses_proxies),
        of_rules(skipped, |rule| rule.holds_leases() && !rule.refuses_proxies()),
        of_rules(delays, Rule::can_delay),
        of_resources(unfinished, false),
        of_resources("forward-auth and Envoy cannot finish, and so pass over, the resource", true),
    ];
    notes.into_iter().flatten().collect()
}

fn note<'a>(cause: &str, mut names: impl Iterator<Item = &'a str>) -> Option<String> {
    let named = names.by_ref().take(MOST_NAMED).map(|name| Quoted(name).to_string());
    let list = named.reduce(|list, name| format!("{list}, {name}"))?;
    Some(match names.count() {
        0 => format!("{cause} {list}"),
        more => format!("{cause} {list} and {more} more"),
    })
}
