//! Finds limits that fit some logs.

mod meter;
mod nginx;
mod options;
mod paste;
mod recorder;
mod refills;
mod report;
mod search;
mod sizer;
mod tape;

use std::{io, rc::Rc};

use tokenweir_core::{Policy, Quoted, did_you_mean};
use tokenweir_logs::{Needs, Notice, NoticeKind, RowSource};
use tokenweir_nginx::NginxConfig;

use self::{
    nginx::is_nginx_bucket,
    recorder::{Recorder, Scope, Target},
    refills::Current,
    sizer::{Sizer, Typical, is_bucket},
};
pub use self::{
    options::TuneOptions,
    paste::apply,
    report::{KeyAbove, TuneError, TuneReport, TunedLimit, WorstClient},
};
use crate::{
    Replayed, Setup, add_needs, nginx::count_unfollowed, replay_under, selection::Lens, text,
};

/// An answer this many times what nearly all keys need is pointed out.
const FAR_ABOVE_TYPICAL: u64 = 3;

/// For each refill, the least capacity that a bucket for each client needs, at a plan file's costs.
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
    if options.rule.is_some() || options.by.is_some() {
        return Err(TuneError::Options("`--rule` and `--by` need a config".to_owned()));
    }
    // It is measured under the policy that is suggested, and so by the same keys.
    let policy = Policy::parse(&paste::policy_text(1, 1, "1s")).expect("the policy is valid");
    let mut tuning = Tuning { is_users: false, ..Tuning::new(&policy, options) };
    let replayed = tuning.solve(Needs::new().attribute("client"), rows)?;
    let config = tuning.answers.first().map(paste::new_policy);
    Ok(tuning.into_report(config, replayed))
}

/// Like [`tune`], for each plan, bucket, window or `concurrency` rule of `policy`, which was parsed
/// from `text`.
///
/// Each rule is tuned on all the requests that meet it, by its own key and costs.
pub fn tune_config(
    policy: &Policy,
    text: &str,
    options: &TuneOptions,
    rows: &mut impl RowSource,
) -> Result<TuneReport, TuneError> {
    let mut tuning = Tuning::new(policy, options);
    let replayed = tuning.solve(add_needs(Needs::new(), policy), rows)?;
    let Tuning { answers, notices, .. } = &mut tuning;
    let config = match NginxConfig::of(policy) {
        Some(config) => nginx::lines(config, policy, answers, notices),
        None => paste::config(text, policy, answers, notices),
    };
    Ok(tuning.into_report(config, replayed))
}

/// The options for one target.
struct Answer {
    target: Target,
    per_ms: u64,
    options: Vec<TunedLimit>,
    suggested: usize,
}

impl Answer {
    fn suggested(&self) -> &TunedLimit {
        &self.options[self.suggested]
    }
}

struct Tuning<'a> {
    policy: &'a Policy,
    /// Whether the user gave the policy.
    is_users: bool,
    options: &'a TuneOptions,
    answers: Vec<Answer>,
    trade_offs: Vec<TunedLimit>,
    notices: Vec<String>,
}

impl<'a> Tuning<'a> {
    fn new(policy: &'a Policy, options: &'a TuneOptions) -> Self {
        let (answers, trade_offs, notices) = Default::default();
        Self { policy, is_users: true, options, answers, trade_offs, notices }
    }

