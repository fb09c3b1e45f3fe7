use tokenweir_logs::{DateOrder, LogFormat, NoticeKind, TimeUnit};

use crate::{START, Setup, read, refuses};

#[test]
fn a_table_reads_the_same_however_it_is_saved() {
    for text in [
        "time,client,method,path\n2026-01-31T10:00:00Z,acme,GET,/a",
        "Path;HTTP Method;Client ID;Timestamp\r\n/a;GET;acme;31.01.2026 10:00:00\r\n;;;\r\n",
        "TIME\tUSER\tMETHOD\tURL\r1769853600\tacme\tGET\thttps://example.com/a\r",
        "\u{feff}sep=;\n\"time\";\"user\";\"method\";\"path\";\n\"1769853600000\";\"acme\";\"GET\";\"/a\";",
        "Calls, January\n\nExported:,2026-02-01 08:00\n,,,\ntime,client,method,path\n,,,\n1769853600,acme,GET,/a",
        "Date:,2026-02-01\nWhen,,Who,\ndate,time,client,request\n2026-01-31,10:00:00,acme,GET /a HTTP/1.1",
        "ts, client, note, method, path\n1769853600, acme, \"one, \"\"two\"\"\nthree\", GET, /a\n",
        "# client, time, method, path\nacme,1769853600,GET,/a\n# the end, at last",
        "Zeitpunkt;user;method;path\n31.01.2026 10:00;=\"acme\";GET;/a",
        "1769853600000;acme;GET;/a",
        "2026-01-31 10:00:00,acme,GET,/a",
        "time,client,method,path\n1769853600,acme,GET,/a\n\u{feff}time,client,method,path\n",
    ] {
        let log = read(text);
        assert_eq!((log.format(), &log.rows), ("csv", &vec!["0|acme|GET|/a".to_owned()]), "{text}");
    }
}

#[test]
fn a_row_without_a_user_has_its_address_or_else_all() {
    let log = read("ts,user,ip\n1769853600,-,[::1]:80\n1769853600,,10.0.0.1:80\n1769853600,,");
    assert_eq!(log.rows, ["0|::1||", "0|10.0.0.1||", "0|all||"]);
    assert!(log.notice(NoticeKind::NoClient).unwrap().contains("in 1 row"));
    let log = read("ts,tokens\n1769853600,7");
    assert!(
        log.notice(NoticeKind::NoClient).unwrap().contains("every row is the one client `all`")
    );
}

#[test]
fn each_field_is_an_attribute_and_amounts_are_plain() {
    let mut setup = Setup::showing(&["Region", "tokens", "org"]);
    setup.refuses("timestampMs;region;TOKENS\n1;eu;12", &["`org`", "--column org=", "`TOKENS`"]);
    setup = setup.column("org", "");
    setup.needs = setup.needs.number("tokens");
    let log = setup.read("timestampMs;region;TOKENS\n1;eu;12.0\n2;us;1.2E+03\n3;;1 500\n4;;1.000");
    let want = ["1|all|||eu|12|", "2|all|||us|1200|", "3|all||||1500|", "4|all||||1.000|"];
    assert_eq!(log.rows, want);
}

#[test]
fn columns_can_be_chosen_and_a_misspelt_one_lists_them() {
    let text = "ts,user,api key,resource\n1769853600,ada,k1,x";
    let chosen = Setup::showing(&["resource"]).column("client", "API Key").column("resource", "");
    let log = chosen.read(text);
    assert_eq!(log.rows, ["0|k1|||"]);
    assert_eq!(log.reading.logs[0].columns["client"], "api key");
    let listed = ["no column `api kye`", "did you mean `api key`?", "`ts`, `user`, `api key`"];
    Setup::default().column("client", "api kye").skipping().refuses(text, &listed);
    let numbered = Setup::default().column("time", "2").column("client", "1");
    assert_eq!(numbered.read("ada,1769853600\nbob,1769853601").rows, ["0|ada||", "1000|bob||"]);
}

