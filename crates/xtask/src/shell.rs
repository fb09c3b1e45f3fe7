//! Where things are, and how programs are run.

use std::env;
use std::ffi::OsStr;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

/// The folders that commands work in, and the `PATH` that they see.
#[derive(Clone)]
pub(crate) struct Shell {
    /// The checkout.
    pub(crate) root: PathBuf,
    /// Where results go.
    pub(crate) target: PathBuf,
    /// Where cargo builds: `target`, unless a second toolchain is in use.
    pub(crate) build: PathBuf,
    /// Installed tools. Outside the checkout, so that a new clone finds them.
    pub(crate) cache: PathBuf,
    pub(crate) path: Vec<PathBuf>,
}

impl Shell {
    pub(crate) fn new() -> Result<Self> {
        let manifest = folder_in("CARGO_MANIFEST_DIR").context("run this as `cargo xtask`")?;
        let root = manifest.ancestors().nth(2).context("xtask is not in a workspace")?.to_owned();
        let target = folder_in("CARGO_TARGET_DIR").unwrap_or_else(|| root.join("target"));
        let user_cache =
            folder_in("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let cache = folder_in("TOKENWEIR_TOOLS")
            .or_else(|| Some(user_cache?.join("tokenweir")))
            .context("there is no home folder: set TOKENWEIR_TOOLS to a folder for tools")?;

        let mut path = vec![cache.join("bin")];
        path.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        path.extend(folders_left_off_the_path());
        Ok(Self { root, build: target.clone(), target, cache, path })
    }

    /// Returns the first `program` on the path. An absolute path stands for itself.
    pub(crate) fn find(&self, program: &str) -> Option<PathBuf> {
        let extensions: &[&str] = if cfg!(windows) { &[".exe", ".cmd"] } else { &[""] };
        self.path
            .iter()
            .flat_map(|folder| {
                extensions.iter().map(move |end| folder.join(format!("{program}{end}")))
            })
            .find(|file| file.is_file())
    }

    /// Returns a command for a program on the path, to be run at the root.
    pub(crate) fn command(&self, program: &str) -> Command {
        self.command_at(self.find(program).unwrap_or_else(|| program.into()))
    }

    pub(crate) fn command_at(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env("CARGO_TARGET_DIR", &self.build);
        command.env("PATH", env::join_paths(&self.path).unwrap_or_default());
        // Cargo set these for this program. Build scripts watch them, and trunk obeys `CARGO`.
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text == "CARGO"
                || text.starts_with("CARGO_PKG_")
                || text.starts_with("CARGO_MANIFEST_")
            {
                command.env_remove(name);
            }
        }
        command
    }

    /// Returns a cargo command from `words`, which are split at spaces.
    pub(crate) fn cargo(&self, words: &str) -> Command {
        let mut cargo = self.command("cargo");
        cargo.args(words.split(' '));
        cargo
    }
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

/// Where Debian puts servers, the newest PostgreSQL first.
fn folders_left_off_the_path() -> Vec<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut folders: Vec<_> = versions.map(|version| version.path().join("bin")).collect();
    folders.sort_by(|a, b| b.cmp(a));
    folders.push("/usr/sbin".into());
    folders
}

/// Tells the user what is happening.
pub(crate) fn announce(message: impl Display) {
    eprintln!("[xtask] {message}");
}

/// Leaves `folder` existing and empty.
pub(crate) fn empty_folder(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => fs::create_dir_all(folder),
    }
    .with_context(|| format!("cannot empty {}", folder.display()))
}

/// Ways to run a command, each of which fails with the command line if the command does.
pub(crate) trait Run {
    fn run(&mut self) -> Result<()>;
    /// Runs it, and kills it after `limit`.
    fn run_within(&mut self, limit: Duration) -> Result<()>;
    /// Runs it quietly, and returns its standard output, trimmed.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| cannot_start(self))?;
        succeeded(self, status)
    }

    fn run_within(&mut self, limit: Duration) -> Result<()> {
        let deadline = Instant::now() + limit;
        let mut child = self.spawn().with_context(|| cannot_start(self))?;
        while Instant::now() < deadline {
            if let Some(status) = child.try_wait()? {
                return succeeded(self, status);
            }
            sleep(Duration::from_millis(100));
        }
        child.kill()?;
        child.wait()?;
        bail!("`{}` did not finish in {limit:?}", command_line(self))
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stdin(Stdio::null()).output().with_context(|| cannot_start(self))?;
        let complaint = || String::from_utf8_lossy(&output.stderr).into_owned();
        succeeded(self, output.status)
            .map_err(|error| anyhow::anyhow!("{error}\n{}", complaint()))?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

fn succeeded(command: &Command, status: ExitStatus) -> Result<()> {
    ensure!(status.success(), "`{}` failed ({status})", command_line(command));
    Ok(())
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start `{}`", command_line(command))
}

fn command_line(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let words: Vec<&OsStr> = [program].into_iter().chain(command.get_args()).collect();
    words.join(OsStr::new(" ")).to_string_lossy().into_owned()
}
