//! What a config makes of requests.

use serde_json::Value;
use tokenweir_core::{Gateway, Policy, Request};
use tokenweir_nginx::NginxConfig;

use crate::{ZONES, policy, with_request};

#[test]
fn verdicts_are_those_that_nginx_recorded() {
    for case in 1..=4 {
        let read = |ending| {
            let path =
                format!("{}/tests/configs/recorded/{case}.{ending}", env!("CARGO_MANIFEST_DIR"));
            std::fs::read_to_string(path).unwrap()
        };
        let original = policy(&read("conf"));
        let config = NginxConfig::of(&original).unwrap();
        assert!(config.gaps().is_empty(), "{:?}", config.gaps());
        let mut gateway = Gateway::new(Policy::parse(config.to_json()).unwrap());
        for line in read("jsonl").lines() {
            let row: Value = serde_json::from_str(line).unwrap();
            let get = |name: &str| row[name].as_str().unwrap();
            let others = [("userAgent", get("http_user_agent")), ("host", get("host"))];
            let request = Request::at(get("msec").replace('.', "").parse().unwrap());
            let request = request.ip(get("remote_addr")).method(get("request_method"));
            let decision =
                gateway.handle(&request.path(get("request_uri")).attributes(&others)).unwrap();
            let verdict = match (decision.allowed(), decision.delay_ms()) {
                (false, _) => "REJECTED",
                (true, 0) => "PASSED",
                (true, _) => "DELAYED",
            };
            let recorded = Some(get("limit_req_status")).filter(|it| it.len() > 1);
            assert_eq!(verdict, recorded.unwrap_or("PASSED"), "case {case}: {line}");
        }
    }
}

/// For each request, its delay, or the zones that reject it or would.
fn verdicts(config: &str, requests: &[(u64, &str)]) -> Vec<String> {
    let mut gateway = Gateway::new(policy(config));
    let verdict = |&(time, written): &(u64, &str)| {
        let decision = with_request(time, written, |it| gateway.handle(it)).expect("it is valid");
        match (decision.rule(), Vec::from_iter(decision.shadow_denied())) {
            (Some(zone), _) => zone.to_owned(),
            (None, dry) if !dry.is_empty() => format!("dry {}", dry.join(" ")),
            _ => decision.delay_ms().to_string(),
        }
    };
    requests.iter().map(verdict).collect()
}

#[test]
fn waits_are_rounded_down() {
    let config = "limit_req_zone all zone=z:1m rate=7r/m; limit_req zone=z burst=3 delay=1;";
    let requests = [(0, "/"), (0, "/"), (0, "/"), (100, "/"), (100, "/")];
    assert_eq!(verdicts(config, &requests), ["0", "0", "8620", "17146", "z"]);
}

#[test]
fn a_dry_run_keeps_the_same_accounts() {
    let config = format!(
        "{ZONES} location /a {{ limit_req zone=a; }} location /b {{ limit_req zone=b; }}
        location /dry {{ limit_req zone=a; limit_req zone=b; limit_req_dry_run on; }}"
    );
    let requests = [(0, "/a"), (0, "/dry"), (0, "/b"), (1000, "/dry"), (1000, "/b")];
    assert_eq!(verdicts(&config, &requests), ["0", "dry a", "0", "0", "b"]);
}

#[test]
fn connections_are_counted_after_requests_are_charged() {
    let config = format!(
        "{ZONES} limit_conn_zone $binary_remote_addr zone=c:1m; limit_conn c 2;
        limit_req zone=a burst=1 nodelay; location /one {{ limit_conn c 1; }}"
    );
    let requests = [(0, "/"), (0, "/one"), (0, "/"), (0, "/one"), (1000, "/"), (9000, "/")];
    assert_eq!(verdicts(&config, &requests), ["0", "c", "a", "a", "0", "c"]);
}

#[test]
fn a_key_is_its_variables_joined_and_an_empty_one_is_not_limited() {
    let config = "limit_req_zone $http_a${arg_b} zone=z:1m rate=1r/s; limit_req zone=z;";
    let requests = [(0, "/?b=23 http_a=1"), (0, "/?B=3 http_a=12"), (0, "/"), (0, "/?c=1")];
    assert_eq!(verdicts(config, &requests), ["0", "z", "0", "0"]);
}

#[test]
fn servers_are_chosen_by_port_and_name() {
    let config = format!(
        "{ZONES} server {{ listen 80; server_name shop.example; return 301 https://$host; }}
        server {{ listen 443 ssl; server_name shop.example; limit_req zone=a; }}
        server {{ listen [::]:443 default_server; server_name *.example; limit_req zone=b; }}"
    );
    let requests = [
        "/ host=Shop.Example:443",
        "/ host=shop.example server_port=80",
        "/ host=shop.example server_port=443",
        "/ host=elsewhere",
        "/ host=www.example",
    ];
    assert_eq!(verdicts(&config, &requests.map(|it| (0, it))), ["0", "0", "a", "0", "b"]);
}

#[test]
fn each_of_very_many_locations_is_found() {
    let location = |n| match n % 5 {
        0 => format!("location ~ ^/{n}/\\d+$ {{ limit_req zone=b; }}\n"),
        1 => format!("location ^~ /{n}/ {{ limit_req zone=b; }}\n"),
        _ => format!("location /{n}/ {{ limit_req zone=a burst={n}; proxy_pass http://app; }}\n"),
    };
    let config = format!("{ZONES}{}", String::from_iter((0..5000).map(location)));
    let requests = [(0, "/4999/"), (0, "/4999"), (0, "/4999/"), (0, "/4995/7"), (0, "/4996/")];
    assert_eq!(verdicts(&config, &requests), ["0", "0", "1000", "0", "b"]);
}
