//! An nginx config with thousands of locations, beside one with ten.

use std::fs;

use anyhow::Result;
use tokenweir_bench::{Comparison, Lap, Settings, Target, figure, output};
use tokenweir_tests::{tempdir, tokenweir};

use super::{
    Need, Row,
    routes::calls,
    routes_replay::{replay, write_combined},
};

pub(super) const ROW: Row = Row {
    name: "nginx",
    about: "loading and replaying an nginx config of 5,000 locations, beside one of ten",
    needs: &[Need::Binary],
    run,
};

/// Of each ten, one is exact and one a regex. The rest are prefixes, as are all that the log meets.
fn config(locations: usize) -> String {
    let location = |number: usize| {
        let head = match number % 10 {
            0 if number < 2000 => format!(r"~* ^/old-{number}/.+\.php$"),
            1 => format!("= /pages/{number}"),
            _ => format!("/v1/service-{number:03}/"),
        };
        format!("location {head} {{ limit_req zone=each burst={} nodelay; }}\n", 5 + number % 7)
    };
    format!(
        "limit_req_zone $binary_remote_addr zone=each:10m rate=5r/s;\n\
         server {{ limit_req zone=each burst=9 nodelay;\n{} }}",
        String::from_iter((0..locations).map(location))
    )
}

fn run(settings: &Settings) -> Result<()> {
    let (rows, folder) = (settings.size(2_000_000), tempdir()?);
    let [few, many] = ["few.conf", "many.conf"].map(|name| folder.path().join(name));
    fs::write(&few, config(10))?;
    fs::write(&many, config(5000))?;
    let loading = Lap::time(1, || output(tokenweir().arg("check").arg(&many)).map(drop))?;
    figure("loading 5,000 locations", 1.0 / loading.rate(), "s", Target::AtMost(1.0));

    let log = [write_combined(folder.path().join("access.log"), &Vec::from_iter(calls(rows)))?];
    let lap = |config| Lap::time(rows, || output(&mut replay(config, &log)).map(drop));
    let (ours, peer) = ("5,000 locations", "ten");
    Comparison { title: "replay", ours, peer, target: Target::AtLeast(0.5) }.run(
        settings,
        || lap(&many),
        || lap(&few),
    )
}
