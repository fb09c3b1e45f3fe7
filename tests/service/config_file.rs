//! A config in a file: reloads, and edits over HTTP.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use serde_json::json;
use tokenweir_tests::{Signal, wait_until};

use crate::support::{AS_ADMIN, Folder, Service, daily, race};

#[test]
fn a_changed_file_is_taken_up_and_usage_survives() {
    let service = Service::of(&daily(10));
    service.check(json!({ "client": "a", "cost": 8 }));
    service.folder.write("config", &daily(20));
    wait_until("the new limit is in force", || service.level("a") == (12, 20));
}

#[test]
fn a_bad_an_empty_and_a_missing_file_are_reported_and_the_old_config_stays() {
    let mut service = Service::of(&daily(10));
    service.folder.write("config", &daily(10).replace("limit", "limt"));
    service.process.wait_for_output("is not a field of");
    service.admin("PUT /v1/config/clients/a", "{}").expect_problem(409, "not in force");
    let in_force = service.admin("GET /v1/config", "");
    let headers = [AS_ADMIN, ("if-match", in_force.header("etag"))];
    service.send("PUT /v1/config", &headers, "{}").expect_problem(409, "`If-Match: *`");
    service.folder.write("config", "");
    service.process.wait_for_output("the config is empty");
    fs::remove_file(service.folder.path("config")).unwrap();
    service.process.wait_for_output("cannot read config");
    wait_until("the metric says so", || service.metric("config_is_current") == 0);
    assert_eq!(service.level("a"), (10, 10));
    assert_eq!(service.admin("GET /v1/config", "").text, daily(10));

    service.folder.write("config", &daily(30));
    wait_until("all is well", || {
        service.level("a") == (30, 30) && service.metric("config_is_current") == 1
    });
}

#[test]
fn a_config_that_limits_nothing_is_refused_unless_it_says_so() {
    let mut service = Service::of(&daily(10));
    for blank in ["", " \n", "# Plans plan=p capacity=3 refill=1", r#"{"rules": {}}"#] {
        let said = Folder::with(blank).refusal("--config config");
        assert!(said.contains("no plan, rule or resource"), "{said}");
        service.admin("PUT /v1/config", blank).expect_problem(422, "no plan, rule or resource");
    }
    service.folder.write("config", "# Plans");
    service.process.wait_for_output("no plan, rule or resource");
    assert_eq!(service.level("a"), (10, 10));
    assert_eq!(Service::of("{}\n").check(json!({}))["allowed"], true);
}

#[test]
fn a_swap_of_links_as_kubernetes_makes_it_is_seen() {
    let folder = Folder::with("");
    let publish = |version: &str, limit| {
        fs::create_dir(folder.path(version)).unwrap();
        folder.write(&format!("{version}/policy.json"), &daily(limit));
        symlink(version, folder.path("..data_tmp")).unwrap();
        fs::rename(folder.path("..data_tmp"), folder.path("..data")).unwrap();
    };
    publish("..1", 10);
    symlink("..data/policy.json", folder.path("policy.json")).unwrap();
    let service = folder.serve("--config policy.json");
    publish("..2", 20);
    wait_until("the new limit is in force", || service.level("a") == (20, 20));

    service.admin("PUT /v1/config", &daily(30)).expect(200);
    assert!(folder.path("policy.json").is_symlink());
    assert_eq!(folder.read("..2/policy.json"), daily(30));
}

#[test]
fn sighup_reads_the_file_again() {
    let mut service = Service::of(&daily(10));
    service.process.signal(Signal::HUP);
    service.process.wait_for_output("reading the config again");
    assert_eq!(service.level("a"), (10, 10));
}

#[test]
fn an_edit_is_validated_written_and_in_force_when_it_is_answered() {
    let service = Service::of(&daily(10));
    let (folder, mode) = (&service.folder, 0o100_664);
    fs::set_permissions(folder.path("config"), Permissions::from_mode(mode)).unwrap();

    let refused = service.admin("PUT /v1/config", &daily(10).replace("1d", "soon"));
    assert_eq!(refused.expect_problem(422, "soon").json()["errors"][0]["line"], 4);
    service.admin("PUT /v1/config", "").expect_problem(422, "is empty");
    service
        .admin("PUT /v1/config/rules/daily", r#"{"kind": "guess"}"#)
        .expect_problem(422, "guess");
    service.admin("PUT /v1/config/clients/a", r#"{}, "b": {}"#).expect(422);
    service.admin("DELETE /v1/config/rules/daily", "").expect_problem(422, "`daily`");
    service.admin("DELETE /v1/config/rules/other", "").expect_problem(404, "`other`");
    service.admin("GET /v1/config/versions", "").expect_problem(404, "--config-db");
    assert_eq!(folder.read("config"), daily(10));

    let rule = service.admin("GET /v1/config/rules/daily", "").text;
    service.admin("PUT /v1/config/rules/daily", &rule.replace("10", "20")).expect(200);
    assert_eq!((folder.read("config"), service.level("a")), (daily(20), (20, 20)));
    assert_eq!(fs::metadata(folder.path("config")).unwrap().permissions().mode(), mode);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), ["config", "state"].len());
}

#[test]
fn if_match_stops_a_lost_update() {
    let service = Service::of(&daily(10));
    let put = |etag: &str, limit| {
        service.send("PUT /v1/config", &[AS_ADMIN, ("if-match", etag)], &daily(limit))
    };
    service.send("PUT /v1/config", &[AS_ADMIN], &daily(20)).expect_problem(428, "If-Match");
    let first = service.admin("GET /v1/config", "");
    let second = put(first.header("etag"), 20).expect(200);
    put(first.header("etag"), 30).expect_problem(412, "has changed");

    service.folder.write("config", &daily(40));
    put(second.header("etag"), 50).expect(412);
    assert_eq!(service.folder.read("config"), daily(40));
}

