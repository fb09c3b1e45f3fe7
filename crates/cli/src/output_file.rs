//! The file of `--decisions` or `--draft`. It replaces nothing of value unless told to.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufRead, BufReader, IsTerminal, Read, Write},
    path::{Path, PathBuf},
};

use atomic_write_file::AtomicWriteFile;
use same_file::Handle;
use tokenweir_analysis::DecisionFormat;

use crate::{failure::Failure, input, print::Screen};

/// More than any line of decisions, even one that is all escapes.
const MOST_FIRST_LINE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    /// They hold ids and addresses, so the file is private. They may replace earlier ones.
    Decisions,
    /// It replaces no earlier one, which the user may have edited.
    Policy,
}

pub(crate) enum OutputFile {
    /// On Linux it has no name until it is kept, and so is gone however the process ends.
    Draft { draft: AtomicWriteFile, target: PathBuf },
    /// Standard output, a pipe or a device, which has no earlier content to protect.
    Stream(Box<dyn Write>),
}

impl OutputFile {
    /// Refuses a `path` that is one of `inputs`, under whatever name. Without `force`, it also
    /// refuses a file that `content` may not replace.
    pub(crate) fn create<'a>(
        path: &Path,
        content: Content,
        mut inputs: impl Iterator<Item = &'a PathBuf>,
        force: bool,
    ) -> Result<Self, Failure> {
        let existing = (path.is_file() && !input::is_dash(path)).then(|| handle(path)).flatten();
        if let Some(input) = inputs.find(|input| existing.is_some() && handle(input) == existing) {
            let (path, input) = (path.display(), input::name(input));
            return Err(Failure::Message(format!(
                "{path} is also an input ({input}), and would be overwritten: choose another name"
            )));
        }
        if input::is_dash(path) || (existing.is_some() && existing == Handle::stdout().ok()) {
            return Ok(Self::stream(io::stdout()));
        }
        if !force && let Some(cause) = reason_to_keep(path, content) {
            return Err(Failure::Message(format!(
                "{} {cause}, and would be overwritten: choose another name, or pass `--force`",
                path.display()
            )));
        }
        let output = if path.exists() && !path.is_file() {
            File::options().write(true).open(path).map(Self::stream)
        } else {
            Self::draft(path, content)
        };
        output.map_err(|cause| Failure::io(format_args!("write {}", path.display()), &cause))
    }

    fn stream(out: impl Write + IsTerminal + 'static) -> Self {
        Self::Stream(if out.is_terminal() { Box::new(Screen::new(out)) } else { Box::new(out) })
    }

    fn draft(path: &Path, content: Content) -> io::Result<Self> {
        // A link stays a link, and the file behind it is replaced.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let draft = match content {
            Content::Decisions => private_draft(&target)?,
            Content::Policy => AtomicWriteFile::open(&target)?,
        };
        Ok(Self::Draft { draft, target })
    }

    pub(crate) fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Draft { draft, .. } => draft,
            Self::Stream(stream) => stream,
        }
    }

    /// Puts what was written in the target's place.
    pub(crate) fn keep(self) -> Result<(), Failure> {
        match self {
            Self::Draft { draft, target } => draft
                .commit()
                .map_err(|cause| Failure::io(format_args!("write {}", target.display()), &cause)),
            Self::Stream(_) => Ok(()),
        }
    }
}

/// A file that only its owner can read, and that takes the place of `target` once it is committed.
pub(crate) fn private_draft(target: &Path) -> io::Result<AtomicWriteFile> {
    let mut options = AtomicWriteFile::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt as _;

        use atomic_write_file::unix::OpenOptionsExt as _;
        options.preserve_mode(false).mode(0o600);
    }
    options.open(target)
}

/// Why the file at `path` is not ours to replace, if there is one and it is not.
fn reason_to_keep(path: &Path, content: Content) -> Option<String> {
    let inspect = || {
        let (file, mut line) = (File::open(path)?, Vec::new());
        // A service locks its decision log, which is empty until the first request.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Ok(Some("is in use by another program".to_owned()));
        }
        BufReader::new(file.take(MOST_FIRST_LINE_BYTES)).read_until(b'\n', &mut line)?;
        let cause = match content {
            _ if line.is_empty() => None,
            Content::Policy => Some("exists"),
            Content::Decisions if DecisionFormat::of_first_line(&line).is_some() => None,
            Content::Decisions => Some("was not written by `--decisions`"),
        };
        io::Result::Ok(cause.map(str::to_owned))
    };
    let unreadable = |cause| Some(format!("cannot be read ({cause})"));
    if path.is_file() { inspect().unwrap_or_else(unreadable) } else { None }
}

/// What identifies a file. A pipe is not opened, since that would take from it.
fn handle(path: &Path) -> Option<Handle> {
    match path {
        _ if input::is_dash(path) => Handle::stdin().ok(),
        _ if path.is_file() => Handle::from_path(path).ok(),
        _ => None,
    }
}
