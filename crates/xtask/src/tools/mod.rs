//! Finds outside programs, and installs the ones that are missing.

pub(crate) mod catalog;
mod node;
mod rust;
mod source;
mod version;

use std::fs::{self, File};

use anyhow::{Context, Result, bail};

pub(crate) use self::node::{chromium, firefox, node_program, node_project};
pub(crate) use self::rust::{WASM_TARGET, component, wasm_builder, wasm_toolchain};
use self::source::Source;
use self::version::Version;
use crate::shell::{Run, Shell, announce};

/// An outside program, and the ways to get it.
pub(crate) struct Tool<'a> {
    /// The program, then those that must come with it.
    programs: &'a [&'a str],
    version: Version<'a>,
    /// In order of preference.
    sources: &'a [Source<'a>],
}

/// Puts every one of `tools` on the shell's path, or says how to install all that cannot be.
pub(crate) fn require(shell: &Shell, tools: &[Tool]) -> Result<()> {
    let failures: Vec<_> = tools
        .iter()
        .filter_map(|tool| tool.require(shell).err())
        .map(|e| format!("{e:#}"))
        .collect();
    if !failures.is_empty() {
        bail!("{}", failures.join("\n"));
    }
    Ok(())
}

impl Tool<'_> {
    fn require(&self, shell: &Shell) -> Result<()> {
        if self.is_usable(shell) {
            return Ok(());
        }
        let _only_installer = lock_cache(shell)?;
        if self.is_usable(shell) {
            return Ok(());
        }
        let name = format!("{}{}", self.programs[0], self.version);
        for source in self.sources.iter().filter(|source| source.is_available(shell)) {
            announce(format_args!("installing {name} {}", source.describe(shell)));
            match source.install(shell, self.programs) {
                Ok(()) if self.is_usable(shell) => return Ok(()),
                Ok(()) => announce(format_args!("that did not give {name}")),
                Err(error) => announce(format_args!("{error:#}")),
            }
        }
        let ways: Vec<_> = self.sources.iter().map(Source::by_hand).collect();
        bail!("cannot install {name}. Put it on the PATH, or do one of:\n  {}", ways.join("\n  "))
    }

    fn is_usable(&self, shell: &Shell) -> bool {
        let printed =
            || shell.command(self.programs[0]).arg("--version").read().unwrap_or_default();
        self.programs.iter().all(|program| shell.find(program).is_some())
            && self.version.fits(printed)
    }
}

/// Keeps two commands from installing at once, until the file is dropped.
fn lock_cache(shell: &Shell) -> Result<File> {
    let path = shell.cache.join("lock");
    let lock = || {
        fs::create_dir_all(shell.cache.join("bin"))?;
        let file = File::create(&path)?;
        file.lock().map(|()| file)
    };
    lock().with_context(|| {
        format!("cannot write {}: set TOKENWEIR_TOOLS to another folder", path.display())
    })
}
