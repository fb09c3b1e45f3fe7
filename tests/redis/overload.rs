//! A node that has more to do than it can, while Redis is well.

use std::{
    pin::pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use serde_json::json;
use tokenweir::{
    ConfigReader, Reason, Request,
    kind::{Field, FieldError, Fields, Grant, Level, Registry, RuleKind, Verdict},
};
use tokenweir_core::driver::{DecideOptions, Detail, Query};
use tokenweir_redis::RedisStore;
use tokenweir_tests::{RedisServer, Signal};
use tokio::task::JoinSet;

use crate::{
    check, daily, eventually,
    load::counting,
    local_node, patient, policy, policy_text,
    proxy::{Proxy, Replies},
    used,
};

#[tokio::test(flavor = "multi_thread")]
async fn parallel_batches_wait_and_admit_exactly_the_limit() {
    let redis = RedisServer::start();
    let store = patient(&redis.url()).build().unwrap();
    let node = local_node(&store, &policy(json!({ "day": daily(10_000, &["client"]) })));
    let mut batches = JoinSet::new();
    for node in std::iter::repeat_n(node, 8) {
        batches.spawn(async move {
            let request = Request::new().client("a");
            let query = Query { request: &request, options: DecideOptions::default() };
            node.decide_batch(&vec![query; 10_000], Detail::Levels).await.unwrap()
        });
    }
    let batches = batches.join_all().await;
    let count = |reason| batches.iter().flatten().filter(|it| it.reason() == reason).count();
    assert_eq!([Reason::Ok, Reason::RateLimited].map(count), [10_000, 70_000]);
    assert!(batches.iter().all(|batch| batch.is_sorted_by_key(|it| !it.allowed())));
}

#[tokio::test]
async fn a_request_beyond_the_queue_is_refused_and_a_release_is_not() {
    let mut redis = RedisServer::start();
    let store = patient(&redis.url()).build().unwrap();
    let held = policy(json!({ "held": { "kind": "concurrency", "limit": 1, "leaseTtl": "1d" } }));
    let [node, holder] = [counting(), held].map(|policy| local_node(&store, &policy));
    let lease = holder.check(&Request::new().client("a")).await.unwrap();
    redis.process.signal(Signal::STOP);

    let mut context = Context::from_waker(Waker::noop());
    let mut waiting: Vec<_> = (0..65_536).map(|_| Box::pin(check(&node, "a"))).collect();
    assert!(waiting.iter_mut().all(|asking| asking.as_mut().poll(&mut context).is_pending()));
    let Poll::Ready(one_more) = pin!(check(&node, "b")).poll(&mut context) else { panic!() };
    assert_eq!((one_more.reason(), one_more.degraded()), (Reason::StoreUnavailable, false));
    drop(lease);

    drop(waiting);
    redis.process.signal(Signal::CONT);
    eventually("nothing stays charged", async || used(&node, "a").await == [0]).await;
    assert_eq!(used(&holder, "a").await, [0]);
}

/// Allows everything, and keeps the store's thread busy for as many milliseconds as the cost.
struct Slow;

impl RuleKind for Slow {
    const NAME: &'static str = "slow";
    const FIELDS: &'static [Field] = &[];
    type State = ();

    fn parse(_: &Fields) -> Result<Self, FieldError> {
        Ok(Self)
    }

    fn check(&self, (): &(), _: u64, _: u64) -> Verdict {
        Verdict::Allow
    }

    fn take(&self, (): &mut (), _: u64, grant: &Grant) {
        std::thread::sleep(Duration::from_millis(grant.cost()));
    }

    fn level(&self, (): &(), _: u64) -> Level {
        Level::new(1, 1, 0)
    }

    fn decode(&self, _: u8, _: &[u8]) -> Option<()> {
        Some(())
    }

    fn advance(&self, (): &mut (), _: u64, _: u64) {}
    fn give_back(&self, (): &mut (), _: u64, _: u64) {}
    fn encode(&self, (): &(), _: &mut Vec<u8>) {}
}

#[tokio::test]
async fn a_node_that_is_too_slow_for_its_timeout_refuses_and_never_falls_back() {
    let redis = RedisServer::start();
    let proxy = Proxy::to(redis.port());
    let store = RedisStore::builder(&proxy.url()).timeout(Duration::from_millis(500));
    let reader = ConfigReader::new().registry(Registry::new().with::<Slow>());
    let policy = reader.parse(&policy_text(json!({ "slow": { "kind": "slow" } }))).unwrap();
    let node = local_node(&store.build().unwrap(), &policy);
    proxy.set(Replies::Delayed(Duration::from_millis(20)));

    // Each commit is too old by the time that it is decided, and others' calls wait meanwhile.
    let ask = async |client, cost| {
        let lease = node.check(&Request::new().client(client).cost(cost)).await.unwrap();
        (lease.reason(), lease.degraded())
    };
    let others = async {
        for _ in 0..4 {
            assert!(!ask("b", 1).await.1);
        }
    };
    let (slow, ()) = tokio::join!(ask("a", 700), others);
    assert_eq!(slow, (Reason::StoreUnavailable, false));
}
