//! The playground, always as an optimised build.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::shell::{Run, Shell, announce};
use crate::tools::{self, catalog};

pub(crate) fn serve(shell: &Shell, port: u16) -> Result<()> {
    let mut trunk = trunk(shell, "serve")?;
    announce(format_args!("building the playground, to serve it at http://127.0.0.1:{port}/"));
    trunk.args(["--address", "127.0.0.1", "--port", &port.to_string()]);
    // Trunk takes this process's place, so that whoever stops the one stops the other.
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut trunk).into());
    #[cfg(not(unix))]
    trunk.run()
}

/// Builds the static site, and returns its folder.
pub(crate) fn build(shell: &Shell) -> Result<PathBuf> {
    let site = shell.target.join("site");
    trunk(shell, "build")?.arg("--dist").arg(&site).run()?;
    Ok(site)
}

fn trunk(shell: &Shell, subcommand: &str) -> Result<Command> {
    let wasm = tools::wasm_builder(shell)?;
    tools::require(shell, &[catalog::TRUNK, catalog::WASM_OPT])?;
    let mut trunk = wasm.command("trunk");
    trunk.args([subcommand, "--release", "--skip-version-check"]);
    // Trunk refuses the usual `NO_COLOR=1`, and wants `true`.
    if std::env::var_os("NO_COLOR").is_some() {
        trunk.env("NO_COLOR", "true");
    }
    Ok(trunk)
}
