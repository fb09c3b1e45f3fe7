//! Finds token buckets that fit some logs.

mod meter;
mod options;
mod pass;
mod paste;
mod report;
mod search;
mod target;

use tokenweir_core::{Policy, Quoted};
use tokenweir_logs::{Needs, Notice, NoticeKind, Reading, RowSource};

use self::{
    meter::{Candidate, Meter},
    target::{Scope, Target, has_overrides},
};
pub use self::{
    options::{MaxDenied, TuneOptions},
    report::{TuneError, TuneReport, TunedBucket},
};
use crate::add_needs;

/// For each refill, the least capacity that a bucket for each client needs, at a plan file's costs.
///
/// With no `max_denied` that is exact, and takes one pass. With it, `rows` is read a few times more.
///
/// ```
/// use tokenweir_analysis::{TuneOptions, tune};
/// use tokenweir_logs::{Log, Logs, ReadOptions};
///
/// let log = Log::from_bytes("requests.csv", b"0,acme,POST,/\n500,acme,POST,/");
/// let mut options = TuneOptions::default();
/// options.refill = vec![1, 2, 4];
/// let report = tune(&options, &mut Logs::new([log], ReadOptions::default()))?;
/// assert_eq!(report.options.iter().map(|it| it.capacity).collect::<Vec<_>>(), [4, 3, 2]);
/// # Ok::<(), tokenweir_analysis::TuneError>(())
/// ```
pub fn tune(options: &TuneOptions, rows: &mut impl RowSource) -> Result<TuneReport, TuneError> {
    // It is measured under the policy that is suggested, and so by the same keys.
    let policy = Policy::parse(&paste::policy_text(1, 1, "1s")).expect("the policy is valid");
    let per_ms = options.check()?.unwrap_or(1000);
    let target = Target { rule: 0, scope: Scope::Whole, per_ms, own_refill: None };
    let (answers, reading) =
        solve(&policy, vec![target], options, &Needs::new().attribute("client"), rows)?;
    let config = answers.first().filter(|it| it.requests > 0).and_then(paste::new_policy);
    Ok(report(answers, config, reading))
}

/// Like [`tune`], for each plan or `tokenBucket` rule of `policy`, which was parsed from `text`.
///
/// Each rule is tuned on all the requests that meet it, by its own key and costs.
pub fn tune_config(
    policy: &Policy,
    text: &str,
    options: &TuneOptions,
    rows: &mut impl RowSource,
) -> Result<TuneReport, TuneError> {
    let targets = Target::all_of(policy, options.check()?);
    if targets.is_empty() {
        return Err(TuneError::Options("the config has no plan or `tokenBucket` rule".to_owned()));
    }
    let (answers, mut reading) =
        solve(policy, targets, options, &add_needs(Needs::new(), policy), rows)?;
    let config = match policy.is_plan_file() {
        _ if answers.is_empty() => None,
        true => paste::plan_lines(policy, &answers),
        false => paste::rewritten(text, policy, &answers),
    };
    if config.is_none() && policy.is_plan_file() && !answers.is_empty() {
        let message = "a plan file has whole refills a second and amounts up to a million, which \
                       these are not: `tokenweir convert` turns it into a policy that takes them";
        reading.notices.push(Notice::new(NoticeKind::Tuning, message));
    }
    Ok(report(answers, config, reading))
}

/// The options for one target.
struct Answer {
    target: Target,
    options: Vec<TunedBucket>,
    requests: u64,
    key_count: usize,
}

