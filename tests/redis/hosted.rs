//! Local stand-ins for the kinds of Redis that people rent.

use serde_json::json;
use tokenweir::Request;
use tokenweir_tests::{RedisServer, free_port, make_certificates, tempdir};
use tokio::task::JoinSet;

use crate::{daily, node_on, patient, policy};

fn one_shard(config: &str) -> RedisServer {
    let server =
        RedisServer::start_with("redis-server", &format!("cluster-enabled yes\n{config}"), &[]);
    let slots = Vec::from_iter((0..16_384).map(|slot| slot.to_string()));
    server.cli(&Vec::from_iter(
        ["CLUSTER", "ADDSLOTS"].into_iter().chain(slots.iter().map(|it| &**it)),
    ));
    server.wait_for(&["CLUSTER", "INFO"], "cluster_state:ok");
    server
}

/// Each request has keys in two slots.
async fn assert_exact(url: &str) {
    let store = patient(url).build().expect("it connects");
    let node = node_on(
        store,
        &policy(json!({"each": daily(3, &["client"]), "path": daily(99, &["path"])})),
    );
    let mut calls = JoinSet::new();
    for turn in 0..1000 {
        let (node, client) = (node.clone(), (turn % 200).to_string());
        calls.spawn(async move {
            let path = format!("/{client}");
            let lease =
                node.check(&Request::new().client(&client).path(&path)).await.expect("it is valid");
            assert!(!lease.degraded());
            usize::from(lease.allowed())
        });
    }
    assert_eq!(calls.join_all().await.into_iter().sum::<usize>(), 600);
}

#[tokio::test]
async fn a_cluster_behind_one_address_is_exact() {
    assert_exact(&one_shard("").url()).await;
}

#[tokio::test]
async fn no_script_is_run_without_a_key() {
    let config = "slowlog-log-slower-than 0\nslowlog-max-len 100000";
    let server = RedisServer::start_with("redis-server", config, &[]);
    assert_exact(&server.url()).await;
    let log = server.cli(&["SLOWLOG", "GET", "100000"]);
    // The log cuts the script's text short, and its count of keys follows.
    let counts = Vec::from_iter(log.split("\nEVAL\n").skip(1).map(|run| {
        run.split_once("more bytes)\n").and_then(|(_, rest)| rest.lines().next()).unwrap()
    }));
    assert!(!counts.is_empty() && !counts.contains(&"0"), "{counts:?}");
}

#[tokio::test]
async fn a_cluster_may_announce_addresses_and_certify_only_the_name_in_the_url() {
    let (files, port) = (tempdir().unwrap(), free_port());
    make_certificates(files.path());
    let folder = files.path().display();
    let _server = one_shard(&format!(
        "cluster-announce-ip 127.0.0.1\ntls-port {port}\ntls-cluster yes\ntls-auth-clients no\n\
         tls-ca-cert-file {folder}/ca.pem\ntls-cert-file {folder}/named.pem\ntls-key-file {folder}/named.key"
    ));
    let url = |host| format!("rediss+cluster://{host}:{port}?ca_file={folder}/ca.pem");
    assert_exact(&url("localhost")).await;
    assert!(patient(&url("127.0.0.1")).build().unwrap_err().to_string().contains("certificate"));
}
