//! Who asked and when, and what stops a run since the log cannot tell.

use tokenweir_logs::TimeUnit;

use crate::{Setup, read, refuses};

fn clients(setup: &Setup, log: &str) -> Vec<String> {
    setup.read(log).rows.iter().map(|row| row.split('|').nth(1).unwrap().to_owned()).collect()
}

fn forwarded(rows: &[(&str, &str)]) -> String {
    let row = |(list, connected): &(&str, &str)| format!("1;{list};{connected}\n");
    "timestampMs;x_forwarded_for;remote_addr\n".to_owned()
        + &rows.iter().map(row).collect::<String>()
}

fn trusting(proxies: &str) -> Setup {
    Setup::default().with(|options| options.trusted_proxies = vec![proxies.to_owned()])
}

#[test]
fn a_client_cannot_choose_its_address() {
    let log = forwarded(&[
        ("10.9.9.1, 192.0.2.1", "10.0.0.1"),
        ("203.0.113.7, 192.0.2.1:5001", "10.0.0.1"),
        ("-", "192.0.2.2"),
        ("192.168.0.9", "127.0.0.1"),
    ]);
    assert_eq!(
        clients(&Setup::default(), &log),
        ["192.0.2.1", "192.0.2.1", "192.0.2.2", "192.168.0.9"]
    );
    assert_eq!(
        clients(&trusting("none"), &log),
        ["10.0.0.1", "10.0.0.1", "192.0.2.2", "127.0.0.1"]
    );
    assert!(read(&log).reading.logs[0].address.as_ref().unwrap().contains("X-Forwarded-For"));
    trusting("cloudflare").refuses(&log, &["--trusted-proxies", "`cloudflare`"]);
}

#[test]
fn a_cdn_stops_the_run_until_the_proxies_are_named() {
    let log = forwarded(&[
        ("192.0.2.1", "198.51.100.9"),
        ("192.0.2.2", "198.51.100.8"),
        ("", "192.0.2.3"),
    ]);
    Setup::showing(&["client"]).refuses(
        &log,
        &["line 2", "CDN", "`--trusted-proxies 198.51.100.0/24`", "`--trusted-proxies none`"],
    );
    assert_eq!(
        clients(&trusting("198.51.100.0/24"), &log),
        ["192.0.2.1", "192.0.2.2", "192.0.2.3"]
    );
    assert_eq!(clients(&Setup::default().column("client", ""), &log), ["all"; 3]);
    assert_eq!(clients(&trusting("none"), &log), ["198.51.100.9", "198.51.100.8", "192.0.2.3"]);
    assert_eq!(clients(&Setup::default().column("ip", "remote_addr"), &log)[0], "198.51.100.9");
}

#[test]
fn an_address_that_the_writer_resolved_stands() {
    let caddy = r#"{"ts":1769853600.5,"request":{"remote_ip":"198.51.100.9","client_ip":"10.1.1.1","headers":{"X-Forwarded-For":["192.0.2.1"]}}}"#;
    assert_eq!(clients(&Setup::default(), caddy), ["10.1.1.1"]);
}

#[test]
fn a_servers_own_user_is_nobody_if_it_is_a_dash_or_was_refused() {
    let log = |column| {
        format!(
            "timestampMs,ip,status,{column}\n1,192.0.2.1,200,-\n2,192.0.2.1,401,kim\n3,192.0.2.1,403,kim"
        )
    };
    assert_eq!(clients(&Setup::default(), &log("remote_user")), ["192.0.2.1", "192.0.2.1", "kim"]);
    assert_eq!(clients(&Setup::default(), &log("clientId")), ["-", "kim", "kim"]);
    assert_eq!(
        clients(&Setup::default().column("client", "remote_user"), &log("remote_user")),
        ["-", "kim", "kim"]
    );

    let combined =
        r#"192.0.2.1 - - [31/Jan/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "demo""#;
    assert_eq!(Setup::showing(&["user", "referer"]).read(combined).rows, ["0|192.0.2.1|GET|/||"]);
}

