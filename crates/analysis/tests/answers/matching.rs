//! Blocks, exemptions, groups and supplied limits in each report.

use serde_json::json;
use tokenweir_analysis::{TuneOptions, diff, tune_config};
use tokenweir_logs::NoticeKind;

use crate::{json, policy, replayed, rows};

const SITE: &str = r#"{
  "rules": { "people": { "kind": "tokenBucket", "capacity": 1, "refill": 1 } },
  "resources": {
    "staff": { "match": { "client": "boss" }, "action": "exempt" },
    "trial": { "match": { "method": "POST" }, "action": "block", "shadow": true },
    "php": { "match": { "path": { "suffix": ".php" } }, "action": "block" },
    "admin": { "match": { "path": { "prefix": "/admin" } }, "action": "block" },
    "static": { "group": "site", "match": { "path": { "suffix": ".css" } }, "rules": [] },
    "other": { "group": "site", "rules": ["people"] }
  }
}"#;

const LOG: &str = "1,boss,POST,/admin\n2,eve,POST,/admin/x.php\n3,eve,GET,/admin\n4,eve,GET,/y.php
5,ann,POST,/\n6,ann,GET,/a.css\n7,ann,GET,/\n";

#[test]
fn a_block_counts_for_the_first_resource_and_as_its_clients_denial() {
    let report = json(replayed(SITE, LOG));
    let totals = ["allowed", "rateLimited", "blocked", "unknownClient"].map(|it| &report[it]);
    assert_eq!(totals, [3, 1, 3, 0]);
    assert_eq!(["boss", "eve", "ann"].map(|id| &report["clients"][id]["denied"]), [0, 3, 1]);
    let by_eve = |count: u64| json!({ "denied": count, "clients": { "eve": count } });
    assert_eq!(report["blocks"], json!({ "php": by_eve(2), "admin": by_eve(1) }));
    let trial = json!({ "denied": 2, "clients": { "ann": 1, "eve": 1 } });
    assert_eq!(report["shadowBlocks"], json!({ "trial": trial }));
    assert_eq!(report["resources"]["staff"], json!({ "allowed": 1, "denied": 0 }));
    assert_eq!(json(replayed("{}", LOG))["blocked"], 0);
}

#[test]
fn a_diff_takes_a_block_as_denied_and_names_it() {
    let (open, site) = (policy("{}"), policy(SITE));
    let report = diff(&open, &site, &mut rows(LOG)).unwrap();
    assert_eq!((report.newly_denied, report.new.blocked()), (4, 3));
    assert_eq!(["php", "admin", "people"].map(|it| report.rules[it].newly_denied), [2, 1, 1]);
    let report = diff(&site, &open, &mut rows(LOG)).unwrap();
    assert_eq!((report.newly_allowed, report.rules["php"].newly_allowed), (4, 2));
}

#[test]
fn tune_counts_only_the_requests_that_reach_a_bucket_and_keeps_the_rest_of_the_policy() {
    let report = tune_config(&policy(SITE), SITE, &TuneOptions::default(), &mut rows(LOG)).unwrap();
    let suggested = report.options.iter().find(|option| option.suggested).unwrap();
    assert_eq!((suggested.requests, suggested.capacity), (2, 2));
    assert_eq!(report.config.unwrap(), SITE.replace(r#""capacity": 1"#, r#""capacity": 2"#));
}

#[test]
fn a_supplied_limit_comes_from_its_column_or_is_the_default_with_a_notice() {
    let config = r#"{ "resources": { "api": { "rules": ["monthly"] } }, "rules": { "monthly": {
        "kind": "calendarWindow", "period": "month", "limit": { "from": "quota", "default": 1 } } } }"#;
    let outcome = |log: &str| {
        let report = replayed(config, log);
        let notice =
            report.reading.notices.into_iter().find(|it| it.kind == NoticeKind::DefaultUsed);
        (report.allowed, notice.is_some_and(|it| it.message.contains("`--column quota=NAME`")))
    };
    assert_eq!(outcome("timestampMs,client,Quota\n1,a,2\n2,a,2.0\n3,a,2\n4,b,\n5,b,"), (3, false));
    assert_eq!(outcome("timestampMs,client\n1,a\n2,a"), (1, true));
    assert_eq!(outcome("1,a,GET,/\n2,a,GET,/"), (1, true));
}
