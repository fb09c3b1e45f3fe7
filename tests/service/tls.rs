//! TLS, and an address of their own for the admin routes.

use std::fs;

use serde_json::json;
use tokenweir_tests::{free_port, make_certificates, tool, wait_until};

use crate::support::{Folder, Http, SHOULD_RATE_LIMIT, Service, daily, descriptor};

const TLS: &str = "--config config --tls-cert leaf.pem --tls-key leaf.key";

fn with_certificates() -> Folder {
    let folder = Folder::with(&daily(5));
    make_certificates(&folder.path(""));
    folder
}

/// What curl prints, if it trusts the server by the authority in `folder`.
fn curl(folder: &Folder, node: &Service, flags: &str, path: &str) -> Option<String> {
    let mut curl = tool("curl");
    curl.args(["--silent", "--noproxy", "*", "--cacert"]).arg(folder.path("ca.pem"));
    curl.args(flags.split_whitespace()).arg(format!("https://127.0.0.1:{}{path}", node.port));
    let output = curl.output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

#[test]
fn http_grpc_and_the_admin_command_work_over_tls() {
    let (folder, admin_port) = (with_certificates(), free_port());
    let node = folder.serve(&format!("{TLS} --admin-listen 127.0.0.1:{admin_port}"));
    assert!(
        curl(&folder, &node, "--http1.1 -d {}", "/v1/check").unwrap().contains(r#""remaining":4"#)
    );

    let call = json!({ "domain": "d", "descriptors": [descriptor("a", json!({}))] });
    let mut grpcurl = tool("grpcurl");
    grpcurl.arg("-cacert").arg(folder.path("ca.pem")).args(["-d", &call.to_string()]);
    let answer = grpcurl.args([&format!("127.0.0.1:{}", node.port), SHOULD_RATE_LIMIT]).output();
    assert!(String::from_utf8(answer.unwrap().stdout).unwrap().contains("\"OK\""));

    let keys = |flags| {
        let command = format!("admin --url https://127.0.0.1:{admin_port} keys {flags}");
        let output = folder.command(&command).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(keys("--ca-file ca.pem").contains("client=a"));
    assert!(keys("").contains("--ca-file"), "{}", keys(""));
}

#[test]
fn a_new_certificate_is_taken_up_and_a_bad_one_is_not() {
    let (first, second) = (with_certificates(), with_certificates());
    let mut node = first.serve(TLS);
    let gauge = |trusted| {
        let metrics = curl(trusted, &node, "", "/metrics")?;
        Some(metrics.contains("tokenweir_certificate_is_current 1"))
    };
    assert_eq!((gauge(&first), gauge(&second)), (Some(true), None));

    fs::copy(second.path("leaf.pem"), first.path("leaf.pem")).unwrap();
    wait_until("the old one stays", || gauge(&first) == Some(false));
    fs::copy(second.path("leaf.key"), first.path("leaf.key")).unwrap();
    wait_until("the new one is in force", || gauge(&second) == Some(true));
    node.process.wait_for_output("is not the key of the first certificate");
}

#[test]
fn files_that_cannot_be_used_stop_the_start() {
    let folder = with_certificates();
    folder.write("half.key", &folder.read("leaf.key")[..90]);
    for (certificate, key, cause) in [
        ("missing.pem", "leaf.key", "cannot read missing.pem"),
        ("leaf.key", "leaf.pem", "leaf.key has no certificate"),
        ("leaf.pem", "half.key", "cut short"),
        ("leaf.pem", "ca.key", "is not the key"),
    ] {
        let refusal =
            folder.refusal(&format!("--config config --tls-cert {certificate} --tls-key {key}"));
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn each_address_has_only_its_own_routes() {
    let admin = Http::new(free_port());
    let flags = format!("--config config --admin-listen 127.0.0.1:{}", admin.port);
    let node = Folder::with(&daily(5)).serve(&flags);
    node.check(json!({}));
    for call in ["GET /v1/config", "GET /v1/keys", "GET /v1/clients/a"] {
        node.admin(call, "").expect_problem(404, "--admin-listen");
        admin.admin(call, "").expect(200);
        admin.send(call, &[], "").expect(401);
    }
    for call in ["POST /v1/check", "GET /v1/auth", &format!("POST /{SHOULD_RATE_LIMIT}")] {
        admin.send(call, &[], "{}").expect_problem(404, "--listen");
    }
    assert_eq!([&admin, &node.http].map(|port| port.metric("keys")), [1, 1]);
}
