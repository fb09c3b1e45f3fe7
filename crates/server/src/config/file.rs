//! A config in a file.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use tokenweir_core::limits::MAX_CONFIG_BYTES;

/// What differs once a file was written or replaced, or a link on the way to it was moved.
///
/// Comparing these works on every file system and through Kubernetes' links, which events do not.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Fingerprint {
    target: PathBuf,
    len: u64,
    modified: SystemTime,
    /// The inode and its time of change, since a copy can keep the time of modification.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Fingerprint {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        let metadata = fs::metadata(path)?;
        Ok(Self {
            target: path.canonicalize()?,
            len: metadata.len(),
            modified: metadata.modified()?,
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

/// Reads the file, or enough of it to show that it is too large.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_CONFIG_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Replaces the file at one instant. A link to it stays a link, and its permissions stay.
pub(super) fn write(path: &Path, text: &str) -> io::Result<()> {
    let target = path.canonicalize()?;
    let (folder, metadata) = (target.parent().unwrap_or(&target), fs::metadata(&target)?);
    if metadata.permissions().readonly() {
        return Err(io::Error::other("the file is read-only"));
    }
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(metadata.permissions())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and anyone else's edit is still good.
        let _ = fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    // The edit has been made by now. Not every system can flush a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}
