//! What a log holds, who stands apart in it, and a policy that would fit it.

mod class;
mod draft;
mod frequent;
mod outliers;
mod peaks;
mod report;
mod routes;
mod survey;

use serde::Deserialize;
use tokenweir_core::Policy;
use tokenweir_logs::{LogError, Needs, RowSource};

pub use self::report::{
    AgentCount, ClientCount, Draft, InspectReport, Outlier, PeakSpread, RouteCount, StatusCount,
};
pub use self::routes::route_of;
use self::{outliers::Judgement, survey::Survey};
use crate::{
    Replayed, Secrets, Selection, Setup, replay::report_on, replay_under, selection::Lens,
};

/// What to inspect, and what to make of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct InspectOptions {
    /// The rows that count. The others are left out.
    #[serde(skip)]
    pub rows: Selection,
    /// Whether to draft a policy, and to replay the rows under it.
    pub draft: bool,
}

/// Says what some logs hold, with no config.
///
/// ```
/// use tokenweir_analysis::{InspectOptions, inspect};
/// use tokenweir_logs::{Log, Logs, ReadOptions};
///
/// let log = Log::from_bytes("requests.csv", b"0,acme,GET,/items/7\n500,acme,GET,/items/8");
/// let report = inspect(&InspectOptions::default(), &mut Logs::new([log], ReadOptions::default()))?;
/// assert_eq!((report.routes[0].pattern.as_str(), report.routes[0].requests), ("/items/{id}", 2));
/// # Ok::<(), tokenweir_logs::LogError>(())
/// ```
pub fn inspect(
    options: &InspectOptions,
    rows: &mut impl RowSource,
) -> Result<InspectReport, LogError> {
    let needs = add_inspect_needs(Needs::new());
    let setup = Setup::through(Lens::new(&options.rows, &[], &[], needs, rows)?);
    let (mut survey, mut replayed) = survey(&[], &setup, rows)?;
    // Only a first look can tell of a login under an unusual name.
    let unusual_logins = survey.routes.clone().into_unusual_logins();
    if !unusual_logins.is_empty() {
        (survey, replayed) = self::survey(&unusual_logins, &setup, rows)?;
    }
    let judgement = Judgement::of(&survey);
    let draft = match options.draft && survey.requests > 0 {
        true => {
            let text = draft::write(&survey, &judgement, &Secrets::of(&replayed.reading));
            let policy = Policy::parse(&text).expect("a draft is valid");
            Some(Draft::new(text, report_on(&policy, &setup, rows)?))
        }
        false => None,
    };
    Ok(InspectReport { draft, ..survey.report(&judgement, replayed) })
}

/// Adds the attributes that [`inspect`] reads to `needs`.
pub fn add_inspect_needs(needs: Needs) -> Needs {
    ["client", "path", "userAgent", "status"].into_iter().fold(needs, Needs::optional)
}

fn survey(
    more_logins: &[String],
    setup: &Setup,
    rows: &mut impl RowSource,
) -> Result<(Survey, Replayed), LogError> {
    let mut survey = Survey::default();
    survey.unusual_logins = more_logins.to_vec();
    let replayed = replay_under([&class::policy(more_logins)], rows, setup, &mut survey)?;
    Ok((survey, replayed))
}
