use std::{fs, iter, path::PathBuf};

use crate::workspace_root;

/// A fenced block of a page.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// What stands between the block before and this one.
    pub before: &'a str,
    /// The word after the opening fence.
    pub language: &'a str,
    /// Its lines, each with its line end.
    pub text: &'a str,
}

/// Returns the README and the pages in `docs`.
pub fn manual_pages() -> impl Iterator<Item = PathBuf> {
    let docs = fs::read_dir(workspace_root().join("docs")).expect("the manual exists");
    docs.map(|entry| entry.expect("the manual can be listed").path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([workspace_root().join("README.md")])
}

/// Returns the fenced blocks of a page, in order.
pub fn blocks(mut page: &str) -> impl Iterator<Item = Block<'_>> {
    iter::from_fn(move || {
        let (before, rest) = page.split_once("\n```")?;
        let (language, rest) = rest.split_once('\n')?;
        let end = rest.find("\n```\n").expect("the block is closed") + 1;
        page = &rest[end + "```".len()..];
        Some(Block { before, language, text: &rest[..end] })
    })
}
