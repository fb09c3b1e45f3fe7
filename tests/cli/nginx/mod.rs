//! nginx configs, in each command.

#[cfg(target_os = "linux")]
mod random;
#[cfg(target_os = "linux")]
mod real;

use serde_json::json;

use crate::Folder;

const CONFIG: &str =
    "limit_req_zone $binary_remote_addr zone=api:1m rate=1r/s; limit_req_status 429;
server {
    location /api/ { include limit; }
    location /old/ { rewrite ^/old/(.*) /api/$1 last; }
}";

fn folder(paths: &[&str]) -> Folder {
    let row = |(second, path): (usize, &&str)| {
        // nginx limits by the address that connected, whatever the header says.
        format!(
            "10.0.0.1 - - [02/Mar/2026:10:00:00 +0000] \"GET {path} HTTP/1.1\" 200 1 \"-\" \"-\" \"192.0.2.{second}\"\n"
        )
    };
    (Folder::new().with("nginx.conf", CONFIG).with("limit", "limit_req zone=api burst=1 nodelay;"))
        .with("access.log", String::from_iter(paths.iter().enumerate().map(row)))
}

#[test]
fn a_run_stops_only_if_a_row_could_meet_what_cannot_be_followed() {
    let report = folder(&["/api/a"; 3]).run("replay nginx.conf access.log --format json").json();
    assert_eq!((&report["rateLimited"], report.get("unfollowed")), (&json!(1), None));

    let folder = folder(&["/api/a", "/old/a", "/old/b"]);
    for command in ["replay nginx.conf", "diff nginx.conf nginx.conf", "tune --config nginx.conf"] {
        let ran = folder.run(&format!("{command} access.log"));
        ran.is_refused_with(&["nginx.conf:4 (2 rows)", "--allow-unfollowed"]);
        let ran = folder.run(&format!("{command} access.log --allow-unfollowed"));
        assert!(ran.status == 0 && ran.err.contains("2 rows could meet"), "{ran:?}");
    }
    let report = folder.run("replay nginx.conf access.log --allow-unfollowed --format json").json();
    assert_eq!(report["unfollowed"]["rows"], 2);
}

#[test]
fn convert_and_test_need_the_flag_whatever_the_requests() {
    let folder = folder(&["/api/a"; 3]);
    folder.run("convert nginx.conf").is_refused_with(&["nginx.conf:4:", "--allow-unfollowed"]);
    folder.run("test nginx.conf log.csv").is_refused_with(&["nginx.conf:4:"]);
    let policy = folder.run("convert nginx.conf --allow-unfollowed").out;
    let folder = folder.with("policy.json", policy);
    let report = folder.run("diff nginx.conf policy.json access.log --format json").json();
    assert_eq!((&report["newlyDenied"], &report["newlyAllowed"]), (&json!(0), &json!(0)));
}

#[test]
fn errors_and_tuned_lines_name_the_included_file() {
    let folder = folder(&["/api/a"; 5]);
    let report = folder.run("tune access.log --config nginx.conf --format json").json();
    assert_eq!(report["config"], "# limit:1\nlimit_req zone=api burst=4 nodelay;\n");
    folder
        .with("limit", "\nlimit_req zone=apy;")
        .run("check nginx.conf")
        .is_refused_with(&["limit:2:1", "did you mean `api`?"]);
}

#[test]
fn a_key_that_is_made_of_a_secret_is_not_shown() {
    let config = "map $http_x_api_key $who { default $http_x_api_key; } limit_req_zone $who zone=z:1m rate=1r/s; limit_req zone=z;";
    let log = "msec,remote_addr,request_uri,http_x_api_key\n1772445600.001,192.0.2.1,/,sk_live_0123456789abcdef\n";
    let ran = Folder::new()
        .with("nginx.conf", config)
        .with("a.csv", log)
        .run("tune a.csv --config nginx.conf");
    assert!(ran.out.contains("sk_l…") && !ran.out.contains("0123456789"), "{ran:?}");
}