    fn solve(&mut self, needs: Needs, rows: &mut impl RowSource) -> Result<Replayed, TuneError> {
        let (policy, options) = (self.policy, self.options);
        let (per_ms, is_wanted) = (options.check()?, self.wanted_rules()?);
        let setup = Setup::through(Lens::new(&options.rows, &[], &[policy], needs, rows)?);
        let mut recorder = Recorder::new(policy, is_wanted.clone(), options.by.is_some());
        let mut replayed = replay_under([policy], rows, &setup, &mut recorder)?;
        count_unfollowed(policy, &setup, rows, &mut replayed.reading)?;
        if let Some(error) = recorder.failure.take().and_then(Rc::into_inner) {
            return Err(error.into());
        }

        let (recordings, mut mixes_overrides) = (recorder.take_recordings(), false);
        for (&target, recording) in
            recordings.iter().filter(|it| !recorder.unsettled.contains(&it.0.rule))
        {
            let rule = policy.rule(target.rule);
            if target.scope == Scope::Whole {
                // A zone has one rate for all of its uses.
                mixes_overrides = recording.mixes_overrides || NginxConfig::of(policy).is_some();
            }
            if (target.scope == Scope::Whole) == (mixes_overrides || rule.variants.len() == 1) {
                let own_ms =
                    || if is_bucket(rule) { refills::amount(rule, None, "per") } else { 1 };
                let per_ms = per_ms.filter(|_| is_bucket(rule)).unwrap_or_else(own_ms);
                if is_nginx_bucket(rule) && options.per.is_some() && nginx::unit(per_ms).is_none() {
                    return Err(TuneError::Options(
                        "for nginx, `--per` is `1s` or `1m`".to_owned(),
                    ));
                }
                let (shelf, clients) = (&recorder.shelf, &recorder.clients);
                self.answer(target, &Sizer { rule, recording, shelf, clients, options, per_ms })?;
            }
        }
        self.note_unanswered(&is_wanted, &recorder.unsettled);
        if recorder.unknown_rows > 0 {
            let message = format!(
                "clients that the config does not list sent {} of the requests, which are left out: \
                 `--default-plan NAME` puts them on a plan",
                recorder.unknown_rows
            );
            replayed.reading.notices.push(Notice::new(NoticeKind::UnknownClients, message));
        }
        Ok(replayed)
    }

    /// For each rule, whether it is to be tuned and can be.
    fn wanted_rules(&mut self) -> Result<Vec<bool>, TuneError> {
        let (policy, chosen) = (self.policy, self.options.rule.as_deref());
        if let Some(name) = chosen.filter(|&name| policy.rule_names().all(|it| it != name)) {
            let hint = did_you_mean(name, policy.rule_names()).map(|it| format!(" ({it})"));
            let cause = format!(
                "the config has no rule {} with amounts{}",
                Quoted(name),
                hint.unwrap_or_default()
            );
            return Err(TuneError::Options(cause));
        }
        let mut is_wanted = Vec::new();
        for rule in policy.rules() {
            let (is_chosen, obstacle) =
                (chosen.is_none_or(|it| rule.name == it), sizer::obstacle(rule));
            is_wanted.push(is_chosen && obstacle.is_none());
            let notice = obstacle
                .map(|cause| format!("{} cannot be sized, since {cause}", Quoted(&rule.name)));
            self.notices.extend(notice.filter(|_| is_chosen));
        }
        match is_wanted.contains(&true) {
            true => Ok(is_wanted),
            false if self.notices.is_empty() => {
                Err(TuneError::Options("the config has no plan or rule".to_owned()))
            }
            false => Err(TuneError::Options(self.notices.join("; "))),
        }
    }

    fn answer(&mut self, target: Target, sizer: &Sizer<'_>) -> io::Result<()> {
        let (rule, override_index) = (sizer.rule, target.scope.override_index());
        let current = (self.is_users && is_bucket(rule))
            .then(|| Current::of(rule, override_index, sizer.per_ms));
        let found = match &self.options.refill[..] {
            _ if !is_bucket(rule) => sizer.answers(&[1])?,
            _ if self.options.burst_of_one_period => vec![sizer.burst_of_one_period()?],
            [] => sizer.answers(&sizer.default_refills(current)?)?,
            refills => sizer.answers(refills)?,
        };
        let suggested = sizer.suggestion(found.iter().map(|(option, _)| option), current);
        self.note_doubts(&found[suggested], target, sizer, current);

        let resource = target.resource.and_then(|it| self.policy.resource_names().nth(it as usize));
        let named = |(option, _): (TunedLimit, Typical)| {
            let mut option = TunedLimit {
                rule: self.is_users.then(|| rule.name.to_string()),
                resource: resource.map(str::to_owned),
                override_index,
                covers_overrides: target.scope == Scope::Whole && rule.variants.len() > 1,
                ..option
            };
            if is_nginx_bucket(rule) {
                nginx::add_terms(&mut option, sizer.per_ms);
            }
            option
        };
        let mut options: Vec<_> = found.into_iter().map(named).collect();
        options[suggested].suggested = true;
        if self.options.trade_offs {
            let found = sizer.trade_offs(current.map_or(1, |it| it.refill))?;
            self.trade_offs.extend(found.into_iter().map(named));
        }
        self.answers.push(Answer { target, per_ms: sizer.per_ms, options, suggested });
        Ok(())
    }

