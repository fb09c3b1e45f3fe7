//! The attributes that conditions test, under each server's own names.

use crate::Setup;

const ATTRIBUTES: [&str; 4] = ["userAgent", "referer", "status", "host"];

#[test]
fn each_server_gives_the_user_agent_the_referer_the_status_and_the_host() {
    let time = r#""time":"2026-01-31T10:00:00Z""#;
    let json = [
        r#""http_user_agent":"Bot/1","http_referer":"/r","status":"404","host":"shop""#,
        r#""status":404,"request":{"host":"shop","headers":{"User-Agent":["Bot/1"],"Referer":["/r"]}}"#,
        r#""request_User-Agent":"Bot/1","request_Referer":"/r","DownstreamStatus":404,"RequestHost":"shop""#,
        r#""hostname":"pod","res":{"statusCode":404},"req":{"headers":{"user-agent":"Bot/1","referer":"/r","host":"shop"}}"#,
        r#""ClientRequestUserAgent":"Bot/1","ClientRequestReferer":"/r","EdgeResponseStatus":404,"ClientRequestHost":"shop""#,
        r#""user_agent":{"original":"Bot/1"},"http":{"request":{"referrer":"/r"},"response":{"status_code":404}},"url":{"domain":"shop"}"#,
    ];
    let text = [
        r#"shop:443 192.0.2.1 - - [31/Jan/2026:10:00:00 +0000] "GET / HTTP/1.1" 404 5 "/r" "Bot/1""#,
        "#Fields: date time c-ip cs(User-Agent) cs(Referer) sc-status cs-host\n2026-01-31 10:00:00 192.0.2.1 Bot/1 /r 404 shop",
        "Time,IP,User Agent,Referrer,Status Code,Host\n2026-01-31T10:00:00Z,192.0.2.1,Bot/1,/r,404,shop",
    ];
    let json = json.map(|fields| format!(r#"{{{time},"ip":"192.0.2.1",{fields}}}"#));
    for log in json.iter().map(String::as_str).chain(text) {
        let row = &Setup::showing(&ATTRIBUTES).read(log).rows[0];
        assert!(row.contains("|Bot/1|/r|404|shop"), "{row} from {log}");
    }
}

#[test]
fn a_pattern_gives_them_and_a_dash_is_no_user_agent() {
    let log = r#"192.0.2.1 [31/Jan/2026:10:00:00 +0000] shop 404 "/r" "Bot/1"
192.0.2.1 [31/Jan/2026:10:00:00 +0000] shop 200 "-" "-""#;
    for pattern in [
        r#"$remote_addr [$time_local] $host $status "$http_referer" "$http_user_agent""#,
        r#"%h %t %v %>s "%{Referer}i" "%{User-Agent}i""#,
    ] {
        let setup = Setup::showing(&ATTRIBUTES).with(|it| it.log_pattern = Some(pattern.into()));
        let want = ["0|192.0.2.1|||Bot/1|/r|404|shop", "0|192.0.2.1|||||200|shop"];
        assert_eq!(setup.read(log).rows, want, "{pattern}");
    }
}

#[test]
fn a_column_of_the_attributes_own_name_comes_first() {
    let log = "time,ip,agent,user_agent\n2026-01-31T10:00:00Z,192.0.2.1,filebeat,Bot/1";
    assert_eq!(Setup::showing(&["userAgent"]).read(log).rows, ["0|192.0.2.1|||Bot/1"]);
}

#[test]
fn a_user_agent_gets_back_the_spaces_that_iis_and_cloudfront_encode() {
    for row in [
        "2026-01-31 10:00:00 192.0.2.1 A/5+(bot;++http://a.example)",
        "2026-01-31\t10:00:00\t192.0.2.1\tA/5%20(bot;%2520+http://a.example)",
        "2026-01-31 10:00:00 192.0.2.1 \"A/5 (bot; +http://a.example)\"",
    ] {
        let log = format!("#Fields: date time c-ip cs(User-Agent)\n{row}");
        let rows = Setup::showing(&["userAgent"]).read(log).rows;
        assert_eq!(rows, ["0|192.0.2.1|||A/5 (bot; +http://a.example)"]);
    }
}

#[test]
fn a_load_balancers_status_is_its_own_and_not_its_targets() {
    let log = r#"2026-01-31T10:00:00.000000Z lb 192.0.2.1:1 10.0.0.1:80 0.0 0.0 0.0 504 200 0 5 "GET http://shop:80/ HTTP/1.1" "Bot/1" - -"#;
    let rows = Setup::showing(&["status", "userAgent"]).read(log).rows;
    assert_eq!(rows, ["0|192.0.2.1|GET|/|504|Bot/1"]);
}