#[test]
fn a_rows_time_is_its_arrival() {
    for (fields, arrival) in [
        (r#""msec":"1769853610.250","request_time":"2.700""#, 7550),
        (r#""msec":"1769853610.000","request_time":"2.700""#, 7300),
        (r#""time_local":"31/Jan/2026:10:00:10 +0000","request_time":"2.700""#, 8000),
        (r#""time":"2026-01-31T10:00:10Z","request_time":2700000"#, 10_000),
        (r#""ts":1769853610.25,"request":{"proto":"HTTP/2.0"},"duration":2.7"#, 7550),
        (r#""time":1769853610250,"res":{"statusCode":200},"responseTime":2700"#, 7550),
        (r#""StartUTC":"2026-01-31T10:00:10.25Z","Duration":2700000000"#, 10_250),
        (r#""start_time":"2026-01-31T10:00:10.25Z","response_flags":"-","duration":2700"#, 10_250),
        (r#""timestampMs":1769853610250,"durationMs":2700"#, 10_250),
    ] {
        assert_eq!(
            read(format!(r#"{{{fields},"client":"a"}}"#)).rows,
            [format!("{arrival}|a||")],
            "{fields}"
        );
    }
}

#[test]
fn the_durations_of_kong_and_cloudflare_are_found() {
    for fields in [
        r#""started_at":1769853600000,"latencies":{"kong":3,"proxy":240,"request":250}"#,
        r#""EdgeStartTimestamp":1769853600000000000,"EdgeEndTimestamp":1769853600250000000"#,
    ] {
        let log = Setup::showing(&["durationMs"]).read(format!(r#"{{{fields},"client":"a"}}"#));
        assert_eq!(log.rows, ["0|a|||250"], "{fields}");
    }
}

#[test]
fn in_the_repeated_hour_a_long_step_back_begins_the_second_round() {
    let log = "time,client\n2026-10-25 02:20:00,a\n2026-10-25 02:16:00,b\n2026-10-25 02:10:00,c\n2026-10-25 02:50:00,d";
    let in_paris = Setup::default().with(|it| it.time_zone = Some("Europe/Paris".into()));
    assert_eq!(clients(&in_paris, log), ["b", "a", "c", "d"]);
}

#[test]
fn a_missing_attribute_stops_the_run_until_a_flag_settles_it() {
    let (log, setup) = ("timestampMs,client,tenant\n1,a,acme", || Setup::showing(&["org"]));
    setup().refuses(
        log,
        &["`org`", "`--column org=NAME`", "`--set org=VALUE`", "`--column org=`", "`tenant`"],
    );
    assert_eq!(setup().column("org", "tenant").read(log).rows, ["1|a|||acme"]);
    assert_eq!(setup().column("org", "").read(log).rows, ["1|a|||"]);
    assert_eq!(setup().read("timestampMs,client,org\n1,a,").rows, ["1|a|||"]);

    let set = setup().with(|it| drop(it.set.insert("org".into(), "x".into())));
    assert_eq!(set.read(log).rows, ["1|a|||x"]);
    for settled in [set, setup().column("org", "")] {
        assert_eq!(settled.read("2,a,GET,/\n1,a,GET,/").format(), "gateway");
    }
    Setup::default().column("clinet", "tenant").refuses(log, &["`clinet`", "`client`"]);
}

#[test]
fn so_do_paths_methods_clients_and_durations_that_no_row_has() {
    for name in ["path", "method", "client", "durationMs"] {
        let log = "timestampMs,path,method,durationMs\n1,,,";
        Setup::showing(&[name]).refuses(log, &[&format!("`--column {name}=`")]);
        assert_eq!(Setup::showing(&[name]).column(name, "").read(log).rows.len(), 1);
    }
}

#[test]
fn an_optional_method_does_only_if_it_stands_under_an_unknown_name() {
    let setup =
        || Setup { needs: tokenweir_logs::Needs::new().optional("method"), ..Setup::default() };
    for log in
        ["timestampMs,client,Action\n1,a,POST", r#"{"timestampMs":1,"client":"a","act":"PUT"}"#]
    {
        setup().refuses(log, &["`--column method=NAME`"]);
        assert_eq!(setup().column("method", "").read(log).rows.len(), 1);
    }
    assert_eq!(setup().read("timestampMs,client,note\n1,a,POSTED").rows.len(), 1);
}

#[test]
fn so_do_durations_with_no_unit_but_only_if_they_are_needed() {
    let log = "timestampMs,client,latency\n1,a,3";
    Setup::showing(&["durationMs"]).refuses(log, &["`latency`", "--duration-unit s"]);
    let in_seconds =
        Setup::showing(&["durationMs"]).with(|it| it.duration_unit = Some(TimeUnit::Seconds));
    assert_eq!(in_seconds.read(log).rows, ["1|a|||3000"]);
    assert_eq!(read(log).rows, ["1|a||"]);
}

#[test]
fn so_do_templates_in_place_of_paths() {
    for (field, flag) in [
        (r#""resourcePath":"/users/{userId}""#, "path=resourcePath"),
        (r#""routeKey":"GET /users/{userId}""#, "request=routeKey"),
    ] {
        let log = format!(r#"{{"timestampMs":1,"ip":"192.0.2.1",{field}}}"#);
        Setup::showing(&["path"]).refuses(&log, &["$context.path", flag]);
        let (attribute, column) = flag.split_once('=').unwrap();
        assert!(
            Setup::showing(&["path"]).column(attribute, column).read(&log).rows[0]
                .ends_with("{userId}")
        );
        assert_eq!(read(&log).rows.len(), 1);
    }
}

#[test]
fn the_path_that_was_asked_for_counts_before_a_rewritten_one() {
    let log = r#"{"timestampMs":1,"client":"a","request":"GET /shop HTTP/1.1","request_method":"GET","uri":"/index.php"}"#;
    assert_eq!(read(log).rows, ["1|a|GET|/shop"]);
}

#[test]
fn what_a_spreadsheet_has_lost_stops_even_a_run_that_skips_bad_rows() {
    for log in [
        "time,client\n2026-01-31 10:00:00,4.10023E+14",
        "time;user\n1769853600;4,1E+12",
        "time,client\n15:01.1,a",
    ] {
        Setup::default().skipping().refuses(log, &["line 2", "spreadsheet", "export"]);
    }
}

#[test]
fn columns_of_one_name_must_agree() {
    assert_eq!(read("timestampMs,user,user\n1,a,a").rows, ["1|a||"]);
    refuses("timestampMs,user,user\n1,a,a\n2,a,b", &["line 3", "`user`", "rename"]);
}

const COMBINED: &str =
    r#"10.0.0.1 - - [31/Jan/2026:10:00:00 +0000] "GET /a HTTP/1.1" 200 5 "-" "demo""#;

#[test]
fn the_servers_own_address_at_the_end_of_a_row_is_not_a_forwarded_one() {
    assert_eq!(clients(&Setup::default(), &format!("{COMBINED} 10.2.2.2")), ["10.0.0.1"]);
}

#[test]
fn the_spaces_of_a_forwarded_list_in_a_w3c_log_are_decoded() {
    let head = "#Fields: date time c-ip X-Forwarded-For\n2026-01-31 10:00:00 10.0.0.1 203.0.113.9,";
    for space in ["+", "%20"] {
        assert_eq!(clients(&Setup::default(), &format!("{head}{space}10.0.0.7")), ["203.0.113.9"]);
    }
}

#[test]
fn kongs_address_is_resolved_and_an_apps_key_counts_even_on_a_401() {
    let kong = r#"{"started_at":1769853600000,"latencies":{"request":3},"client_ip":"203.0.113.9","request":{"headers":{"x-forwarded-for":"192.0.2.1"}}}"#;
    assert_eq!(clients(&Setup::showing(&["client"]), kong), ["203.0.113.9"]);
    assert_eq!(
        clients(&Setup::default(), "timestampMs,apiKey,ip,status\n1,k,192.0.2.1,401"),
        ["k"]
    );
}

#[test]
fn a_duration_that_is_not_nginxs_moves_no_row() {
    for field in [r#""requestTime":20"#, r#""requestTime":20.5"#, r#""request_time":100"#] {
        assert_eq!(
            read(format!(r#"{{"time":"2026-01-31T10:00:00.250Z","client":"a",{field}}}"#)).rows,
            ["250|a||"]
        );
    }
    Setup::default()
        .column("durationMs", "extra1")
        .refuses(format!("{COMBINED} 5.100"), &["--duration-unit"]);
}

#[test]
fn templates_in_any_column_stop_the_run_unless_they_are_rare() {
    let log = |templates, others| {
        format!("{}\n", COMBINED.replace("/a", "/users/{userId}")).repeat(templates)
            + &format!("{COMBINED}\n").repeat(others)
    };
    Setup::showing(&["path"]).refuses(log(10, 10), &["$context.path"]);
    assert_eq!(Setup::showing(&["path"]).read(log(2, 98)).rows.len(), 100);
}

#[test]
fn envoys_tcp_connections_are_no_requests_and_its_rows_may_lack_an_address() {
    let row = |request| {
        format!(
            r#"[2026-01-31T10:00:00.000Z] "{request}" 200 - 0 87 6 5 "-" "demo" "r" "shop" "10.0.0.9:80""#
        ) + "\n"
    };
    let log = row("- - -") + &row("GET /a HTTP/1.1");
    assert_eq!(read(&log).rows, ["0|all|GET|/a"]);
    Setup::showing(&["client"]).refuses(&log, &["`--column client=`"]);
}

#[test]
fn a_line_that_syslog_says_was_repeated_counts_each_time() {
    let prefix = "Jan 31 10:00:00 web nginx:";
    let log = format!(
        "{prefix} {COMBINED}\n{prefix} message repeated 19 times: [ {COMBINED}]\n{prefix} {COMBINED}"
    );
    assert_eq!(read(log).rows, ["0|10.0.0.1|GET|/a"; 21]);
}

#[test]
fn the_second_round_of_an_hour_lasts() {
    let log = "time,client\n2026-10-25 02:58:00,a\n2026-10-25 02:01:00,b\n2026-10-25 02:59:00,c";
    let in_berlin = Setup::default().with(|it| it.time_zone = Some("Europe/Berlin".into()));
    assert_eq!(clients(&in_berlin, log), ["a", "b", "c"]);
}
