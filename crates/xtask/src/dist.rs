//! `cargo xtask dist`: the `tokenweir` binary, with the playground inside.

use std::{env, fs};

use anyhow::Result;

use crate::shell::{Run, Shell, announce};
use crate::site;

pub(crate) fn build(shell: &Shell) -> Result<()> {
    let mut cargo = shell.cargo("build --locked --release --package tokenweir-cli");
    cargo.env("TOKENWEIR_EMBEDDED_SITE", site::build(shell)?).run()?;

    let name = format!("tokenweir{}", env::consts::EXE_SUFFIX);
    let (folder, built) = (shell.target.join("dist"), shell.build.join("release").join(&name));
    fs::create_dir_all(&folder)?;
    // One that is running cannot be written to, but it can be replaced.
    let (draft, binary) = (folder.join("draft"), folder.join(name));
    fs::copy(built, &draft)?;
    fs::rename(draft, &binary)?;
    announce(format_args!("built {}", binary.display()));
    Ok(())
}
