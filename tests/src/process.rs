use std::net::{Ipv4Addr, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::wait::{holds_within, wait_until};

/// How long a dropped process may take to end its own children before it is killed.
const GRACE: Duration = Duration::from_secs(5);

/// A child that ends when this is dropped. A failing test prints what the child wrote.
#[derive(Debug)]
pub struct Process {
    name: String,
    child: Child,
    output: NamedTempFile,
    stop_signal: Signal,
}

impl Process {
    /// Starts `command`, and gathers its standard output and error.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let name = command.get_program().to_string_lossy().into_owned();
        let output = NamedTempFile::new().expect("a temporary file");
        let writer = || output.as_file().try_clone().expect("a second handle on the output");
        match command.stdin(Stdio::null()).stdout(writer()).stderr(writer()).spawn() {
            Ok(child) => Self { name, child, output, stop_signal: Signal::TERM },
            Err(error) => panic!("cannot start {name}: {error}"),
        }
    }

    /// Ends the process with `signal` on drop, in place of `SIGTERM`.
    #[must_use]
    pub fn stopped_by(mut self, signal: Signal) -> Self {
        self.stop_signal = signal;
        self
    }

    /// Returns the process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Returns all that the process has written so far.
    pub fn output(&self) -> String {
        let bytes = fs::read(self.output.path()).expect("the output is readable");
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Sends `signal`, such as `Signal::STOP` to freeze a server. An ended process gets none.
    pub fn signal(&mut self, signal: Signal) {
        // Once a child is reaped, its id may be another process's.
        if self.status().is_none() {
            kill_process(Pid::from_child(&self.child), signal).expect("a child takes signals");
        }
    }

    /// Kills the process as a crash would, and waits until it is gone.
    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.wait_for_exit();
    }

    /// Waits until the process accepts connections on a loopback `port`.
    #[track_caller]
    pub fn wait_for_port(&mut self, port: u16) {
        self.wait_running(&format!("listens on port {port}"), |_| {
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
        });
    }

    /// Waits until the process has written `text`.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) {
        self.wait_running(&format!("writes {text:?}"), |process| process.output().contains(text));
    }

    /// Waits until the process ends.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until(&format!("{} ends", self.name), || self.status().is_some());
        self.status().expect("it has ended")
    }

    #[track_caller]
    fn wait_running(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        let what = format!("{} {what}", self.name);
        wait_until(&what, || match (self.status(), condition(self)) {
            (Some(status), false) => panic!("waited until {what}, but it ended ({status})"),
            (_, holds) => holds,
        });
    }

    /// Returns how the process has ended, if it has.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("a child's status is readable")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(self.stop_signal);
        self.signal(Signal::CONT);
        if !holds_within(GRACE, || self.status().is_some()) {
            self.kill();
        }
        if thread::panicking() {
            eprintln!("---- {} wrote ----\n{}", self.name, self.output());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_ends_a_frozen_process() {
        let mut process = Process::spawn(Command::new("sleep").arg("600"));
        let pid = Pid::from_child(&process.child);
        process.signal(Signal::STOP);
        drop(process);
        assert!(rustix::process::test_kill_process(pid).is_err());
    }

    #[test]
    #[should_panic(expected = "but it ended")]
    fn waiting_on_a_dead_process_fails_at_once() {
        Process::spawn(Command::new("echo").arg("hello")).wait_for_output("goodbye");
    }
}
