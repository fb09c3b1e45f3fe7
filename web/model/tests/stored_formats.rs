//! What earlier releases left in browsers and links still opens whole. Never edit the samples.

use tokenweir_web_model::history::{Earlier, History};
use tokenweir_web_model::link::Link;
use tokenweir_web_model::log::{Log, LogFile, LogName, LogOptions, Part};
use tokenweir_web_model::protocol::{Filter, Reason};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::stored;
use tokenweir_web_model::work::{Tab, View, Work};

fn work() -> Work {
    Work {
        config: "plan=starter capacity=3 refill=1\n".into(),
        pinned: Some("plan=starter capacity=9 refill=1\n".into()),
        default_plan: "starter".into(),
        pinned_plan: "starter".into(),
        log: Log::Text("0,acme-shop,POST,/v1/orders\n".into()),
        options: LogOptions {
            format: "gateway".into(),
            columns: [("client".into(), "user".into())].into(),
            time_unit: "ms".into(),
            duration_unit: "s".into(),
            date_order: "dmy".into(),
            time_zone: "Europe/Berlin".into(),
            sort: true,
            skip_bad_rows: true,
            ..LogOptions::default()
        },
        view: View {
            zoom: Some(Span::between(1000.5, 9000.0)),
            client: Some("acme-shop".into()),
            row: Some(1),
            filter: Filter {
                client: "acme".into(),
                reason: Some(Reason::RateLimited),
                rule: Some("starter".into()),
                lane: None,
            },
            all_times: true,
            tab: Tab::WhatIf,
            ..View::default()
        },
        ..Work::default()
    }
}

#[test]
fn a_version_1_link_opens() {
    let link = Link::decode(include_str!("stored/link-v1.txt").trim()).unwrap();
    assert_eq!(link.into_work(Work::default()), work());
}

#[test]
fn version_1_work_opens() {
    assert_eq!(stored::decode(include_str!("stored/work-v1.json")), Ok(work()));
}

#[test]
fn a_version_1_history_opens() {
    let history: History = stored::decode(include_str!("stored/history-v1.json")).unwrap();
    let parts = vec![Part { name: "access.log.gz".into(), size: 48e6 }];
    let file = LogFile { key: "1772409600000".into(), parts, edited_start: None };
    let work = Work { log_name: LogName::own(file.name()), log: Log::File(file), ..work() };
    let (replaced_at, replaced_by) = (1_772_409_600_000.0, String::new());
    assert_eq!(history.entries(), [Earlier { replaced_at, replaced_by, work }]);
}

#[test]
fn what_is_written_now_opens_whole() {
    assert_eq!(stored::decode(&stored::encode(&work()).unwrap()), Ok(work()));
    let link = Link::decode(&Link::new(work(), true).encode().unwrap()).unwrap();
    assert_eq!(link.into_work(Work::default()), work());
}
