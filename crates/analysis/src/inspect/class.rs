//! The sorts of request that deserve limits of their own.
//!
//! The survey sorts them with the same conditions that a draft has, so the two agree on every row.

use serde_json::{Value, json};
use tokenweir_core::Policy;

/// A request is of the first class that it matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Login,
    Robot,
    File,
    Page,
}

const LOGIN_PATHS: &str = r"/(log[-_]?[io]n|sign[-_]?in|wp-login|xmlrpc|sessions?|auth|authenticate|token|password|j_security_check)(\.[a-z]+)?$";

/// `bot` does not count within a word, or in the name of a Cubot phone.
const ROBOT_AGENTS: &str = r"bot([^a-z _]| [0-9(]|$)|crawl|spider|slurp|scrapy";

pub(super) const FILE_ENDINGS: [&str; 20] = [
    ".css",
    ".js",
    ".mjs",
    ".map",
    ".png",
    ".jpg",
    ".jpeg",
    ".gif",
    ".svg",
    ".webp",
    ".avif",
    ".ico",
    ".woff",
    ".woff2",
    ".ttf",
    ".otf",
    ".eot",
    ".mp4",
    ".webm",
    ".webmanifest",
];

impl Class {
    pub(super) const ALL: [Self; 4] = [Self::Login, Self::Robot, Self::File, Self::Page];

    /// That of its resource.
    pub(super) fn name(self) -> &'static str {
        ["logins", "robots", "staticFiles", "other"][self as usize]
    }

    /// Its `match`. That of logins is for any site.
    pub(super) fn condition(self) -> Value {
        match self {
            Self::Login => json!({ "method": "POST", "path": { "regex": LOGIN_PATHS } }),
            Self::Robot => json!({ "userAgent": { "regex": ROBOT_AGENTS, "ignoreCase": true } }),
            Self::File => json!({ "path": { "suffix": FILE_ENDINGS } }),
            Self::Page => json!({}),
        }
    }

    /// For each span from a minute on, an amount that one client may always use.
    pub(super) fn floors(self) -> [u64; 4] {
        match self {
            Self::Login => [10, 10, 20, 50],
            Self::Robot => [10, 30, 60, 300],
            Self::File => [300, 600, 2000, 5000],
            Self::Page => [30, 60, 100, 300],
        }
    }
}

pub(super) fn logins_at(patterns: &[String]) -> Value {
    json!({ "method": "POST", "path": patterns })
}

/// Whatever is named like a login, and these `unusual` routes.
pub(super) fn any_login(unusual: &[String]) -> Value {
    match unusual {
        [] => Class::Login.condition(),
        _ => json!([Class::Login.condition(), logins_at(unusual)]),
    }
}

/// A policy whose resources are the classes, in order, and whose one rule numbers the clients.
pub(super) fn policy(more_logins: &[String]) -> Policy {
    let resources = Class::ALL.map(|class| {
        let condition =
            if class == Class::Login { any_login(more_logins) } else { class.condition() };
        let resource =
            json!({ "group": "all", "match": condition, "cost": 1, "rules": ["clients"] });
        format!("\"{}\": {resource}", class.name())
    });
    let rules = json!({ "clients": { "kind": "tokenBucket", "capacity": 1, "refill": 1 } });
    let text = format!("{{\"rules\": {rules}, \"resources\": {{{}}}}}", resources.join(","));
    Policy::parse(&text).expect("the policy is valid")
}
