//! Sole use of a state file: locking it, replacing it in one step, and setting it aside.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, BufWriter, ErrorKind, Read},
    path::{Path, PathBuf},
    thread::sleep,
    time::{Duration, Instant},
};

use super::format::SIGNATURE;

/// A node that has closed its port may still be saving when the next one starts.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// The lock is on a file of its own, since each save replaces the state file.
const LOCK: &str = "tokenweir-lock";

/// Every save has the same draft, so those of killed nodes do not pile up.
const DRAFT: &str = "tokenweir-draft";

const BUFFER_BYTES: usize = 64 * 1024;

pub(super) struct StateFile {
    pub(super) path: PathBuf,
    /// The system frees it if the process dies.
    _lock: File,
}

/// Whether `path` holds what no node has put there. A state file that has lost its signature is
/// still known by the lock beside it.
pub(super) fn is_something_else(path: &Path) -> io::Result<bool> {
    match path.metadata() {
        Ok(found) if !found.is_file() => Ok(true),
        _ => Ok(!path.with_added_extension(LOCK).exists() && !may_be_replaced(path)?),
    }
}

/// Whether there is no file, an empty one, or one that begins as a state file does.
fn may_be_replaced(path: &Path) -> io::Result<bool> {
    let mut start = Vec::new();
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
        Ok(found) if !found.is_file() => return Ok(false),
        _ => File::open(path)?.take(SIGNATURE.len() as u64).read_to_end(&mut start)?,
    };
    Ok(SIGNATURE.starts_with(&start))
}

impl StateFile {
    /// Locks the file, and makes sure that its folder can be written. It also says whether a node
    /// has used the path before.
    pub(super) fn claim(path: PathBuf) -> io::Result<(Self, bool)> {
        let lock_path = path.with_added_extension(LOCK);
        let was_used = lock_path.exists();
        let lock = for_owner().create(true).truncate(false).open(lock_path)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        while let Err(error) = lock.try_lock() {
            match error {
                TryLockError::WouldBlock if Instant::now() < deadline => sleep(RETRY_PAUSE),
                TryLockError::WouldBlock => {
                    return Err(io::Error::other("it is locked, since another node is using it"));
                }
                TryLockError::Error(error) => return Err(error),
            }
        }
        let file = Self { path, _lock: lock };
        file.new_draft()?;
        fs::remove_file(file.draft_path())?;
        Ok((file, was_used))
    }

    /// Replaces the file by what `write` writes. After a crash it is either the old or the new.
    pub(super) fn replace(
        &self,
        write: impl FnOnce(BufWriter<&File>) -> io::Result<()>,
    ) -> io::Result<()> {
        let draft = self.new_draft()?;
        let outcome = write(BufWriter::with_capacity(BUFFER_BYTES, &draft))
            .and_then(|()| draft.sync_all())
            .and_then(|()| self.put_draft_in_place());
        if outcome.is_err() {
            // A full disk gets its room back. The next save tries again if this fails too.
            _ = fs::remove_file(self.draft_path());
        }
        outcome
    }

    fn put_draft_in_place(&self) -> io::Result<()> {
        if !may_be_replaced(&self.path)? {
            let aside = self.set_aside()?;
            tracing::error!(moved_to = %aside.display(), "another file took the state file's place");
        }
        fs::rename(self.draft_path(), &self.path)?;
        // Not every system can flush a folder. The rename then lasts once it flushes by itself.
        _ = self.path.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }

    /// Renames the file to a name that no other has, and returns that.
    pub(super) fn set_aside(&self) -> io::Result<PathBuf> {
        let (mut aside, mut number) = (self.path.with_added_extension("damaged"), 1_u64);
        while aside.symlink_metadata().is_ok() {
            number += 1;
            aside = self.path.with_added_extension(format!("damaged-{number}"));
        }
        fs::rename(&self.path, &aside).map(|()| aside)
    }

    fn draft_path(&self) -> PathBuf {
        self.path.with_added_extension(DRAFT)
    }

    fn new_draft(&self) -> io::Result<File> {
        // If an old draft cannot be removed, creating the new one says so.
        _ = fs::remove_file(self.draft_path());
        for_owner().create_new(true).open(self.draft_path())
    }
}

/// Keys are clients' ids, which may be secrets.
fn for_owner() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}