impl Answer {
    fn new(policy: &Policy, target: Target, refills: &[u64], meter: &Meter) -> Self {
        let rule = &policy.rules()[target.rule];
        let option = |(&refill, candidate): (&u64, &Candidate)| TunedBucket {
            rule: target.own_refill.map(|_| rule.name.to_string()),
            override_index: target.scope.override_index(),
            covers_overrides: target.scope == Scope::Whole && has_overrides(rule),
            refill,
            per: paste::duration(target.per_ms),
            capacity: candidate.capacity_used(),
            denied: candidate.denied,
            requests: meter.requests,
            client: candidate.peak.as_ref().map(|peak| peak.client.clone()),
            key: (rule.key_names.iter().map(ToString::to_string))
                .zip(candidate.peak.iter().flat_map(|peak| peak.key.clone()))
                .collect(),
            peak_ms: candidate.peak.as_ref().map(|peak| peak.time),
            suggested: false,
        };
        let options = refills.iter().zip(&meter.candidates).map(option).collect();
        Self { target, options, requests: meter.requests, key_count: meter.key_count() }
    }

    fn suggested(&self) -> Option<&TunedBucket> {
        self.options.iter().find(|option| option.suggested)
    }
}

fn solve(
    policy: &Policy,
    targets: Vec<Target>,
    options: &TuneOptions,
    needs: &Needs,
    rows: &mut impl RowSource,
) -> Result<(Vec<Answer>, Reading), TuneError> {
    let picks_refills = options.refill.is_empty();
    let refills =
        |it: &Target| if picks_refills { it.default_refills() } else { options.refill.clone() };
    let roomy = |target: &Target| {
        let buckets =
            refills(target).into_iter().map(|it| target.bucket(target.largest_capacity(), it));
        Meter::new(buckets, u64::MAX)
    };
    let meters = targets.iter().map(roomy).collect();
    let pass = pass::run(policy, targets.iter(), meters, needs, rows, u64::MAX)?;
    if let Some(rule) = pass.unsettled_rule {
        return Err(TuneError::Options(format!(
            "the costs of {} depend on how requests ended, which a decision log does not say of those \
             that were denied: tune on an access log, or try amounts on this one with `diff`",
            Quoted(&policy.rules()[rule].name)
        )));
    }

    let (mut answers, mut notices) = (Vec::new(), Vec::new());
    for (target, meter) in targets.into_iter().zip(pass.meters) {
        let rule = &policy.rules()[target.rule];
        let (name, is_mixed) = (Quoted(&rule.name), pass.mixes_overrides[target.rule]);
        let is_whole = target.scope == Scope::Whole;
        let is_idle = meter.requests == 0 && target.own_refill.is_some();
        if is_whole && is_idle {
            notices.push(format!("no request meets {name}, so it has no answer"));
        } else if is_whole && is_mixed {
            notices.push(format!(
                "keys of {name} carry their usage from one override to another, so it gets one \
                 answer for all of them"
            ));
        }
        if !is_idle && is_whole == (is_mixed || !has_overrides(rule)) {
            if meter.candidates.iter().any(|candidate| candidate.denied > 0) {
                notices.push(format!("some requests need more than {name} may hold at most"));
            }
            let mut answer = Answer::new(policy, target.clone(), &refills(&target), &meter);
            if picks_refills && target.own_refill.is_none() {
                target::keep_useful(&mut answer.options);
            }
            answers.push(answer);
        }
    }
    if let Some(max_denied) = options.max_denied {
        search::lower(policy, &mut answers, max_denied, needs, rows, pass.rows)?;
    }
    answers.iter_mut().for_each(|answer| answer.target.suggest(&mut answer.options));

    let mut reading = pass.reading;
    reading.notices.extend(notices.into_iter().map(|it| Notice::new(NoticeKind::Tuning, it)));
    if pass.unknown_rows > 0 {
        let message = format!(
            "clients that the config does not list sent {} of the requests, which are left out: \
             `--default-plan NAME` puts them on a plan",
            pass.unknown_rows
        );
        reading.notices.push(Notice::new(NoticeKind::UnknownClients, message));
    }
    Ok((answers, reading))
}

fn report(answers: Vec<Answer>, config: Option<String>, reading: Reading) -> TuneReport {
    TuneReport { options: answers.into_iter().flat_map(|it| it.options).collect(), config, reading }
}
