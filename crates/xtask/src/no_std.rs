//! The proof that neither the core nor any of its dependencies links `std`.
//!
//! `std` defines a panic handler, and a program may have only one. So a crate that defines its own
//! and uses the core compiles only if `std` is nowhere below it. A build for wasm proves nothing,
//! since that target has `std`.

use std::fs;

use anyhow::{Result, ensure};

use crate::shell::{Run, Shell};

const MANIFEST: &str = r#"
[workspace]

[package]
name = "no-std-probe"
edition = "2024"

[lib]
path = "probe.rs"

[features]
default = ["tokenweir-core/default"]
control = ["memchr/std"]

[dependencies]
tokenweir-core = { path = CORE, default-features = false }
memchr = { version = "2", default-features = false }

[profile.dev]
debug = false
"#;

const PROBE: &str = "
#![no_std]
extern crate tokenweir_core;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
";

pub(crate) fn prove(shell: &Shell) -> Result<()> {
    // A workspace of its own, so that no other crate can turn on a dependency's `std` feature.
    let probe = shell.target.join("no-std-probe");
    let core = format!("{:?}", shell.root.join("crates/core"));
    fs::create_dir_all(&probe)?;
    fs::write(probe.join("Cargo.toml"), MANIFEST.replace("CORE", &core))?;
    fs::write(probe.join("probe.rs"), PROBE)?;
    fs::copy(shell.root.join("Cargo.lock"), probe.join("Cargo.lock"))?;

    shell.cargo("check").current_dir(&probe).run()?;
    shell.cargo("check --no-default-features").current_dir(&probe).run()?;

    // The control lets `std` into a dependency of the core, and the probe has to notice.
    let control = shell
        .cargo("check --no-default-features --features control")
        .current_dir(&probe)
        .output()?;
    let complaint = String::from_utf8_lossy(&control.stderr);
    ensure!(
        complaint.contains("duplicate lang item `panic_impl`"),
        "the probe did not notice `std` in a dependency, so it proves nothing:\n{complaint}"
    );
    Ok(())
}
