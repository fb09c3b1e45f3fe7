//! A service's decision log. The sample was written by `tokenweir serve`, and must always open.

use serde_json::Value;
use tokenweir_analysis::{DecisionFormat, DecisionWriter, ReplayReport, diff, replay, replay_into};
use tokenweir_core::LeaseId;
use tokenweir_logs::{Log, Logs, NoticeKind, ReadOptions};

use crate::{policy, replayed, rows};

const CONFIG: &str = include_str!("../samples/decision-log-v1.json");
const LOG: &str = include_str!("../samples/decision-log-v1.jsonl");

fn lines(text: &str) -> impl Iterator<Item = Value> {
    text.lines().map(|line| serde_json::from_str(line).expect("each line is JSON"))
}

/// Replays the files, which hold `log` in some form, to the decisions that it records.
#[track_caller]
fn replays_to_itself(log: &str, files: &[&str], options: ReadOptions) -> ReplayReport {
    let mut logs = Logs::new(files.iter().map(|it| Log::from_bytes("log", it.as_bytes())), options);
    let mut out = DecisionWriter::new(Vec::new(), DecisionFormat::JsonLines).expect("it is memory");
    let report = replay_into(&policy(CONFIG), &mut logs, &mut out).expect("the log replays");
    let out = String::from_utf8(out.finish().expect("it is memory")).expect("it is JSON");
    let logged: Vec<_> = lines(log).filter(|line| line["event"].is_null()).collect();
    assert_eq!(logged.len(), out.lines().count());
    for (logged, again) in logged.iter().zip(lines(&out)) {
        let mut fields = again.as_object().into_iter().flatten();
        // A lease id is written in the newest format, whichever it was read in.
        let lease = |value: &Value| value.as_str().and_then(|id| id.parse::<LeaseId>().ok());
        let is_same = |(name, value): (&String, &Value)| {
            logged[name] == *value || name == "leaseId" && lease(&logged[name]) == lease(value)
        };
        assert!(fields.all(is_same), "{logged}\n{again}");
    }
    report
}

#[test]
fn the_first_format_replays_to_its_own_decisions_streamed_and_from_a_table() {
    for sort in [false, true] {
        let mut options = ReadOptions::default();
        options.sort = sort;
        let report = replays_to_itself(LOG, &[LOG], options);
        assert_eq!((report.allowed, report.rate_limited, report.store_unavailable), (7, 2, 1));
        assert!(report.clients.keys().eq(["-", "a", "b", "c"]));
        assert_eq!(report.reading.notices, []);
    }
}

#[test]
fn a_release_at_the_end_of_a_rotated_file_counts_in_the_next() {
    let cut = LOG.match_indices('\n').nth(3).unwrap().0;
    assert!(LOG[..cut].lines().last().unwrap().contains("release"));
    replays_to_itself(LOG, &[&LOG[..cut], &LOG[cut..]], ReadOptions::default());
}

#[test]
fn a_call_is_whole_wherever_a_block_ends() {
    let denied_call: Vec<_> =
        LOG.lines().filter(|line| line.contains("\"call\"")).take(2).collect();
    let log = (denied_call.join("\n") + "\n").repeat(3000);
    replays_to_itself(&log, &[&log], ReadOptions::default());
}

#[test]
fn a_diff_follows_the_releases_under_both_configs() {
    let tighter = CONFIG.replace("\"limit\": 4", "\"limit\": 1");
    let report = diff(&policy(CONFIG), &policy(&tighter), &mut rows(LOG)).unwrap();
    assert_eq!((report.newly_denied, report.newly_allowed), (1, 0));
}

#[test]
fn the_time_of_day_follows_a_stepped_wall_clock() {
    let config = r#"{ "rules": { "r": { "kind": "fixedWindow", "limit": 1, "window": "1d", "overrides": [
        { "when": { "time": { "from": "01:00", "to": "02:00" } }, "unlimited": true }
    ] } }, "resources": { "api": { "rules": ["r"] } } }"#;
    let row = |wall| {
        format!(
            r#"{{"version":1,"timestampMs":0,"wallMs":{wall},"reason":"OK","attributes":{{}}}}"#
        )
    };
    let report = replayed(config, &[0, 0, 3_600_000].map(row).join("\n"));
    assert_eq!((report.allowed, report.rate_limited), (2, 1));
}

#[test]
fn gaps_and_reloads_are_told_of_and_an_unknown_version_is_refused() {
    let events = r#"{"version":1,"timestampMs":0,"event":"gap","lostRows":12}
                    {"version":1,"timestampMs":0,"event":"reload"}"#;
    let notices = replayed(CONFIG, &format!("{events}\n{LOG}")).reading.notices;
    assert!(notices.iter().map(|it| it.kind).eq([NoticeKind::BrokenRun; 2]));
    assert!(notices[0].message.contains("lost 12 rows"));

    let damaged = LOG.replace("\"version\":1", "\"version\":\"1\"");
    let error = replay(&policy(CONFIG), &mut rows(&damaged)).unwrap_err();
    assert!(error.to_string().contains("a bad field"), "{error}");

    let later = LOG.replace("\"version\":1", "\"version\":3");
    let error = replay(&policy(CONFIG), &mut rows(&later)).unwrap_err();
    assert!(error.to_string().contains("from a later release"), "{error}");
}

/// A node's log of requests that each hold a lease of the rule `r` for 10 ms.
fn node_log(times: impl Iterator<Item = u64>, service: &mut tokenweir_core::Gateway) -> String {
    let lines = times.map(|time| {
        let decision = service.handle(&tokenweir_core::Request::at(time).client("a")).unwrap();
        let lease = decision.lease_id().unwrap();
        service.release(lease);
        let row = serde_json::json!({ "version": 1, "timestampMs": time, "clientId": "a", "reason": "OK", "attributes": {}, "leaseId": lease });
        let release = serde_json::json!({ "version": 1, "timestampMs": time + 10, "event": "release", "leaseId": lease });
        format!("{row}\n{release}\n")
    });
    lines.collect()
}

#[test]
fn releases_on_any_node_free_the_leases_of_a_rule_that_is_renamed() {
    use tokenweir_logs::{Log, Logs, Needs, ReadOptions};
    let named = |name: &str| {
        crate::policy(&format!(
            r#"{{ "rules": {{ "{name}": {{ "kind": "concurrency", "limit": 1 }} }},
                  "resources": {{ "api": {{ "rules": ["{name}"] }} }} }}"#
        ))
    };
    let (old, new) = (named("r"), named("renamed"));
    let mut service = tokenweir_core::Gateway::new(old.clone());
    let texts = [0, 20].map(|start| node_log((0..10).map(|n| start + n * 40), &mut service));
    let mut logs = Logs::new(
        texts.iter().map(|it| Log::from_bytes("log", it.as_bytes())),
        ReadOptions::default(),
    );
    let table = logs.load(&tokenweir_analysis::add_needs(Needs::new(), &old)).unwrap();
    for report in [
        tokenweir_analysis::diff(&old, &new, &mut logs),
        tokenweir_analysis::diff(&old, &new, &mut &table),
    ] {
        let report = report.unwrap();
        assert_eq!(
            (report.old.allowed(), report.new.allowed(), report.reading.logs[0].rows),
            (20, 20, 10)
        );
    }
}
