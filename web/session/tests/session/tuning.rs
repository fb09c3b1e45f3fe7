//! Curves, and the configs that their points make.

use tokenweir_web_model::protocol::{Curve, TuneQuery};

use super::*;

pub(super) fn curve(session: &mut Session, query: TuneQuery) -> Curve {
    let Response::Tuned(tuning) = session.query(Request::Tune(query)) else { panic!("no curves") };
    tuning.unwrap().curve.unwrap()
}

pub(super) fn applied(session: &mut Session, point: usize) -> Result<String, String> {
    let Response::Applied(it) = session.query(Request::Apply(point)) else { panic!("no point") };
    it.map(|[_, after]| after)
}

fn denied_clients(config: &str, log: &str) -> Vec<String> {
    let denied = rows(&mut replayed(config, log)).into_iter().filter(|row| !row.outcome.passed());
    let mut clients = Vec::from_iter(denied.map(|row| row.client));
    clients.dedup();
    clients
}

/// Client `n` sends `n + 1` requests at once.
fn bursts(clients: u8) -> String {
    log_of(&Vec::from_iter((0..clients).flat_map(|n| vec![(0, n); usize::from(n) + 1])))
}

#[test]
fn each_point_hurts_as_many_keys_as_it_says() {
    for kind in [0, 1, 2, 4].map(|at| KINDS[at]) {
        let (log, spare) = (bursts(20), "90%".into());
        let mut session = replayed(&policy(kind), &log);
        let curve =
            curve(&mut session, TuneQuery { against_hurt: true, spare, ..TuneQuery::default() });
        assert_eq!(curve.points.iter().find(|point| point.spares).unwrap().amount, 18);
        for (index, point) in curve.points.iter().enumerate() {
            let hurt = denied_clients(&applied(&mut session, index).unwrap(), &log);
            assert_eq!(
                (hurt.len() as u64, point.keys_hurt),
                (20 - point.amount, 20 - point.amount)
            );
        }
    }
}

#[test]
fn a_point_leaves_the_other_side_of_an_override_as_it_was() {
    let config = policy(&format!(
        r#"{}, "overrides": [{{ "when": {{ "client": "c1" }}, "capacity": 2 }}]"#,
        KINDS[0]
    ));
    let steady = (0..20).map(|step| (step * 150, 1));
    let log = log_of(&Vec::from_iter([(0, 0); 5].into_iter().chain(steady)));
    let mut session = replayed(&config, &log);
    assert_eq!(denied_clients(&config, &log), ["c0"]);

    assert_eq!(curve(&mut session, TuneQuery::default()).title, "r, where no override holds");
    assert_eq!(denied_clients(&applied(&mut session, 0).unwrap(), &log), [""; 0]);
    curve(&mut session, TuneQuery { title: "r, override 1".into(), ..TuneQuery::default() });
    assert_eq!(denied_clients(&applied(&mut session, 0).unwrap(), &log), ["c0"]);
}

#[test]
fn each_route_gets_an_override_of_its_own() {
    let mut config = String::from(
        r#"{ "rules": { "r": { "kind": "fixedWindow", "limit": 1, "window": "1h", "key": ["client", "resource"] } },
        "resources": { "a": { "match": { "path": "/a" }, "rules": ["r"] }, "b": { "match": { "path": "/b" }, "rules": ["r"] } } }"#,
    );
    let log = "0,ann,GET,/a\n".repeat(2) + &"0,bob,GET,/b\n".repeat(3);
    let tune = |config: &str, route: &str| {
        let mut session = replayed(config, &log);
        let mut query = TuneQuery { by_route: true, ..TuneQuery::default() };
        let Response::Tuned(Ok(all)) = session.query(Request::Tune(query.clone())) else {
            panic!()
        };
        query.title = all.titles.into_iter().find(|title| title.contains(route)).unwrap();
        let last = curve(&mut session, query).points.len() - 1;
        applied(&mut session, last)
    };
    assert!(
        tune(&config.replace(r#", "resource"]"#, "]"), "on a").unwrap_err().contains("to its key")
    );
    for (route, still_denied) in [("on a", &["bob"][..]), ("on b", &[]), ("on a", &[])] {
        config = tune(&config, route).unwrap();
        assert_eq!(denied_clients(&config, &log), still_denied, "{config}");
    }
    assert_eq!(config.matches("when").count(), 2);
}
