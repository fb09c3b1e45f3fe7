//! A config in SQLite and in PostgreSQL.

use std::{net::TcpListener, os::unix::fs::MetadataExt};

use serde_json::json;
use tokenweir_tests::{Signal, wait_until};

use crate::{
    postgres::{PASSWORD, Postgres},
    support::{AS_ADMIN, Folder, Service, daily, descriptor, race},
};

/// Starts three nodes at once on an empty database, and edits through all of them.
fn nodes_share_versions(folder: &Folder, url: &str) -> Vec<Service> {
    let nodes = race(3, |_| folder.start(folder.command("serve").env("TOKENWEIR_CONFIG_DB", url)));
    assert!(nodes[0].process.output().contains("PUT a config to /v1/config"));
    assert_eq!(nodes[0].admin("GET /v1/config/versions", "").json(), json!([]));

    let empty = nodes[0].admin("GET /v1/config", "");
    let claim = [AS_ADMIN, ("if-match", empty.header("etag"))];
    let mut statuses = race(6, |n| nodes[n % 3].send("PUT /v1/config", &claim, &daily(10)).status);
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 412, 412, 412, 412, 412]);
    nodes[1].admin("PUT /v1/config", "{ \"rules\": 1 }").expect(422);

    nodes[2].check(json!({ "client": "a", "cost": 8 }));
    assert_eq!(nodes[0].admin("PUT /v1/config", &daily(20)).json()["version"], 2);
    wait_until("another node has it", || nodes[2].level("a") == (12, 20));

    race(9, |n| {
        nodes[n % 3]
            .admin(&format!("PUT /v1/config/clients/ü'{n}").replace('ü', "%C3%BC"), "{}")
            .expect(200)
    });
    let text = nodes[1].admin("GET /v1/config/versions/11", "").expect(200).text;
    assert!((0..9).all(|n| text.contains(&format!("\"ü'{n}\""))), "{text}");
    let versions = nodes[1].admin("GET /v1/config/versions?before=3", "").json();
    assert_eq!([&versions[0]["version"], &versions[1]["version"]], [2, 1]);
    nodes[1].admin("GET /v1/config/versions/12", "").expect_problem(404, "no version 12");

    let old = nodes[1].admin("GET /v1/config/versions/1", "").text;
    assert_eq!(nodes[1].admin("PUT /v1/config", &old).json()["version"], 12);
    wait_until("all have it", || nodes.iter().all(|node| node.metric("config_version") == 12));
    assert_eq!(nodes[2].level("a"), (2, 10));
    nodes
}

