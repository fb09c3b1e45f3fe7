//! Ids that are secrets, and how they are shown to people.

use std::{borrow::Cow, net::IpAddr};

use sha2::{Digest, Sha256};
use tokenweir_core::ParseError;
use tokenweir_core::driver::CompactSort;
use tokenweir_logs::Reading;

/// How the name of a secret ends. `apiKeyId` and `inputTokens` end in none of these.
const SECRET_ENDINGS: &str = "token secret password passwd passphrase pwd authorization auth bearer \
    jwt cookie credential credentials sessionid apikey accesskey secretkey privatekey authkey appkey \
    clientkey consumerkey userkey sessionkey licensekey subscriptionkey";

/// Words after a name that leave its meaning alone, as in `authorizationHeader`.
const IDLE_ENDINGS: [&str; 2] = ["value", "header"];

/// A shortened id keeps this many characters at most, and never more than a quarter.
const MOST_KEPT: usize = 4;

/// With 40 bits, 100,000 ids are very likely to all look different.
const FINGERPRINT_BYTES: usize = 5;

/// Knows which attributes of some logs hold secrets, such as API keys, and shortens those.
///
/// Reports have every id whole. Pass ids through this before people read or share them.
///
/// ```
/// use tokenweir_analysis::{Secrets, TuneOptions, tune};
/// use tokenweir_logs::{Log, Logs, ReadOptions};
///
/// let log = Log::from_bytes("requests.csv", b"timestampMs,apiKey\n0,sk_live_0123456789abcdef");
/// let report = tune(&TuneOptions::default(), &mut Logs::new([log], ReadOptions::default()))?;
/// let secrets = Secrets::of(&report.reading);
/// assert!(secrets.shown("client", "sk_live_0123456789abcdef").starts_with("sk_l…"));
/// # Ok::<(), tokenweir_analysis::TuneError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// Those that any of the logs took from a column that is named like a secret.
    attributes: Vec<String>,
}

impl Secrets {
    /// The secrets of the logs that were read as `reading` says.
    pub fn of(reading: &Reading) -> Self {
        let columns = reading.logs.iter().flat_map(|log| &log.columns);
        let secret = columns.filter(|(_, column)| is_named_like_a_secret(column));
        let mut attributes: Vec<_> = secret.map(|(attribute, _)| attribute.clone()).collect();
        attributes.compact_sort();
        attributes.dedup();
        Self { attributes }
    }

    /// Whether an attribute's values are secrets. Its own name counts too, since one that comes from
    /// a path or a profile has no column.
    pub fn covers(&self, attribute: &str) -> bool {
        // A variable of an nginx config may be made of any of them.
        self.attributes.iter().any(|it| it == attribute || attribute.starts_with('$'))
            || is_named_like_a_secret(attribute)
    }

    /// An attribute's value as people may see it. A secret becomes its first few characters and a
    /// fingerprint, which is the same in every run.
    pub fn shown<'v>(&self, attribute: &str, value: &'v str) -> Cow<'v, str> {
        // A row with no key has its address as its client.
        let is_address = || attribute == "client" && value.parse::<IpAddr>().is_ok();
        if value.is_empty() || !self.covers(attribute) || is_address() {
            return value.into();
        }
        let start: String = value.chars().take(MOST_KEPT.min(value.chars().count() / 4)).collect();
        let digest = Sha256::digest(value);
        let fingerprint: String =
            digest[..FINGERPRINT_BYTES].iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{start}…{fingerprint}").into()
    }

    /// The error of a skipped row as people may see it: without the line, if lines hold secrets.
    pub fn shown_error(&self, error: &ParseError) -> ParseError {
        if self.attributes.is_empty() {
            return error.clone();
        }
        let bare = ParseError::new(error.line(), "", 0..0, error.message());
        error.hint().into_iter().fold(bare, ParseError::with_hint)
    }
}

fn is_named_like_a_secret(name: &str) -> bool {
    // Without digits, `request.headers.Authorization.0` ends like `Authorization`.
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
    let letters = letters.to_ascii_lowercase();
    let name = IDLE_ENDINGS.iter().fold(&*letters, |name, it| name.trim_end_matches(it));
    name == "key" || SECRET_ENDINGS.split_whitespace().any(|ending| name.ends_with(ending))
}
