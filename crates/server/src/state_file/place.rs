//! Where the state file is, if the settings name none.

use std::{
    env,
    ffi::OsStr,
    fs::DirBuilder,
    io,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

/// The user's folder for this program's state.
pub(super) fn default_folder() -> io::Result<PathBuf> {
    // The XDG specification has a relative path ignored.
    let chosen = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let home = || env::home_dir().filter(|it| it.is_absolute()).map(|it| it.join(".local/state"));
    let unknown = || io::Error::other("neither XDG_STATE_HOME nor HOME names a folder");
    Ok(chosen.or_else(home).ok_or_else(unknown)?.join("tokenweir"))
}

pub(super) fn make_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Makes a folder of this name in the user's folder for state, and returns it.
pub fn state_folder(name: &str) -> io::Result<PathBuf> {
    let folder = default_folder()?.join(name);
    make_folder(&folder).map(|()| folder)
}

/// Every release must give the same name, or a node would not find its file after an upgrade.
pub(super) fn default_name(port: u16, config: &OsStr) -> String {
    let digest = Sha256::digest(config.as_encoded_bytes());
    let hex: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{port}-{hex}.state")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_the_same_in_every_release() {
        assert_eq!(default_name(8700, "/etc/policy.json".as_ref()), "8700-ba22d89b9bd52e20.state");
    }
}
