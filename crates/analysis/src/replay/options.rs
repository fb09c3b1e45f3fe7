//! What a replay or a diff is asked for.

use serde::Deserialize;
use tokenweir_core::Policy;
use tokenweir_logs::{LogError, Needs, RowSource};

use crate::{Selection, Setup, add_needs, amounts::texts, retries::Wait, selection::Lens};

/// What to report, and how clients react. The default reports every row, and tries none again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// The rows that are reported. All are decided.
    #[serde(skip)]
    pub rows: Selection,
    /// The attributes by which to count `groups`, such as `resource` or `userAgent`.
    #[serde(deserialize_with = "texts")]
    #[cfg_attr(feature = "typescript", tsify(type = "string | readonly string[]"))]
    pub by: Vec<String>,
    /// The wait before each retry of a request that is rate-limited: a duration, or `after`.
    #[serde(deserialize_with = "texts")]
    #[cfg_attr(feature = "typescript", tsify(type = "string | readonly string[]"))]
    pub retry: Vec<String>,
    /// Whether to give the `userAgent` of each client that is denied, where the logs have it.
    pub user_agents: bool,
}

impl ReplayOptions {
    /// It reads `rows` only for a time that counts back from their end.
    #[doc(hidden)]
    pub fn setup(
        &self,
        policies: &[&Policy],
        needs: Needs,
        rows: &mut impl RowSource,
    ) -> Result<Setup, LogError> {
        let waits = Wait::parse_all(&self.retry)?;
        let needs = if self.user_agents { needs.optional("userAgent") } else { needs };
        let needs = policies.iter().copied().fold(needs, add_needs);
        Ok(Setup {
            waits,
            ..Setup::through(Lens::new(&self.rows, &self.by, policies, needs, rows)?)
        })
    }
}
