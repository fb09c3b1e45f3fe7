use tokenweir_analysis::{Secrets, TuneOptions, TunedLimit, tune_config};
use tokenweir_core::limits::{MAX_AMOUNT, MAX_PLAN_AMOUNT};
use tokenweir_web_model::protocol::{Curve, Scope, TunePoint};

use crate::run::Run;

/// How many points a curve has at most.
const MAX_POINTS: usize = 12;

/// Returns a curve for each plan or token bucket that a request meets.
pub(crate) fn curves(run: &Run) -> Result<Vec<Curve>, String> {
    let policy = &run.config.policy;
    let amounts = policy.rules().iter().flat_map(|rule| rule.amounts());
    let largest =
        amounts.filter(|amount| amount.field == "refill").map(|amount| amount.value).max();
    let most = if policy.is_plan_file() { MAX_PLAN_AMOUNT } else { MAX_AMOUNT };
    let most = (largest.unwrap_or(1) * 100).max(100_000).min(most);

    // Round refills, not multiples of the config's own, so that applying a point does not move the curve.
    let mut options = TuneOptions::default();
    let round = (0..=12).flat_map(|power| [1, 2, 3, 5].map(|digit| digit * 10_u64.pow(power)));
    options.refill = round.filter(|&refill| refill <= most).collect();
    let report = tune_config(policy, &run.config.text, &options, &mut &run.log.table);
    let mut options = report.map_err(|error| error.to_string())?.options;
    options.retain(|option| option.limit.is_none());
    Ok(options
        .chunk_by(|a, b| (&a.rule, a.override_index) == (&b.rule, b.override_index))
        .map(|options| curve(options, &run.secrets))
        .collect())
}

fn curve(options: &[TunedLimit], secrets: &Secrets) -> Curve {
    let first = &options[0];
    // The curve ends a little after the bucket holds less than it gains, or stops shrinking.
    let floor = options.last().map_or(0, |option| option.capacity);
    let enough = options.iter().position(|option| option.capacity <= option.refill.max(floor));
    let useful = &options[..options.len().min(enough.map_or(options.len(), |at| at + 4))];
    let points = useful[useful.len().saturating_sub(MAX_POINTS)..]
        .iter()
        .filter(|option| option.denied == 0);
    let point = |option: &TunedLimit| TunePoint {
        refill: option.refill,
        capacity: option.capacity,
        set_by: secrets.shown("client", option.client.as_deref().unwrap_or_default()).into(),
    };
    Curve {
        rule: first.rule.clone().unwrap_or_default(),
        scope: if first.covers_overrides {
            Scope::Whole
        } else {
            Scope::Under(first.override_index)
        },
        per: first.per.clone(),
        points: points.map(point).collect(),
    }
}
