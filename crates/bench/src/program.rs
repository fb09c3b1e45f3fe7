//! Whole programs: their output and their memory.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tokenweir_tests::{tool, workspace_root};

/// Runs `command` to its end, and returns its standard output.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({}):\n{complaint}", output.status);
    Ok(output.stdout)
}

/// Runs the program and arguments of `command`, and returns the most bytes that it held in memory.
pub fn peak_memory(command: &Command) -> Result<u64> {
    let mut meter = sibling_program("peak-memory")?;
    let bytes = output(meter.arg(command.get_program()).args(command.get_args()))?;
    Ok(str::from_utf8(&bytes)?.trim().parse()?)
}

/// Returns a command for another of this crate's binaries.
pub fn sibling_program(name: &str) -> Result<Command> {
    Ok(Command::new(env::current_exe()?.with_file_name(name)))
}

/// Returns a command for a script in `tests/bench`, where Node finds the peers' packages.
pub fn node_script(name: &str) -> Command {
    let mut node = tool("node");
    node.arg("--expose-gc").arg(workspace_root().join("tests/bench").join(name));
    node
}
