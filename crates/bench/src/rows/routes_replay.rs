//! `tokenweir replay` under a policy with routes and three rules, on logs as people have them.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use anyhow::Result;
use serde_json::json;
use tokenweir_bench::{Comparison, Lap, Settings, Target, figure, output, peak_memory};
use tokenweir_tests::{tempdir, tokenweir, tool};

use super::{
    Need, Row,
    access_log::{AGENT, write_line},
    routes::{Call, calls, policy},
};

pub(super) const ROW: Row = Row {
    name: "routes-replay",
    about: "`tokenweir replay` with routes and three rules, beside one bucket and beside DuckDB",
    needs: &[Need::Binary, Need::DuckDb],
    run,
};

pub(super) const LOG_ROWS: u64 = 3_000_000;
const FILES: usize = 10;

fn run(settings: &Settings) -> Result<()> {
    let (rows, folder) = (settings.size(LOG_ROWS), tempdir()?);
    let path = |name: &str| folder.path().join(name);
    let one_bucket = json!({
        "rules": {"client": {"kind": "tokenBucket", "capacity": 100, "refill": 50}},
        "resources": {"all": {"rules": ["client"]}},
    });
    fs::write(path("bucket.json"), one_bucket.to_string())?;
    write_policy(path("routes.json"))?;
    let ours = |logs: &[PathBuf]| replay(&path("routes.json"), logs);
    let race = |title,
                (ours, mut command): (&str, Command),
                (peer, mut theirs): (&str, Command),
                least| {
        Comparison { title, ours, peer, target: Target::AtLeast(least) }.run(
            settings,
            || Lap::time(rows, || output(&mut command).map(drop)),
            || Lap::time(rows, || output(&mut theirs).map(drop)),
        )
    };

    let mut calls: Vec<_> = calls(rows).collect();
    let (combined, lines) = (
        [write_combined(path("access.log"), &calls)?],
        [write_json(path("access.jsonl"), &calls)?],
    );
    race(
        "combined format",
        ("routes", ours(&combined)),
        ("one bucket", replay(&path("bucket.json"), &combined)),
        0.5,
    )?;
    race(
        "combined format",
        ("tokenweir", ours(&combined)),
        ("DuckDB", duckdb_on_combined(&combined[0])),
        0.7,
    )?;
    race("JSON Lines", ("tokenweir", ours(&lines)), ("DuckDB", duckdb_on_json(&lines[0])), 1.0)?;

    let of_node =
        |node| write_combined(path(&format!("{node}.log")), calls.iter().skip(node).step_by(FILES));
    let nodes = (0..FILES).map(of_node).collect::<Result<Vec<_>>>()?;
    race(
        "the logs of ten nodes",
        ("ten files", ours(&nodes)),
        ("one file", ours(&combined)),
        1.0 / 1.3,
    )?;

    let mut random = fastrand::Rng::with_seed(7);
    calls.sort_by_cached_key(|call| call.timestamp_ms + random.u64(..60_000));
    let late = [write_combined(path("late.log"), &calls)?];
    race(
        "rows up to a minute late",
        ("out of order", ours(&late)),
        ("in order", ours(&combined)),
        1.0 / 1.3,
    )?;

    random.shuffle(&mut calls);
    let peak = peak_memory(&ours(&[write_combined(path("shuffled.log"), &calls)?]))?;
    figure("wholly shuffled", peak as f64 / 1e6, "MB", Target::AtMost(300.0));
    Ok(())
}

pub(super) fn write_policy(path: PathBuf) -> Result<PathBuf> {
    fs::write(&path, policy([10, 100, 200], Duration::from_secs(1), |it| it / 2))?;
    Ok(path)
}

pub(super) fn replay(config: &Path, logs: &[PathBuf]) -> Command {
    let mut command = tokenweir();
    command.arg("replay").arg(config).args(logs).args(["--format", "json"]);
    command
}

pub(super) fn write_combined<'a>(
    path: PathBuf,
    calls: impl IntoIterator<Item = &'a Call>,
) -> Result<PathBuf> {
    let mut out = BufWriter::new(File::create(&path)?);
    for Call { timestamp_ms, client, address, method, path } in calls {
        write_line(&mut out, [address, client], *timestamp_ms, format_args!("{method} {path}"))?;
    }
    out.into_inner()?.sync_all()?;
    Ok(path)
}

fn write_json(path: PathBuf, calls: &[Call]) -> Result<PathBuf> {
    let mut out = BufWriter::new(File::create(&path)?);
    for Call { timestamp_ms, client, address, method, path } in calls {
        let (seconds, ms) = (timestamp_ms / 1000, timestamp_ms % 1000);
        write!(
            out,
            r#"{{"msec":"{seconds}.{ms:03}","remote_addr":"{address}","remote_user":"{client}","#
        )?;
        write!(out, r#""request_method":"{method}","request_uri":"{path}","status":200,"#)?;
        writeln!(out, r#""body_bytes_sent":512,"http_user_agent":"{AGENT}"}}"#)?;
    }
    out.into_inner()?.sync_all()?;
    Ok(path)
}

fn duckdb_on_json(log: &Path) -> Command {
    duckdb(
        ["remote_user", "remote_addr", "request_uri"],
        &format!("read_ndjson('{}')", log.display()),
    )
}

fn duckdb_on_combined(log: &Path) -> Command {
    let table =
        format!("read_csv('{}', delim = ' ', header = false, all_varchar = true)", log.display());
    duckdb(["column2", "column0", "column5"], &table)
}

/// It only counts the rows of each client, address and route, and decides nothing.
fn duckdb([client, address, path]: [&str; 3], table: &str) -> Command {
    let groups = format!(
        "SELECT {client}, {address}, split_part({path}, '/', 3), count(*) AS n FROM {table} GROUP BY ALL"
    );
    let mut command = tool("duckdb");
    command.args(["-c", &format!("SELECT count(*), sum(n) FROM ({groups})")]);
    command
}
