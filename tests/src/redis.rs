use std::process::Command;

use crate::{Process, Signal, TempDir, free_port, tempdir, tool, wait_until};

/// A Redis server on a free loopback port, which saves nothing unless it is told to.
#[derive(Debug)]
pub struct RedisServer {
    /// The running server, for signals.
    pub process: Process,
    command: Command,
    port: u16,
    password: Option<String>,
    _folder: TempDir,
}

impl RedisServer {
    /// Starts `redis-server`, and waits until it listens.
    pub fn start() -> Self {
        Self::start_with("redis-server", "", &[])
    }

    /// Starts `program` with a config file of these lines, and these arguments after it.
    pub fn start_with(program: &str, config: &str, arguments: &[&str]) -> Self {
        let (port, folder) = (free_port(), tempdir().expect("a temporary folder"));
        let file = folder.path().join("redis.conf");
        std::fs::write(&file, format!("bind 127.0.0.1\nport {port}\n{config}\n"))
            .expect("the config is writable");
        let mut command = tool(program);
        command.current_dir(folder.path()).arg(file).args(arguments);
        if !arguments.contains(&"--sentinel") {
            command.args(["--save", ""]);
        }
        let password = config.lines().find_map(|line| line.strip_prefix("requirepass "));
        let password = password.map(Into::into);
        Self { process: launch(&mut command, port), command, port, password, _folder: folder }
    }

    /// Kills the server if it runs, and starts it again on the same port and files.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = launch(&mut self.command, self.port);
    }

    /// Returns its port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Returns its `redis://` URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Runs `redis-cli` against it, with any `requirepass` of its config, and returns what that prints.
    pub fn cli(&self, arguments: &[&str]) -> String {
        let mut cli = tool("redis-cli");
        cli.envs(self.password.iter().map(|password| ("REDISCLI_AUTH", password)));
        let output = cli.args(["-p", &self.port.to_string()]).args(arguments).output();
        String::from_utf8_lossy(&output.expect("redis-cli starts").stdout).trim().to_owned()
    }

    /// Waits until the answer to a command holds `text`.
    #[track_caller]
    pub fn wait_for(&self, command: &[&str], text: &str) {
        wait_until(&format!("{command:?} says {text:?}"), || self.cli(command).contains(text));
    }
}

fn launch(command: &mut Command, port: u16) -> Process {
    let mut process = Process::spawn(command).stopped_by(Signal::KILL);
    process.wait_for_port(port);
    process
}
