//! Answers in nginx's terms, and in its config's own lines.

use tokenweir_core::{
    Policy, Quoted,
    driver::{NginxBucket, Rule},
    kind::RuleKind,
};
use tokenweir_nginx::{Amounts, NginxConfig};

use super::{Answer, TunedLimit};

/// The largest `burst` that a config may have, and the request that needs none.
pub(super) const MOST_CAPACITY: u64 = 1_000_000_001;

/// In a longer `per`, a refill of 1 rounds down to nothing.
pub(super) const LONGEST_PER_MS: u64 = 1_000_000;

pub(super) fn is_nginx_bucket(rule: &Rule) -> bool {
    rule.kind() == NginxBucket::NAME
}

/// The `r/s` or `r/m` for a period.
pub(super) fn unit(per_ms: u64) -> Option<&'static str> {
    [(1000, "r/s"), (60_000, "r/m")].into_iter().find(|it| it.0 == per_ms).map(|it| it.1)
}

/// Adds `rate` and `burst` to a bucket's answer.
pub(super) fn add_terms(option: &mut TunedLimit, per_ms: u64) {
    option.rate = unit(per_ms).map(|unit| format!("{}{unit}", option.refill));
    option.burst = Some(option.capacity - 1);
    option.keys_above.iter_mut().for_each(|key| key.needs -= 1);
}

/// Each line that changes, under a comment that says where it is.
pub(super) fn lines(
    config: &NginxConfig,
    policy: &Policy,
    answers: &[Answer],
    notices: &mut Vec<String>,
) -> Option<String> {
    let mut zones = Vec::new();
    for answers in answers.chunk_by(|a, b| a.target.rule == b.target.rule) {
        let name = &*policy.rule(answers[0].target.rule).name;
        let [answer] = answers else {
            let cause =
                "its locations share its accounts: to apply their answers, give each a zone";
            notices.push(format!("{} is left as it is, since {cause}", Quoted(name)));
            continue;
        };
        let (option, per_ms) = (answer.suggested(), answer.per_ms);
        zones.push(match option.burst {
            Some(burst) => (name, Amounts::Requests { rate: option.refill, per_ms, burst }),
            None => (name, Amounts::Connections(option.amount())),
        });
    }
    let changed = config.changed_lines(&zones);
    if changed.is_empty() && !zones.is_empty() {
        notices.push("the config already has the suggested numbers".to_owned());
    }
    changed
        .iter()
        .map(|it| format!("# {}\n{}\n", it.place, it.text.trim_start()))
        .reduce(|all, it| all + &it)
}
