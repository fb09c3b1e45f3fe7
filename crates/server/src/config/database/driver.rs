//! SQLite and PostgreSQL behind one type.

use std::{path::Path, time::Duration};

#[cfg(feature = "postgres")]
use super::postgres;
#[cfg(feature = "sqlite")]
use super::sqlite;

/// A driver's own error.
pub(super) type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(super) enum Driver {
    #[cfg(feature = "sqlite")]
    Sqlite(Box<sqlite::Options>),
    #[cfg(feature = "postgres")]
    Postgres(Box<postgres::Options>),
}

pub(super) enum Connection {
    #[cfg(feature = "sqlite")]
    Sqlite(sqlite::Connection),
    #[cfg(feature = "postgres")]
    Postgres(postgres::Connection),
}

/// The statements that differ.
pub(super) struct Dialect {
    pub(super) begin: &'static str,
    /// Begins a transaction that other nodes' migrations wait for.
    pub(super) begin_alone: &'static str,
    /// The latest version's number, and a mark of its row.
    pub(super) latest: &'static str,
}

/// A parameter of a statement, or a column of a row.
pub(super) enum Value {
    Null,
    Number(i64),
    Text(String),
    Bytes(Vec<u8>),
}

pub(super) type Row = Vec<Value>;

impl Driver {
    pub(super) fn of(url: &str) -> Result<Self, String> {
        match url.split_once(':') {
            #[cfg(feature = "sqlite")]
            Some(("sqlite", rest)) => Ok(Self::Sqlite(sqlite::Options::parse(rest)?.into())),
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => {
                Ok(Self::Postgres(postgres::Options::parse(url)?.into()))
            }
            _ => Err("its URL must begin with `sqlite://` or `postgres://`".into()),
        }
    }

    pub(super) async fn connect(&self) -> Result<Connection, Fault> {
        match *self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(ref options) => options.connect().await.map(Connection::Sqlite),
            #[cfg(feature = "postgres")]
            Self::Postgres(ref options) => options.connect().await.map(Connection::Postgres),
        }
    }

    /// How long connecting may take, if the URL says.
    pub(super) fn connect_timeout(&self) -> Option<Duration> {
        match *self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(_) => None,
            #[cfg(feature = "postgres")]
            Self::Postgres(ref options) => options.connect_timeout,
        }
    }

    pub(super) fn file(&self) -> Option<&Path> {
        match *self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(ref options) => Some(options.file()),
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => None,
        }
    }

    pub(super) fn dialect(&self) -> Dialect {
        match *self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(_) => sqlite::DIALECT,
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => postgres::DIALECT,
        }
    }
}

impl Connection {
    /// Runs statements that have no parameters and no rows.
    pub(super) async fn run(&mut self, sql: &'static str) -> Result<(), Fault> {
        match *self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(ref mut connection) => connection.run(sql).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(ref connection) => connection.run(sql).await,
        }
    }

    pub(super) async fn query(
        &mut self,
        sql: &'static str,
        parameters: Row,
    ) -> Result<Vec<Row>, Fault> {
        match *self {
            #[cfg(feature = "sqlite")]
            Self::Sqlite(ref mut connection) => connection.query(sql, parameters).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(ref connection) => connection.query(sql, parameters).await,
        }
    }
}
