use tokenweir_analysis::{InspectOptions, InspectReport, inspect};
use tokenweir_core::ConfigReader;

use crate::{json, replayed, rows};

fn inspected(log: &str) -> InspectReport {
    let mut options = InspectOptions::default();
    options.draft = true;
    inspect(&options, &mut rows(log)).unwrap()
}

fn routes(paths: impl IntoIterator<Item = String>) -> Vec<(String, u64)> {
    let log = String::from_iter(paths.into_iter().map(|path| format!("0,a,GET,{path}\n")));
    inspected(&log).routes.into_iter().map(|it| (it.pattern, it.requests)).collect()
}

/// A word of letters alone, which is another for each number.
fn word(number: usize) -> String {
    format!("w{number}")
        .chars()
        .map(|c| c.to_digit(10).map_or(c, |it| (b'k' + it as u8) as char))
        .collect()
}

#[test]
fn ids_hashes_and_slugs_become_parameters_and_names_stay() {
    let paths = (0..40).flat_map(|n| {
        [
            format!("/v1/Users/{n}/orders/{}?page=2", n * 7),
            format!("/commits/c{:039x}", n * 0x9e37_79b9),
            format!("/jobs/123e4567-e89b-12d3-a456-4266141740{n:02}/log"),
            format!("/blog/how-to-{}", word(n)),
            format!("/people/{}", if n % 2 == 0 { "me".to_owned() } else { word(n) }),
            format!("/assets/img/{}.png", word(n)),
            ["/about-us", "/sign-in", "/v2/payment_intents", "/v2/setup_intents"][n % 4].to_owned(),
        ]
    });
    let want = [
        ("/assets/{*rest}", 40),
        ("/blog/{slug}", 40),
        ("/commits/{hash}", 40),
        ("/jobs/{id}/log", 40),
        ("/v1/users/{id}/orders/{id2}", 40),
        ("/people/me", 20),
        ("/people/{name}", 20),
        ("/about-us", 10),
        ("/sign-in", 10),
        ("/v2/payment_intents", 10),
        ("/v2/setup_intents", 10),
    ];
    assert_eq!(routes(paths), want.map(|(pattern, requests)| (pattern.to_owned(), requests)));
}

#[test]
fn endless_distinct_paths_give_a_short_list_that_adds_up() {
    let path = |n| {
        if n % 10 == 0 {
            "/login".to_owned()
        } else {
            format!("/{}/{}/{}", word(n % 977), word(n), word(n / 3))
        }
    };
    let routes = routes((0..40_000).map(path));
    assert!(routes.len() <= 60 && routes.contains(&("/login".to_owned(), 4000)), "{routes:?}");
    assert_eq!(routes.iter().map(|it| it.1).sum::<u64>(), 40_000);
}

/// Two hours of 200 people, who each load some pages with their files, and log in at `/enter`.
fn site(others: &[(&str, &str, u64, u64)]) -> String {
    let mut log = "timestampMs,ip,method,path,status,userAgent\n".to_owned();
    for person in 0..200 {
        for (page, file) in
            (0..1 + person % 12).flat_map(|page| (0..3).map(move |file| (page, file)))
        {
            let request =
                [if page == 2 { "POST,/enter" } else { "GET,/" }, "GET,/a.css", "GET,/b.js"][file];
            log += &format!(
                "{},10.0.0.{person},{request},200,Browser\n",
                person * 36_000 + page * 9000
            );
        }
    }
    for (ip, request, count, every_ms) in others {
        log.extend((0..*count).map(|n| {
            format!("{},{ip},{}\n", n * every_ms, request.replace('#', &(n % 7).to_string()))
        }));
    }
    log
}

#[test]
fn those_who_stand_apart_are_named_and_throttled_and_people_are_not() {
    let log = site(&[
        ("192.0.2.1", "GET,/items/#,200,Browser", 3000, 1000),
        // It leaves no gap above the next one.
        ("192.0.2.2", "GET,/items/#,200,Browser", 1100, 3000),
        ("192.0.2.3", "GET,/items/#,200,Browser", 500, 7000),
        ("192.0.2.4", "GET,/,200,SlowBot/1.0", 600, 12_000),
        ("192.0.2.5", "POST,/enter,401,Agent#", 240, 30_000),
        ("192.0.2.6", "GET,/,200,PoliteBot/1.0", 20, 300_000),
        ("192.0.2.7", "GET,/,200,Browser#", 700, 5000),
        ("192.0.2.7", "GET,/a.css,200,Browser#", 700, 5000),
        // Other agents and a few files do not make a crowd of these.
        ("192.0.2.5", "GET,/a.css,200,Agent#", 3, 1000),
        ("192.0.2.1", "GET,/a.css,200,Agent#", 3, 1000),
        ("192.0.2.8", "POST,/login;id=#,401,Browser", 90, 20_000),
    ]);
    let report = inspected(&log);
    let named: Vec<_> = report.outliers.iter().map(|it| it.client.as_str()).collect();
    assert_eq!(named, [1, 2, 4, 3, 5, 8].map(|it| format!("192.0.2.{it}")));
    assert_eq!(report.crowds, ["192.0.2.7"]);
    let draft = report.draft.unwrap();
    assert_eq!(ConfigReader::new().check(&draft.policy).warnings(), []);
    assert_eq!(replayed(&draft.policy, &log).rate_limited, draft.denied);
    assert_eq!(draft.clients.len(), named.len(), "{}", draft.policy);
    assert!(
        draft.clients.values().all(|it| 10 * it.denied >= 7 * (it.allowed + it.denied)),
        "{:?}",
        draft.clients
    );
}

#[test]
fn nobody_stands_apart_among_people_alone() {
    let report = inspected(&site(&[]));
    assert_eq!((report.outliers.len(), report.draft.unwrap().denied), (0, 0));
    let peaks = serde_json::json!({ "spanMs": 1000, "median": 3, "p90": 3, "p99": 3, "max": 3 });
    assert_eq!((json(&report.peaks[0]), report.peaks[3].max), (peaks, 36));
}

#[test]
fn a_draft_reads_only_what_its_log_has_and_users_text_stays_in_its_comments() {
    for log in ["timestampMs\n0\n5", "timestampMs,client\n0,a\n5,b"] {
        let draft = inspected(log).draft.unwrap();
        assert_eq!(replayed(&draft.policy, log).allowed, 2);
    }
    let row =
        |client: &str| serde_json::json!({ "timestampMs": 0, "client": client }).to_string() + "\n";
    let log = String::from_iter((0..20).map(|it| row(&word(it))))
        + &row("x\n\"rules\": */\u{2028}").repeat(500);
    assert_eq!(inspected(&log).draft.unwrap().clients.len(), 1);
    assert_eq!(inspected("").draft, None);
}
