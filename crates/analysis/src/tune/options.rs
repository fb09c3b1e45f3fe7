//! What to tune for.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, de};
use tokenweir_core::{
    Quoted,
    limits::{MAX_AMOUNT, MAX_DURATION_MS},
    parse_duration_ms,
};

use super::TuneError;

/// The most refills in one run.
const MAX_REFILLS: usize = 100;

/// A share of the requests is kept in parts of this many.
const WHOLE: u64 = 100_000_000_000;

/// What to tune for. The default picks the refills, and denies nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct TuneOptions {
    /// The refills to answer for, in tokens each `per`. Without any, a useful range is picked.
    pub refill: Vec<u64>,
    /// The time in which a bucket gains its refill, such as `1m`. By default it is each rule's own,
    /// or else a second.
    pub per: Option<String>,
    /// How much a bucket may deny.
    pub max_denied: Option<MaxDenied>,
}

impl TuneOptions {
    /// Checks the options, and gives `per` in milliseconds.
    pub(super) fn check(&self) -> Result<Option<u64>, TuneError> {
        if let Some(refill) = self.refill.iter().find(|it| !(1..=MAX_AMOUNT).contains(it)) {
            return Err(TuneError::Options(format!("the refill {refill} is not from 1 to 10^12")));
        }
        if self.refill.len() > MAX_REFILLS {
            return Err(TuneError::Options(format!("there are more than {MAX_REFILLS} refills")));
        }
        let per_ms = |per: &str| {
            parse_duration_ms(per).filter(|ms| (1..=MAX_DURATION_MS).contains(ms)).ok_or_else(|| {
                TuneError::Options(format!(
                    "`per` is {}, and not a whole number with ms, s, m, h or d, from 1ms to 366d",
                    Quoted(per)
                ))
            })
        };
        self.per.as_deref().map(per_ms).transpose()
    }
}

/// How much a bucket may deny: a share of its requests such as `0.1%`, or a count such as `25`.
///
/// ```
/// let budget: tokenweir_analysis::MaxDenied = "0.1%".parse()?;
/// assert_eq!(budget.of(25_500), 25);
/// # Ok::<(), tokenweir_analysis::TuneError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaxDenied(Budget);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Budget {
    Count(u64),
    /// In parts of [`WHOLE`].
    Share(u64),
}

impl MaxDenied {
    /// How many of `requests` may be denied.
    pub fn of(self, requests: u64) -> u64 {
        match self.0 {
            Budget::Count(count) => count,
            Budget::Share(parts) => {
                (u128::from(requests) * u128::from(parts) / u128::from(WHOLE)) as u64
            }
        }
    }
}

impl FromStr for MaxDenied {
    type Err = TuneError;

    fn from_str(text: &str) -> Result<Self, TuneError> {
        let budget = match text.trim().strip_suffix('%') {
            Some(percent) => (percent.trim().parse::<f64>().ok())
                .filter(|percent| (0.0..=100.0).contains(percent))
                .map(|percent| Budget::Share((percent * (WHOLE / 100) as f64).round() as u64)),
            None => text.trim().parse().ok().map(Budget::Count),
        };
        budget.map(Self).ok_or_else(|| {
            let forms = "a share from 0% to 100%, such as `0.1%`, nor a whole number of requests";
            TuneError::Options(format!("{} is neither {forms}", Quoted(text)))
        })
    }
}

impl<'de> Deserialize<'de> for MaxDenied {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrNumber)
    }
}

struct TextOrNumber;

impl de::Visitor<'_> for TextOrNumber {
    type Value = MaxDenied;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a share such as \"0.1%\", or a number of requests")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<MaxDenied, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, count: u64) -> Result<MaxDenied, E> {
        Ok(MaxDenied(Budget::Count(count)))
    }

    fn visit_i64<E: de::Error>(self, count: i64) -> Result<MaxDenied, E> {
        self.visit_str(&count.to_string())
    }

    fn visit_f64<E: de::Error>(self, count: f64) -> Result<MaxDenied, E> {
        self.visit_str(&count.to_string())
    }
}
