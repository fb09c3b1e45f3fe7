//! `cargo xtask npm`: builds the package of `crates/wasm`.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::shell::{Run, Shell, announce, empty_folder};
use crate::tools::{self, WASM_TARGET, catalog};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Writes the tarball, and returns its path.
pub(crate) fn build(shell: &Shell) -> Result<PathBuf> {
    let source = shell.root.join("crates/wasm");
    let npm = shell.target.join("npm");
    let package = npm.join("package");
    empty_folder(&package)?;

    let module = build_bindings(shell)?;
    tools::require(shell, &[catalog::WASM_OPT])?;
    let mut optimise = shell.command("wasm-opt");
    optimise.arg("-O2").arg(module).arg("--output").arg(package.join("tokenweir.wasm")).run()?;

    let mut bundle = tools::node_program(shell, "rolldown")?;
    bundle.arg("--config").env("PACKAGE", &package).current_dir(&source).run()?;
    let mut declare = tools::node_program(shell, "tsc")?;
    declare.arg("--project").arg(&source).arg("--outDir").arg(package.join("types")).run()?;

    let manifest = fs::read_to_string(source.join("package.json"))?;
    fs::write(package.join("package.json"), manifest.replace("0.0.0", VERSION))?;
    fs::copy(source.join("README.md"), package.join("README.md"))?;
    fs::copy(shell.root.join("LICENSE"), package.join("LICENSE"))?;

    shell.command("npm").arg("pack").arg(&package).current_dir(&npm).read()?;
    let tarball = npm.join(format!("tokenweir-{VERSION}.tgz"));
    announce(format_args!("wrote {}", tarball.display()));
    Ok(tarball)
}

/// Writes the JavaScript bindings where the package's source imports them, and returns the module.
fn build_bindings(shell: &Shell) -> Result<PathBuf> {
    let wasm = tools::wasm_builder(shell)?;
    let mut cargo = wasm.cargo("build --locked --release --package tokenweir-wasm");
    cargo.args(["--target", WASM_TARGET]).run()?;

    let generated = shell.root.join("crates/wasm/js/generated");
    let mut bindgen = shell.command("wasm-bindgen");
    bindgen.arg(wasm.build.join(WASM_TARGET).join("release/tokenweir_wasm.wasm"));
    bindgen.args(["--target", "web", "--omit-default-module-path", "--out-name", "engine"]);
    bindgen.arg("--out-dir").arg(&generated).run()?;
    Ok(generated.join("engine_bg.wasm"))
}