    /// Says what should give pause about a suggestion.
    fn note_doubts(
        &mut self,
        (option, typical): &(TunedLimit, Typical),
        target: Target,
        sizer: &Sizer<'_>,
        current: Option<Current>,
    ) {
        let name = if self.is_users {
            Quoted(&sizer.rule.name).to_string()
        } else {
            "a bucket".to_owned()
        };
        let mut doubts = Vec::new();
        if NginxConfig::of(self.policy).is_some() {
            let differ = (1..sizer.rule.variants.len()).any(|it| !sizer.rule.is_lifted(it));
            doubts.extend(differ.then(|| {
                format!("the uses of {name} share its accounts, so they all get one number")
            }));
        } else if target.scope == Scope::Whole && sizer.rule.variants.len() > 1 {
            doubts.push(format!(
                "keys of {name} carry their usage from one override to another, so it gets one \
                 answer for all of them"
            ));
        }
        if option.keys_above.first().is_some_and(|key| key.needs > sizer.room()) {
            doubts.push(format!("some requests need more than {name} may hold at most"));
        }
        if let Some(fill_ms) = option.fill_ms.filter(|&it| it > sizer.longest_fill_ms(current)) {
            doubts.push(format!(
                "at these refills {name} takes {} or more to fill, so one burst would lock a client \
                 out for long: try a higher `--refill`, or `--burst-of-one-period`",
                text::duration(fill_ms)
            ));
        }
        let Typical { percent, amount } = *typical;
        let is_for_all = self.options.spare.is_none() && self.options.max_denied.is_none();
        if is_for_all
            && target.resource.is_none()
            && option.amount() >= FAR_ABOVE_TYPICAL * amount.max(3)
        {
            // A burst leaves out the request that is on time.
            let [most, amount] =
                [option.amount(), amount].map(|it| it - u64::from(is_nginx_bucket(sizer.rule)));
            doubts.push(format!(
                "a few keys make {name} as large as {most}, where {percent}% of them need at most {amount}: \
                 `--spare {percent}%` sizes it for those, and names the rest"
            ));
        }
        for doubt in doubts {
            if !self.notices.contains(&doubt) {
                self.notices.push(doubt);
            }
        }
    }

    fn note_unanswered(&mut self, is_wanted: &[bool], unsettled: &[u32]) {
        for ((index, rule), _) in (0..).zip(self.policy.rules()).zip(is_wanted).filter(|it| *it.1) {
            let name = Quoted(&rule.name);
            if unsettled.contains(&index) {
                self.notices.push(format!(
                    "{name} cannot be sized, since it depends on how requests ended, which a decision log does \
                     not say of those that were denied: tune on an access log, or try amounts with `diff`"
                ));
            } else if self.is_users
                && self.answers.binary_search_by_key(&index, |it| it.target.rule).is_err()
            {
                self.notices.push(format!("no request meets {name}, so it has no answer"));
            }
        }
    }

    fn into_report(self, config: Option<String>, replayed: Replayed) -> TuneReport {
        let Replayed { mut reading, left_out_rows, .. } = replayed;
        reading
            .notices
            .extend(self.notices.into_iter().map(|it| Notice::new(NoticeKind::Tuning, it)));
        let options = self.answers.into_iter().flat_map(|it| it.options).collect();
        TuneReport { options, trade_offs: self.trade_offs, config, left_out_rows, reading }
    }
}
