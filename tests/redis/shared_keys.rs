//! A node learns which keys others write, and reads those first.

use serde_json::json;
use tokenweir::Request;
use tokenweir_tests::RedisServer;

use crate::{daily, node_on, patient, policy};

#[tokio::test]
async fn a_shared_key_loses_no_commits_and_takes_one_call_again_once_it_is_left_alone() {
    let (redis, policy) = (RedisServer::start(), policy(json!({"each": daily(1000, &["client"])})));
    let stores = [(); 2].map(|()| patient(&redis.url()).build().unwrap());
    let nodes = stores.each_ref().map(|store| node_on(store.clone(), &policy));
    let mut left = 1000;
    let mut turns = async |order: &[usize]| {
        let before = stores[0].stats();
        for &node in order {
            left -= 1;
            let lease = nodes[node].check(&Request::new().client("a")).await.unwrap();
            assert_eq!(lease.remaining(), Some(left));
        }
        let after = stores[0].stats();
        (after.calls - before.calls, after.conflicts - before.conflicts)
    };
    assert_eq!(turns(&[0, 1, 0]).await.1, 1);
    assert_eq!(turns(&[1, 0].repeat(10)).await, (20, 0));
    assert_eq!(turns(&[0; 13]).await, (3 + 13, 0));
}

#[tokio::test]
async fn a_node_that_keeps_meeting_the_keys_of_others_reads_new_ones_first_until_that_stops() {
    let (redis, policy) = (RedisServer::start(), policy(json!({"each": daily(1000, &["client"])})));
    let stores = [(); 2].map(|()| patient(&redis.url()).build().unwrap());
    let nodes = stores.each_ref().map(|store| node_on(store.clone(), &policy));
    let mut clients = (0..).map(|number| format!("client-{number}"));
    let mut new_clients = async |order: &[usize]| {
        let before = stores[0].stats();
        for client in clients.by_ref().take(100) {
            for &node in order {
                assert!(
                    nodes[node].check(&Request::new().client(&client)).await.unwrap().allowed()
                );
            }
        }
        let after = stores[0].stats();
        (after.calls - before.calls, after.conflicts - before.conflicts)
    };
    assert_eq!(new_clients(&[1, 0]).await, (200, 33));
    assert_eq!(new_clients(&[1, 0]).await, (200, 0));
    assert_eq!(new_clients(&[0]).await, (196, 0));
    assert_eq!(new_clients(&[0]).await, (100, 0));
}
