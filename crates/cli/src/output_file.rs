//! A file that is replaced only once all of it is written.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use atomic_write_file::AtomicWriteFile;
use same_file::Handle;

use crate::{failure::Failure, input, print::Screen};

pub(crate) enum OutputFile {
    /// On Linux it has no name until it is kept, and so is gone however the process ends.
    Draft { draft: AtomicWriteFile, target: PathBuf },
    /// Standard output, a pipe or a device, which has no earlier content to protect.
    Stream(Box<dyn Write>),
}

impl OutputFile {
    /// Refuses a `path` that is one of `inputs`, under whatever name.
    pub(crate) fn create<'a>(
        path: &Path,
        mut inputs: impl Iterator<Item = &'a PathBuf>,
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
        let output = if path.exists() && !path.is_file() {
            File::options().write(true).open(path).map(Self::stream)
        } else {
            Self::draft(path)
        };
        output.map_err(|cause| Failure::io(format_args!("write {}", path.display()), &cause))
    }

    fn stream(out: impl Write + IsTerminal + 'static) -> Self {
        Self::Stream(if out.is_terminal() { Box::new(Screen::new(out)) } else { Box::new(out) })
    }

    fn draft(path: &Path) -> io::Result<Self> {
        // A link stays a link, and the file behind it is replaced.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        Ok(Self::Draft { draft: AtomicWriteFile::open(&target)?, target })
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

/// What identifies a file. A pipe is not opened, since that would take from it.
fn handle(path: &Path) -> Option<Handle> {
    match path {
        _ if input::is_dash(path) => Handle::stdin().ok(),
        _ if path.is_file() => Handle::from_path(path).ok(),
        _ => None,
    }
}
