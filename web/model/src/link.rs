//! Share links. The state is in the URL's fragment, which a browser never sends to a server.
//!
//! A fragment is `v1.` and then JSON, compressed with zlib, in URL-safe base64.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use serde::{Deserialize, Serialize};

use crate::work::{Log, LogOptions, View, Work};

/// The version that is written.
const VERSION: u32 = 1;

/// The largest log that a link carries, in bytes of text.
pub const MAX_LOG_BYTES: usize = 512 << 10;

/// The longest fragment, which every current browser opens.
const MAX_FRAGMENT_BYTES: usize = 1 << 20;

/// The most that a link may unpack to.
const MAX_JSON_BYTES: usize = 8 << 20;

/// What a link carries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    config: String,
    #[serde(default)]
    pinned: Option<String>,
    #[serde(default)]
    default_plan: String,
    #[serde(default)]
    log: Option<String>,
    #[serde(default)]
    options: LogOptions,
    #[serde(default)]
    view: View,
}

/// Why a link cannot be made or opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// It was cut short or changed on its way.
    #[error("This link is damaged, perhaps cut short when it was copied.")]
    Damaged,
    /// A later release wrote it.
    #[error("This link was made by a newer release of tokenweir.")]
    Newer,
    /// It holds too much.
    #[error("This is too much for a link, which holds up to 1 MiB compressed and 8 MiB unpacked.")]
    TooLarge,
}

impl Link {
    /// Takes what a link needs from `work`. The log goes in only if asked for and [small](Self::fits).
    pub fn new(work: Work, with_log: bool) -> Self {
        let log = match work.log {
            Log::Text(text) if with_log && text.len() <= MAX_LOG_BYTES => Some(text),
            _ => None,
        };
        let Work { config, pinned, default_plan, options, view, .. } = work;
        Self { config, pinned, default_plan, log, options, view }
    }

    /// Returns whether a link can carry this log.
    pub fn fits(log: &Log) -> bool {
        matches!(log, Log::Text(text) if text.len() <= MAX_LOG_BYTES)
    }

    /// Returns whether it carries a log.
    pub fn has_log(&self) -> bool {
        self.log.is_some()
    }

    /// Returns the work that it describes, on `own_log` if it carries none.
    pub fn into_work(self, own_log: Log) -> Work {
        let Self { config, pinned, default_plan, log, options, view } = self;
        Work { config, pinned, default_plan, log: log.map_or(own_log, Log::Text), options, view }
    }

    /// Returns the fragment, without its `#`.
    pub fn encode(&self) -> Result<String, LinkError> {
        let json = serde_json::to_vec(self).map_err(|_| LinkError::Damaged)?;
        if json.len() > MAX_JSON_BYTES {
            return Err(LinkError::TooLarge);
        }
        let packed = read_all(ZlibEncoder::new(json.as_slice(), Compression::default()))?;
        let fragment = format!("v{VERSION}.{}", URL_SAFE_NO_PAD.encode(packed));
        if fragment.len() > MAX_FRAGMENT_BYTES { Err(LinkError::TooLarge) } else { Ok(fragment) }
    }

    /// Reads a fragment, without its `#`.
    ///
    /// ```
    /// use tokenweir_web_model::link::{Link, LinkError};
    ///
    /// assert_eq!(Link::decode("v1.eJyr"), Err(LinkError::Damaged));
    /// ```
    pub fn decode(fragment: &str) -> Result<Self, LinkError> {
        if fragment.len() > MAX_FRAGMENT_BYTES {
            return Err(LinkError::TooLarge);
        }
        let (version, payload) = fragment.split_once('.').ok_or(LinkError::Damaged)?;
        match version.strip_prefix('v').and_then(|number| number.parse().ok()) {
            Some(VERSION) => {}
            Some(later) if later > VERSION => return Err(LinkError::Newer),
            _ => return Err(LinkError::Damaged),
        }
        let packed = URL_SAFE_NO_PAD.decode(payload).map_err(|_| LinkError::Damaged)?;
        let json = read_all(ZlibDecoder::new(packed.as_slice()))?;
        serde_json::from_slice(&json).map_err(|_| LinkError::Damaged)
    }
}

fn read_all(reader: impl Read) -> Result<Vec<u8>, LinkError> {
    let mut bytes = Vec::new();
    match reader.take(MAX_JSON_BYTES as u64 + 1).read_to_end(&mut bytes) {
        Ok(..=MAX_JSON_BYTES) => Ok(bytes),
        Ok(_) => Err(LinkError::TooLarge),
        Err(_) => Err(LinkError::Damaged),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn work() -> Work {
        let log = Log::Text("0,größe,GET,/".into());
        Work { config: "plan=a capacity=1 refill=1".into(), log, ..Work::default() }
    }

    fn reopened(link: &Link) -> Work {
        Link::decode(&link.encode().unwrap()).unwrap().into_work(Log::Text("own".into()))
    }

    #[test]
    fn the_log_travels_only_when_asked_for() {
        assert_eq!(reopened(&Link::new(work(), true)), work());
        assert_eq!(reopened(&Link::new(work(), false)).log, Log::Text("own".into()));
    }

    #[test]
    fn a_link_cut_anywhere_is_damaged() {
        let fragment = Link::new(work(), true).encode().unwrap();
        for length in 0..fragment.len() {
            assert_eq!(Link::decode(&fragment[..length]), Err(LinkError::Damaged), "{length}");
        }
    }

    #[test]
    fn a_later_version_is_named_as_such() {
        assert_eq!(Link::decode("v2.anything"), Err(LinkError::Newer));
    }

    #[test]
    fn a_link_that_unpacks_past_the_limit_is_refused() {
        let spaces = vec![b' '; MAX_JSON_BYTES + 1];
        let packed = read_all(ZlibEncoder::new(spaces.as_slice(), Compression::fast())).unwrap();
        let fragment = format!("v1.{}", URL_SAFE_NO_PAD.encode(packed));
        assert_eq!(Link::decode(&fragment), Err(LinkError::TooLarge));
    }
}
