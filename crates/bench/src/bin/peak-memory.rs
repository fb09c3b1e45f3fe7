//! Runs a command, and prints the most bytes that it held in memory.
//!
//! The kernel starts a child's peak at its parent's, so the parent has to be as small as this one.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

fn main() -> Result<()> {
    let mut arguments = env::args_os().skip(1);
    let program = arguments.next().context("usage: peak-memory PROGRAM [ARGUMENT...]")?;
    let usage = Command::new(program).args(arguments).stdout(Stdio::null()).spawn()?.wait4()?;
    ensure!(usage.status.success(), "the program failed ({})", usage.status);
    println!("{}", usage.rusage.maxrss);
    Ok(())
}
