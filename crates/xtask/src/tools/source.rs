//! The package managers that a tool can come from.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::shell::{Run, Shell};

/// A package, by the name that its manager gives it.
pub(super) enum Source<'a> {
    /// From conda-forge into the cache, which needs no privileges and starts no service.
    Conda(&'a str),
    Apt(&'a str),
    Brew(&'a str),
    /// From npm into the cache.
    Npm(&'a str),
    /// Compiled into the cache, with these further arguments to `cargo install`.
    Cargo {
        package: &'a str,
        version: &'a str,
        options: &'a [&'a str],
    },
}

impl Source<'_> {
    pub(super) fn is_available(&self, shell: &Shell) -> bool {
        match self {
            Self::Conda(_) => conda(shell).is_some(),
            Self::Apt(_) => apt_get(shell).is_some(),
            Self::Brew(_) => shell.find("brew").is_some(),
            Self::Npm(_) => shell.find("npm").is_some(),
            Self::Cargo { .. } => true,
        }
    }

    pub(super) fn describe(&self, shell: &Shell) -> String {
        let cache = shell.cache.display();
        match self {
            Self::Conda(package) => format!("from conda-forge's {package}, into {cache}"),
            Self::Apt(package) => format!("for the whole system, with `apt-get install {package}`"),
            Self::Brew(package) => format!("with `brew install {package}`"),
            Self::Npm(package) => format!("from npm's {package}, into {cache}"),
            Self::Cargo { package, .. } => {
                format!("by compiling {package} into {cache}, which takes some minutes, once")
            }
        }
    }

    pub(super) fn by_hand(&self) -> String {
        match self {
            Self::Conda(package) => {
                format!("install micromamba, mamba or conda, and run this again (for {package})")
            }
            Self::Apt(package) => format!("sudo apt-get install {package}"),
            Self::Brew(package) => format!("brew install {package}"),
            Self::Npm(package) => format!("npm install --global {package}"),
            Self::Cargo { package, version, .. } => format!("cargo install {package}@{version}"),
        }
    }

    /// Installs the package, and puts its `programs` on the shell's path.
    pub(super) fn install(&self, shell: &Shell, programs: &[&str]) -> Result<()> {
        match *self {
            Self::Conda(package) => {
                let prefix = conda_prefix(shell, package);
                conda_create(shell, &prefix, &[package])?;
                link_programs(shell, &prefix, programs)
            }
            Self::Apt(package) => {
                let apt_get = || apt_get(shell).context("apt-get needs root");
                // One unreachable repository fails the update, and may not matter.
                apt_get()?.args(["update", "-qq"]).status()?;
                apt_get()?
                    .args(["install", "--yes", "-qq", "--no-install-recommends", package])
                    .run()
            }
            Self::Brew(package) => shell.command("brew").args(["install", package]).run(),
            Self::Npm(package) => {
                let prefix = shell.cache.join("npm");
                shell
                    .command("npm")
                    .args(["install", "--global", package, "--prefix"])
                    .arg(&prefix)
                    .run()?;
                link_programs(shell, &prefix, programs)
            }
            Self::Cargo { package, version, options } => {
                let prefix = shell.cache.join("cargo").join(format!("{package}-{version}"));
                let mut cargo = shell.cargo(&format!("install {package}@{version}"));
                cargo.args(options).arg("--root").arg(&prefix).env_remove("CARGO_TARGET_DIR");
                // These run for a second or two, so compile time counts for more than their speed.
                cargo
                    .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1")
                    .env("CARGO_PROFILE_RELEASE_LTO", "off")
                    .run()?;
                link_programs(shell, &prefix, programs)
            }
        }
    }
}

pub(super) fn conda(shell: &Shell) -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"].into_iter().find_map(|program| shell.find(program))
}

/// Each package has an environment of its own, so that no two can conflict.
pub(super) fn conda_prefix(shell: &Shell, package: &str) -> PathBuf {
    shell.cache.join("conda").join(package.replace('=', "-"))
}

pub(super) fn conda_create(shell: &Shell, prefix: &Path, packages: &[&str]) -> Result<()> {
    // An install that was interrupted leaves a folder that conda would refuse.
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    let mut conda = shell.command_at(conda(shell).context("there is no conda")?);
    conda.args(["create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]);
    conda.arg("--prefix").arg(prefix).args(packages).run()
}

/// Returns `apt-get`, if it can run as root without asking for a password.
fn apt_get(shell: &Shell) -> Option<Command> {
    shell.find("apt-get")?;
    let is_root = shell.command("id").arg("-u").read().is_ok_and(|id| id == "0");
    let mut command = if is_root {
        shell.command("env")
    } else {
        shell.command("sudo").args(["-n", "true"]).read().ok()?;
        let mut sudo = shell.command("sudo");
        sudo.args(["-n", "env"]);
        sudo
    };
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get"]);
    Some(command)
}

/// Links only the wanted programs into the cache's `bin`, so that the rest hide none of the user's.
fn link_programs(shell: &Shell, prefix: &Path, programs: &[&str]) -> Result<()> {
    for program in programs {
        let name = format!("{program}{}", env::consts::EXE_SUFFIX);
        // `sbin` comes first, since conda's `bin/nginx` is a script that breaks behind a link.
        let file = ["sbin", "bin", "Library/bin"]
            .into_iter()
            .map(|folder| prefix.join(folder).join(&name))
            .find(|file| file.is_file())
            .with_context(|| format!("{} has no {program}", prefix.display()))?;
        let link = shell.cache.join("bin").join(&name);
        if link.symlink_metadata().is_ok() {
            fs::remove_file(&link)?;
        }
        #[cfg(unix)]
        std::os::unix::fs::symlink(file, link)?;
        #[cfg(not(unix))]
        fs::hard_link(file, link)?;
    }
    Ok(())
}
