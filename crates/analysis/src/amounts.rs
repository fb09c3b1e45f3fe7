//! Shares and bounds, as people write them.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use tokenweir_core::{Quoted, limits::MAX_DURATION_MS, parse_duration_ms};

/// A share is kept in parts of this many, so that 99% of 100 is exactly 99.
const WHOLE: u64 = 100_000_000_000;

/// Text that does not spell the amount that was wanted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAmount(String);

/// A share from 0% to 10,000%, written like `99%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Percent(u64);

impl Percent {
    pub(crate) const ALL: Self = Self::whole(100);

    pub(crate) const fn whole(percent: u64) -> Self {
        Self(percent * (WHOLE / 100))
    }

    /// That share of `count`, rounded up.
    pub(crate) fn at_least(self, count: u64) -> u64 {
        let share = (u128::from(count) * u128::from(self.0)).div_ceil(WHOLE.into());
        share.try_into().unwrap_or(u64::MAX)
    }
}

impl FromStr for Percent {
    type Err = InvalidAmount;

    fn from_str(text: &str) -> Result<Self, InvalidAmount> {
        let percent = text.trim().strip_suffix('%').and_then(|it| it.trim().parse::<f64>().ok());
        let percent = percent.filter(|it| (0.0..=10_000.0).contains(it)).ok_or_else(|| {
            InvalidAmount(format!(
                "{} is not a share with a percent sign, such as `20%`",
                Quoted(text)
            ))
        })?;
        Ok(Self((percent * (WHOLE / 100) as f64).round() as u64))
    }
}

/// The most of some requests: a share such as `0.1%`, or a count such as `25`.
///
/// ```
/// let bound: tokenweir_analysis::Bound = "0.1%".parse()?;
/// assert_eq!(bound.of(25_500), 25);
/// # Ok::<(), tokenweir_analysis::InvalidAmount>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound(Result<Percent, u64>);

impl Bound {
    /// How many of `requests` that is, rounded down.
    pub fn of(self, requests: u64) -> u64 {
        match self.0 {
            Ok(share) => requests - Percent(WHOLE - share.0).at_least(requests),
            Err(count) => count,
        }
    }
}

impl FromStr for Bound {
    type Err = InvalidAmount;

    fn from_str(text: &str) -> Result<Self, InvalidAmount> {
        match (text.parse::<Percent>(), text.trim().parse()) {
            (Ok(share), _) if share <= Percent::ALL => Ok(Self(Ok(share))),
            (_, Ok(count)) => Ok(Self(Err(count))),
            _ => Err(InvalidAmount(format!(
                "{} is neither a share from 0% to 100%, such as `0.1%`, nor a whole number of requests",
                Quoted(text)
            ))),
        }
    }
}

/// Reads a duration as a policy writes it, which may be 0.
pub(crate) fn duration_ms(text: &str) -> Result<u64, String> {
    parse_duration_ms(text.trim()).filter(|&ms| ms <= MAX_DURATION_MS).ok_or_else(|| {
        format!("{} is not a whole number with ms, s, m, h or d, of at most 366d", Quoted(text))
    })
}

impl<'de> Deserialize<'de> for Percent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Bound {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_or_number(deserializer)?.unwrap_or_default().parse().map_err(de::Error::custom)
    }
}

pub(crate) fn text_or_number<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<String>, D::Error> {
    match Value::deserialize(from)? {
        Value::Number(number) => Ok(Some(number.to_string())),
        other => Option::deserialize(other).map_err(de::Error::custom),
    }
}

/// Reads one text or a list of them. An object stands for its JSON.
pub(crate) fn texts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let text = |value| match value {
        Value::Object(_) | Value::Array(_) => Ok(value.to_string()),
        other => String::deserialize(other).map_err(de::Error::custom),
    };
    match Value::deserialize(from)? {
        Value::Array(items) => items.into_iter().map(text).collect(),
        one => Ok(vec![text(one)?]),
    }
}

/// The entries of a list in which each text may hold several, with commas between them.
pub(crate) fn entries(texts: &[String]) -> impl Iterator<Item = &str> {
    texts.iter().flat_map(|text| text.split(',')).map(str::trim)
}
