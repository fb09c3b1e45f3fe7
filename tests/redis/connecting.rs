//! Passwords, ACL users, databases, eviction and TLS, on one server.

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
        let message = refusal(&url(login));
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_login_that_could_decide_nothing_does_not_start() {
    for program in ["redis-server", "valkey-server"] {
        let users = "user scriptless on >p ~* +@all -eval\n\
                     user timeless on >p ~* +@all -time\n\
                     user elsewhere on >p ~other:* +@all";
        let redis = RedisServer::start_with(program, users, &[]);
        for (login, database) in
            [("scriptless:p@", 0), ("timeless:p@", 0), ("elsewhere:p@", 0), (":p@", 0), ("", 99)]
        {
            let message = refusal(&format!("redis://{login}127.0.0.1:{}/{database}", redis.port()));
            assert!(message.contains("refuses the login"), "{message}");
        }
    }
}

/// Has one of the servers behind `url` evict, which only a URL that accepts it starts on.
pub(crate) fn assert_eviction_is_refused(redis: &RedisServer, url: &str) {
    assert_eq!(redis.cli(&["CONFIG", "SET", "maxmemory-policy", "volatile-lru"]), "OK");
    patient(url).build().expect("nothing is evicted without a maxmemory");
    assert_eq!(redis.cli(&["CONFIG", "SET", "maxmemory", "1gb"]), "OK");
    let message = refusal(url);
    assert!(message.contains("volatile-lru") && message.contains("`eviction=accept`"), "{message}");

    let joint = if url.contains('?') { '&' } else { '?' };
    patient(&format!("{url}{joint}eviction=accept")).build().expect("it is accepted");
    assert_eq!(redis.cli(&["CONFIG", "SET", "maxmemory-policy", "noeviction"]), "OK");
    patient(url).build().expect("a maxmemory alone evicts nothing");
}

#[tokio::test]
async fn a_server_that_evicts_is_refused_if_it_says_so_in_any_way() {
    let users = "user info on >p ~* +@all -config\n\
                 user config on >p ~* +@all -info\n\
                 user neither on >p ~* +@all -info -config";
    let redis = RedisServer::start_with("redis-server", users, &[]);
    let url = |user: &str| format!("redis://{user}:p@127.0.0.1:{}", redis.port());
    for user in ["info", "config"] {
        assert_eviction_is_refused(&redis, &url(user));
        redis.cli(&["CONFIG", "SET", "maxmemory", "0"]);
    }
    redis.cli(&["CONFIG", "SET", "maxmemory", "1gb"]);
    redis.cli(&["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]);
    assert!(check(&node(&url("neither"), &counting()), "a").await.allowed());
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

    let message = refusal(&format!("{server}?{own_certificate}"));
    assert!(message.contains("certificate"), "{message}");
    // The server's alert may be lost when it closes the connection, and then it only seems down.
    let message = match patient(&format!("{server}?{authority}")).build() {
        Ok(store) => store.ready().await.unwrap_err().to_string(),
        Err(error) => error.to_string(),
    };
    assert!(message.contains(&format!("Redis at 127.0.0.1:{}", redis.port)), "{message}");
    let missing = patient(&url.replace("ca.pem", "none.pem")).build().unwrap_err();
    assert!(missing.to_string().contains("none.pem"), "{missing}");
}
