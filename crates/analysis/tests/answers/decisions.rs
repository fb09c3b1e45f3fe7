use tokenweir_analysis::{DecisionFormat, DecisionWriter, replay_into};

use crate::{policy, replayed, rows};

const PLANS: &str = "plan=starter capacity=3 refill=1\nclient=acme plan=starter";
const LOG: &str = "0,acme,POST,/v1/orders\n100,acme,POST,/v1/orders\n200,stranger,GET,/v1/items";

fn written(log: &str, format: DecisionFormat) -> String {
    let mut writer = DecisionWriter::new(Vec::new(), format).expect("a vector takes all");
    replay_into(&policy(PLANS), &mut rows(log), &mut writer).expect("the log replays");
    String::from_utf8(writer.finish().expect("a vector takes all")).expect("decisions are text")
}

#[test]
fn the_rows_are_those_of_version_1_and_replay_as_a_log() {
    for (format, sample) in [
        (DecisionFormat::Csv, include_str!("../samples/decisions-v1.csv")),
        (DecisionFormat::JsonLines, include_str!("../samples/decisions-v1.jsonl")),
    ] {
        assert_eq!(written(LOG, format), sample);
        let report = replayed(PLANS, sample);
        assert_eq!((report.allowed, report.rate_limited, report.unknown_client), (1, 1, 1));
    }
}

#[test]
fn a_cell_stays_text_in_a_spreadsheet() {
    for (client, cell) in [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@sum", "'@sum"),
        ("\t=1", "\"'\t=1\""),
        ("a;=1", "\"a;=1\""),
        ("a\n=1,\"b\"", "\"a\n=1,\"\"b\"\"\""),
    ] {
        let log = serde_json::json!({ "timestampMs": 7, "client": client }).to_string();
        let csv = written(&log, DecisionFormat::Csv);
        assert!(csv.contains(&format!("\n7,{cell},,,false,")), "{csv}");
    }
}
