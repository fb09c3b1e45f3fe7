//! The files in `deploy`. Their queries run on a real Prometheus.

use std::{collections::BTreeSet, fs};

use serde_json::{Value, json};
use tokenweir_tests::{Process, RedisServer, free_port, tool, wait_until, workspace_root};

use crate::support::{Folder, Http, SHOP, item, login};

fn file(name: &str) -> String {
    fs::read_to_string(workspace_root().join(name)).unwrap()
}

fn words_beginning(text: &str, start: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(start) && *word != start).map(Into::into).collect()
}

/// It scrapes `node` five times a second.
fn prometheus(folder: &Folder, node: &Http) -> (Process, Http) {
    let config = json!({
        "global": { "scrape_interval": "200ms", "evaluation_interval": "200ms" },
        "rule_files": [workspace_root().join("deploy/alerts.yml")],
        "scrape_configs": [
            { "job_name": "tokenweir", "static_configs": [{ "targets": [format!("127.0.0.1:{}", node.port)] }] },
        ],
    });
    folder.write("prometheus.yml", &config.to_string());
    let (http, mut command) = (Http::new(free_port()), tool("prometheus"));
    command
        .current_dir(folder.path(""))
        .arg(format!("--web.listen-address=127.0.0.1:{}", http.port));
    let mut process = Process::spawn(&mut command);
    process.wait_for_output("ready to receive");
    (process, http)
}

fn has_series(prometheus: &Http, query: &str) -> bool {
    let query: String = query.bytes().map(|byte| format!("%{byte:02x}")).collect();
    let answer = prometheus.get(&format!("/api/v1/query?query={query}")).expect(200).json();
    answer["data"]["result"].as_array().unwrap().iter().any(|it| it["value"][1] != "NaN")
}

/// Those whose condition holds, whether or not it has for long enough.
fn alerts(prometheus: &Http) -> BTreeSet<String> {
    words_beginning(&prometheus.get("/api/v1/alerts").text, "Tokenweir")
}

#[test]
fn the_dashboard_has_data_and_the_alerts_tell_of_faults() {
    let (mut redis, folder) = (RedisServer::start(), Folder::with(SHOP));
    let mut node =
        folder.serve(&format!("--config config --store {} --store-timeout 60s", redis.url()));
    let (_process, prometheus) = prometheus(&folder, &node);
    wait_until("the node is scraped", || has_series(&prometheus, "tokenweir_store_up == 1"));
    assert_eq!(alerts(&prometheus), BTreeSet::new());

    let misuse = || {
        node.admitted(item("a"), 4);
        node.admitted(login("192.0.2.1"), 4);
        node.get("/v1/auth").expect(403);
    };
    let dashboard: Value = serde_json::from_str(&file("deploy/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let queries = panels.iter().flat_map(|it| it["targets"].as_array().unwrap());
    let queries = queries.map(|it| it["expr"].as_str().unwrap().replace("$__rate_interval", "1m"));
    let metrics = words_beginning(&file("deploy/alerts.yml"), "tokenweir_");
    for query in queries.map(|it| it.replace("$job", "tokenweir")).chain(metrics) {
        wait_until(&format!("there is data for {query}"), || {
            misuse();
            has_series(&prometheus, &query)
        });
    }

    redis.process.kill();
    folder.write("config", "{ broken");
    let faults = [
        "StoreDown",
        "Degraded",
        "NotCaughtUp",
        "RefusingForLoad",
        "ConfigNotInForce",
        "ManyDenied",
        "ProxyMisconfigured",
    ];
    for fault in faults {
        wait_until(&format!("there is the alert {fault}"), || {
            misuse();
            node.check(item("new"));
            node.post("/v1/usage", item("a"));
            alerts(&prometheus).contains(&format!("Tokenweir{fault}"))
        });
    }
    let rules = prometheus.get("/api/v1/rules").json();
    assert!(
        rules["data"]["groups"][0]["rules"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["health"] == "ok")
    );

    let text = node.get("/metrics").text;
    let names = |start: &'static str| {
        text.lines().filter_map(move |it| it.strip_prefix(start)?.split_once(' '))
    };
    let helped = names("# HELP ").filter(|(_, help)| help.len() > 5).map(|(name, _)| name);
    assert!(helped.eq(names("# TYPE ").map(|(name, _)| name)), "{text}");

    node.process.kill();
    wait_until("the node is missed", || alerts(&prometheus).contains("TokenweirNodeDown"));
}

#[test]
fn the_image_and_the_manifest_set_only_variables_that_the_service_has() {
    let help = Folder::with("").command("serve --help").output().unwrap().stdout;
    let known = words_beginning(str::from_utf8(&help).unwrap(), "TOKENWEIR_");
    let set =
        words_beginning(&(file("Dockerfile") + &file("deploy/kubernetes.yaml")), "TOKENWEIR_");
    assert!(set.len() > 5 && set.is_subset(&known), "{:?}", set.difference(&known));
}
