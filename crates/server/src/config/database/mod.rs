//! A config in SQLite or PostgreSQL, as numbered versions that are only ever added.

mod driver;
mod gzip;
#[cfg(feature = "postgres")]
mod postgres;
mod schema;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::time::{Duration, UNIX_EPOCH};

use tokio::{sync::Mutex, time::timeout};

use self::driver::{
    Connection, Driver, Fault, Row,
    Value::{Bytes, Null, Number, Text},
};
use super::{Unreachable, Version, file::Fingerprint, off_thread};

/// For waiting for the connection, for connecting unless the URL says, and for one transaction.
const TIMEOUT: Duration = Duration::from_secs(4);

const VERSIONS_IN_A_PAGE: i64 = 1000;

pub(super) struct Database {
    driver: Driver,
    /// How SQLite's file looked at the last poll.
    file_seen: Mutex<String>,
    /// One is enough for a poll and an edit. Unlike a pool, it fails at once on a server that is down.
    connection: Mutex<Option<Connection>>,
}

impl Database {
    /// Connects, and brings the schema up to date.
    pub(super) async fn open(url: &str) -> Result<Self, Unreachable> {
        let driver = Driver::of(url).map_err(failure)?;
        let mut connection = connect(&driver).await?;
        within(TIMEOUT, schema::migrate(&mut connection, driver.dialect().begin_alone)).await?;
        Ok(Self { driver, file_seen: Mutex::default(), connection: Some(connection).into() })
    }

    /// The number of the latest version, or 0, and a mark that changes if its text does.
    pub(super) async fn latest(&self) -> Result<(i64, String), Unreachable> {
        let of_file = self.follow_file().await?;
        match self.query(self.driver.dialect().latest, vec![]).await?.pop().as_deref() {
            None => Ok((0, String::new())),
            Some([Number(version), Text(of_row)]) => Ok((*version, format!("{of_row}{of_file}"))),
            Some(_) => Err(strange_row()),
        }
    }

    /// Describes SQLite's file. If that changed it may be a restored backup, which an open
    /// connection would never see.
    async fn follow_file(&self) -> Result<String, Unreachable> {
        let Some(path) = self.driver.file() else { return Ok(String::new()) };
        let path = path.to_owned();
        let now = off_thread(move || {
            let unreadable = |error| failure(format!("cannot read {}: {error}", path.display()));
            let file = Fingerprint::of(&path).map_err(unreadable)?;
            Ok::<_, Unreachable>(format!("{file:?}"))
        })
        .await?;
        if std::mem::replace(&mut *self.file_seen.lock().await, now.clone()) != now {
            *self.connection.lock().await = None;
        }
        Ok(now)
    }

    /// A version's text, or the reason why its row is damaged.
    pub(super) async fn text(
        &self,
        version: i64,
    ) -> Result<Option<std::io::Result<Vec<u8>>>, Unreachable> {
        let sql = "SELECT plain, gzip FROM tokenweir_config WHERE version = $1";
        let Some(row) = self.query(sql, vec![Number(version)]).await?.pop() else {
            return Ok(None);
        };
        match <[_; 2]>::try_from(row) {
            Ok([Text(plain), Null]) => Ok(Some(Ok(plain.into()))),
            Ok([_, Bytes(packed)]) => Ok(Some(off_thread(move || gzip::unpack(&packed)).await)),
            _ => Err(strange_row()),
        }
    }

    /// A page of the versions below `before`, the newest first.
    pub(super) async fn versions(&self, before: i64) -> Result<Vec<Version>, Unreachable> {
        let sql = "SELECT version, created_ms, summary FROM tokenweir_config
                   WHERE version < $1 ORDER BY version DESC LIMIT $2";
        let version = |row: Row| match <[_; 3]>::try_from(row) {
            Ok([Number(version), Number(created_ms), Text(summary)]) => {
                Ok(Version { version, created_ms, summary })
            }
            _ => Err(strange_row()),
        };
        let rows = self.query(sql, vec![Number(before), Number(VERSIONS_IN_A_PAGE)]).await?;
        rows.into_iter().map(version).collect()
    }

    /// Adds a version, and says whether its number was still free.
    pub(super) async fn add(
        &self,
        version: i64,
        summary: String,
        text: String,
    ) -> Result<bool, Unreachable> {
        let now_ms = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        let packed = off_thread(move || gzip::pack(&text)).await.map_err(failure)?;
        let sql = "INSERT INTO tokenweir_config (version, created_ms, summary, plain, gzip)
                   VALUES ($1, $2, $3, '', $4) ON CONFLICT (version) DO NOTHING RETURNING version";
        let row = vec![Number(version), Number(now_ms), Text(summary), Bytes(packed)];
        Ok(!self.query(sql, row).await?.is_empty())
    }

    /// Compresses the rows that hold plain text, and counts them. Each is a transaction of its own,
    /// so that a long history holds up neither a start nor an edit.
    pub(super) async fn compress_plain_rows(&self) -> Result<usize, Unreachable> {
        let next = "SELECT version, plain FROM tokenweir_config
                    WHERE version > $1 AND gzip IS NULL ORDER BY version LIMIT 1";
        let update = "UPDATE tokenweir_config SET gzip = $1, plain = ''
                      WHERE version = $2 AND gzip IS NULL AND plain = $3";
        let (mut reached, mut count) = (0, 0);
        while let Some(row) = self.query(next, vec![Number(reached)]).await?.pop() {
            let Ok([Number(version), Text(text)]) = <[_; 2]>::try_from(row) else {
                return Err(strange_row());
            };
            let (packed, text) = off_thread(move || (gzip::pack(&text), text)).await;
            let row = vec![Bytes(packed.map_err(failure)?), Number(version), Text(text)];
            self.query(update, row).await?;
            (reached, count) = (version, count + 1);
        }
        Ok(count)
    }

    /// Even one statement needs a transaction, or a pooler may prepare it on one server connection
    /// and run it on another. After an error or a timeout the connection is dropped.
    async fn query(&self, sql: &'static str, parameters: Row) -> Result<Vec<Row>, Unreachable> {
        let mut home = within(TIMEOUT, async { Ok(self.connection.lock().await) }).await?;
        let begin = self.driver.dialect().begin;
        let mut kept = home.take();
        if let Some(connection) = &mut kept
            && within(TIMEOUT, async { Ok(connection.run(begin).await) }).await?.is_err()
        {
            // The server may only have closed a connection that was idle.
            kept = None;
        }
        let mut connection = match kept {
            Some(connection) => connection,
            None => {
                let mut connection = connect(&self.driver).await?;
                within(TIMEOUT, connection.run(begin)).await?;
                connection
            }
        };
        let rows = within(TIMEOUT, async {
            let rows = connection.query(sql, parameters).await?;
            connection.run("COMMIT").await.map(|()| rows)
        })
        .await?;
        *home = Some(connection);
        Ok(rows)
    }
}

async fn connect(driver: &Driver) -> Result<Connection, Unreachable> {
    within(driver.connect_timeout().unwrap_or(TIMEOUT), driver.connect()).await
}

async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Unreachable> {
    let late = |_| failure(format!("it gave no answer within {patience:?}"));
    timeout(patience, work).await.map_err(late)?.map_err(failure)
}

fn strange_row() -> Unreachable {
    failure("a row of `tokenweir_config` has a value of the wrong type")
}

fn failure(cause: impl std::fmt::Display) -> Unreachable {
    Unreachable(format!("cannot use the config database: {cause}"))
}
