//! Share links. The state is in the URL's fragment, which a browser never sends to a server.
//!
//! A fragment is `v2.` and then JSON, compressed with zlib, in URL-safe base64.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use serde::{Deserialize, Serialize};
use tokenweir_nginx::{is_nginx, only_limits};

use crate::log::{Log, LogName, LogOptions};
use crate::work::{Scenario, View, Work};

/// The version that is written.
const VERSION: u32 = 2;

/// The largest log that a link carries, in bytes of text.
pub const MAX_LOG_BYTES: usize = 512 << 10;

/// The longest fragment, which every current browser opens.
const MAX_FRAGMENT_BYTES: usize = 1 << 20;

/// The most that a link may unpack to.
const MAX_JSON_BYTES: usize = 8 << 20;

/// What a link carries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Link {
    config: String,
    default_plan: String,
    pinned: Option<String>,
    pinned_plan: String,
    log: Option<String>,
    log_name: LogName,
    options: LogOptions,
    scenario: Scenario,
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
    /// Takes what a link needs from `work`. The log goes in only if asked for and
    /// [small](Self::fits), and without it nothing does that came from it.
    pub fn new(work: Work, with_log: bool) -> Self {
        let shared = |config: String| {
            if is_nginx(config.as_bytes()) { only_limits(&config) } else { config }
        };
        let Work { default_plan, pinned_plan, log, log_name, options, scenario, view, .. } = work;
        let (config, pinned) = (shared(work.config), work.pinned.map(shared));
        let link = Self { config, default_plan, pinned, pinned_plan, ..Self::default() };
        match log {
            Log::Text(text) if with_log && text.len() <= MAX_LOG_BYTES => {
                Self { log: Some(text), log_name, options, scenario, view, ..link }
            }
            _ => {
                let scenario = Scenario { retry: scenario.retry, ..Scenario::default() };
                Self { scenario, view: view.without_log(), ..link }
            }
        }
    }

    /// Returns whether a link can carry this log.
    pub fn fits(log: &Log) -> bool {
        matches!(log, Log::Text(text) if text.len() <= MAX_LOG_BYTES)
    }

    /// Returns whether it carries a log.
    pub fn has_log(&self) -> bool {
        self.log.is_some()
    }

    /// Returns the work that it describes. Without a log of its own, that has the log of `present`
    /// as it is read there, or none: a sample would pass for the sender's traffic.
    pub fn into_work(self, present: Work) -> Work {
        let Self { config, default_plan, pinned, pinned_plan, log_name, options, .. } = self;
        let (keeps_log, log) = (self.log.is_none() && present.has_own_log(), self.log);
        let (log, scenario, view) = (Log::Text(log.unwrap_or_default()), self.scenario, self.view);
        let work = Work {
            config,
            default_plan,
            pinned,
            pinned_plan,
            log,
            log_name,
            options,
            scenario,
            view,
        };
        if !keeps_log {
            return work;
        }
        let Work { log, log_name, options, scenario, .. } = present;
        let scenario = Scenario { retry: work.scenario.retry, ..scenario };
        Work { log, log_name, options, scenario, view: work.view.without_log(), ..work }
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
        let version = match version.strip_prefix('v').and_then(|number| number.parse().ok()) {
            Some(known @ 1..=VERSION) => known,
            Some(later) if later > VERSION => return Err(LinkError::Newer),
            _ => return Err(LinkError::Damaged),
        };
        let packed = URL_SAFE_NO_PAD.decode(payload).map_err(|_| LinkError::Damaged)?;
        let json = read_all(ZlibDecoder::new(packed.as_slice()))?;
        let mut link: Self = serde_json::from_slice(&json).map_err(|_| LinkError::Damaged)?;
        if version == 1 {
            let mut work = link.clone().into_work(Work::default());
            work.upgrade_from_v1();
            (link.pinned_plan, link.log_name) = (work.pinned_plan, work.log_name);
        }
        Ok(link)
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

    fn own() -> Work {
        let options = LogOptions { date_order: "dmy".into(), ..LogOptions::default() };
        Work { log: Log::Text("own".into()), options, ..Work::default() }
    }

    fn reopened(link: &Link) -> Work {
        Link::decode(&link.encode().unwrap()).unwrap().into_work(own())
    }

    #[test]
    fn the_log_travels_only_when_asked_for() {
        assert_eq!(reopened(&Link::new(work(), true)), work());
        assert_eq!(reopened(&Link::new(work(), false)), Work { config: work().config, ..own() });
    }

    #[test]
    fn without_the_log_nothing_of_it_travels_and_no_sample_stands_in() {
        let mut work = Work { log_name: LogName::own("acme.log".into()), ..work() };
        (work.view.client, work.view.row) = (Some("acme".into()), Some(7));
        (work.scenario.only, work.options.set) = ("client=acme".into(), "org=acme".into());
        let opened = Link::new(work.clone(), false).into_work(crate::samples::SAMPLES[0].work());
        assert_eq!(opened, Work { config: work.config, ..Work::default() });
    }

    #[test]
    fn of_an_nginx_config_only_the_limits_travel() {
        let config = String::from("limit_conn a 1; proxy_set_header A secret;");
        let shared =
            reopened(&Link::new(Work { pinned: Some(config.clone()), config, ..work() }, false));
        assert_eq!([shared.config, shared.pinned.unwrap()], ["limit_conn a 1;\n"; 2]);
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
        assert_eq!(Link::decode("v3.anything"), Err(LinkError::Newer));
    }

    #[test]
    fn a_link_that_unpacks_past_the_limit_is_refused() {
        let spaces = vec![b' '; MAX_JSON_BYTES + 1];
        let packed = read_all(ZlibEncoder::new(spaces.as_slice(), Compression::fast())).unwrap();
        let fragment = format!("v1.{}", URL_SAFE_NO_PAD.encode(packed));
        assert_eq!(Link::decode(&fragment), Err(LinkError::TooLarge));
    }
}
