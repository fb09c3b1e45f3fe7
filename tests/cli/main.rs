//! The `tokenweir` binary, run as a user runs it.

mod blocks;
mod configs;
mod decisions;
mod diff_and_tune;
mod gate;
mod inspect;
mod manual;
mod nginx;
mod replay;
mod reports;
mod secrets;
mod stored;
mod tests_of_configs;

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use tokenweir_tests::{TempDir, tempdir, tokenweir};

const PLANS: &str = "plan=starter capacity=3 refill=1\nclient=acme plan=starter\n";
const LOG: &str = "timestampMs,clientId,method,path\n0,acme,POST,/a\n100,acme,POST,/a\n1100,acme,PUT,/a\n1200,stranger,GET,/a\n";

/// A folder with `plans.conf` and `log.csv`, in which commands run.
struct Folder(TempDir);

#[derive(Debug)]
struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempdir().expect("a folder can be made"))
            .with("plans.conf", PLANS)
            .with("log.csv", LOG)
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(name), content).expect("the file can be written");
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect("the file exists")
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = tokenweir();
        command.current_dir(self.0.path()).args(arguments.split_whitespace()).env("NO_COLOR", "1");
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        self.pipe("", arguments)
    }

    /// Runs with `input`, which must fit in a pipe, on standard input.
    fn pipe(&self, input: &str, arguments: &str) -> Ran {
        let (reader, mut writer) = std::io::pipe().expect("a pipe can be made");
        writer.write_all(input.as_bytes()).expect("the input fits");
        drop(writer);
        Ran::of(self.command(arguments).stdin(reader))
    }

    /// Runs with a standard output that nobody reads.
    fn run_into_closed_pipe(&self, arguments: &str) -> Ran {
        let (_, writer) = std::io::pipe().expect("a pipe can be made");
        Ran::of(self.command(arguments).stdin(Stdio::null()).stdout(writer))
    }
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the command starts");
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        let status = output.status.code().expect("no signal ends it");
        Self { status, out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    fn json(&self) -> serde_json::Value {
        assert_eq!(self.status, 0, "{}", self.err);
        serde_json::from_str(&self.out).expect("the result is JSON")
    }

    #[track_caller]
    fn is_refused_with(&self, parts: &[&str]) {
        assert_eq!((self.status, self.out.as_str()), (2, ""), "{}", self.err);
        assert!(
            parts.iter().all(|part| self.err.contains(part)),
            "{parts:?} not in:\n{}",
            self.err
        );
    }
}
