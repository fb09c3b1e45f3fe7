//! Limits that fit the log, as curves, and writing one of them into the config.

use tokenweir_analysis::{TuneOptions, TunedLimit, apply, tune_config};
use tokenweir_core::Policy;
use tokenweir_core::limits::{MAX_AMOUNT, MAX_PLAN_AMOUNT};
use tokenweir_nginx::NginxConfig;
use tokenweir_web_model::amounts::{self, Amount};
use tokenweir_web_model::protocol::{Curve, TunePoint, TuneQuery, Tuning};
use tokenweir_web_model::words::grouped;

use crate::config::Config;
use crate::problems::in_page_terms;
use crate::run::Run;
use crate::session::Session;
use crate::shown::shown;

/// How many refills a curve has at most.
const MAX_REFILLS: usize = 12;

/// The answers for all rules, kept so that choosing another takes no time.
pub(crate) struct Tuned {
    spare: String,
    by_route: bool,
    by_refill: Vec<TunedLimit>,
    by_hurt: Vec<TunedLimit>,
    notices: Vec<String>,
    /// The points of the curve that was sent last.
    shown: Vec<TunedLimit>,
}

impl Session {
    pub(crate) fn tune(&mut self, query: &TuneQuery) -> Option<Result<Tuning, String>> {
        let run = self.run.as_mut()?;
        let kept = run
            .tuned
            .take()
            .filter(|it| (&it.spare, it.by_route) == (&query.spare, query.by_route));
        Some(kept.map_or_else(|| Tuned::new(run, query), Ok).map(|mut tuned| {
            let tuning = tuned.answer(run, query);
            run.tuned = Some(tuned);
            tuning
        }))
    }

    /// Returns the config before and after a point of the last curve is written into it.
    pub(crate) fn apply(&self, point: usize) -> Option<Result<[String; 2], String>> {
        let (config, option) =
            (self.config.as_ref()?, self.run.as_ref()?.tuned.as_ref()?.shown.get(point)?);
        let is_json = !config.policy.is_plan_file() && NginxConfig::of(&config.policy).is_none();
        let applied = match is_json.then(|| apply(&config.text, &config.policy, option)).flatten() {
            Some(text) => Ok(text),
            None if option.resource.is_none() => write_over(config, option),
            None if is_json => Err(
                "The routes share this rule's state. Add \"resource\" to its key to give each a limit.".into(),
            ),
            None => Err("The locations share this zone's accounts. Give each a zone of its own.".into()),
        };
        Some(applied.map(|text| [config.text.clone(), text]))
    }
}

/// Sets every number of a plan or a zone, which have no overrides to inherit them.
fn write_over(config: &Config, option: &TunedLimit) -> Result<String, String> {
    let (mut text, mut all) = (config.text.clone(), config.amounts());
    for index in 0..all.len() {
        let Amount { rule, field, most, .. } = &all[index];
        let value = match field.as_str() {
            _ if option.rule.as_ref() != Some(rule) => continue,
            "refill" | "rate" => option.refill,
            "delay" => continue,
            _ => amount(option),
        };
        if value > *most {
            return Err(format!("This config takes no {field} above {}.", grouped(*most)));
        }
        amounts::rewrite(&mut text, &mut all, index, value);
    }
    Ok(text)
}

/// Returns an option's amount as its config writes it. nginx takes no `burst=0`.
fn amount(option: &TunedLimit) -> u64 {
    option.burst.map_or(option.amount(), |burst| burst.max(1))
}

fn title(option: &TunedLimit, policy: &Policy) -> String {
    let name = option.rule.as_deref().unwrap_or_default();
    let has_overrides =
        policy.rule_index(name).is_some_and(|it| policy.rules()[it].variants.len() > 1);
    let part = match option.override_index {
        _ if NginxConfig::of(policy).is_some() || !has_overrides => String::new(),
        _ if option.covers_overrides => ", with its overrides".into(),
        Some(index) => format!(", override {}", index + 1),
        None => ", where no override holds".into(),
    };
    let route = option.resource.as_ref().map(|name| format!(", on {name}"));
    format!("{name}{}{part}", route.unwrap_or_default())
}