#[test]
fn sqlite() {
    let folder = Folder::with("");
    let url = format!("sqlite://{}", folder.path("my config #1.db").display());
    drop(nodes_share_versions(&folder, &url));
    let restarted =
        folder.start(folder.command("serve --config-db").arg("sqlite://my config #1.db"));
    assert_eq!(restarted.level("a").1, 10);
    assert_eq!(folder.path("my config #1.db").metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
fn nothing_is_allowed_until_an_empty_database_gets_a_config() {
    let service = Folder::with("").serve("--config-db sqlite://typo.db");
    let call = json!({ "domain": "d", "descriptors": [descriptor("a", json!({}))] });
    let health = || service.grpcurl(&[], "grpc.health.v1.Health/Check").unwrap();
    service.get("/healthz").expect(200);
    service.get("/readyz").expect_problem(503, "If-Match: *");
    assert!(health().contains("NOT_SERVING"));
    service.post("/v1/check", "{}").expect_problem(503, "database is empty");
    service.post("/v1/check/batch", "[{}]").expect(503);
    for route in ["/v1/auth", "/v1/auth/ingress-nginx", "/v1/auth/ext-authz/a"] {
        let denied = service.get(route).expect_problem(403, "database is empty");
        assert_eq!(denied.header("x-tokenweir-reason"), "MISCONFIGURED");
    }
    let denied = service.should_rate_limit(&call).unwrap();
    assert!(denied["overallCode"] == "OVER_LIMIT" && denied.to_string().contains("MISCONFIGURED"));
    service.admin("GET /v1/config", "").expect_problem(404, "database is empty");
    service.admin("PUT /v1/config/resources/all", "{}").expect_problem(409, "database is empty");
    assert_eq!(service.metric("config_is_current"), 0);

    service.admin("PUT /v1/config", "{}").expect(200);
    service.get("/readyz").expect(200);
    wait_until("gRPC health is ready", || health().contains("\"SERVING\""));
    service.get("/v1/auth").expect(200);
    assert_eq!(service.check(json!({}))["allowed"], true);
}

#[test]
fn a_backup_with_the_same_version_number_is_taken_up() {
    let folder = Folder::with("");
    let [service, backup] = [("config.db", 10), ("backup.db", 20)].map(|(name, limit)| {
        let service = folder.serve(&format!("--config-db sqlite://{name}"));
        service.admin("PUT /v1/config", &daily(limit)).expect(200);
        service
    });
    drop(backup);
    let earlier = service.admin("GET /v1/config", "");
    std::fs::rename(folder.path("backup.db"), folder.path("config.db")).unwrap();
    wait_until("the backup is in force", || service.level("a") == (20, 20));
    for stale in [earlier.header("etag"), "\"1\""] {
        service.send("PUT /v1/config", &[AS_ADMIN, ("if-match", stale)], "{}").expect(412);
    }
    service.admin("PUT /v1/config", &daily(30)).expect(200);
    assert_eq!(folder.serve("--config-db sqlite://config.db").level("a"), (30, 30));
}

#[test]
fn a_rewritten_version_is_taken_up_and_an_emptied_database_is_not() {
    let (postgres, folder) = (Postgres::new(), Folder::with(""));
    let mut service = folder.serve(&format!("--config-db {}", postgres.url()));
    service.admin("PUT /v1/config", &daily(10)).expect(200);
    service.admin("GET /v1/config", "").expect(200);
    postgres.run(&format!("UPDATE tokenweir_config SET gzip = NULL, plain = $${}$$", daily(20)));
    wait_until("the new text is in force", || service.level("a") == (20, 20));

    postgres.run("DELETE FROM tokenweir_config");
    service.process.wait_for_output("the config in force stays");
    service.get("/readyz").expect(200);
    assert_eq!(service.level("a"), (20, 20));
    assert_eq!(service.admin("PUT /v1/config", &daily(20)).json()["version"], 1);
}

#[test]
fn a_number_that_is_used_again_names_one_config_on_all_nodes() {
    let (postgres, folder) = (Postgres::new(), Folder::with(""));
    let [writer, mut other] =
        [(); 2].map(|()| folder.serve(&format!("--config-db {}", postgres.url())));
    writer.admin("PUT /v1/config", &daily(10)).expect(200);
    let deleted = other.admin("PUT /v1/config", &daily(20)).expect(200);

    // Frozen, the other node never sees that the number was free.
    other.process.signal(Signal::STOP);
    postgres.run("DELETE FROM tokenweir_config WHERE version = 2");
    assert_eq!(writer.admin("PUT /v1/config", &daily(30)).json()["version"], 2);
    other.process.signal(Signal::CONT);
    wait_until("both have the new text", || other.level("a") == (30, 30));
    let stale = [AS_ADMIN, ("if-match", deleted.header("etag"))];
    other.send("PUT /v1/config", &stale, "{}").expect(412);
}

#[test]
fn a_damaged_version_is_reported_and_can_be_replaced() {
    let postgres = Postgres::new();
    let mut service = Folder::with("").serve(&format!("--config-db {}", postgres.url()));
    service.admin("PUT /v1/config", &daily(10)).expect(200);
    postgres.run("UPDATE tokenweir_config SET gzip = substring(gzip FOR length(gzip) - 1)");
    service.process.wait_for_output("version 1 in the config database is damaged");
    assert_eq!(service.level("a"), (10, 10));
    service.admin("GET /v1/config/versions/1", "").expect_problem(409, "damaged");
    assert_eq!(service.admin("PUT /v1/config", &daily(20)).json()["version"], 2);
}

#[test]
fn postgres_and_its_outage() {
    let (mut postgres, folder) = (Postgres::new(), Folder::with(""));
    let mut nodes = nodes_share_versions(&folder, &postgres.url());
    let wrong =
        folder.refusal(&format!("--config-db {}", postgres.url().replace(PASSWORD, "hunter22")));
    assert!(
        wrong.contains("password authentication failed") && !wrong.contains(PASSWORD),
        "{wrong}"
    );

    postgres.stop();
    nodes[2].process.wait_for_output("cannot use the config database");
    assert_eq!(nodes[2].level("a"), (2, 10));
    nodes[2].get("/readyz").expect(200);
    assert_eq!(nodes[2].admin("GET /v1/config", "").text, daily(10));
    let refused =
        nodes[2].admin("PUT /v1/config", &daily(30)).expect_problem(503, "config database");

    postgres.start();
    nodes[0].admin("PUT /v1/config", &daily(30)).expect(200);
    wait_until("the others have it", || nodes[2].level("a") == (22, 30));
    assert!(!refused.text.contains(PASSWORD) && !nodes[2].process.output().contains(PASSWORD));
}

#[test]
fn postgres_under_a_strict_default_isolation() {
    let postgres = Postgres::new();
    postgres.run("ALTER DATABASE postgres SET default_transaction_isolation = 'serializable'");
    nodes_share_versions(&Folder::with(""), &postgres.url());
}

#[test]
fn postgres_through_pgbouncer_in_transaction_mode() {
    let postgres = Postgres::new();
    let (_pooler, url) = postgres.pooled();
    nodes_share_versions(&Folder::with(""), &url);
}

#[test]
fn an_option_that_would_have_no_effect_is_refused() {
    let (folder, unused) = (Folder::with(""), TcpListener::bind("127.0.0.1:0").unwrap());
    let postgres = format!("postgres://me@{}/db", unused.local_addr().unwrap());
    for (url, cause) in [
        (format!("{postgres}?sslMode=verify-full"), "`sslMode`"),
        (format!("{postgres}?gssencmode=require"), "`gssencmode`"),
        (format!("{postgres}?sslmode=require&sslrootcert=system"), "needs `sslmode=verify-full`"),
        (format!("{postgres}?host=127.0.0.1,127.0.0.1"), "one host"),
        ("sqlite://c.db?mode=ro".into(), "`mode=ro`"),
        ("sqlite://c.db?mode=rw".into(), "unable to open"),
    ] {
        let said = folder.refusal(&format!("--config-db {url}"));
        assert!(said.contains(cause), "{said}");
    }
    folder.serve("--config-db sqlite://c.db?mode=rwc").stop();
    folder.serve("--config-db sqlite://c.db?mode=rw").stop();
    assert!(folder.path("c.db").exists());
}

#[test]
fn no_part_of_a_password_is_shown_when_the_database_cannot_be_used() {
    let folder = Folder::with("");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    for (url, cause) in [
        (format!("postgres://me:hunter2@{address}/db"), "no answer within"),
        (format!("postgres://me:hunter2@{address}/db?hunter2=hunter2"), "option 1 of its URL"),
        (format!("postgres://me:hunter2/hunter2@{address}/db"), "%2F"),
        (format!("postgress://me:hunter2@{address}/db"), "`postgres://`"),
    ] {
        let said = folder.refusal(&format!("--config-db {url}"));
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
    let help = folder
        .command("serve --help")
        .env("TOKENWEIR_CONFIG_DB", "hunter2")
        .env("TOKENWEIR_STORE", "hunter2")
        .output();
    assert!(!String::from_utf8(help.unwrap().stdout).unwrap().contains("hunter2"));
}
