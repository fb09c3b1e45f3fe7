//! `cargo xtask npm`: builds the package of `crates/wasm`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::shell::{Run, Shell, announce, empty_folder};
use crate::tools::{self, WASM_TARGET, catalog};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Writes the tarball, and returns its path.
pub(crate) fn build(shell: &Shell) -> Result<PathBuf> {
    let source = shell.root.join("crates/wasm");
    let npm = shell.target.join("npm");
    let package = npm.join("package");
    empty_folder(&package)?;

    let generated = source.join("js/generated");
    build_bindings(shell, &generated)?;
    let module = generated.join("engine_bg.wasm");
    tools::require(shell, &[catalog::WASM_OPT])?;
    let mut optimise = shell.command("wasm-opt");
    optimise.arg("-O3").arg(module).arg("--output").arg(package.join("tokenweir.wasm")).run()?;

    write_code(shell, &source, &package)?;
    write_types(shell, &source, &package.join("types"))?;

    let manifest = fs::read_to_string(source.join("package.json"))?;
    fs::write(package.join("package.json"), manifest.replace("0.0.0", VERSION))?;
    fs::copy(source.join("README.md"), package.join("README.md"))?;
    fs::copy(shell.root.join("LICENSE"), package.join("LICENSE"))?;

    shell.command("npm").arg("pack").arg(&package).current_dir(&npm).read()?;
    let tarball = npm.join(format!("tokenweir-{VERSION}.tgz"));
    announce(format_args!("wrote {}", tarball.display()));
    Ok(tarball)
}

/// Writes the JavaScript bindings and their module into `generated`.
fn build_bindings(shell: &Shell, generated: &Path) -> Result<()> {
    let wasm = tools::wasm_builder(shell)?;
    let mut cargo = wasm.cargo("rustc --locked --profile npm-package --package tokenweir-wasm");
    // V8 runs `memory.copy` as a call into C++, which costs more than a decision's arithmetic. So
    // small structs are copied by loads and stores.
    let inline_copies = "-Cllvm-args=--max-store-memcpy=48 --max-store-memset=48";
    cargo.args(["--target", WASM_TARGET, "--", inline_copies]).run()?;

    let mut bindgen = shell.command("wasm-bindgen");
    bindgen.arg(wasm.build.join(WASM_TARGET).join("npm-package/tokenweir_wasm.wasm"));
    bindgen.args(["--target", "web", "--omit-default-module-path", "--out-name", "engine"]);
    bindgen.arg("--out-dir").arg(generated).run()
}

fn write_code(shell: &Shell, source: &Path, package: &Path) -> Result<()> {
    let mut bundle = tools::node_program(shell, "rolldown")?;
    bundle.arg("--config").env("PACKAGE", package).current_dir(source).run()?;
    fs::copy(source.join("js/entry/node.mjs"), package.join("node.mjs"))?;
    Ok(())
}

/// Checks the TypeScript, and writes its declarations.
fn write_types(shell: &Shell, source: &Path, types: &Path) -> Result<()> {
    let mut tsc = tools::node_program(shell, "tsc")?;
    tsc.arg("--project").arg(source).arg("--outDir").arg(types).run()?;
    fs::remove_dir_all(types.join("entry"))?;
    fs::write(types.join("index.d.mts"), "export * from \"./index.js\";\n")?;

    // The types from Rust come first. The bindings after them are internal, and need newer libraries.
    let all = fs::read_to_string(source.join("js/generated/engine.d.ts"))?;
    let bindings = all.find("export class Engine").and_then(|class| all[..class].rfind("\n\n"));
    let public = &all[..bindings.context("wasm-bindgen's declarations have changed")?];
    fs::create_dir(types.join("generated"))?;
    Ok(fs::write(types.join("generated/engine.d.ts"), public)?)
}
