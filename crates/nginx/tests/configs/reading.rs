//! Syntax, includes, errors, warnings and edits.

use std::fs;

use tokenweir_core::{Checked, ConfigReader};
use tokenweir_nginx::{Amounts, Disk, NginxConfig, Unfollowed, is_nginx, only_limits};

use crate::{ZONES, check, policy};

/// Checks the first of some files.
fn check_files(files: &[(&str, &str)]) -> Checked {
    let folder = tempfile::tempdir().expect("a folder can be made");
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.with_file_name(""))
            .and(fs::write(path, text))
            .expect("it can be written");
    }
    let disk = Disk::beside(&folder.path().join(files[0].0));
    tokenweir_nginx::check(&ConfigReader::new(), files[0].1.as_bytes(), &disk, Unfollowed::Refuse)
}

fn resources(checked: Checked) -> Vec<String> {
    let policy = checked.into_policy().unwrap_or_else(|error| panic!("{error}"));
    policy.resource_names().map(String::from).collect()
}

#[test]
fn other_configs_and_logs_are_not_taken_for_nginx() {
    for other in [
        "",
        "plan=a capacity=1 refill=1;",
        "plan = a;",
        "plan a",
        "{}",
        "// a;\n{\n}",
        "time;client;\n",
    ] {
        assert!(!is_nginx(other.as_bytes()), "{other}");
    }
    for config in ["\u{feff}# a\nuser www; # b", "events{}", "server\n{\n}", "location = /a {}"] {
        assert!(is_nginx(config.as_bytes()), "{config}");
    }
}

#[test]
fn quotes_comments_and_lua_hide_what_is_in_them() {
    let config = format!(
        r#"{ZONES} add_header A "}} limit_req zone=none; \" # {{"; # location /no {{
        content_by_lua_block {{ local a = {{ "}}", '\'}}', [==[ ]] }} ]==] }} -- }} it's
            --[[ }} ]] }}
        location "/a b" {{ limit_req 'zone=a'; }} location ~ "^/c{{2}};" {{ }} location=/d {{ }} location =/e#f {{ }}"#
    );
    assert_eq!(
        resources(check(&config)),
        ["server = /e#f", "server ~ ^/c{2};", "server /a b", "server"]
    );
}

#[test]
fn includes_are_read_in_order_from_files_or_from_a_dump() {
    let main = format!("http {{ {ZONES} include conf.d/*.conf; include none/*; }}");
    let files = [
        ("nginx.conf", &*main),
        ("conf.d/b.conf", "server { server_name b; include /etc/nginx/limit; }"),
        ("conf.d/a.conf", "server { server_name a; include limit; }"),
        ("conf.d/.hidden.conf", "}"),
        ("limit", "\nlimit_req zone=a;"),
    ];
    let file = |(name, text): &(&str, &str)| {
        format!("# configuration file /etc/nginx/{name}:\n{text}\n\n")
    };
    let dump = format!(
        "nginx: the configuration file x syntax is ok\n{}",
        String::from_iter(files.iter().map(file))
    );
    for checked in [check_files(&files), check(&dump)] {
        let no_burst = checked.warnings().iter().filter(|it| it.message().contains("burst"));
        let places: Vec<_> =
            no_burst.map(|it| (it.file().unwrap().ends_with("/limit"), it.line())).collect();
        assert_eq!(places, [(true, 2)]);
        assert_eq!(resources(checked), ["a", "b"]);
    }
}

#[test]
fn bad_includes_are_errors() {
    let wide = "include c;".repeat(400);
    for (files, cause) in [
        (&[("a", "include b;"), ("b", "include ./b;")][..], "leads back here"),
        (&[("a", "include b;")], "cannot read"),
        (&[("a", "include b;"), ("b/c", "")], "not a regular file"),
        (&[("a", &"include b;".repeat(400)), ("b", &wide), ("c", "")], "limit of 100,000"),
    ] {
        let checked = check_files(files);
        assert!(checked.errors()[0].message().contains(cause), "{:?}", checked.errors());
    }
}

