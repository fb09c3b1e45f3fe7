//! What to tune for.

use serde::Deserialize;
use tokenweir_core::{Quoted, limits::MAX_AMOUNT};

use super::TuneError;
use crate::{Bound, Percent, Selection, amounts::duration_ms};

/// The most refills in one run.
const MAX_REFILLS: usize = 100;

/// What to tune for. The default picks the refills, and denies nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct TuneOptions {
    /// The rows that count. The others are left out.
    #[serde(skip)]
    pub rows: Selection,
    /// The refills to answer for, in tokens each `per`. Without any, a useful range is picked.
    pub refill: Vec<u64>,
    /// The time in which a bucket gains its refill, such as `1m`. By default it is each rule's own,
    /// or else a second.
    pub per: Option<String>,
    /// Whether to answer with the least number that is both a bucket's capacity and its refill.
    pub burst_of_one_period: bool,
    /// How many of all of a rule's requests may be denied: a count, or a share such as `0.1%`.
    #[cfg_attr(feature = "typescript", tsify(type = "string | number"))]
    pub max_denied: Option<Bound>,
    /// The share of the keys that must never be denied, such as `99%`.
    #[cfg_attr(feature = "typescript", tsify(type = "string"))]
    pub spare: Option<Percent>,
    /// What to add to each answer, such as `20%`.
    #[cfg_attr(feature = "typescript", tsify(type = "string"))]
    pub headroom: Option<Percent>,
    /// With a config: the one rule to answer for.
    pub rule: Option<String>,
    /// With a config: `resource`, to answer for each resource from its own requests.
    #[cfg_attr(feature = "typescript", tsify(type = "\"resource\""))]
    pub by: Option<String>,
    /// Whether to give [`trade_offs`](super::TuneReport::trade_offs).
    #[doc(hidden)]
    #[serde(skip)]
    pub trade_offs: bool,
}

impl TuneOptions {
    /// Checks the options, and gives `per` in milliseconds.
    pub(super) fn check(&self) -> Result<Option<u64>, TuneError> {
        let cause = if let Some(refill) =
            self.refill.iter().find(|it| !(1..=MAX_AMOUNT).contains(it))
        {
            format!("the refill {refill} is not from 1 to 10^12")
        } else if self.refill.len() > MAX_REFILLS {
            format!("there are more than {MAX_REFILLS} refills")
        } else if self.burst_of_one_period && !self.refill.is_empty() {
            "`--burst-of-one-period` finds the refill itself, so it takes no `--refill`".to_owned()
        } else if self.spare.is_some_and(|it| it == Percent::whole(0) || it > Percent::ALL) {
            "`--spare` is a share of the keys, above 0% and at most 100%".to_owned()
        } else if let Some(by) = self.by.as_ref().filter(|by| *by != "resource") {
            format!(
                "`tune` answers only `--by resource`: for {}, choose rows with `--where`",
                Quoted(by)
            )
        } else {
            return match self.per.as_deref().map(duration_ms).transpose() {
                Ok(Some(0)) => Err(TuneError::Options("`per` must be at least 1ms".to_owned())),
                read => read.map_err(|cause| TuneError::Options(format!("`per`: {cause}"))),
            };
        };
        Err(TuneError::Options(cause))
    }
}
