//! Runs the benchmark's rows. `cargo xtask bench` builds what they need, and calls this.

mod rows;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use lexopt::prelude::*;
use tokenweir_bench::Settings;

use crate::rows::{ROWS, Row};

const USAGE: &str = "\
usage: cargo xtask bench [ROW...] [--scale N] [--rounds N]

  --scale N   Multiply each workload's size by N, such as 10 or 0.1
  --rounds N  Measure each side N times (5 by default)

Rows:";

fn main() -> Result<()> {
    let mut settings = Settings { scale: 1.0, rounds: 5 };
    let mut chosen = Vec::new();
    let mut only_list_needs = false;
    let mut arguments = lexopt::Parser::from_env();
    while let Some(argument) = arguments.next()? {
        match argument {
            Long("scale") => settings.scale = arguments.value()?.parse()?,
            Long("rounds") => settings.rounds = arguments.value()?.parse()?,
            Long("needs") => only_list_needs = true,
            Short('h') | Long("help") => {
                println!("{}", usage());
                return Ok(());
            }
            Value(name) => {
                let row = ROWS.iter().find(|row| name == row.name);
                chosen.push(row.with_context(|| format!("{name:?} is not a row\n\n{}", usage()))?);
            }
            _ => return Err(argument.unexpected().into()),
        }
    }
    ensure!(settings.scale > 0.0 && settings.scale.is_finite(), "--scale must be above 0");
    ensure!(settings.rounds > 0, "--rounds must be above 0");
    if chosen.is_empty() {
        chosen.extend(ROWS);
    }

    if only_list_needs {
        let needs: BTreeSet<_> = chosen.iter().flat_map(|row| row.needs).collect();
        needs.iter().for_each(|need| println!("{need:?}"));
        return Ok(());
    }
    run(&chosen, &settings)
}

fn run(rows: &[&Row], settings: &Settings) -> Result<()> {
    let mut failed = Vec::new();
    for row in rows {
        println!("\n{}: {}", row.name, row.about);
        if let Err(error) = (row.run)(settings) {
            eprintln!("error: {error:#}");
            failed.push(row.name);
        }
    }
    ensure!(failed.is_empty(), "these rows failed: {}", failed.join(" "));
    Ok(())
}

fn usage() -> String {
    let rows = ROWS.iter().map(|row| format!("\n  {:<14} {}", row.name, row.about));
    USAGE.to_owned() + &rows.collect::<String>()
}
