//! Made-up logs for an idle worker to replay, so that the user's first large one meets fast code.
//!
//! A browser compiles WebAssembly hastily at first, and optimises a function only once it has run
//! for a while. That would cost a log of a million rows a sixth of its time.

use std::io::{Cursor, Read};

use tokenweir_web_model::log::LogOptions;
use tokenweir_web_model::protocol::{Response, Setting};

use crate::Session;

/// A turn takes a few milliseconds, after which the page's requests get theirs.
const ROWS_IN_A_TURN: usize = 2000;

/// After so many turns on a log, Chromium has optimised what each row goes through.
const TURNS: usize = 16;

const PLANS: &str = "plan=p capacity=5 refill=1\nclient=c1 plan=p\nclient=c2 plan=p";

const POLICY: &str = r#"{
  "rules": {
    "route": {"kind": "tokenBucket", "capacity": 50, "refill": 1, "key": ["client", "resource"]},
    "address": {"kind": "tokenBucket", "capacity": 500, "refill": 1, "key": ["ip"]}
  },
  "resources": {
    "items": {"match": {"path": "/items/{id}"}, "rules": ["route", "address"]},
    "orders": {"match": {"path": "/orders/{id}"}, "rules": ["route", "address"]}
  }
}"#;

/// The commonest formats, each with a config. `#` stands for a digit.
const SCENES: [(&str, &str); 3] = [
    (
        POLICY,
        r#"192.0.2.# - someone-#@example.com [02/Mar/2026:10:00:00 +0000] "GET /orders/# HTTP/1.1" 200 5 "-" "curl""#,
    ),
    (PLANS, "1000,c#,GET,/items"),
    (POLICY, r#"{"time":1772445600.5,"ip":"192.0.2.#","method":"GET","path":"/orders/#"}"#),
];

/// Returns the turns. Each is taken as it is asked for, and gives its replay's answer.
pub fn rehearsal() -> impl Iterator<Item = Option<Response>> {
    SCENES.into_iter().flat_map(|(config, line)| {
        let lines = ["1", "2", "3", "4"].map(|digit| line.replace('#', digit) + "\n");
        let log = lines.concat().repeat(ROWS_IN_A_TURN / lines.len());
        let mut session = Session::light();
        session.configure(Setting { config: config.into(), ..Setting::default() });
        (0..TURNS).map(move |_| {
            let file: Box<dyn Read> = Box::new(Cursor::new(log.clone()));
            let files = vec![(String::new(), file)];
            let mut loading = session.start_loading(&LogOptions::default(), files).ok()?;
            while loading.step().ok()? {}
            session.finish_loading(loading).ok()?;
            Some(session.replay())
        })
    })
}

#[cfg(test)]
mod tests {
    use tokenweir_web_model::protocol::Outcome;

    use super::*;

    #[test]
    fn each_scene_has_all_its_rows_decided_both_ways() {
        for answer in rehearsal().step_by(TURNS) {
            let Some(Response::Replayed(Ok(summary))) = answer else { panic!("{answer:?}") };
            let totals = summary.totals;
            assert_eq!(totals.total() as usize, ROWS_IN_A_TURN);
            assert!(totals[Outcome::Allowed] > 0 && totals[Outcome::RateLimited] > 0);
        }
    }
}
