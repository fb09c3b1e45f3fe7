//! The tables, and the way from each earlier schema to the present one.

use super::driver::{Connection, Fault, Value};

/// The number of each is its place, from 1. A released one never changes.
const MIGRATIONS: &[&str] = &[
    "CREATE TABLE tokenweir_config (
        version BIGINT PRIMARY KEY,
        created_ms BIGINT NOT NULL,
        summary TEXT NOT NULL,
        config TEXT NOT NULL
    )",
    // A row has its text in `gzip`, or else in `plain`. Without the new name, a running node of
    // schema 1 would take the empty text of a compressed row for its config.
    "ALTER TABLE tokenweir_config RENAME COLUMN config TO plain;
     ALTER TABLE tokenweir_config ADD COLUMN gzip BYTEA",
];

/// Brings the schema up to date, in the transaction that `begin` starts.
pub(super) async fn migrate(connection: &mut Connection, begin: &'static str) -> Result<(), Fault> {
    connection.run(begin).await?;
    let ledger = "CREATE TABLE IF NOT EXISTS tokenweir_migrations (number BIGINT PRIMARY KEY)";
    connection.run(ledger).await?;
    let found = connection.query("SELECT number FROM tokenweir_migrations", vec![]).await?.len();
    if found > MIGRATIONS.len() {
        return Err(format!("its schema {found} is from a later release of tokenweir").into());
    }
    for (number, migration) in (1..).zip(MIGRATIONS).skip(found) {
        connection.run(migration).await?;
        let note = "INSERT INTO tokenweir_migrations (number) VALUES ($1)";
        connection.query(note, vec![Value::Number(number)]).await?;
    }
    connection.run("COMMIT").await
}
