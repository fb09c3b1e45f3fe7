use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Returns the root of the checkout.
pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the workspace")
}

/// Returns a command for the `tokenweir` binary, with none of the caller's `TOKENWEIR_` settings.
/// A service that is to have a state file needs its own `XDG_STATE_HOME`: none can be written here.
pub fn tokenweir() -> Command {
    let mut command = Command::new(tokenweir_path());
    command.env("XDG_STATE_HOME", "/dev/null");
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("TOKENWEIR_") {
            command.env_remove(name);
        }
    }
    command
}

/// Returns the path of the `tokenweir` binary: the one that `cargo xtask` names in
/// `TOKENWEIR_BIN`, or else one built now.
pub fn tokenweir_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> =
        LazyLock::new(|| env::var_os("TOKENWEIR_BIN").map_or_else(build_tokenweir, PathBuf::from));
    &PATH
}

fn build_tokenweir() -> PathBuf {
    // A test binary is TARGET/PROFILE/deps/NAME.
    let test = env::current_exe().expect("the test binary has a path");
    let target = test.ancestors().nth(3).expect("the test binary is in a target folder");
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(workspace_root());
    cargo.args(["build", "--quiet", "--package", "tokenweir-cli", "--target-dir"]).arg(target);
    // Build scripts watch the variables that cargo gave this test, and would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|p| name.to_string_lossy().starts_with(p)) {
            cargo.env_remove(name);
        }
    }
    assert!(cargo.status().expect("cargo starts").success(), "tokenweir-cli does not build");
    target.join("debug/tokenweir")
}

/// Returns a command for an outside program on the `PATH`.
#[track_caller]
pub fn tool(name: &str) -> Command {
    Command::new(find_tool(name))
}

/// Returns the path of an outside program on the `PATH`.
#[track_caller]
pub fn find_tool(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    match env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file()) {
        Some(file) => file,
        None => {
            panic!("`{name}` is not on the PATH: run this through `cargo xtask`, which installs it")
        }
    }
}
