//! The project's commands. Each installs the tools that it lacks.

mod bench;
mod dist;
mod no_std;
mod npm;
mod shell;
mod site;
mod test;
mod tools;

use std::env;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use crate::shell::Shell;

const USAGE: &str = "\
usage: cargo xtask COMMAND

  serve [--port N]            Serve the playground on 127.0.0.1 (port 8080 by default)
  test [STEP...]              Run every check and test, or only the steps named
  dist                        Build the binary with the playground inside, into target/dist
  npm                         Build the npm package into target/npm
  bench [ROW...] [--scale N]  Measure beside the peers (`bench --help` lists the rows)

Missing tools are installed into $TOKENWEIR_TOOLS, by default ~/.cache/tokenweir.";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[&str]) -> Result<()> {
    let shell = Shell::new()?;
    match arguments {
        ["bench", options @ ..] => bench::run(&shell, options),
        [] | ["help"] | [.., "-h" | "--help"] => {
            println!("{}", usage());
            Ok(())
        }
        ["serve"] => site::serve(&shell, 8080),
        ["serve", "--port", port] => site::serve(&shell, parse_port(port)?),
        ["serve", option] if let Some(port) = option.strip_prefix("--port=") => {
            site::serve(&shell, parse_port(port)?)
        }
        ["dist"] => dist::build(&shell),
        ["npm"] => npm::build(&shell).map(drop),
        ["test", steps @ ..] => test::run(&shell, steps),
        _ => bail!("cannot understand `{}`\n\n{}", arguments.join(" "), usage()),
    }
}

fn usage() -> String {
    format!("{USAGE}\n\nThe steps of `test`:\n{}", test::describe_steps())
}

fn parse_port(text: &str) -> Result<u16> {
    let port = text.parse().ok().filter(|&port| port != 0);
    port.with_context(|| format!("`{text}` is not a port from 1 to 65535"))
}
