//! nginx configs, from their text to verdicts.

mod gaps;
mod reading;
mod verdicts;

use tokenweir_core::{Checked, ConfigReader, Policy, Request};
use tokenweir_nginx::{NoFiles, Unfollowed};

/// A zone that lets one request of an address pass each second, and another of the same sort.
const ZONES: &str = "limit_req_zone $binary_remote_addr zone=a:1m rate=1r/s; \
                     limit_req_zone $binary_remote_addr zone=b:1m rate=1r/s; limit_req_status 429;\n";

fn check(config: &str) -> Checked {
    tokenweir_nginx::check(&ConfigReader::new(), config.as_bytes(), &NoFiles, Unfollowed::StopIfMet)
}

#[track_caller]
fn policy(config: &str) -> Policy {
    check(config).into_policy().unwrap_or_else(|error| panic!("{error}\n{config}"))
}

/// Lends the request that is written as a path and then `name=value` for each attribute.
fn with_request<T>(time: u64, written: &str, act: impl FnOnce(&Request<'_>) -> T) -> T {
    let mut words = written.split(' ');
    let path = words.next().unwrap_or_default();
    let others: Vec<_> = words.filter_map(|it| it.split_once('=')).collect();
    let of = |name, default| others.iter().find(|it| it.0 == name).map_or(default, |it| it.1);
    act(&Request::at(time)
        .path(path)
        .ip(of("ip", "192.0.2.1"))
        .method(of("method", "GET"))
        .attributes(&others))
}