#[test]
fn racing_edits_of_entries_are_all_kept() {
    let service = Service::of(&daily(10));
    race(16, |n| service.admin(&format!("PUT /v1/config/clients/c{n}"), "{}").expect(200));
    let text = service.folder.read("config");
    assert!(
        text.contains("// Each client's day.")
            && (0..16).all(|n| text.contains(&format!("\"c{n}\"")))
    );
}

#[test]
fn nodes_that_share_a_file_lose_no_edit() {
    let folder = Folder::with(&daily(10));
    let nodes = race(2, |_| folder.serve("--config config"));
    for round in 0..50 {
        race(2, |n| {
            nodes[n].admin(&format!("PUT /v1/config/clients/c{round}-{n}"), "{}").expect(200)
        });
    }
    assert_eq!(folder.read("config").matches("\"c").count(), 1 + 100, "each client, and `clients`");

    let mut etag = nodes[0].admin("PUT /v1/config", &daily(1)).header("etag").to_owned();
    for round in 1..20 {
        let claim = [AS_ADMIN, ("if-match", &etag)];
        let put = |n: usize| nodes[n].send("PUT /v1/config", &claim, &daily(2 * round + n as u64));
        let mut answers = race(2, put);
        answers.sort_by_key(|answer| answer.status);
        assert_eq!([answers[0].status, answers[1].status], [200, 412]);
        etag = answers[0].header("etag").to_owned();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_is_not_taken_up_until_its_writer_closes_it() {
    use std::io::Write;

    let mut service = Service::of("plan=p capacity=3 refill=1\nclient=a plan=p\n");
    let mut file = fs::File::create(service.folder.path("config")).unwrap();
    file.write_all(b"plan=p capacity=5 refill=1\n").unwrap();
    service.process.wait_for_output("still open for writing");
    service.admin("PUT /v1/config", "{}").expect_problem(503, "still open for writing");
    assert!(service.folder.refusal("--config config").contains("still open for writing"));
    assert_eq!(service.level("a").1, 3);

    file.write_all(b"client=a plan=p\n").unwrap();
    drop(file);
    wait_until("the whole file is in force", || service.level("a").1 == 5);
}

#[test]
fn a_plan_file_is_edited_whole() {
    let service = Service::of("plan=p capacity=3 refill=1\nclient=a plan=p");
    service.admin("PUT /v1/config/clients/b", "{}").expect_problem(409, "tokenweir convert");
    let saved =
        service.admin("PUT /v1/config", "plan=p capacity=3 refill=1 colour=red\nclient=b plan=p");
    assert_eq!(saved.json()["warnings"][0]["line"], 1);
    assert_eq!(service.check(json!({ "client": "b" }))["allowed"], true);
}

#[test]
fn the_warnings_of_a_config_are_logged() {
    let mut service = Service::of("plan=pro capacity=10 refill=5 colour=red");
    service.process.wait_for_output("line 1, column 31: the key `...` is unknown");
}

#[test]
fn a_client_s_id_is_logged_only_at_debug() {
    for (level, is_shown) in [("info", false), ("debug", true)] {
        let folder = Folder::with(&daily(10));
        let mut service = folder.serve(&format!("--config config --log-level {level}"));
        service.admin("PUT /v1/config/clients/SECRET", "{}").expect(200);
        service.admin("DELETE /v1/config/clients/SECRET", "").expect(204);
        folder.write("config", "{\"clients\": {\n\"SECRET\": {},\n\"SECRET\": {}}}");
        service.process.wait_for_output("line 3");
        folder.write("config", "plan=p capacity=3 refill=1\n\n\nSECRET plan=p");
        service.process.wait_for_output("line 4");
        let log = service.process.output();
        assert_eq!(log.contains("SECRET"), is_shown, "{log}");
    }
}

#[test]
fn a_bad_config_at_start_shows_a_client_s_id_only_at_debug() {
    for config in [
        "plan=p capacity=3 refill=1 SECRET",
        "plan=p capacity=3 refill=1\nclient=a`SECRET plan=p\nclient=a`SECRET plan=p",
        r#"{ "\u0063lients": { "SECRET": {}, "SECRET": {} } }"#,
        r#"{ "SECRET": {}, "rules": {} }"#,
    ] {
        for (level, is_shown) in [("off", false), ("info", false), ("debug", true)] {
            let said =
                Folder::with(config).refusal(&format!("--config config --log-level {level}"));
            assert_eq!(said.contains("SECRET"), is_shown, "{said}");
            assert!(is_shown || said.contains("`tokenweir check`"), "{said}");
        }
    }
}

#[test]
fn an_nginx_config_is_enforced_unless_it_needs_a_file_or_cannot_be_followed() {
    let service = Service::of(&daily(10));
    let config =
        "limit_req_zone $remote_addr zone=z:1m rate=1r/m; location /a { limit_req zone=z; }";
    for (more, cause) in
        [("include config;", "no files are read"), ("rewrite ^ /a;", "cannot follow")]
    {
        let refusal = service.admin("PUT /v1/config", &format!("{config} {more}")).expect(422);
        assert!(refusal.text.contains(cause), "{}", refusal.text);
    }
    service.admin("PUT /v1/config", config).expect(200);
    let allowed = || service.check(json!({ "ip": "192.0.2.1", "path": "//a/" }))["allowed"].clone();
    assert_eq!([allowed(), allowed()], [true, false]);
}
