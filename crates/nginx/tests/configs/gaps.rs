//! What cannot be followed is found, with the requests that could meet it.

use tokenweir_core::{ConfigReader, Gateway};
use tokenweir_nginx::{NginxConfig, NoFiles, Unfollowed};

use crate::{ZONES, policy, with_request};

const PHP: &str = r"location ~ \.php$ { limit_req zone=a; fastcgi_pass app; }";
const API: &str = "location /api/ { limit_req zone=a; proxy_pass http://app; }";

#[test]
fn a_gap_has_its_line_and_its_requests() {
    let keyed =
        "limit_req_zone $key zone=k:1m rate=1r/s; location /k { limit_req zone=k; empty_gif; }";
    for (first, second, meets, does_not) in [
        (API, "rewrite ^/old/(.*) /api/$1 break;", "/old/a", "/api/a"),
        (API, "if ($request_method = POST) { return 405; }", "/ method=POST", "/"),
        (API, "if ( $http_x_a !~* ^b ) { return 403; }", "/", "/ http_x_a=B"),
        (API, "location /a { if (-f $request_filename) { rewrite ^ /api/ last; } }", "/a", "/b"),
        (API, "location /a { try_files $uri /api/x?$args; }", "/a", "/api/"),
        (API, "location /a { auth_request /api/check; }", "/a", "/b"),
        (API, "error_page 502 /api/sorry;", "/ status=502", "/ status=200"),
        (API, "location ~ ^/api/(?!public) { }", "/api/public", "/b"),
        (API, "merge_slashes off;", "//api/", "/api/"),
        (API, "location /a { rewrite_by_lua_block { ngx.exec('/api/') } }", "/a", "/b"),
        ("limit_req zone=a; location /b { return 204; }", "rewrite ^/a /b;", "/a", "/b"),
        (PHP, "index index.php;", "/blog/", "/blog/a.png"),
        ("location @app { limit_req zone=a; }", "location /a { try_files $uri @app; }", "/a", "/b"),
        (
            "location /f { internal; limit_req zone=a; }",
            "location /a { proxy_pass http://app; }",
            "/a",
            "/b",
        ),
        (keyed, "set_by_lua_block $key { return '}' }", "/k", "/b"),
        (keyed, "js_set $key main.key;", "/k", "/b"),
        (keyed, r"map $http_a $key { ~^(\d+), $1; }", "/k http_a=1,2", "/k http_a=b"),
        (keyed, r"map $http_a $key { ~(?<!x)b one; }", "/k http_a=b", "/k http_a=c"),
        (keyed, "geo $http_a $key { default 1; }", "/k", "/b"),
        (
            "server { listen 80; limit_req zone=a; }",
            "server { listen 81; }",
            "/",
            "/ server_port=80",
        ),
    ] {
        let text = format!("{ZONES}{first}\n{second}");
        let policy = policy(&text);
        let config = NginxConfig::of(&policy).unwrap();
        assert_eq!(Vec::from_iter(config.gaps().iter().map(|it| it.place.line)), [3], "{second}");
        let mut probe = Gateway::new(config.probe().unwrap().clone());
        let mut is_met = |written| {
            !with_request(0, written, |it| probe.handle_explained(it))
                .unwrap()
                .resources()
                .is_empty()
        };
        assert_eq!((is_met(meets), is_met(does_not)), (true, false), "{second}");

        let live = tokenweir_nginx::check(
            &ConfigReader::new(),
            text.as_bytes(),
            &NoFiles,
            Unfollowed::Refuse,
        );
        assert_eq!(live.errors()[0].line(), 3, "{second}");
    }
}

#[test]
fn what_has_no_bearing_on_a_limit_is_no_gap() {
    for config in [
        "limit_req zone=a; rewrite ^/a /b last; location / { try_files $uri /index.php; }",
        "location /a { limit_req zone=a; rewrite ^/a/(.*) /$1 break; proxy_pass http://app; }",
        "location /a { limit_req zone=a; try_files $uri @b; } location @b { limit_req zone=b; }",
        "location /a { limit_req zone=a; if ($http_origin) { add_header X 1; } }",
        "location /a { limit_req zone=a; } location / { if ($arg_a) { return 403; } }",
        "location /a { limit_req zone=a; } error_page 500 /50x.html; set $other 1;",
        "server { listen 80; if ($host) { return 301 /; } return 404; } server { listen 443; limit_req zone=a; }",
    ] {
        let policy = policy(&format!("{ZONES}{config}"));
        let gaps = NginxConfig::of(&policy).unwrap().gaps();
        assert!(gaps.is_empty(), "{config}: {gaps:?}");
    }
}
