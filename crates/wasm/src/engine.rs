//! What stands behind JavaScript's `Gateway`.

use std::collections::BTreeMap;

use js_sys::{Array, Uint8Array};
use serde::Serialize;
use tokenweir_analysis::{Replayer, add_needs};
use tokenweir_core::{
    Decision, Gateway, LeaseId, Reason, Request, RequestError, Totals,
    driver::{
        Answer, AsDecision, Charge, DecideOptions, Detail, Ending, InPlace, Operation, Query,
        Readout, Task, Time,
    },
};
use tokenweir_logs::{Needs, Reading, RowSource};
use tokenweir_nginx::Unfollowed;
use tsify::Tsify;
use wasm_bindgen::prelude::*;

use crate::errors::{log_error, range_error, request_error};
use crate::exchange::{Outcome, unread_fields, with_request, write_decision};
use crate::input::{Config, Options};
use crate::output::{parsed, plain};

/// A gateway. Methods that need a request take the one that JavaScript has just written.
#[wasm_bindgen]
pub struct Engine {
    gateway: Gateway,
    /// That of the last request, if it carried its own.
    given_time: Option<Time>,
}

/// How a gateway decided the rows of a log, and how they were read.
#[derive(Serialize, Tsify)]
struct ReplayTotals {
    #[serde(flatten)]
    totals: Totals,
    #[serde(flatten)]
    reading: Reading,
}

#[derive(Serialize)]
struct WithHeaders<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    #[serde(skip_serializing_if = "Option::is_none")]
    headers: Option<BTreeMap<&'static str, String>>,
}

#[wasm_bindgen]
impl Engine {
    /// Reads a config.
    #[wasm_bindgen(constructor)]
    pub fn new(config: &Uint8Array) -> Result<Self, JsValue> {
        let mut gateway = Gateway::new(Config::read("config", config, Unfollowed::Refuse)?.policy);
        gateway.count_leases_from(u128::from(js_sys::Math::random().to_bits()) << 64);
        Ok(Self { gateway, given_time: None })
    }

    /// Changes the config, and keeps usage.
    #[wasm_bindgen(js_name = setConfig)]
    pub fn set_config(&mut self, config: &Uint8Array) -> Result<(), JsValue> {
        self.gateway.set_policy(Config::read("config", config, Unfollowed::Refuse)?.policy);
        Ok(())
    }

    /// The names of the rules, by the indices that the buffer holds.
    #[wasm_bindgen(js_name = ruleNames)]
    pub fn rule_names(&self) -> Vec<String> {
        self.gateway.policy().rule_names().map(String::from).collect()
    }

    /// The names of the resources, likewise.
    #[wasm_bindgen(js_name = resourceNames)]
    pub fn resource_names(&self) -> Vec<String> {
        self.gateway.policy().resource_names().map(String::from).collect()
    }

    /// Whether the config reads this attribute from requests.
    pub fn reads(&self, attribute: &str) -> bool {
        self.gateway.policy().inputs().iter().any(|input| input.name == attribute)
    }

    /// The fields that a request need not bring.
    #[wasm_bindgen(js_name = unreadFields)]
    pub fn unread_fields(&self) -> u8 {
        unread_fields(self.gateway.policy())
    }

    /// The attributes that tell callers apart: those that pick a state, and any that a block may test.
    #[wasm_bindgen(js_name = keyAttributes)]
    pub fn key_attributes(&self) -> Vec<String> {
        let policy = self.gateway.policy();
        let has_blocks = policy.blocks().next().is_some();
        let inputs = policy.inputs().into_iter();
        inputs.filter(|it| it.is_key || has_blocks).map(|it| it.name.into()).collect()
    }

    /// Whether any rule follows the time of day or the calendar, or is aligned to them.
    #[wasm_bindgen(js_name = readsWallClock)]
    pub fn reads_wall_clock(&self) -> bool {
        let policy = self.gateway.policy();
        let mut fields = policy.rules().iter().flat_map(|rule| &rule.variants);
        policy.follows_time_of_day()
            || policy.rules().iter().any(|rule| rule.kind() == "calendarWindow")
            || fields.any(|it| it.choice("align").is_ok_and(|it| it == "clock"))
    }

    /// Decides with only numbers crossing the boundary, which is why it returns no `Result`.
    pub fn handle(&mut self, is_live: bool) -> Outcome {
        self.decide(is_live, Detail::Levels, IntoBuffer).unwrap_or(Outcome::Refused)
    }

    /// All of the decision that [`Self::handle`] has just made.
    #[wasm_bindgen(js_name = lastDecision, unchecked_return_type = "Decision")]
    pub fn last_decision(&self) -> Result<JsValue, JsValue> {
        plain(&self.gateway.last_op().decision(0))
    }

    /// Decides, and adds an explanation or HTTP headers.
    #[wasm_bindgen(js_name = handleInDetail, unchecked_return_type = "Decision")]
    pub fn handle_in_detail(
        &mut self,
        is_live: bool,
        explain: bool,
        headers: bool,
    ) -> Result<JsValue, JsValue> {
        let detail = if explain { Detail::Explanation } else { Detail::Levels };
        let decision = self.decide(is_live, detail, AsDecision).map_err(request_error)?;
        let headers = headers.then(|| decision.headers().into_iter().collect());
        parsed(&WithHeaders { decision: &decision, headers })
    }

