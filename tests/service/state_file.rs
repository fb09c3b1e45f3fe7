//! Usage in memory lasts over a restart.

use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
    path::Path,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokenweir_tests::{Signal, free_port, wait_until, workspace_root};

use crate::support::{Folder, Service, daily};

const WITH_FILE: &str = "--config config --state-file usage";
const BRIEF: &str = "plan=p capacity=60 refill=1\nclient=a plan=p";

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).expect("the folder exists");
    let mut names: Vec<_> =
        entries.flatten().map(|it| it.file_name().display().to_string()).collect();
    names.sort();
    names
}

/// Changes at each save, since that makes a new file.
fn stamp(file: &Path) -> (u64, i64, i64) {
    let file = file.metadata().expect("the file exists");
    (file.ino(), file.mtime(), file.mtime_nsec())
}

fn spend(service: &Service, client: &str, cost: u64) -> Value {
    let decision = service.check(json!({ "client": client, "cost": cost }));
    assert_eq!(decision["allowed"], true, "{decision}");
    decision
}

fn spend_and_stop(mut service: Service) {
    spend(&service, "a", 5);
    service.stop();
}

#[test]
fn a_spent_quota_stays_spent_with_no_settings() {
    let (folder, port) = (Folder::with(&daily(5)), free_port());
    let start = |port, flags| folder.start_on(port, &mut folder.command(flags));
    symlink("config", folder.path("link")).expect("a link can be made");
    spend_and_stop(start(port, "serve --config link"));

    folder.write("next", &daily(7));
    fs::remove_file(folder.path("link")).expect("the link exists");
    symlink("next", folder.path("link")).expect("a link can be made");
    let mut service = start(port, "serve --config ./link");
    assert_eq!(service.level("a"), (2, 7));
    service.stop();

    let place = folder.path("state/tokenweir");
    let [file, lock] = &names_in(&place)[..] else { panic!("{:?}", names_in(&place)) };
    assert!(file.starts_with(&format!("{port}-")) && service.process.output().contains(file));
    let mode = |name| place.join(name).metadata().expect("it exists").mode() & 0o777;
    assert_eq!([mode("."), mode(file), mode(lock)], [0o700, 0o600, 0o600]);

    assert_eq!(start(free_port(), "serve --config link").level("a"), (7, 7));
    assert_eq!(start(port, "serve --config next").level("a"), (7, 7));
    assert_eq!(start(port, "serve --config link --state-file none").level("a"), (7, 7));
    assert!(!folder.path("none").exists());
}

#[test]
fn with_a_config_database_and_no_xdg_variable_the_file_is_under_home() {
    let (folder, port) = (Folder::with(""), free_port());
    let start = |url: &str| {
        let mut command = folder.command(&format!("serve --config-db {url}"));
        folder.start_on(port, command.env_remove("XDG_STATE_HOME").env("HOME", folder.path("home")))
    };
    let service = start("sqlite://config.db");
    service.admin("PUT /v1/config", &daily(5)).expect(200);
    spend_and_stop(service);
    assert_eq!(start("sqlite://./config.db?mode=rw").level("a"), (0, 5));
    assert_eq!(names_in(&folder.path("home/.local/state/tokenweir")).len(), 2);
}

/// Written by the first release that had a state file. Its usage lasts for centuries.
#[test]
fn a_file_of_format_1_opens() {
    let samples = workspace_root().join("tests/service/samples");
    let folder =
        Folder::with(&fs::read_to_string(samples.join("state-v1.json")).expect("it exists"));
    fs::copy(samples.join("state-v1.state"), folder.path("usage")).expect("it exists");
    let service = folder.serve(WITH_FILE);
    for (client, left) in [("a".to_owned(), 100), ("b".repeat(40), 200), ("c".repeat(400), 300)] {
        let (remaining, limit) = service.level(&client);
        // One token comes back each year.
        assert!((left..left + 50).contains(&remaining) && limit == 1000, "{remaining}");
    }
}

#[test]
fn a_lease_is_held_over_a_restart_and_released_after_it() {
    let folder = Folder::with(
        r#"{ "rules": { "jobs": { "kind": "concurrency", "limit": 1, "leaseTtl": "1d" } },
             "resources": { "api": { "rules": ["jobs"] } } }"#,
    );
    let mut service = folder.serve(WITH_FILE);
    let decision = spend(&service, "a", 1);
    service.stop();

    let service = folder.serve(WITH_FILE);
    assert_eq!(service.level("a"), (0, 1));
    let lease = decision["leaseId"].as_str().expect("it holds a lease");
    service.send(&format!("DELETE /v1/leases/{lease}"), &[], "").expect(204);
    assert_eq!(service.level("a"), (1, 1));
}

#[test]
fn a_busy_node_saves_by_itself_and_an_idle_one_does_not() {
    let [busy, idle] = [(); 2].map(|()| Folder::with(&daily(5)));
    let (mut service, resting) = (busy.serve(WITH_FILE), idle.serve(WITH_FILE));
    let at_rest = stamp(&idle.path("usage"));
    for client in ["first-client", "second-client"] {
        spend(&service, client, 5);
        resting.admin("GET /v1/clients/a", "");
        let saved = || fs::read(busy.path("usage")).expect("the file exists");
        wait_until("a save", || String::from_utf8_lossy(&saved()).contains(client));
    }
    service.process.kill();
    assert_eq!(busy.serve(WITH_FILE).level("second-client"), (0, 5));
    assert_eq!(stamp(&idle.path("usage")), at_rest);
}

