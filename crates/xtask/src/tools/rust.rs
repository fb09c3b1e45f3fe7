//! Rust's own parts: components, a toolchain for wasm, and what turns its output into a module.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::source::{conda, conda_create, conda_prefix};
use super::{Source, Tool, Version, lock_cache, require};
use crate::shell::{Run, Shell, announce};

pub(crate) const WASM_TARGET: &str = "wasm32-unknown-unknown";

/// A release for which conda-forge has both the compiler and the library for wasm.
const CONDA_RUST: &str = "1.96.0";

/// Behind a firewall rustup hangs rather than fails, so it is given a limit.
const RUSTUP_LIMIT: Duration = Duration::from_secs(300);
const RUSTUP_LIMIT_WITH_FALLBACK: Duration = Duration::from_secs(40);

/// Makes sure of `cargo SUBCOMMAND`, which comes in the rustup component `name`.
pub(crate) fn component(shell: &Shell, name: &str, subcommand: &str) -> Result<()> {
    if shell.cargo(subcommand).arg("--version").read().is_ok() {
        return Ok(());
    }
    announce(format_args!("installing {name} with rustup"));
    let added = shell.command("rustup").args(["component", "add", name]).run_within(RUSTUP_LIMIT);
    added.with_context(|| format!("cannot install {name}: add it to your Rust toolchain"))
}

/// Returns a shell whose cargo builds for wasm: the user's own if possible, or else conda-forge's.
pub(crate) fn wasm_toolchain(shell: &Shell) -> Result<Shell> {
    let mut libraries = shell.command("rustc");
    libraries.args(["--print", "target-libdir", "--target", WASM_TARGET]);
    if Path::new(&libraries.read()?).is_dir() {
        return Ok(shell.clone());
    }

    let _only_installer = lock_cache(shell)?;
    let compiler = format!("rust={CONDA_RUST}");
    let prefix = conda_prefix(shell, &compiler);
    let complete = prefix.join("complete");
    if !complete.exists() {
        let has_conda = conda(shell).is_some();
        let limit = if has_conda { RUSTUP_LIMIT_WITH_FALLBACK } else { RUSTUP_LIMIT };
        announce(format_args!("installing the {WASM_TARGET} target with rustup"));
        match shell.command("rustup").args(["target", "add", WASM_TARGET]).run_within(limit) {
            Ok(()) => return Ok(shell.clone()),
            Err(error) if has_conda => announce(format_args!("{error:#}")),
            Err(error) => {
                return Err(error.context(format!(
                    "cannot build for wasm. Add the {WASM_TARGET} target to your Rust toolchain, \
                     or install micromamba, mamba or conda and run this again"
                )));
            }
        }
        announce(format_args!(
            "installing Rust {CONDA_RUST} for wasm from conda-forge, into {}",
            prefix.display()
        ));
        conda_create(
            shell,
            &prefix,
            &[&compiler, &format!("rust-std-{WASM_TARGET}={CONDA_RUST}")],
        )?;
        fs::write(complete, "")?;
    }

    let mut second = shell.clone();
    second.path.insert(0, prefix.join("bin"));
    // Two compilers in one folder would each rebuild the other's work.
    second.build = shell.target.join("conda");
    Ok(second)
}

/// Returns a shell that builds for wasm, and has `wasm-bindgen`.
pub(crate) fn wasm_builder(shell: &Shell) -> Result<Shell> {
    let wasm = wasm_toolchain(shell)?;
    let library = shell.cargo("pkgid wasm-bindgen").read()?;
    let (_, version) = library.rsplit_once('@').context("wasm-bindgen has no version")?;
    // The program reads only what the very same version of the library wrote.
    let bindgen = Tool {
        programs: &["wasm-bindgen"],
        version: Version::Exactly(version),
        sources: &[Source::Cargo {
            package: "wasm-bindgen-cli",
            version,
            options: &["--bin", "wasm-bindgen"],
        }],
    };
    require(shell, &[bindgen])?;
    Ok(wasm)
}
