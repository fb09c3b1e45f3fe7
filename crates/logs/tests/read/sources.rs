use tokenweir_logs::{Log, Logs, Needs, NoticeKind, ReadOptions, RowSource};

use crate::Setup;

const LOGS: [&[u8]; 2] = [
    b"3000,a,GET,/1\n1000,b,GET,/2\n3000,c,GET,/3",
    b"{\"timestampMs\":1000,\"client\":\"d\",\"org\":\"x\"}",
];

#[test]
fn logs_are_read_in_the_order_given_with_notices() {
    let log = Setup::default().try_all(&LOGS).unwrap();
    assert_eq!(log.rows, ["3000|a|GET|/1", "1000|b|GET|/2", "3000|c|GET|/3", "1000|d||"]);
    let late = log.notice(NoticeKind::OutOfOrder).unwrap();
    assert!(late.starts_with("2 rows out of order, by up to 2000 ms") && late.contains("--sort"));
    assert!(log.notice(NoticeKind::CoarseTimes).unwrap().contains("whole seconds"));
}

#[test]
fn sorting_keeps_ties_in_file_order() {
    let log = Setup::showing(&["org"]).with(|it| it.sort = true).try_all(&LOGS).unwrap();
    assert_eq!(log.rows, ["1000|b|GET|/2|", "1000|d|||x", "3000|a|GET|/1|", "3000|c|GET|/3|"]);
    assert_eq!(log.notice(NoticeKind::OutOfOrder), None);
}

#[test]
fn a_table_has_the_rows_of_the_stream_across_blocks_and_pages() {
    let text: String = (0..40_000).map(|n| format!("{n},client-{},GET,/{n}\n", n % 7)).collect();
    let sorted = Setup::default().with(|it| it.sort = true).read(&text);
    assert_eq!(sorted.rows, Setup::default().read(&text).rows);
    assert_eq!(sorted.rows[39_999], "39999|client-1|GET|/39999");
}

#[test]
fn a_table_knows_its_rows_places_and_what_it_lacks() {
    let logs = Logs::new(LOGS.map(|bytes| Log::from_bytes("log", bytes)), ReadOptions::default());
    let table = logs.load(&Needs::new().attribute("org")).unwrap();
    let places = [2, 3].map(|index| (table.row(index).log(), table.row(index).line()));
    assert_eq!(places, [(0, 3), (1, 1)]);
    assert!(table.serves(&Needs::new().key("client").key("org")));
    assert!((&table).scan(&Needs::new().attribute("region"), |_| Ok(())).is_err());
}

#[test]
fn the_rows_before_a_bad_one_are_seen_first() {
    let text = "1,a,GET,/\n".repeat(50_000) + "bad\n2,a,GET,/";
    let mut logs = Logs::new([Log::from_bytes("log", text.as_bytes())], ReadOptions::default());
    let mut seen = 0;
    let count = |_: &tokenweir_logs::Row<'_>| {
        seen += 1;
        Ok(())
    };
    let error = logs.scan(&Needs::new(), count).unwrap_err();
    assert!(error.to_string().contains("line 50001"));
    assert_eq!(seen, 50_000);
}

#[test]
fn skipped_rows_are_all_counted_and_the_first_are_shown() {
    let log = Setup::default().skipping().read("1,a,GET,/\nbad\n".repeat(20));
    assert_eq!((log.rows.len(), log.reading.skipped_rows), (20, 20));
    let lines: Vec<_> = log.reading.first_skipped_rows.iter().map(|row| row.error.line()).collect();
    assert_eq!(lines, [2, 4, 6, 8, 10]);
}
