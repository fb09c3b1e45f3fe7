//! Writes a policy that leaves the ordinary clients alone, and throttles those who stand apart.

use std::fmt::Write;

use serde_json::{Value, json};
use tokenweir_core::Quoted;

use super::{
    class::{Class, any_login, logins_at},
    outliers::{Judgement, floor, peak},
    peaks::{MINUTE, SPANS_MS},
    survey::{Client, Survey},
};
use crate::{Secrets, text};

/// A limit is this many percent of what the busiest ordinary client needs.
const ROOMY_PERCENT: u64 = 200;

/// It is this many, where the roomy one would let over a fifth of an outlier's requests through.
const TIGHT_PERCENT: u64 = 125;

const HOUR: usize = MINUTE + 2;
const MOST_OUTLIERS_NAMED: usize = 10;
const MOST_LOGIN_ROUTES: usize = 10;

pub(super) fn write(survey: &Survey, judgement: &Judgement<'_>, secrets: &Secrets) -> String {
    let drafter = Drafter { survey, judgement };
    let is_seen =
        |&class: &Class| class == Class::Page || survey.clients().any(|it| it.requests(class) > 0);
    let classes: Vec<_> = Class::ALL.into_iter().filter(is_seen).collect();
    let (mut rules, mut resources) = (Vec::new(), Vec::new());
    for &class in &classes {
        let limits = drafter.limits(class);
        rules.extend(limits.iter().map(|limit| drafter.rule(class, limit)));
        let names: Vec<_> = limits.iter().map(|limit| rule_name(class, limit.span)).collect();
        resources.push(drafter.resource(class, &names, classes.len() > 1));
    }
    let (rules, resources) = (rules.join(",\n"), resources.join(",\n"));
    format!(
        "{}{{\n  \"rules\": {{\n{rules}\n  }},\n  \"resources\": {{\n{resources}\n  }}\n}}\n",
        drafter.head(secrets)
    )
}

struct Drafter<'a> {
    survey: &'a Survey,
    judgement: &'a Judgement<'a>,
}

struct Limit {
    span: usize,
    amount: u64,
}

