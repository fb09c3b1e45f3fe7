//! The words for what a rule said of a request, and for what its finish did.

use tokenweir_core::driver::{Answer, CostBasis, FinalCost, Outcome, Penalty};
use tokenweir_core::{Policy, RuleExplanation, RuleVerdict};
use tokenweir_web_model::protocol::StateMark;
use tokenweir_web_model::words::{duration, grouped, tokens};

use crate::levels::StateId;
use crate::queue::Queue;

/// What the engine's explanation of a rule leaves out.
#[derive(Clone, Copy)]
pub(crate) struct Charging {
    request_passed: bool,
    /// What the rule takes, which is less than it must hold where the cost comes with the finish.
    spend: u64,
    counts_denied: bool,
    holds_leases: bool,
    queue: Option<Queue>,
    state: StateId,
    answer: Answer,
}

impl Charging {
    pub(crate) fn of_each(outcome: &Outcome<'_>, policy: &Policy) -> impl Iterator<Item = Self> {
        outcome.settled().map(|(charge, answer)| Self {
            request_passed: outcome.reason.allows(),
            spend: charge.spend,
            counts_denied: charge.spend > 0 && policy.rule(charge.rule).counts_denied(),
            holds_leases: policy.rule(charge.rule).holds_leases(),
            queue: Queue::of(policy.rule(charge.rule), charge.variant),
            state: StateId::of(charge),
            answer: *answer,
        })
    }

    /// Returns where its level chart stands after the request.
    pub(crate) fn mark(self, rule: &RuleExplanation) -> Option<StateMark> {
        let tokens = rule.after()?;
        let level = self.queue.map_or(tokens, |it| it.wait_ms(&self.answer, tokens) as f64);
        Some(StateMark { state: self.state.number(), time: self.answer.clock, level })
    }
}

pub(crate) fn of_rule(rule: &RuleExplanation, subject: &str, charging: Option<Charging>) -> String {
    let (Some(before), Some(after), Some(limit), Some(charging)) =
        (rule.before(), rule.after(), rule.limit(), charging)
    else {
        return "An override lifts this rule, so it is not charged.".into();
    };
    let (held, limit, cost) = (tokens(before), grouped(limit), grouped(rule.cost()));
    let level = match rule.state().kind() {
        "tokenBucket" if before < 0.0 => format!("the bucket was {} in debt", tokens(-before)),
        "tokenBucket" => format!("the bucket held {held}"),
        "nginxBucket" => format!("the burst had room for {held} of {limit}"),
        "concurrency" => format!("{held} of {limit} were free"),
        _ => format!("the window had {held} of {limit} left"),
    };
    let is_denied = rule.verdict() == RuleVerdict::Deny;
    let next_wait_ms = charging.queue.map(|queue| queue.wait_ms(&charging.answer, after));
    let grounds = match charging.answer.penalty {
        Penalty::Banned(_) => {
            let left = duration(rule.banned_for_ms().unwrap_or(0));
            format!("The key is banned for another {left}, whatever the request costs")
        }
        _ if let Some((queue, next_ms)) = charging.queue.zip(next_wait_ms) => {
            let found = duration(if charging.answer.is_taken { rule.delay_ms() } else { next_ms });
            let side = if is_denied { "over" } else { "within" };
            let most = duration(queue.max_delay_ms);
            format!("{subject} finds a wait of {found}, which is {side} the maxDelay of {most}")
        }
        _ if charging.spend < rule.cost() => {
            format!("{subject} needs {cost} and takes {} for now, {level}", grouped(charging.spend))
        }
        _ => format!("{subject} costs {cost}, {level}"),
    };
    let result = match (is_denied, rule.retry_after_ms()) {
        (true, _) if rule.state().is_shadow() => {
            "so it would be denied if this rule were enforced".into()
        }
        (true, Some(wait)) if charging.holds_leases && rule.banned_for_ms().is_none() => {
            format!("retry in at most {}, or as soon as enough requests end", duration(wait))
        }
        (true, Some(wait)) => format!("retry in {}", duration(wait)),
        (true, None) => format!("and no retry helps, since the limit is {limit}"),
        _ if charging.request_passed && rule.delay_ms() > 0 => {
            format!("so it is held for {}", duration(rule.delay_ms()))
        }
        _ if charging.request_passed && charging.queue.is_some() => "so it passes at once".into(),
        _ if charging.request_passed && after < 0.0 => "which leaves it in debt".into(),
        _ if charging.request_passed => format!("which leaves {}", tokens(after)),
        _ if charging.counts_denied => "but another rule denied it".into(),
        _ => "but another rule denied it, so nothing was taken".into(),
    };
    let mut words = format!("{grounds}, {result}.");
    if let Some(next_ms) = next_wait_ms.filter(|_| charging.answer.is_taken) {
        words += &format!(" It costs {cost}, which makes the wait {}.", duration(next_ms));
    }
    if let Penalty::BanBegins(length) = charging.answer.penalty {
        words += &format!(" This request begins a ban of {}.", duration(length));
    }
    if charging.counts_denied && (is_denied || !charging.request_passed) {
        let spend = grouped(charging.spend);
        words += &format!(" The rule has countDenied, so it is charged {spend} all the same.");
    }
    words
}

/// Says which wait counts, if several rules denied a request.
pub(crate) fn of_waits(rules: &[RuleExplanation]) -> Option<String> {
    let denies =
        |it: &&RuleExplanation| it.verdict() == RuleVerdict::Deny && !it.state().is_shadow();
    let denying = Vec::from_iter(rules.iter().filter(denies));
    let longest = denying.iter().rev().max_by_key(|it| it.retry_after_ms().unwrap_or(u64::MAX))?;
    let wait = longest.retry_after_ms().map_or("no retry helps".into(), duration);
    let (count, name) = (denying.len(), longest.state().rule());
    (count > 1).then(|| {
        format!("{count} rules deny it. The longest wait counts, which is that of {name}: {wait}.")
    })
}

pub(crate) fn of_finish(cost: &FinalCost<'_>) -> String {
    let (first, last) = (grouped(cost.first), grouped(cost.last));
    let when = if cost.after_ms == 0 {
        "at once".into()
    } else {
        format!("after {}", duration(cost.after_ms))
    };
    let grounds = match cost.basis {
        CostBasis::Counted => "countIf holds",
        CostBasis::NotCounted => "countIf does not hold",
        CostBasis::FinalCost => "finalCost applies",
        CostBasis::Untold => "the row does not give what countIf or finalCost needs",
        CostBasis::TooLate => "that is too late for finishWithin",
    };
    let result = match cost.last == cost.first {
        true => format!("its charge of {first} stands"),
        false => format!("it is charged {last} in place of {first}"),
    };
    format!("The request ends {when}, and {grounds}, so {result}.")
}
