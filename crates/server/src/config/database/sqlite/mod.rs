//! The SQLite driver.

mod url;

use std::{fs::File, path::Path};

use sqlx::{
    ConnectOptions, Row as _, SqliteConnection, TypeInfo, ValueRef,
    sqlite::{SqliteConnectOptions, SqliteRow},
};

use super::driver::{Dialect, Fault, Row, Value};

pub(super) const DIALECT: Dialect = Dialect {
    begin: "BEGIN",
    begin_alone: "BEGIN IMMEDIATE",
    latest: "SELECT version, CAST(created_ms AS TEXT) FROM tokenweir_config
             ORDER BY version DESC LIMIT 1",
};

pub(super) struct Options(SqliteConnectOptions);

pub(super) struct Connection(SqliteConnection);

impl Options {
    /// Reads the URL, and makes its file if that is missing and may be made.
    pub(super) fn parse(after_scheme: &str) -> Result<Self, String> {
        let (path, may_create) = url::parse(after_scheme)?;
        if may_create {
            create_for_owner(&path)?;
        }
        Ok(Self(SqliteConnectOptions::new().filename(path).disable_statement_logging()))
    }

    pub(super) fn file(&self) -> &Path {
        self.0.get_filename()
    }

    pub(super) async fn connect(&self) -> Result<Connection, Fault> {
        Ok(Connection(self.0.connect().await?))
    }
}

/// SQLite would let anyone read a new file, and clients' ids may be API keys.
fn create_for_owner(path: &Path) -> Result<(), String> {
    // Closing a file drops this process's locks on it, so one that exists is not opened.
    if path.exists() {
        return Ok(());
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let created = options.append(true).create(true).open(path);
    created.map(drop).map_err(|error| format!("cannot create {}: {error}", path.display()))
}

impl Connection {
    pub(super) async fn run(&mut self, sql: &'static str) -> Result<(), Fault> {
        sqlx::raw_sql(sql).execute(&mut self.0).await?;
        Ok(())
    }

    pub(super) async fn query(
        &mut self,
        sql: &'static str,
        parameters: Row,
    ) -> Result<Vec<Row>, Fault> {
        let query = parameters.into_iter().fold(sqlx::query(sql), |query, value| match value {
            Value::Null => query.bind(None::<i64>),
            Value::Number(number) => query.bind(number),
            Value::Text(text) => query.bind(text),
            Value::Bytes(bytes) => query.bind(bytes),
        });
        let rows = query.fetch_all(&mut self.0).await?;
        rows.iter().map(|row| (0..row.len()).map(|column| value(row, column)).collect()).collect()
    }
}

fn value(row: &SqliteRow, column: usize) -> Result<Value, Fault> {
    let raw = row.try_get_raw(column)?;
    Ok(match raw.type_info().name() {
        _ if raw.is_null() => Value::Null,
        "INTEGER" => Value::Number(row.try_get(column)?),
        "TEXT" => Value::Text(row.try_get(column)?),
        _ => Value::Bytes(row.try_get(column)?),
    })
}
