//! The order of the logs among themselves, which settles ties between their rows.

use tokenweir_core::driver::CompactSort;

use crate::{LogError, ReadOptions};

/// How much of a log's start is compared as it is. Beyond that, its checksum is.
const START_BYTES: usize = 1024;

/// What logs are ranked by. It depends on neither their names nor their places in a list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fingerprint {
    /// The time of the first row, unless there is none.
    pub(crate) first_ms: Option<u64>,
    pub(crate) content: Content,
}

/// A log's text, after any unpacking.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Content {
    pub(crate) start: Vec<u8>,
    /// The CRC and the length.
    pub(crate) checksum: Option<(u32, u32)>,
}

impl Content {
    pub(crate) fn see(&mut self, bytes: &[u8]) {
        self.start.extend(bytes.iter().take(START_BYTES - self.start.len()));
    }
}

/// The indices of the logs, the first in rank first. Those that begin alike need their checksums.
pub(crate) fn rank<'a>(
    fingerprints: &[Fingerprint],
    name: impl Fn(usize) -> &'a str,
    options: &ReadOptions,
) -> Result<Vec<usize>, LogError> {
    let mut ranked: Vec<usize> = (0..fingerprints.len()).collect();
    ranked.compact_sort_by_key(|&log| &fingerprints[log]);
    for &[first, second] in ranked.array_windows() {
        if fingerprints[first] == fingerprints[second] && fingerprints[first].first_ms.is_some() {
            return Err(LogError::Options(format!(
                "{} and {} are the same log, so each request would count twice: leave one out",
                name(first),
                name(second)
            )));
        }
    }
    if options.file_order {
        ranked.compact_sort();
    }
    Ok(ranked)
}
