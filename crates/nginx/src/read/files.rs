//! Where an `include` finds its files.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use glob::{MatchOptions, Pattern};

use super::MAX_BYTES;

/// As glob(3) has them.
pub(super) const GLOB: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

pub(super) fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// The files that a config may include.
pub trait Files {
    /// The names of the files that an `include` means, in order, and any doubt about that.
    /// `None` if no files are read.
    fn find(&self, pattern: &str) -> Option<(Vec<String>, Option<String>)>;

    /// What to call the config's own file.
    fn own_name(&self) -> Option<String> {
        None
    }

    /// The start of a file, which is all of one that is within the limit.
    fn read(&self, name: &str) -> io::Result<Vec<u8>>;
}

/// For a config that comes from elsewhere, and must not read this machine's files.
#[derive(Clone, Copy, Debug)]
pub struct NoFiles;

impl Files for NoFiles {
    fn find(&self, _pattern: &str) -> Option<(Vec<String>, Option<String>)> {
        None
    }

    fn read(&self, _name: &str) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// This machine's files.
#[derive(Clone, Debug)]
pub struct Disk {
    /// The folder of `nginx.conf`, from which relative names start.
    prefix: PathBuf,
    own: PathBuf,
}

impl Disk {
    /// For the config at `path`.
    pub fn beside(path: &Path) -> Self {
        let folder = path.parent().unwrap_or(Path::new(""));
        let names = ["conf.d", "http.d", "sites-available", "sites-enabled", "snippets"];
        let is_below = names.iter().any(|name| folder.ends_with(name));
        Self {
            prefix: folder.parent().filter(|_| is_below).unwrap_or(folder).into(),
            own: path.into(),
        }
    }

    /// What follows `/etc/nginx/` or the like, if the config is in a copy of that folder which has
    /// it too. Two copies would otherwise both include the installed files.
    fn in_copy<'p>(&self, pattern: &'p str) -> Option<&'p str> {
        let (_, rest) = pattern.strip_prefix('/')?.split_once("nginx/")?;
        let installed = fs::canonicalize(&pattern[..pattern.len() - rest.len()]).ok();
        let first = rest.split('/').next()?;
        let is_copy = installed != fs::canonicalize(self.prefix.join(".")).ok();
        (is_copy && self.prefix.join(first).exists()).then_some(rest)
    }
}

impl Files for Disk {
    fn own_name(&self) -> Option<String> {
        (self.own != Path::new("-")).then(|| self.own.to_string_lossy().into_owned())
    }

    fn find(&self, written: &str) -> Option<(Vec<String>, Option<String>)> {
        let copy = self.in_copy(written);
        let pattern = copy.unwrap_or(written);
        let name = |path: PathBuf| path.to_string_lossy().into_owned();
        let mut doubt = copy.map(|_| "this is read from the copy beside the config".to_owned());
        if !is_glob(pattern) {
            return Some((vec![name(self.prefix.join(pattern))], doubt));
        }
        let escaped = PathBuf::from(Pattern::escape(&self.prefix.to_string_lossy()));
        // `**` is two stars to nginx, and would walk whole trees here.
        let mut single: Vec<char> = pattern.chars().collect();
        single.dedup_by(|a, b| [*a, *b] == ['*'; 2]);
        let found = glob::glob_with(&name(escaped.join(String::from_iter(single))), GLOB);
        // A folder that cannot be listed is given as a file, so that reading it is the error.
        let paths = found.into_iter().flatten().map(|it| it.unwrap_or_else(|it| it.path().into()));
        let mut names: Vec<_> = paths.map(name).collect();
        names.sort_unstable();
        let folder = self.prefix.join(pattern).with_file_name(".");
        if names.is_empty() && !folder.exists() {
            doubt = Some("this folder is missing, so nothing is included".to_owned());
        }
        Some((names, doubt))
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        // Opening a pipe would wait for ever.
        if !fs::metadata(name)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        File::open(name)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    }
}
