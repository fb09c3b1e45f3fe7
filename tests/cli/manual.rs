//! The manual's examples give what it says.

use std::{env, fs, path::PathBuf};

use tokenweir_tests::{tokenweir, tokenweir_path, tool, workspace_root};

use crate::{Folder, Ran};

fn example(name: &str) -> PathBuf {
    workspace_root().join("docs/examples/logs").join(name)
}

#[test]
fn each_session_prints_what_is_shown() {
    for page in ["docs/command-line.md", "docs/logs.md", "docs/tutorial.md"] {
        let text = fs::read_to_string(workspace_root().join(page)).unwrap();
        let sessions: Vec<_> = text.split("```console\n$ tokenweir ").skip(1).collect();
        assert!(!sessions.is_empty());
        for session in sessions {
            let (arguments, rest) = session.split_once('\n').unwrap();
            let (shown, _) = rest.split_once("```").unwrap();
            let ran = Ran::of(tokenweir().current_dir(example("")).args(arguments.split(' ')));
            assert_eq!((ran.status, ran.out.as_str()), (0, shown), "{arguments}");
        }
    }
}

#[test]
fn the_gate_compares_the_checkout_with_a_branch() {
    let read = |name| fs::read(example(name)).unwrap();
    let folder = Folder::new().with("plans.conf", read("plans.conf"));
    let identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false";
    for step in ["init", "add plans.conf", &format!("{identity} commit -m plans")] {
        assert_eq!(
            Ran::of(tool("git").current_dir(folder.path("")).args(step.split(' '))).status,
            0
        );
    }
    let others = env::var_os("PATH").unwrap();
    let binaries = fs::canonicalize(tokenweir_path()).unwrap().with_file_name("");
    let path = env::join_paths([binaries].into_iter().chain(env::split_paths(&others))).unwrap();
    let gate = |folder: &Folder| {
        let mut command = tool("sh");
        command.arg(example("gate.sh")).args(["HEAD", "plans.conf"]).arg(example("access.log"));
        Ran::of(command.current_dir(folder.path("")).env("PATH", &path)).status
    };
    assert_eq!(gate(&folder), 0);
    assert_eq!(gate(&folder.with("plans.conf", read("proposed.conf"))), 1);
}
