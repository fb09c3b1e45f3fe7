//! The rows, one to a file.

mod access_log;
mod conditions;
mod diff_tune;
mod finish;
mod inspect_tune;
mod limiter;
mod many_keys;
mod nginx;
mod npm;
mod page;
mod plan_file;
mod policy;
mod redis;
mod redis_heavy;
mod replay;
mod retry_tests;
mod routes;
mod routes_replay;
mod service;
mod state_file;

use anyhow::Result;
use tokenweir_bench::Settings;

pub(crate) const ROWS: &[Row] = &[
    replay::ROW,
    access_log::ROW,
    diff_tune::ROW,
    plan_file::ROW,
    policy::ROW,
    limiter::ROW,
    routes::LIMITER,
    routes_replay::ROW,
    conditions::ROW,
    nginx::ROW,
    inspect_tune::ROW,
    retry_tests::ROW,
    service::AUTH,
    service::WATCHED,
    service::BATCH,
    state_file::ROW,
    many_keys::ROW,
    redis::ROW,
    redis::NODES,
    redis_heavy::HOT_KEY,
    redis_heavy::LEASES,
    redis::REMOTE,
    service::ON_REDIS,
    finish::ROW,
    npm::ROW,
    page::ROW,
];

pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) about: &'static str,
    pub(crate) needs: &'static [Need],
    pub(crate) run: fn(&Settings) -> Result<()>,
}

/// What `cargo xtask bench` builds or installs before a row runs. It goes by these names.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    /// An optimised `tokenweir`, for [`tokenweir_tests::tokenweir`].
    Binary,
    /// The npm package, whose tarball is named in `TOKENWEIR_TARBALL`.
    Package,
    /// The built playground and a Chromium, named in `TOKENWEIR_SITE` and `CHROMIUM`.
    Site,
    /// `node`, and the peers' packages in `tests`.
    Node,
    /// `nginx` on the `PATH`.
    Nginx,
    /// `duckdb` on the `PATH`.
    DuckDb,
    /// `wrk` on the `PATH`.
    Wrk,
    /// `redis-server` on the `PATH`.
    Redis,
}
