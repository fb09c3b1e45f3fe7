//! `cargo xtask test`: every check and every test, in steps that can be run alone.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Result, bail, ensure};

use crate::shell::{Run, Shell, announce};
use crate::tools::{self, WASM_TARGET, catalog};
use crate::{no_std, npm, site};

struct Step {
    name: &'static str,
    about: &'static str,
    run: fn(&Shell) -> Result<()>,
}

const STEPS: &[Step] = &[
    Step { name: "fmt", about: "rustfmt", run: format },
    Step { name: "clippy", about: "clippy on all native targets", run: clippy },
    Step { name: "clippy-wasm", about: "clippy on what is built for wasm", run: clippy_wasm },
    Step { name: "clippy-fuzz", about: "clippy on the fuzz targets", run: clippy_fuzz },
    Step { name: "doc", about: "rustdoc, with warnings denied", run: doc },
    Step { name: "no-std", about: "the proof that the core links no std", run: no_std::prove },
    Step { name: "lint-js", about: "oxlint and tsc", run: lint_js },
    Step { name: "rust", about: "the Rust tests, with real servers and proxies", run: rust },
    Step { name: "browser", about: "the playground in Chromium and Firefox", run: browser },
    Step { name: "npm", about: "the npm package, as a user installs it", run: package },
];

/// The packages that run only as wasm, and so are checked only as wasm.
const WASM_PACKAGES: [&str; 3] = ["tokenweir-web", "tokenweir-web-worker", "tokenweir-wasm"];

pub(crate) fn describe_steps() -> String {
    let lines = STEPS.iter().map(|step| format!("  {:<12} {}", step.name, step.about));
    lines.collect::<Vec<_>>().join("\n")
}

/// Runs the steps named, or all of them. One that fails does not hide what the others would find.
pub(crate) fn run(shell: &Shell, names: &[&str]) -> Result<()> {
    if let Some(name) = names.iter().find(|&&name| STEPS.iter().all(|step| step.name != name)) {
        bail!("`{name}` is not a step. The steps are:\n{}", describe_steps());
    }
    let (mut summary, mut failed) = (String::new(), Vec::new());
    for step in STEPS.iter().filter(|step| names.is_empty() || names.contains(&step.name)) {
        announce(format_args!("{}: {}", step.name, step.about));
        let start = Instant::now();
        let result = (step.run)(shell);
        let verdict = if result.is_ok() { "ok" } else { "FAILED" };
        summary +=
            &format!("\n  {:<12} {verdict:<6} {:>4} s", step.name, start.elapsed().as_secs());
        if let Err(error) = result {
            eprintln!("error: {error:#}");
            failed.push(step.name);
        }
    }
    announce(format_args!("summary{summary}"));
    ensure!(failed.is_empty(), "to run what failed again: cargo xtask test {}", failed.join(" "));
    Ok(())
}

/// Returns a cargo command on the native packages. Every step picks them and their features in the
/// same way, so that each reuses what the last one compiled.
fn native(shell: &Shell, words: &str) -> Command {
    let mut cargo = shell.cargo(words);
    cargo.args(["--locked", "--workspace", "--all-features"]);
    cargo.args(WASM_PACKAGES.iter().flat_map(|package| ["--exclude", package]));
    cargo
}

fn format(shell: &Shell) -> Result<()> {
    tools::component(shell, "rustfmt", "fmt")?;
    shell.cargo("fmt --all --check").run()
}

fn clippy(shell: &Shell) -> Result<()> {
    tools::component(shell, "clippy", "clippy")?;
    native(shell, "clippy --all-targets --keep-going").args(["--", "--deny", "warnings"]).run()
}

fn clippy_wasm(shell: &Shell) -> Result<()> {
    let wasm = tools::wasm_toolchain(shell)?;
    tools::component(&wasm, "clippy", "clippy")?;
    // One at a time and in release, as they are built, so that their macros are compiled once.
    WASM_PACKAGES.iter().try_for_each(|package| {
        let mut clippy = wasm.cargo("clippy --locked --release --all-targets --all-features");
        clippy
            .args(["--package", package, "--target", WASM_TARGET, "--", "--deny", "warnings"])
            .run()
    })
}

fn clippy_fuzz(shell: &Shell) -> Result<()> {
    tools::component(shell, "clippy", "clippy")?;
    // The same versions as the workspace's, and without libFuzzer itself, which is slow to build.
    let fuzz = shell.root.join("crates/fuzz");
    fs::copy(shell.root.join("Cargo.lock"), fuzz.join("Cargo.lock"))?;
    shell.cargo("fmt --check").current_dir(&fuzz).run()?;
    shell.cargo("clippy --no-default-features -- --deny warnings").current_dir(&fuzz).run()
}

fn doc(shell: &Shell) -> Result<()> {
    native(shell, "doc --no-deps --lib").env("RUSTDOCFLAGS", "--deny warnings").run()
}

fn lint_js(shell: &Shell) -> Result<()> {
    tools::node_program(shell, "oxlint")?.arg("--deny-warnings").run()?;
    // The npm package is checked as it is built, since it imports what the build generates.
    ["tests", "web"].into_iter().try_for_each(|project| {
        tools::node_program(shell, "tsc")?.args(["--project", project]).run()
    })
}

/// Builds the tests, and with them the `tokenweir` binary, whose path it returns.
fn build_native(shell: &Shell) -> Result<PathBuf> {
    native(shell, "build --bins --tests --exclude tokenweir-bench").run()?;
    Ok(shell.build.join("debug/tokenweir"))
}

fn rust(shell: &Shell) -> Result<()> {
    use catalog::{CADDY, GRPCURL, NGINX, OPENSSL, PGBOUNCER, POSTGRES, REDIS, TRAEFIK, VALKEY};
    tools::require(
        shell,
        &[REDIS, VALKEY, POSTGRES, PGBOUNCER, OPENSSL, NGINX, TRAEFIK, CADDY, GRPCURL],
    )?;
    tools::require(shell, &[catalog::PROMETHEUS])?;
    if cfg!(target_os = "linux") {
        tools::require(shell, &[catalog::FAKETIME])?;
    }
    let binary = build_native(shell)?;
    native(shell, "test --no-fail-fast --exclude tokenweir-bench")
        .env("TOKENWEIR_BIN", binary)
        .run()
}

fn browser(shell: &Shell) -> Result<()> {
    tools::require(shell, &[catalog::REDIS])?;
    let mut tests = node_tests(shell, "browser")?;
    tests.env("FIREFOX", tools::firefox(shell)?).env("TOKENWEIR_SITE", site::build(shell)?).run()
}

fn package(shell: &Shell) -> Result<()> {
    node_tests(shell, "npm")?.env("TOKENWEIR_TARBALL", npm::build(shell)?).run()
}

/// Returns the command that runs the `*.test.*` files in a folder of `tests/`.
fn node_tests(shell: &Shell, folder: &str) -> Result<Command> {
    let project = tools::node_project(shell)?;
    let mut node = shell.command("node");
    node.args(["--test", "--test-reporter=spec"]).args(test_files(&project.join(folder))?);
    node.env("CHROMIUM", tools::chromium(shell)?);
    if env::var_os("TOKENWEIR_BIN").is_none() {
        node.env("TOKENWEIR_BIN", build_native(shell)?);
    }
    node.current_dir(project);
    Ok(node)
}

fn test_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.with_extension("").extension().is_some_and(|end| end == "test"));
    files.sort();
    ensure!(!files.is_empty(), "{} has no tests", folder.display());
    Ok(files)
}
