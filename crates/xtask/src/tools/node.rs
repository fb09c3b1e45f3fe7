//! The Node project in `tests/`, and the browser that it drives.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use super::{Source, Tool, Version, catalog, require};
use crate::shell::{Run, Shell, announce};

const BROWSERS: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// Makes sure of Node and of the packages in the lock file, and returns the project's folder.
pub(crate) fn node_project(shell: &Shell) -> Result<PathBuf> {
    require(shell, &[catalog::NODE])?;
    let project = shell.root.join("tests");
    let wanted = fs::read(project.join("package-lock.json"))?;
    let installed = project.join("node_modules/.installed-lock.json");
    if !fs::read(&installed).is_ok_and(|lock| lock == wanted) {
        announce("installing the packages of tests/package.json with npm");
        shell.command("npm").arg("ci").current_dir(&project).run()?;
        fs::write(installed, wanted)?;
    }
    Ok(project)
}

/// Returns a command for a program that one of the project's packages provides.
pub(crate) fn node_program(shell: &Shell, program: &str) -> Result<Command> {
    let mut shell = shell.clone();
    shell.path.insert(0, node_project(&shell)?.join("node_modules/.bin"));
    Ok(shell.command(program))
}

/// Returns the path of a Chromium: the one in `CHROMIUM`, one that is installed, or a new one.
pub(crate) fn chromium(shell: &Shell) -> Result<PathBuf> {
    let installed = || BROWSERS.into_iter().find_map(|browser| shell.find(browser));
    if let Some(browser) = env::var_os("CHROMIUM").map(PathBuf::from).or_else(installed) {
        return Ok(browser);
    }
    let mut locate = shell.command("node");
    locate.current_dir(node_project(shell)?);
    locate.args(["--print", "require('playwright-core').chromium.executablePath()"]);
    let playwrights = PathBuf::from(locate.read()?);
    if playwrights.is_file() {
        return Ok(playwrights);
    }

    let packaged = Tool {
        programs: &["chromium"],
        version: Version::Any,
        sources: &[Source::Apt("chromium")],
    };
    if packaged.require(shell).is_ok() {
        return installed().context("Chromium has gone");
    }
    announce("installing Chromium with Playwright");
    node_program(shell, "playwright-core")?
        .args(["install", "--no-shell", "chromium"])
        .run()
        .context(
            "cannot install Chromium. Put it or Chrome on the PATH, or its path in CHROMIUM",
        )?;
    Ok(playwrights)
}

/// Returns the path of a Firefox: the one in `FIREFOX`, one that is installed, or a new one.
pub(crate) fn firefox(shell: &Shell) -> Result<PathBuf> {
    let installed = || ["firefox-esr", "firefox"].into_iter().find_map(|it| shell.find(it));
    if let Some(browser) = env::var_os("FIREFOX").map(PathBuf::from).or_else(installed) {
        return Ok(browser);
    }
    let packaged = Tool {
        programs: &["firefox-esr"],
        version: Version::Any,
        sources: &[Source::Apt("firefox-esr")],
    };
    packaged
        .require(shell)
        .context("cannot install Firefox. Put it on the PATH, or its path in FIREFOX")?;
    installed().context("Firefox has gone")
}
