//! Ids that are secrets leave the worker only in an export of the decisions.

use tokenweir_web_model::protocol::{ExportFormat, TuneQuery};
use tokenweir_web_model::work::View;

use super::*;

const KEY: &str = "sk_live_0123456789";

fn replayed() -> (Session, Response) {
    let policy = |capacity: u32| {
        format!(
            r#"{{ "rules": {{ "r": {{ "kind": "tokenBucket", "capacity": {capacity}, "refill": 1, "key": ["client", "token"] }} }},
                  "resources": {{ "all": {{ "rules": ["r"] }} }} }}"#
        )
    };
    let rows = format!("0,{KEY},{KEY}_t,/a?key={KEY}\n").repeat(3);
    let log = format!("timestampMs,apiKey,token,path\n0,{KEY}_b,t,/\n{rows}soon,{KEY},t,/\n");
    let setting = Setting { pinned: Some((policy(5), String::new())), ..setting(&policy(2)) };
    let mut session =
        opened(setting, &log, &LogOptions { skip_bad_rows: true, ..LogOptions::default() });
    let summary = session.replay();
    (session, summary)
}

fn rows_of(client: &str) -> Request {
    let filter = Filter { client: client.into(), ..Filter::default() };
    Request::Rows(RowsQuery { filter, times: None, first: 0, count: 9, chosen: None })
}

#[test]
fn no_answer_has_a_whole_id_and_the_export_has() {
    let ((mut session, summary), visible) = (replayed(), Span::between(0.0, 9.0));
    let (search, columns) = (String::new(), 4);
    let timeline = TimelineQuery {
        whole: visible,
        visible,
        columns,
        search,
        first_lane: 0,
        lanes: 9,
        chosen: None,
    };
    let requests = [
        Request::Timeline(timeline),
        Request::Levels(LevelsQuery { client: None, visible, columns }),
        rows_of(""),
        Request::Explain(Pick::Row(3)),
        Request::Tune(TuneQuery::default()),
    ];
    for answer in requests.map(|request| session.query(request)).into_iter().chain([summary]) {
        let answer = format!("{answer:?}");
        assert!(answer.contains("sk_l…") && !answer.contains(KEY), "{answer}");
    }
    let mut export = Vec::new();
    assert_eq!(session.export(ExportFormat::Csv, &mut export), Response::Exported(Ok(())));
    assert!(String::from_utf8(export).unwrap().contains(&format!("0,{KEY},,/a?key={KEY},")));
}

#[test]
fn a_client_is_found_by_either_id_and_shared_by_the_short_one() {
    let (mut session, _) = replayed();
    let Response::Rows(found) = session.query(rows_of(KEY)) else { panic!("no rows") };
    let short = found.rows[0].client.clone();
    assert_eq!((found.total, session.query(rows_of(&short))), (3, Response::Rows(found)));

    let view = |client: &str, typed: &str| View {
        client: Some(client.into()),
        filter: Filter { client: typed.into(), ..Filter::default() },
        ..View::default()
    };
    for (mut before, after) in
        [(view(KEY, KEY), view(&short, "")), (view(&short, &short), view(&short, &short))]
    {
        before.keep_only_id(Some(short.clone()));
        assert_eq!(before, after);
    }
}

#[test]
fn what_would_reorder_or_hide_text_is_spelt_out() {
    let config = policy(&format!(r#"{}, "key": ["client", "target"]"#, KINDS[0]));
    let log = "timestampMs,client,path,target\n0,a\u{202e}b,/x\u{200b}y,t\u{2066}u\n";
    let mut session = crate::replayed(&config, log);
    let it = explanation(&mut session, 0);
    assert_eq!([&*it.row.client, &it.row.path], [r"a\u{202e}b", r"/x\u{200b}y"]);
    let track = tracks(&mut session, &it.row.client, Span::between(-1.0, 1.0), 1).remove(0);
    assert!(track.about.contains(r"t\u{2066}u"), "{}", track.about);
}
