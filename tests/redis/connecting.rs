//! Passwords, ACL users, databases and TLS, on one server.

use tokenweir_tests::RedisServer;

use crate::{
    access::Access,
    check,
    load::{counting, race},
    node, patient, refusal,
};

#[tokio::test]
async fn a_password_opens_a_database_and_a_wrong_one_is_never_shown() {
    let redis = RedisServer::start_with("redis-server", "requirepass p@ss/word", &[]);
    let url = |login: &str| format!("redis://{login}127.0.0.1:{}/3", redis.port());
    assert!(check(&node(&url(":p%40ss%2Fword@"), &counting()), "a").await.allowed());
    assert_eq!(redis.cli(&["-n", "3", "DBSIZE"]), "1");

    for (login, cause) in [("", "Authentication required"), (":hunter2@", "WRONGPASS")] {
        let message = refusal(&url(login)).await;
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

#[tokio::test]
async fn the_acl_user_of_the_manual_has_enough_rights() {
    let access = Access::guarded();
    let redis = access.start("");
    let nodes = [(); 3].map(|()| node(&access.url("", &[redis.port], "/1"), &counting()));
    assert_eq!(race(&nodes, &["a"], 200).await, [600]);
    redis.assert_no_right_was_lacking();
}

#[tokio::test]
async fn tls_checks_both_sides() {
    let access = Access::guarded();
    let redis = access.start("");
    let url = access.url("", &[redis.port], "");
    let (server, options) = url.split_once('?').unwrap();
    let (own_certificate, authority) = options.rsplit_once('&').unwrap();

    let message = refusal(&format!("{server}?{own_certificate}")).await;
    assert!(message.contains("certificate"), "{message}");
    let message = refusal(&format!("{server}?{authority}")).await;
    assert!(message.contains("unavailable"), "{message}");
    let missing = patient(&url.replace("ca.pem", "none.pem")).build().unwrap_err();
    assert!(missing.to_string().contains("none.pem"), "{missing}");
}
