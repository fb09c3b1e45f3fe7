//! Groups, actions, keys by network, supplied limits and calendars, as the page shows them.

use tokenweir_web_model::protocol::Reason;

use super::*;

const HOUR: u64 = 3_600_000;

/// A rule and a block share the name `scan`.
const SITE: &str = r#"{
  "rules": { "scan": { "kind": "fixedWindow", "limit": 1, "window": "1h" } },
  "resources": {
    "staff": { "match": { "client": "office" }, "action": "exempt" },
    "scan": { "match": { "path": { "regex": "\\.php$" } }, "action": "block" },
    "trial": { "match": { "agent": { "prefix": "curl" } }, "action": "block", "shadow": true },
    "static": { "group": "site", "match": { "path": { "suffix": ".css" } }, "rules": [] },
    "other": { "group": "site", "rules": ["scan"] }
  }
}"#;

const VISITS: &str = "timestampMs,client,path,agent
0,office,/a.php,curl
1,ann,/a.php,firefox
2,ann,/a.css,firefox
3,ann,/,curl
4,ann,/,firefox
";

fn site() -> (Session, Summary) {
    replayed_with(SITE, VISITS, &LogOptions::default())
}

/// Returns the level and the limit at the end of each of some hours, from half past the first.
fn hourly(session: &mut Session, client: &str, first: u64, hours: usize) -> Vec<(u8, u8)> {
    let from = (first as f64 - 0.5) * HOUR as f64;
    let visible = Span::between(from, from + hours as f64 * HOUR as f64);
    let track = tracks(session, client, visible, hours).remove(0);
    track.columns.iter().map(|column| (column.last as u8, column.limit as u8)).collect()
}

#[test]
fn blocks_are_counted_named_and_found() {
    let (mut session, summary) = site();
    let decided: Vec<_> = rows(&mut session).into_iter().map(|it| (it.outcome, it.rule)).collect();
    let expected = [
        (Outcome::Allowed, ""),
        (Outcome::Blocked, "scan"),
        (Outcome::Allowed, ""),
        (Outcome::ShadowDenied, "trial"),
        (Outcome::RateLimited, "scan"),
    ];
    assert_eq!(decided, expected.map(|(outcome, rule)| (outcome, rule.to_owned())));
    assert_eq!(Outcome::ALL.map(|outcome| summary.totals[outcome]), [2, 0, 1, 0, 1, 0, 1]);
    assert_eq!(summary.rules, [("scan".into(), 2), ("trial".into(), 1)]);

    let blocked = Filter { reason: Some(Reason::Blocked), ..Filter::default() };
    assert_eq!(listed(&mut session, blocked), [1]);
    let by_name = Filter { rule: Some("scan".into()), ..Filter::default() };
    assert_eq!(listed(&mut session, by_name), [1, 4]);
    let first = session.query(Request::Explain(Pick::FirstDenial("ann".into())));
    assert!(matches!(first, Response::Explained(it) if it.row.index == 1));
}

#[test]
fn an_explanation_has_the_actions_and_the_groups() {
    let mut session = site().0;
    let said = [0, 1, 2, 3].map(|row| {
        let it = explanation(&mut session, row);
        let resources = it
            .resources
            .iter()
            .map(|it| format!("{} in {:?} hides {:?}", it.name, it.group, it.hid));
        let steps = it.steps.iter().map(|it| format!("{}: {}", it.rule, it.context));
        let remark = Some(it.remark).filter(|it| !it.is_empty());
        resources.chain(steps).chain(remark).chain(it.attributes).collect::<Vec<_>>().join(" | ")
    });
    let expected = [
        "staff: exempt | agent=curl",
        "scan: block | agent=firefox",
        r#"static in Some("site") hides ["other"] | No rule applies to this request, so it passes. | agent=firefox"#,
        r#"other in Some("site") hides [] | trial: block, shadow | scan: fixed window | agent=curl"#,
    ];
    assert_eq!(said, expected);
}

#[test]
fn an_explanation_shortens_an_attribute_that_is_a_secret() {
    let config = SITE.replace("agent", "apiKey");
    let log = "timestampMs,client,path,apiKey\n0,ann,/,sk_live_0123456789abcdef\n";
    let shown = explanation(&mut replayed(&config, log), 0).attributes.join(" ");
    assert!(shown.starts_with("apiKey=sk_l…") && !shown.contains("0123"), "{shown}");
}

#[test]
fn clients_that_a_key_joins_share_one_level() {
    let cases = [
        (r#""client", "v4": 24"#, ["192.0.2.1", "192.0.2.2"], "client=192.0.2.0/24"),
        (r#""ip", "v4": 24"#, ["192.0.2.1", "192.0.2.2"], "ip=192.0.2.0/24"),
        (r#""client", "ignoreCase": true"#, ["ann", "ANN"], "client=ann"),
    ];
    for (key, [other, chosen], shown) in cases {
        let rule = r#""kind": "fixedWindow", "limit": 2, "window": "1d""#;
        let config = policy(&format!(r#"{rule}, "key": [{{ "attribute": {key} }}]"#));
        let row = |(hour, id)| format!("{},{id},192.0.2.{hour}\n", hour * HOUR);
        let log = (0..).zip([chosen, other, chosen]).map(row).collect::<String>();
        let mut session = replayed(&config, &format!("timestampMs,client,ip\n{log}"));

        assert_eq!(hourly(&mut session, chosen, 0, 2), [(1, 2), (0, 2)], "{key}");
        let step = explanation(&mut session, 2).steps.remove(0);
        assert_eq!(step.verdict, Outcome::RateLimited);
        assert_eq!(step.context, format!("fixed window, {shown}"));
    }
}

#[test]
fn a_supplied_limit_is_drawn_from_the_request_that_brings_it() {
    let config = policy(
        r#""kind": "fixedWindow", "window": "1d", "limit": { "from": "quota", "default": 4 }"#,
    );
    let log = format!("timestampMs,client,quota\n0,a,\n{},a,9\n{},a,\n", 2 * HOUR, 4 * HOUR);
    assert_eq!(
        hourly(&mut replayed(&config, &log), "a", 0, 5),
        [(3, 4), (3, 4), (7, 9), (7, 9), (1, 4)]
    );
}

#[test]
fn a_calendar_window_is_full_again_at_local_midnight() {
    let config =
        policy(r#""kind": "calendarWindow", "limit": 3, "period": "day", "zone": "Europe/Berlin""#);
    let mut session = replayed(&config, &log_of(&[(21 * HOUR, 0), (22 * HOUR, 0), (25 * HOUR, 0)]));
    assert_eq!(hourly(&mut session, "c0", 21, 5), [(2, 3), (1, 3), (3, 3), (3, 3), (2, 3)]);
}
