use crate::Folder;

const APART: [&str; 3] = ["203.0.113.7", "203.0.113.80", "198.51.100.23"];

#[test]
fn the_sample_has_three_who_stand_apart_and_the_draft_fits_another_day() {
    let folder = Folder::new();
    let [monday, tuesday] = [1, 2].map(|seed| folder.run(&format!("sample --seed {seed}")).out);
    let folder = folder.with("monday.log", monday).with("tuesday.log", tuesday);
    let report = folder.run("inspect monday.log --draft draft.json --format json").json();
    let named: Vec<_> =
        report["outliers"].as_array().expect("a list").iter().map(|it| &it["client"]).collect();
    assert_eq!(named, APART);
    assert_eq!(report["routes"].as_array().map(Vec::len), Some(8));

    let clients = &folder.run("replay draft.json tuesday.log --format json").json()["clients"];
    for (id, client) in clients.as_object().expect("an object") {
        let [allowed, denied] =
            ["allowed", "denied"].map(|it| client[it].as_u64().expect("a count"));
        assert!(
            if APART.contains(&id.as_str()) { denied > 9 * allowed } else { denied == 0 },
            "{id}: {client}"
        );
    }
}

#[test]
fn a_draft_replaces_no_file_unless_told_to() {
    let folder = Folder::new();
    folder
        .run("inspect log.csv --draft plans.conf")
        .is_refused_with(&["plans.conf exists", "--force"]);
    folder.run("inspect log.csv --draft log.csv --force").is_refused_with(&["also an input"]);
    folder
        .run("inspect log.csv --draft new.json --where client=nobody")
        .is_refused_with(&["no request to draft"]);
    assert!(!folder.path("new.json").exists());
    assert_eq!(folder.run("inspect log.csv --draft plans.conf --force").status, 0);
    assert_eq!(folder.read("plans.conf"), folder.run("inspect log.csv --draft -").out);
}
