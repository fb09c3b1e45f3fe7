//! `tokenweir serve` with millions of keys: how long saving holds up a decision, and loading a start.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use tokenweir_bench::{Node, Settings, Target, figure};
use tokenweir_tests::tempdir;

use super::{Need, Row};

pub(super) const ROW: Row = Row {
    name: "state-file",
    about: "the longest wait of a decision while 3 million keys are saved, and loading them",
    needs: &[Need::Binary],
    run,
};

const FLAGS: [&str; 2] = ["--state-file", "state"];

/// Asks for one known key after another until the file is replaced. Returns the longest answer's
/// time while no save was under way, and that while one was.
fn waits_until_saved(node: &mut Node, folder: &Path, keys: u64) -> Result<[Duration; 2]> {
    let (before, draft) = (saved_at(folder)?, folder.join("state.tokenweir-draft"));
    let mut longest = [Duration::ZERO; 2];
    while saved_at(folder)? == before {
        let (was_saving, wait) = (draft.exists(), node.time_a_decision(keys)?);
        let is_saving = was_saving || draft.exists() || saved_at(folder)? != before;
        longest[usize::from(is_saving)] = longest[usize::from(is_saving)].max(wait);
    }
    Ok(longest)
}

fn saved_at(folder: &Path) -> Result<SystemTime> {
    Ok(folder.join("state").metadata()?.modified()?)
}

fn run(settings: &Settings) -> Result<()> {
    let (folder, keys) = (tempdir()?, settings.size(3_000_000));
    let folder = folder.path();
    let mut node = Node::start(folder, &FLAGS)?;
    node.fill(keys)?;

    let (mut load, mut waits) = (Duration::ZERO, [Duration::ZERO; 2]);
    for _ in 0..settings.rounds {
        node.stop()?;
        let start = Instant::now();
        node = Node::start(folder, &FLAGS)?;
        load = load.max(start.elapsed());
        let metrics = node.send("GET /metrics", "")?;
        ensure!(metrics.contains(&format!("tokenweir_keys {keys}\n")), "keys are missing");
        let round = waits_until_saved(&mut node, folder, keys)?;
        waits = [0, 1].map(|at| waits[at].max(round[at]));
    }
    let [otherwise, saving] = waits.map(|wait| wait.as_secs_f64() * 1e3);
    let title = format!("{keys} keys, the slowest answer during a save");
    figure(&title, saving, "ms", Target::AtMost(10.0));
    figure("the slowest at other times", otherwise, "ms", Target::None);
    figure("the slowest start", load.as_secs_f64(), "s", Target::AtMost(3.0));
    let bytes = folder.join("state").metadata()?.len();
    figure("the file", bytes as f64 / keys as f64, "bytes a key", Target::None);
    node.stop()
}