    /// Handles the rows of `logs`, and appends the decisions to `decisions` if there is one.
    #[wasm_bindgen(unchecked_return_type = "ReplayTotals")]
    pub fn replay(
        &mut self,
        logs: Vec<Uint8Array>,
        options: &str,
        decisions: Option<Array>,
    ) -> Result<JsValue, JsValue> {
        let needs = add_needs(Needs::new(), self.gateway.policy());
        // Read to the end first, so that a log with a bad row charges nothing.
        let table = Options::parse(options)?.into_logs(logs)?.load(&needs).map_err(log_error)?;
        let (mut replayer, mut totals) = (Replayer::new(&mut self.gateway), Totals::default());
        let reading = (&table).scan(&needs, |row| {
            if let Ok(outcome) = replayer.decide(row, Detail::Levels)? {
                totals.count(outcome.reason);
            }
            if let Some(decisions) = &decisions {
                let decision = replayer.decision(row);
                decisions.push(&plain(&decision).expect("a decision's numbers are safe integers"));
            }
            Ok(())
        });
        parsed(&ReplayTotals { totals, reading: reading.map_err(log_error)? })
    }

    /// A client's counts.
    #[wasm_bindgen(unchecked_return_type = "ClientStats | null")]
    pub fn stats(&self, client: &str) -> Result<JsValue, JsValue> {
        plain(&self.gateway.stats(client))
    }

    /// What each rule that the request meets has left.
    #[wasm_bindgen(unchecked_return_type = "RuleLevel[]")]
    pub fn levels(&mut self) -> Result<JsValue, JsValue> {
        with_request(|request, time| self.gateway.perform(Task::Read(request), time, InPlace))
            .map_err(request_error)?;
        parsed(&self.gateway.last_op().levels())
    }

    /// What a client has left at the request's time.
    #[wasm_bindgen(js_name = clientLevels, unchecked_return_type = "RuleLevel[]")]
    pub fn client_levels(&mut self, client: &str) -> Result<JsValue, JsValue> {
        let client = &Request::new().client(client);
        with_request(|_, time| self.gateway.perform(Task::ReadClient(client), time, InPlace))
            .map_err(request_error)?;
        parsed(&self.gateway.last_op().levels())
    }

    /// Releases a lease.
    pub fn release(&mut self, lease_id: &str) -> Result<(), JsValue> {
        self.gateway.release(&lease(lease_id)?);
        Ok(())
    }

    /// Finishes a lease, with the request as its outcome. Returns whether there was anything to do.
    pub fn finish(&mut self, lease_id: &str, is_untimed: bool) -> Result<bool, JsValue> {
        let lease = lease(lease_id)?;
        if !self.gateway.has_issued(&lease) {
            return Err(range_error("leaseId: this lease is of another gateway"));
        }
        with_request(|outcome, time| {
            let time = self.given_time.filter(|_| is_untimed).unwrap_or(time);
            self.gateway.perform(Task::Finish(&lease, outcome), time, InPlace)
        })
        .map_err(request_error)?;
        Ok(self.gateway.last_op().has_ended_a_lease())
    }

    /// Gives back the request's cost.
    #[wasm_bindgen(js_name = giveBack)]
    pub fn give_back(&mut self) -> Result<(), JsValue> {
        with_request(|request, time| self.gateway.perform(Task::GiveBack(request), time, InPlace))
            .map_err(request_error)
    }

    /// How many states there are.
    #[wasm_bindgen(js_name = keyCount)]
    pub fn key_count(&self) -> usize {
        self.gateway.key_count()
    }
}

impl Engine {
    #[inline(always)]
    fn decide<R: Readout>(
        &mut self,
        is_live: bool,
        detail: Detail,
        readout: R,
    ) -> Result<R::Output, RequestError> {
        with_request(|request, time| {
            if is_live {
                self.gateway.tidy(time);
            }
            self.given_time = (!is_live).then_some(time);
            let options = DecideOptions { ending: Ending::Timed, ..DecideOptions::default() };
            self.gateway.perform(Task::Decide(&[Query { request, options }], detail), time, readout)
        })
    }
}

fn lease(id: &str) -> Result<LeaseId, JsValue> {
    id.parse().map_err(|error| range_error(format_args!("leaseId: {error}")))
}

/// Leaves a decision's numbers for JavaScript to read, if they are all of it.
struct IntoBuffer;

impl Readout for IntoBuffer {
    type Output = Outcome;

    #[inline(always)]
    fn of(self, op: &mut impl Operation) -> Outcome {
        let outcome = op.outcome(0);
        let adds_text = |(charge, answer): (&Charge, &Answer)| {
            let is_shadow_denial = charge.is_shadow && !answer.verdict.allows();
            is_shadow_denial
                || answer.penalty.ban_ms().is_some()
                || answer.is_taken && charge.holds_lease(op.policy())
        };
        if !outcome.settled().any(adds_text)
            && !outcome.bill.is_unfinished()
            && outcome.shadow_blockers(op.policy()).next().is_none()
        {
            return write_decision(&outcome, op.policy());
        }
        // `lastDecision` reads it from there.
        op.to_op();
        Outcome::TooRich
    }
}

/// The status of an HTTP response that enforces a decision with this reason.
#[wasm_bindgen(js_name = httpStatus)]
pub fn http_status(
    #[wasm_bindgen(unchecked_param_type = "Reason")] reason: String,
) -> Result<u16, JsValue> {
    serde_json::from_value(reason.into()).map(Reason::http_status).map_err(range_error)
}