impl Tuned {
    fn new(run: &Run, query: &TuneQuery) -> Result<Self, String> {
        let policy = &run.config.policy;
        let amounts = policy.rules().iter().flat_map(|rule| rule.amounts());
        let refills = amounts.filter(|amount| matches!(amount.field, "refill" | "rate"));
        let largest = refills.map(|amount| amount.value).max().unwrap_or(1);
        let most = if policy.is_plan_file() { MAX_PLAN_AMOUNT } else { MAX_AMOUNT };
        let most = (largest * 100).max(100_000).min(most);

        // Round refills, not multiples of the config's own, so that applying a point does not move the curve.
        let mut options = TuneOptions::default();
        let round = (0..=12).flat_map(|power| [1, 2, 3, 5].map(|digit| digit * 10_u64.pow(power)));
        options.refill = round.filter(|&refill| refill <= most).collect();
        (options.rows, options.trade_offs) = (run.options.rows.clone(), true);
        options.spare = query.spare.parse().ok();
        options.by = (query.by_route && !policy.is_plan_file()).then(|| "resource".into());
        let report = tune_config(policy, &run.config.text, &options, &mut &run.source.table);
        let report = report.map_err(|error| in_page_terms(&error.to_string()))?;
        let notices = report.reading.notices.into_iter().map(|notice| notice.message);
        Ok(Self {
            spare: query.spare.clone(),
            by_route: query.by_route,
            by_refill: report.options,
            by_hurt: report.trade_offs,
            notices: notices.filter(|it| it.contains("cannot be sized")).collect(),
            shown: Vec::new(),
        })
    }

    fn answer(&mut self, run: &Run, query: &TuneQuery) -> Tuning {
        let policy = &run.config.policy;
        let mut titles = Vec::from_iter(self.by_hurt.iter().map(|it| title(it, policy)));
        titles.dedup();
        let chosen = titles.iter().find(|&it| *it == query.title).or(titles.first()).cloned();
        let curve = chosen.and_then(|chosen| self.curve(run, chosen, query.against_hurt));
        let notices = self.notices.iter().map(|it| in_page_terms(it)).collect();
        Tuning { titles, curve, notices }
    }

    fn curve(&mut self, run: &Run, title: String, against_hurt: bool) -> Option<Curve> {
        let policy = &run.config.policy;
        let own = |all: &[TunedLimit]| {
            Vec::from_iter(all.iter().filter(|it| self::title(it, policy) == title).cloned())
        };
        let by_hurt = own(&self.by_hurt);
        let first = by_hurt.first()?.clone();
        let against_hurt = against_hurt || first.limit.is_some();
        self.shown = if against_hurt { by_hurt } else { useful(own(&self.by_refill)) };
        self.shown.dedup_by_key(|option| (option.refill, amount(option)));

        let [refill, field] = match (first.limit, first.burst) {
            (Some(_), _) => ["", "limit"],
            (_, Some(_)) => ["rate", "burst"],
            _ => ["refill", "capacity"],
        };
        let rule = &policy.rules()[policy.rule_index(first.rule.as_deref()?)?];
        let fields = &rule.variants[first.override_index.map_or(0, |index| index + 1)];
        let spare = self.spare.trim_end_matches('%').parse().unwrap_or(100.0);
        let spares = |it: &TunedLimit| {
            100.0 * (it.keys - it.keys_denied) as f64 + 1e-6 >= spare * it.keys as f64
        };
        let least = self.shown.iter().position(spares).filter(|_| against_hurt);
        let name = |client: Option<&String>| {
            client.map(|it| shown(&run.secrets, "client", it)).unwrap_or_default()
        };
        let point = |(place, option): (usize, &TunedLimit)| TunePoint {
            refill: option.refill,
            amount: amount(option),
            keys_hurt: option.keys_denied,
            denied: option.denied,
            neediest: name(option.client.as_ref()),
            last_hurt: name(option.keys_above.last().map(|key| &key.client)),
            spares: least == Some(place),
        };
        Some(Curve {
            title,
            amount: field.into(),
            refill: first.limit.is_none().then(|| [refill.into(), first.per.clone()]),
            against_hurt,
            keys: first.keys,
            current: fields.number(field).ok().map(|it| [fields.number(refill).unwrap_or(0), it]),
            points: self.shown.iter().enumerate().map(point).collect(),
        })
    }
}

/// The curve ends a little after the bucket holds less than it gains, or stops shrinking.
fn useful(mut options: Vec<TunedLimit>) -> Vec<TunedLimit> {
    let floor = options.last().map_or(0, |option| option.capacity);
    let enough = options.iter().position(|option| option.capacity <= option.refill.max(floor));
    options.truncate(enough.map_or(options.len(), |at| at + 4));
    options.split_off(options.len().saturating_sub(MAX_REFILLS))
}