#[test]
fn errors_have_a_line_and_a_cause() {
    let deep = "location / {".repeat(100);
    for (line, cause) in [
        ("server {", "no closing"),
        ("}", "closes no block"),
        ("root 'a;", "never closed"),
        ("root a", "no `;`"),
        ("root a limit_req zone=a;", "no `;`"),
        (&deep, "limit of 64"),
        ("include sites/*;", "no files are read here"),
        ("limit_req zone=c;", "defines the zone `c`"),
        ("limit_conn a 1;", "no `limit_conn_zone`"),
        ("limit_req zone=a burst=0;", "from 1 to"),
        ("limit_req zone=a nodeley;", "not a parameter"),
        ("limit_req zone=a; limit_req zone=a;", "already uses"),
        ("limit_req_zone $uri zone=c:1m rate=5r/h;", "whole number"),
        ("limit_req_zone $uri zone=a:1m rate=5r/s;", "defined twice"),
        ("location /a {} location /a {}", "defined twice"),
        ("location /a { location /b {} }", "cannot be inside"),
        ("if ($a) { limit_req zone=a; }", "only in `http`"),
        ("map $k $k { a b; } limit_req_zone $k zone=c:1m; limit_req zone=c;", "depends on itself"),
    ] {
        let checked = check(&format!("{ZONES}{line}"));
        let error = checked.errors().first().unwrap_or_else(|| panic!("{line} is taken"));
        assert!(error.line() == 2 && error.message().contains(cause), "{line}: {error}");
    }
    assert!(check(&"root a;\n".repeat(5 << 20)).errors()[0].message().contains("32 MiB"));
}

#[test]
fn the_classic_mistakes_get_warnings() {
    let checked = check(
        "limit_req_zone $uri zone=unused:1m rate=30r/m;
        limit_req_zone $uri zone=slow:1m rate=1r/m;
        limit_req_zone $uri zone=site:1m rate=9r/s;
        limit_req zone=site burst=5;
        location /a { limit_req zone=slow; }
        location /b { limit_req zone=site burst=1; return 204; }
        geo $key { default $binary_remote_addr; }",
    );
    let causes = [
        (1, "nothing uses"),
        (2, "62.5 s"),
        (4, "503"),
        (5, "inherits none"),
        (5, "no `burst`"),
        (6, "never applies"),
        (7, "plain text"),
    ];
    assert_eq!(checked.warnings().len(), causes.len(), "{:?}", checked.warnings());
    for (warning, (line, cause)) in checked.warnings().iter().zip(causes) {
        assert!(warning.line() == line && warning.message().contains(cause), "{warning}");
    }
}

#[test]
fn new_numbers_go_into_the_lines_as_they_are_written() {
    let policy = policy(&format!(
        "{ZONES}limit_conn_zone $uri zone=c:1m;\r\n\tlimit_conn c 1; limit_req zone=a nodelay; # why\r\n\
         location /b {{ limit_req burst=5 zone=b; }}\n"
    ));
    let requests = |rate, per_ms, burst| Amounts::Requests { rate, per_ms, burst };
    let zones = [
        ("a", requests(1, 1000, 7)),
        ("b", requests(30, 60_000, 0)),
        ("c", Amounts::Connections(4)),
    ];
    let lines = NginxConfig::of(&policy).unwrap().changed_lines(&zones);
    let first = ZONES.trim_end().replace("b:1m rate=1r/s", "b:1m rate=30r/m");
    assert_eq!(
        Vec::from_iter(lines.iter().map(|it| (it.place.line, &*it.text))),
        [
            (1, &*first),
            (3, "\tlimit_conn c 4; limit_req zone=a burst=7 nodelay; # why"),
            (4, "location /b { limit_req zone=b; }")
        ]
    );
}

#[test]
fn what_is_shared_decides_the_same_and_has_no_passwords() {
    let config = "# hunter2
        map $http_token $admin { hunter2 1; } geo $far { default 1; } map $far $key { 1 $remote_addr; }
        limit_req_zone $key zone=z:1m rate=1r/s; upstream app { server hunter2; }
        server { listen 80; ssl_password_file hunter2; set $other hunter2;
            location /a/ { limit_req zone=z burst=2; proxy_pass http://me:hunter2@app; proxy_set_header A hunter2; }
            location /b { if ($http_token = hunter2) { return 200 hunter2; } rewrite ^ /c?hunter2 break; }
            location /c { content_by_lua_block { hunter2 } return 302 /hunter2; } }";
    let shared = only_limits(config);
    assert!(!shared.contains("hunter2"), "{shared}");
    let [whole, cut] =
        [config, &shared].map(|it| NginxConfig::of(&policy(it)).unwrap().to_json().to_owned());
    assert_eq!(whole, cut);
}