impl Drafter<'_> {
    fn head(&self, secrets: &Secrets) -> String {
        let Survey { requests, .. } = *self.survey;
        let clients = text::counted(self.survey.clients().count() as u64, "client");
        let mut head = format!(
            "// A draft, from {} of {clients} over {}.\n\
             // Each limit leaves room above the busiest ordinary client. A longer log gives safer ones.\n\
             // A client is the user if the request has one, and otherwise its address.\n",
            text::counted(requests, "request"),
            text::duration(self.survey.span_ms()),
        );
        let outliers = &self.judgement.outliers;
        head.extend(
            (!outliers.is_empty())
                .then_some("//\n// These stand apart, and were not counted as ordinary:\n"),
        );
        for outlier in outliers.iter().take(MOST_OUTLIERS_NAMED) {
            _ = writeln!(
                head,
                "// - {} {}.",
                Quoted(&secrets.shown("client", &outlier.client.id)),
                outlier.reason
            );
        }
        if let more @ 1.. = outliers.len().saturating_sub(MOST_OUTLIERS_NAMED) {
            _ = writeln!(head, "// - And {more} more.");
        }
        head
    }

    /// A short limit, and the long ones that it takes to throttle each outlier.
    fn limits(&self, class: Class) -> Vec<Limit> {
        let Judgement { spans, ordinary, outliers, .. } = self.judgement;
        let limit =
            |span, percent| Limit { span, amount: self.amount(ordinary, class, span, percent) };
        let short = if class == Class::Login { MINUTE + 1 } else { MINUTE };
        let long = spans[spans.len() - 1].min(HOUR);
        let mut limits = vec![limit(short, ROOMY_PERCENT)];
        limits.extend((class != Class::File && long > short).then(|| limit(long, ROOMY_PERCENT)));
        let roomy = Vec::from_iter(spans.iter().map(|&span| limit(span, ROOMY_PERCENT)));
        for outlier in outliers.iter().filter(|it| it.class == class) {
            // The percentage that passes at the outlier's peak. Below a tenth, any limit will do.
            let passing = |it: &Limit| {
                (100 * it.amount / peak(outlier.client, class, it.span).max(1)).max(10)
            };
            // Among equals the shortest, since a long window locks a client out for long.
            let best = roomy.iter().min_by_key(|it| passing(it)).unwrap_or(&roomy[0]);
            if limits.iter().all(|it| passing(it) > 20) {
                let percent = if passing(best) > 20 { TIGHT_PERCENT } else { ROOMY_PERCENT };
                limits.retain(|it| it.span != best.span);
                limits.push(limit(best.span, percent));
            }
        }
        limits.sort_by_key(|limit| limit.span);
        // A shorter one that is no lower adds nothing.
        let is_needed =
            |at: usize| limits[at + 1..].iter().all(|longer| longer.amount > limits[at].amount);
        let needed = Vec::from_iter((0..limits.len()).map(is_needed));
        limits
            .into_iter()
            .zip(needed)
            .filter_map(|(limit, is_needed)| is_needed.then_some(limit))
            .collect()
    }

    /// A round amount that is `percent` of what the busiest of `clients` needs.
    fn amount(&self, clients: &[&Client], class: Class, span: usize, percent: u64) -> u64 {
        let needs = clients.iter().filter_map(|it| it.usage(class)).map(|it| it.peaks.bound(span));
        // Logs that are shorter than the span have seen only a part of it.
        let seen_ms = self.survey.span_ms().clamp(SPANS_MS[span] / 10, SPANS_MS[span]);
        let need = (needs.max().unwrap_or(0) * SPANS_MS[span]).div_ceil(seen_ms);
        rounded_up((need * percent).div_ceil(100).max(floor(class, span)))
    }

    fn rule(&self, class: Class, &Limit { span, amount }: &Limit) -> String {
        let Judgement { ordinary, crowds, .. } = self.judgement;
        let busiest = ordinary.iter().map(|it| peak(it, class, span)).max().unwrap_or(0);
        let (kind, window) = (
            if span < HOUR { "slidingWindow" } else { "fixedWindow" },
            text::policy_duration(SPANS_MS[span]),
        );
        let mut fields =
            format!("\"kind\": \"{kind}\", \"limit\": {amount}, \"window\": \"{window}\"");
        if self.survey.clients().all(|it| it.id == "all") {
            fields += ", \"key\": []";
        }
        let for_crowds = self.amount(crowds, class, span, ROOMY_PERCENT);
        if for_crowds > amount {
            let ids = spaced(&json!(Vec::from_iter(crowds.iter().map(|it| &it.id))));
            fields += ",\n      // Many browsers share each of these addresses.\n";
            _ = write!(
                fields,
                "      \"overrides\": [{{ \"when\": {{ \"client\": {ids} }}, \"limit\": {for_crowds} }}]"
            );
        }
        let name = rule_name(class, span);
        format!(
            "    // The busiest ordinary client sent {busiest}.\n    \"{name}\": {{ {fields} }}"
        )
    }

    fn resource(&self, class: Class, rules: &[String], has_others: bool) -> String {
        let (comment, condition) = match class {
            Class::Login => (
                "Every try counts. Where your own code reports how a request ended, add\n    \
                 // \"countIf\": { \"status\": [401, 403] } to count only failures.",
                Some(self.logins()),
            ),
            Class::Robot => (
                "Whatever calls itself a robot, search engines too: exempt the networks of those that you\n    \
                 // want. Behind a proxy, start the service with\n    \
                 // --attr-header userAgent=User-Agent, or robots get the limits of everyone else.",
                Some(class.condition()),
            ),
            Class::File => ("One page loads many of these at once.", Some(class.condition())),
            Class::Page if has_others => {
                ("All the rest. A request gets only the first resource that it matches.", None)
            }
            Class::Page => ("Every request.", None),
        };
        let group = if has_others { "\"group\": \"site\", " } else { "" };
        let condition =
            condition.map(|it| format!(",\n      \"match\": {}", spaced(&it))).unwrap_or_default();
        let (name, rules) = (class.name(), spaced(&json!(rules)));
        format!(
            "    // {comment}\n    \"{name}\": {{\n      {group}\"cost\": 1, \"rules\": {rules}{condition}\n    }}"
        )
    }

    /// The routes at which the logs have logins, if those are few and take in nothing else.
    fn logins(&self) -> Value {
        let routes = self.survey.login_routes.clone().into_list();
        let patterns = Vec::from_iter(routes.into_iter().map(|(pattern, _)| pattern));
        match patterns.len() <= MOST_LOGIN_ROUTES && patterns.iter().all(|it| !it.ends_with('}')) {
            true => logins_at(&patterns),
            false => any_login(&self.survey.unusual_logins),
        }
    }
}

fn rule_name(class: Class, span: usize) -> String {
    format!(
        "{}{}",
        class.name(),
        ["PerMinute", "PerTenMinutes", "PerHour", "PerDay"][span - MINUTE]
    )
}

/// The next number that a person would write.
fn rounded_up(amount: u64) -> u64 {
    let unit = 10u64.pow(amount.max(10).ilog10() - 1);
    let steps = [10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100].into_iter();
    steps.map(|step| step * unit).find(|&it| it >= amount).unwrap_or(amount)
}

/// JSON on one line, as the manual writes it.
fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(spaced)).join(", ")),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, it)| format!("\"{name}\": {}", spaced(it)));
            format!("{{ {} }}", Vec::from_iter(fields).join(", "))
        }
        _ => text::safe_json(&value.to_string()),
    }
}
