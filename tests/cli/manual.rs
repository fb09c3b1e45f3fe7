//! The manual's examples give what it says.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use tokenweir_tests::{blocks, manual_pages, tempdir, tokenweir_path, tool, workspace_root};

use crate::{Folder, Ran};

/// The pages whose commands run in another folder of `docs/examples` than `logs`.
const FOLDERS: [(&str, &str); 5] = [
    ("guide-git.md", "git"),
    ("guide-llm.md", "llm"),
    ("guide-logins.md", "logins"),
    ("nginx.md", "nginx"),
    ("testing.md", "git"),
];

fn example(name: &str) -> PathBuf {
    workspace_root().join("docs/examples").join(name)
}

/// A shell that finds `tokenweir`, and has none of the caller's settings.
fn shell(folder: &Path) -> Command {
    let others = env::var_os("PATH").unwrap();
    let binaries = fs::canonicalize(tokenweir_path()).unwrap().with_file_name("");
    let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&others))).unwrap();
    let mut command = tool("sh");
    command.current_dir(folder).env_clear().env("PATH", path);
    command
}

/// Each command of a page's sessions, with the lines that are shown under it.
fn commands(page: &str) -> Vec<(String, Vec<&str>)> {
    let mut commands: Vec<(String, Vec<_>)> = Vec::new();
    let sessions =
        blocks(page).filter(|it| it.language == "console" && it.text.starts_with("$ tokenweir"));
    for line in sessions.flat_map(|it| it.text.lines()) {
        match (line.strip_prefix("$ "), commands.last_mut()) {
            (None, Some((command, _))) if command.ends_with('\\') => {
                *command += &format!("\n{line}")
            }
            (None, Some((_, shown))) => shown.push(line),
            (command, _) => commands.extend(command.map(|it| (it.to_owned(), Vec::new()))),
        }
    }
    commands
}

/// A line `...` stands for any lines, or none.
fn fits(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        ["...", rest @ ..] => (0..=printed.len()).any(|at| fits(rest, &printed[at..])),
        [line, rest @ ..] => printed.first() == Some(line) && fits(rest, &printed[1..]),
    }
}

/// Runs a page's commands in order, in a copy of the examples, and describes those that go wrong.
/// Each must succeed, unless `echo $?` follows it. Standard error counts only after `2>&1`.
fn run_sessions(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let (commands, copy) = (commands(&text), tempdir().unwrap());
    assert!(tool("cp").arg("-R").arg(example(".")).arg(copy.path()).status().unwrap().success());
    let own = FOLDERS.iter().find(|(name, _)| page.ends_with(name));
    let folder = copy.path().join(own.map_or("logs", |it| it.1));
    assert!(own.is_none() || !commands.is_empty(), "{} has no session", page.display());

    let (mut status, mut faults) = (0, Vec::new());
    for (at, (command, shown)) in commands.iter().enumerate() {
        let ran = Ran::of(shell(&folder).args(["-c", &format!("(exit {status}); {command}")]));
        let shows_status = commands.get(at + 1).is_some_and(|(next, _)| next == "echo $?");
        status = ran.status;
        if status != 0 && !shows_status || !fits(shown, &Vec::from_iter(ran.out.lines())) {
            let (page, Ran { out, err, .. }) = (page.display(), ran);
            faults.push(format!("{page}: `{command}` ends with {status}, and prints:\n{out}{err}"));
        }
    }
    faults
}

#[test]
fn each_session_prints_what_is_shown() {
    let faults = Vec::from_iter(manual_pages().flat_map(|page| run_sessions(&page)));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn only_an_ellipsis_excuses_lines() {
    let printed = ["a", "b", "a", "c"];
    assert!(fits(&["...", "a", "c", "..."], &printed));
    for shown in [&["a", "b", "a"][..], &["b", "..."], &["...", "b"], &["...", "c", "...", "a"]] {
        assert!(!fits(shown, &printed), "{shown:?}");
    }
}

fn commit_all(folder: &Folder) {
    let identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false";
    for step in ["init", "add .", &format!("{identity} commit -m limits")] {
        let ran = Ran::of(tool("git").current_dir(folder.path("")).args(step.split(' ')));
        assert_eq!(ran.status, 0, "{}", ran.err);
    }
}

#[test]
fn the_gate_compares_the_checkout_with_a_branch() {
    let read = |name| fs::read(example(name)).unwrap();
    let folder = Folder::new().with("plans.conf", read("logs/plans.conf"));
    commit_all(&folder);
    let gate = |folder: &Folder| {
        let mut command = shell(&folder.path(""));
        command.arg(example("logs/gate.sh")).args(["HEAD", "plans.conf"]);
        Ran::of(command.arg(example("logs/access.log"))).status
    };
    assert_eq!(gate(&folder), 0);
    assert_eq!(gate(&folder.with("plans.conf", read("logs/proposed.conf"))), 1);
}

#[test]
fn the_job_for_pull_requests_fails_a_typo_and_reports_a_tighter_limit() {
    let read = |name: &str| fs::read_to_string(example("git").join(name)).unwrap();
    let files = ["policy.json", "policy.tests.json", "typical-day.csv"];
    let folder = files.iter().fold(Folder::new(), |folder, name| folder.with(name, read(name)));
    commit_all(&folder);
    let job = |policy: String| {
        fs::write(folder.path("policy.json"), policy).unwrap();
        Ran::of(shell(&folder.path("")).arg(example("git/check-limits.sh")).arg("HEAD"))
    };
    assert_eq!(job(read("policy.json")).status, 0);

    let typo = job(read("policy.json").replace("/login", "/logn"));
    assert!(typo.status == 1 && typo.err.contains("matches no resource"), "{typo:?}");

    let tighter = job(read("proposed.json"));
    assert!(tighter.status == 1 && tighter.out.contains("| globex"), "{tighter:?}");
}
