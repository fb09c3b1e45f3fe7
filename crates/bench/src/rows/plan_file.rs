//! Loading a plan file takes time in proportion to its clients.

use anyhow::Result;
use tokenweir_bench::{
    Comparison, Files, Lap, Settings, Target, Workload, figure, output, peak_memory,
};
use tokenweir_tests::tokenweir;

use super::{Need, Row};

pub(super) const ROW: Row = Row {
    name: "plan-file",
    about: "`tokenweir check` on a million clients, beside a tenth as many",
    needs: &[Need::Binary],
    run,
};

/// About as many as fit in a config of the largest size.
const MOST_CLIENTS: u64 = 8_000_000;

fn run(settings: &Settings) -> Result<()> {
    let many = settings.size(1_000_000).min(MOST_CLIENTS);
    let few = many.div_ceil(10);
    let large = Workload { rows: 0, clients: many }.write_files()?;
    let small = Workload { rows: 0, clients: few }.write_files()?;
    let check = |files: &Files| {
        let mut command = tokenweir();
        command.arg("check").arg(&files.plans);
        command
    };

    // Linear time gives 1, less what the processor's caches no longer hold. Quadratic gives 0.1.
    Comparison {
        title: "for each client",
        ours: &format!("{many} clients"),
        peer: &format!("{few} clients"),
        target: Target::AtLeast(0.5),
    }
    .run(
        settings,
        || Lap::time(many, || output(&mut check(&large)).map(drop)),
        || Lap::time(few, || output(&mut check(&small)).map(drop)),
    )?;

    let bytes = peak_memory(&check(&large))? as f64 / many as f64;
    figure("peak memory", bytes, "bytes a client", Target::None);
    Ok(())
}
