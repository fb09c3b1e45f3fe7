//! What a command reads from: paths, where `-` is standard input, and tokens.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use crate::failure::Failure;

pub(crate) fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Fails if standard input is named twice.
pub(crate) fn expect_one_dash<'a>(paths: impl Iterator<Item = &'a Path>) -> Result<(), Failure> {
    match paths.filter(|path| is_dash(path)).count() {
        0 | 1 => Ok(()),
        _ => Err(Failure::Message("standard input can be read only once".to_owned())),
    }
}

/// What messages call it.
pub(crate) fn name(path: &Path) -> String {
    if is_dash(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

pub(crate) fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if is_dash(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// The size of a plain file. Standard input and pipes have none, and can be read only once.
pub(crate) fn size(path: &Path) -> io::Result<Option<u64>> {
    if is_dash(path) {
        return Ok(None);
    }
    let metadata = path.metadata()?;
    Ok(metadata.is_file().then_some(metadata.len()))
}

/// The token in this variable, which is empty if there is none.
pub(crate) fn token(name: &str) -> Result<String, Failure> {
    let token = std::env::var_os(name).unwrap_or_default().into_string();
    token.map_err(|_| Failure::Message(format!("{name} is not UTF-8")))
}