#[test]
fn an_ambiguous_time_names_its_flag_even_when_skipping() {
    let (dates, numbers) = ("time,user\n01/02/2026 10:00,a", "time,user\n1500,a");
    Setup::default().skipping().refuses(dates, &["line 2", "ambiguous", "--date-order"]);
    Setup::default().skipping().refuses(numbers, &["line 2", "ambiguous", "--time-unit"]);
    let day_first = Setup::default().with(|it| it.date_order = Some(DateOrder::DayFirst));
    assert_eq!(day_first.read(dates).rows, ["86400000|a||"]);
    let seconds = Setup::default().with(|it| it.time_unit = Some(TimeUnit::Seconds));
    assert_eq!(seconds.read(numbers).rows, ["1500000|a||"]);
    assert_eq!(seconds.read("timestampMs,user\n1500,a").rows, ["1500|a||"]);
    assert_eq!(read(format!("{dates}\n31/01/2026 10:00,b")).rows, ["0|b||", "86400000|a||"]);
}

#[test]
fn a_stray_quote_costs_its_own_row_alone() {
    let text = "timestampMs,user,note\n1,\"a,x\n2,b,x\n3,\"c\",x\n4,d,5\" disk\n5,#e,x\n6,\"f";
    refuses(text, &["line 2, column 3", "never closed"]);
    let log = Setup::default().skipping().read(text);
    assert_eq!(log.rows, ["2|b||", "3|c||", "4|d||", "5|#e||"]);
    assert_eq!(log.reading.skipped_rows, 2);
    let paired = Setup::default().skipping().read("timestampMs,user,note\n1,\"a,x\n2,b,x\n3,c,5\"");
    assert_eq!(paired.rows, ["2|b||", "3|c||"]);
}

#[test]
fn a_row_of_another_width_is_bad() {
    refuses("timestampMs,user,path\n1,a", &["line 2", "3 columns", "has 2"]);
    refuses("timestampMs,user,path\n1,a,/x,y", &["line 2, column 8", "has 4"]);
    refuses("timestampMs,user,path\n1,a,/x\nTotal,1,", &["line 3", "`Total`"]);
    refuses("timestampMs,user\n1,a\n#N/A,b", &["line 3", "`#N/A`"]);
    let forced = Setup::default().with(|it| it.log_format = LogFormat::Csv);
    forced.refuses("who,what\nada,/a", &["`who`, `what`", "--column time="]);
}

#[test]
fn cells_with_line_breaks_cross_blocks() {
    let note = "one\n".repeat(200);
    let rows: String = (0..1000).map(|n| format!("{},c{n},\"{note}\"\n", START + n)).collect();
    let text = format!("time,client,note\n{rows}");
    assert_eq!(read(&text).rows, (0..1000).map(|n| format!("{n}|c{n}||")).collect::<Vec<_>>());
    refuses(text + "x,y,z", &["line 201002,"]);
}

#[test]
fn a_date_column_may_have_midnight_beside_a_time_column() {
    for date in [
        "2026-01-31 00:00:00",
        "2026-01-31T00:00:00.000",
        "31/01/2026 0:00",
        "1/31/2026 12:00:00 AM",
    ] {
        assert_eq!(read(format!("date,time,user\n{date},10:00:01,acme")).rows, ["1000|acme||"]);
    }
    refuses("date,time,user\n2026-01-31 09:00:00,10:00:01,acme", &["cannot be read"]);
}

#[test]
fn a_status_that_was_saved_as_a_fraction_is_the_whole_number() {
    let log = "timestampMs,client,status\n1,a,401.0\n2,a,\n3,a,0.0\n4,a,200.00\n5,a,404.3\n";
    let rows = Setup::showing(&["status"]).read(log).rows;
    assert_eq!(rows, ["1|a|||401", "2|a|||", "3|a|||", "4|a|||200", "5|a|||404.3"]);
}
