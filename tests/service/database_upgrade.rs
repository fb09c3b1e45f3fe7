//! Databases of the first schema, as its release wrote them, and the size of a version.

use crate::{
    postgres::Postgres,
    support::{Folder, daily},
};

/// Both samples have two versions of one plan file, with capacities of 10 and 20.
fn migrates(folder: &Folder, url: &str) {
    let flags = format!("--config-db {url}");
    let mut first = folder.serve(&flags);
    assert_eq!(first.level("a").1, 20);
    first.process.wait_for_output(r#""versions":2"#);
    assert_eq!(first.admin("PUT /v1/config", "{}").json()["version"], 3);

    let second = folder.serve(&flags);
    let text = |version| second.admin(&format!("GET /v1/config/versions/{version}"), "").text;
    let plans = |capacity| format!("plan=p capacity={capacity} refill=1\nclient=a plan=p\n");
    assert_eq!([1, 2, 3].map(text), [plans(10), plans(20), "{}".into()]);
}

#[test]
fn sqlite_is_migrated() {
    let folder = Folder::with("");
    std::fs::write(folder.path("config.db"), include_bytes!("samples/config-v1.db")).unwrap();
    migrates(&folder, "sqlite://config.db");
}

#[test]
fn postgres_is_migrated() {
    let postgres = Postgres::new();
    postgres.run(include_str!("samples/config-v1.sql"));
    migrates(&Folder::with(""), &postgres.url());
}

#[test]
fn the_second_schema_still_opens() {
    let folder = Folder::with("");
    std::fs::write(folder.path("config.db"), include_bytes!("samples/config-v2.db")).unwrap();
    assert_eq!(folder.serve("--config-db sqlite://config.db").level("a").1, 20);
}

#[test]
fn four_versions_take_less_than_one_text() {
    let clients: Vec<_> =
        (0..10_000).map(|n| format!(r#""user-{n}": {{ "plan": "pro" }}"#)).collect();
    let clients = format!("\"clients\": {{\n{}\n}},\n\"rules\": {{", clients.join(",\n"));
    let text = daily(5).replace("\"rules\": {", &clients);
    let service = Folder::with("").serve("--config-db sqlite://config.db");
    service.admin("PUT /v1/config", &text).expect(200);
    for client in 0..3 {
        service.admin(&format!("PUT /v1/config/clients/{client}"), "{}").expect(200);
    }
    assert!(service.folder.path("config.db").metadata().unwrap().len() < text.len() as u64);
    assert!(service.admin("GET /v1/config/versions/1", "").text == text);
}
