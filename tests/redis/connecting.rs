//! Passwords, ACL users, databases and TLS.

use std::path::Path;

use tokenweir_tests::{RedisServer, free_port, tempdir, tool};

use crate::{check, load::counting, node, patient};

async fn refusal(url: &str) -> String {
    let store = patient(url).build().expect("a valid URL");
    store.ready().await.expect_err("Redis refuses").to_string()
}

#[tokio::test]
async fn a_password_opens_a_database_and_a_wrong_one_is_never_shown() {
    let redis = RedisServer::start_with("redis-server", "requirepass p@ss/word", &[]);
    let url = |login: &str| format!("redis://{login}127.0.0.1:{}/3", redis.port());
    assert!(check(&node(&url(":p%40ss%2Fword@"), &counting()), "a").await.allowed());
    assert_eq!(redis.cli(&["--no-auth-warning", "-a", "p@ss/word", "-n", "3", "DBSIZE"]), "1");

    for (login, cause) in [("", "Authentication required"), (":hunter2@", "WRONGPASS")] {
        let message = refusal(&url(login)).await;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
async fn the_acl_user_of_the_manual_has_enough_rights() {
    let manual = include_str!("../../docs/redis.md");
    let user = manual.lines().find(|line| line.starts_with("user tokenweir ")).unwrap();
    let redis = RedisServer::start_with("redis-server", &format!("user default off\n{user}"), &[]);
    let url = format!("redis://tokenweir:PASSWORD@127.0.0.1:{}/1", redis.port());
    let nodes = [(); 3].map(|()| node(&url, &counting()));
    assert_eq!(crate::load::race(&nodes, &["a"], 200).await, [600]);
}

/// Makes `ca.pem`, and `leaf.pem` with `leaf.key`, which serve both Redis and its client.
fn make_certificates(folder: &Path) {
    let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    for rest in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=leaf -keyout leaf.key -out leaf.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE",
    ] {
        let arguments = common.split_whitespace().chain(rest.split_whitespace());
        let output = tool("openssl").current_dir(folder).args(arguments).output();
        assert!(output.as_ref().is_ok_and(|output| output.status.success()), "{output:?}");
    }
}

#[tokio::test]
async fn tls_checks_both_sides() {
    let (certificates, port) = (tempdir().unwrap(), free_port());
    make_certificates(certificates.path());
    let folder = certificates.path().display();
    let config = format!(
        "tls-port {port}\ntls-ca-cert-file {folder}/ca.pem\n\
         tls-cert-file {folder}/leaf.pem\ntls-key-file {folder}/leaf.key"
    );
    let mut redis = RedisServer::start_with("redis-server", &config, &[]);
    redis.process.wait_for_port(port);

    let url =
        format!("rediss://127.0.0.1:{port}?cert_file={folder}/leaf.pem&key_file={folder}/leaf.key");
    let trusting = format!("{url}&ca_file={folder}/ca.pem");
    assert!(check(&node(&trusting, &counting()), "a").await.allowed());
    let message = refusal(&url).await;
    assert!(message.contains("certificate"), "{message}");
    let missing = patient(&format!("{url}&ca_file={folder}/none.pem")).build().unwrap_err();
    assert!(missing.to_string().contains("none.pem"), "{missing}");
}
