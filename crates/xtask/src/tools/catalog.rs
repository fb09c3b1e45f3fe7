//! Every outside program that the project uses, but for Rust's own and the browser.

use super::Source::{Apt, Brew, Cargo, Conda, Npm};
use super::Tool;
use super::Version::{Any, AtLeast};

pub(crate) const TRUNK: Tool = Tool {
    programs: &["trunk"],
    version: AtLeast("0.21.14"),
    sources: &[
        Conda("trunk=0.21.14"),
        Brew("trunk"),
        Cargo { package: "trunk", version: "0.21.14", options: &["--locked"] },
    ],
};

pub(crate) const WASM_OPT: Tool = Tool {
    programs: &["wasm-opt"],
    version: AtLeast("116"),
    sources: &[
        Conda("binaryen"),
        Brew("binaryen"),
        Npm("binaryen"),
        Cargo { package: "wasm-opt", version: "0.116.1", options: &[] },
    ],
};

pub(super) const NODE: Tool = Tool {
    programs: &["node", "npm"],
    version: AtLeast("20.19"),
    sources: &[Conda("nodejs=22"), Brew("node"), Apt("npm")],
};

pub(crate) const REDIS: Tool = Tool {
    programs: &["redis-server", "redis-cli"],
    version: AtLeast("7"),
    sources: &[Conda("redis-server"), Brew("redis"), Apt("redis-server")],
};

pub(crate) const VALKEY: Tool = Tool {
    programs: &["valkey-server"],
    version: Any,
    sources: &[Conda("valkey-server"), Brew("valkey"), Apt("valkey-server")],
};

pub(crate) const POSTGRES: Tool = Tool {
    programs: &["postgres", "initdb", "psql"],
    version: Any,
    // Under root it runs as another user, who could not read a copy in root's cache.
    sources: &[Apt("postgresql"), Conda("postgresql"), Brew("postgresql")],
};

pub(crate) const PGBOUNCER: Tool = Tool {
    programs: &["pgbouncer"],
    version: Any,
    // Under root it too runs as another user.
    sources: &[Apt("pgbouncer"), Brew("pgbouncer")],
};

pub(crate) const OPENSSL: Tool = Tool {
    programs: &["openssl"],
    version: Any,
    sources: &[Conda("openssl"), Brew("openssl"), Apt("openssl")],
};

pub(crate) const NGINX: Tool = Tool {
    programs: &["nginx"],
    version: Any,
    sources: &[Conda("nginx"), Brew("nginx"), Apt("nginx-light")],
};

/// It stops the clock of an nginx whose verdicts are compared, which is done on Linux alone.
pub(crate) const FAKETIME: Tool = Tool {
    programs: &["faketime"],
    version: Any,
    sources: &[Conda("libfaketime"), Apt("faketime")],
};

pub(crate) const TRAEFIK: Tool =
    Tool { programs: &["traefik"], version: Any, sources: &[Conda("traefik"), Brew("traefik")] };

pub(crate) const CADDY: Tool = Tool {
    programs: &["caddy"],
    version: Any,
    sources: &[Conda("caddy"), Brew("caddy"), Apt("caddy")],
};

pub(crate) const GRPCURL: Tool =
    Tool { programs: &["grpcurl"], version: Any, sources: &[Conda("grpcurl"), Brew("grpcurl")] };

pub(crate) const PROMETHEUS: Tool = Tool {
    programs: &["prometheus"],
    version: Any,
    sources: &[Conda("prometheus"), Brew("prometheus"), Apt("prometheus")],
};

pub(crate) const DUCKDB: Tool =
    Tool { programs: &["duckdb"], version: Any, sources: &[Conda("duckdb-cli"), Brew("duckdb")] };

pub(crate) const WRK: Tool =
    Tool { programs: &["wrk"], version: Any, sources: &[Brew("wrk"), Apt("wrk")] };