#[test]
fn a_node_that_is_killed_while_it_saves_leaves_a_whole_file_and_no_pile_of_drafts() {
    const KEYS: u64 = 20_000;
    let folder = Folder::with(&daily(5));
    let mut service = folder.serve(WITH_FILE);
    for start in (0..KEYS).step_by(5000) {
        let batch: Vec<_> = (start..start + 5000).map(|n| json!({ "client": n })).collect();
        service.post("/v1/check/batch", json!(batch)).expect(200);
    }
    service.stop();
    let size = folder.path("usage").metadata().expect("the file exists").len();
    let (draft, mut cut_short) = (folder.path("usage.tokenweir-draft"), 0);

    for round in 0..200 {
        let mut service = folder.serve(WITH_FILE);
        assert_eq!(service.metric("keys"), KEYS, "round {round}");
        assert!(!service.process.output().contains("damaged") && !draft.exists());
        if cut_short == 12 {
            break;
        }
        // Each kill comes further into a save. A stop begins one at once, and a change soon.
        let (before, goal) = (stamp(&folder.path("usage")), size * (round % 6) / 6);
        match round % 4 {
            0 => assert_eq!(service.level("7"), (4, 5)),
            _ => service.process.signal(Signal::TERM),
        }
        let deadline = Instant::now() + Duration::from_secs(60);
        while !draft.metadata().is_ok_and(|draft| draft.len() >= goal)
            && stamp(&folder.path("usage")) == before
        {
            assert!(Instant::now() < deadline, "no save began");
            thread::sleep(Duration::from_micros(200));
        }
        service.process.kill();
        cut_short += u32::from(draft.exists());
    }
    assert_eq!(cut_short, 12);
    assert_eq!(names_in(&folder.path(".")), ["config", "usage", "usage.tokenweir-lock"]);
}

#[test]
fn a_damaged_file_is_reported_and_set_aside_and_what_is_whole_in_it_still_counts() {
    let folder = Folder::with(&daily(5));
    spend_and_stop(folder.serve(WITH_FILE));
    let whole = fs::read(folder.path("usage")).expect("the file exists");
    for (bytes, aside, left) in [
        (&whole[..whole.len() - 1], "usage.damaged", 0),
        (&whole[..whole.len() - 12], "usage.damaged-2", 5),
        (b"", "usage.damaged-3", 5),
        (b"no longer a state file", "usage.damaged-4", 5),
    ] {
        fs::write(folder.path("usage"), bytes).expect("the file can be written");
        let service = folder.serve(WITH_FILE);
        let log = service.process.output();
        assert!(log.contains("the state file is damaged") && log.contains(aside), "{log}");
        assert_eq!(fs::read(folder.path(aside)).expect("it was kept"), bytes);
        assert_eq!(service.level("a"), (left, 5));
    }
}

#[test]
fn a_file_that_is_something_else_is_never_overwritten() {
    let folder = Folder::with(BRIEF);
    folder.write("notes", "mine");
    symlink("config", folder.path("link")).expect("a link can be made");
    for other in ["config", "link", "notes", "notes", ".", "log --decision-log log"] {
        let refusal = folder.refusal(&format!("--config config --state-file {other}"));
        assert!(refusal.contains("is not a state file"), "{refusal}");
    }
    assert_eq!([folder.read("config"), folder.read("notes")], [BRIEF, "mine"]);
    assert_eq!(names_in(&folder.path(".")), ["config", "link", "log", "notes"]);

    let mut service = folder.serve(WITH_FILE);
    fs::rename(folder.path("notes"), folder.path("usage")).expect("the file exists");
    service.stop();
    assert_eq!(folder.read("usage.damaged"), "mine");
}

#[test]
fn two_nodes_do_not_share_a_file_and_a_node_on_redis_has_none() {
    let folder = Folder::with(&daily(5));
    let _first = folder.serve(WITH_FILE);
    assert!(folder.refusal(WITH_FILE).contains("another node is using it"));
    let on_redis = format!("{WITH_FILE} --store redis://127.0.0.1:{}", free_port());
    assert!(folder.refusal(&on_redis).contains("is for a node in memory"));
}

#[test]
fn without_a_place_to_write_only_a_config_of_brief_usage_starts() {
    let lease = |ttl| {
        let rule = json!({ "kind": "concurrency", "limit": 1, "leaseTtl": ttl });
        json!({ "rules": { "jobs": rule }, "resources": { "api": { "rules": ["jobs"] } } })
            .to_string()
    };
    for config in [daily(5), lease("61s"), BRIEF.replace("60", "61")] {
        let refusal = Folder::with(&config).refusal("--config config --state-file missing/usage");
        assert!(refusal.contains("--state-file FILE") && refusal.contains("--state-file none"));
    }
    for config in [lease("60s"), BRIEF.into()] {
        let folder = Folder::with(&config);
        folder.write("state", "A file is in the way of the folder.");
        let mut service = folder.serve("--config config");
        assert!(service.process.output().contains("cannot write the state file"));

        service.admin("PUT /v1/config", &daily(5)).expect(200);
        spend(&service, "a", 1);
        service.process.wait_for_output("a rule now keeps usage for over a minute");
    }
}

#[test]
fn a_save_that_fails_is_logged_and_counted_and_tried_again() {
    let folder = Folder::with(&daily(5));
    let mut service = folder.serve(WITH_FILE);
    let obstacle = folder.path("usage.tokenweir-draft");
    fs::create_dir(&obstacle).expect("a folder can be made");
    spend(&service, "a", 5);
    wait_until("two failures", || service.metric("state_file_errors_total") >= 2);
    assert_eq!(service.process.output().matches("cannot write the state file").count(), 1);

    fs::remove_dir(obstacle).expect("it exists");
    service.process.wait_for_output("the state file is written again");
    service.process.kill();
    assert_eq!(folder.serve(WITH_FILE).level("a"), (0, 5));
}
