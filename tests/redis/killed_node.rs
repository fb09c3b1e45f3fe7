//! A real node that dies while it holds leases.

use serde_json::{Value, json};
use tokenweir::Reason;
use tokenweir_tests::{Process, RedisServer, free_port, tempdir, tokenweir};

use crate::{
    check, eventually,
    load::{Load, counting},
    node, policy, policy_text,
};

#[tokio::test(flavor = "multi_thread")]
async fn its_leases_are_released_by_id_or_expire() {
    let (redis, folder, port) = (RedisServer::start(), tempdir().unwrap(), free_port());
    let rules = json!({ "held": {
        "kind": "concurrency", "limit": 1, "leaseTtl": "10s",
    } });
    std::fs::write(folder.path().join("policy.json"), policy_text(rules.clone())).unwrap();
    let flags = format!(
        "serve --config policy.json --listen 127.0.0.1:{port} --store {} --store-timeout 60s",
        redis.url()
    );
    let mut doomed = Process::spawn(tokenweir().current_dir(&folder).args(flags.split(' ')));
    doomed.wait_for_output("listening");
    let survivor = node(&redis.url(), &policy(rules));
    let load = Load::start(&[node(&redis.url(), &counting())]).await;

    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let [lease, _] = ["known", "lost"].map(|client| {
        let call = agent.post(format!("http://127.0.0.1:{port}/v1/check"));
        let mut answer = call.send(json!({ "client": client }).to_string()).unwrap();
        let decision: Value = answer.body_mut().read_to_string().unwrap().parse().unwrap();
        decision["leaseId"].as_str().unwrap().to_owned()
    });
    doomed.kill();

    for client in ["known", "lost"] {
        assert_eq!(check(&survivor, client).await.reason(), Reason::RateLimited);
    }
    survivor.release(&lease.parse().unwrap()).await.unwrap();
    assert!(check(&survivor, "known").await.allowed());
    load.finish().await.assert_unharmed();
    eventually("the other lease expires", async || check(&survivor, "lost").await.allowed()).await;
}
