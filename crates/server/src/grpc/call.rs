//! From Envoy's descriptors to requests, and through the limiter.

use std::time::Instant;

use tokenweir::Error;
use tokenweir_core::{
    driver::{DecideOptions, Ending, Op, Query, Task},
    limits::MAX_AMOUNT,
};
use tonic::{Request, Response, Status};

use super::{
    answer,
    intake::Refusal,
    proto::envoy::extensions::common::ratelimit::v3::RateLimitDescriptor,
    rate_limit::{
        RateLimitRequest, RateLimitResponse, rate_limit_response::Code,
        rate_limit_service_server::RateLimitService,
    },
};
use crate::{
    app::AppState,
    limits::MAX_DESCRIPTORS,
    metrics::Interface,
    proxy::{Misconfigured, value},
    question::Question,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Intent {
    Take,
    Check,
    GiveBack,
}

/// Why a call gets no decision. Envoy lets a request in after an error, so an error is only for
/// what it never sends, or for a call that asks to let nothing in.
enum Failure {
    Denied(Misconfigured),
    Error(Status),
}

#[tonic::async_trait]
impl RateLimitService for AppState {
    async fn should_rate_limit(
        &self,
        request: Request<RateLimitRequest>,
    ) -> Result<Response<RateLimitResponse>, Status> {
        let (_, extensions, call) = request.into_parts();
        let deny = |cause: &Misconfigured| {
            self.report(cause);
            Ok(answer::misconfigured(cause, call.descriptors.len()))
        };
        let outcome = match extensions.get() {
            None => decide(self, &call).await.or_else(|failure| match failure {
                Failure::Denied(cause) => deny(&cause),
                Failure::Error(status) => Err(status),
            }),
            Some(Refusal::Misconfigured(cause)) => deny(cause),
            Some(Refusal::Overloaded) => {
                self.metrics.refused(answer::OVERLOADED);
                Ok(answer::overloaded())
            }
        };
        let count = |status: &Status| self.metrics.refused(&format!("{:?}", status.code()));
        outcome.map(Response::new).inspect_err(count)
    }
}

async fn decide(app: &AppState, call: &RateLimitRequest) -> Result<RateLimitResponse, Failure> {
    let start = Instant::now();
    let questions = read(call)?;
    let requests: Vec<_> = questions.iter().map(|(intent, it)| (*intent, it.request())).collect();
    let mut queries = Vec::new();
    for (intent, request) in &requests {
        if *intent == Intent::GiveBack {
            // A fault in a give-back must show before anything is taken.
            Op::new(app.limiter.policy()).prepare(Task::GiveBack(request), 0).map_err(failure)?;
        } else {
            let checks_only = *intent == Intent::Check;
            // Envoy never says when a request has ended.
            let options =
                DecideOptions { checks_only, ending: Ending::Untold, ..DecideOptions::default() };
            queries.push(Query { request, options });
        }
    }
    let decisions = match queries.is_empty() {
        true => Vec::new(),
        false => app.limiter.decide_together(&queries).await.map_err(failure)?,
    };
    app.metrics.decided(Interface::Envoy, start, &decisions);

    let mut response = answer::overall(&decisions);
    let mut decisions = decisions.iter();
    for (intent, request) in &requests {
        response.statuses.extend(match intent {
            Intent::Take | Intent::Check => decisions.next().map(answer::of_decision),
            Intent::GiveBack => {
                if response.overall_code() == Code::Ok {
                    match app.limiter.give_back(request).await {
                        // The other descriptors are charged, so their answer must stand.
                        Err(Error::StoreUnavailable) if !queries.is_empty() => {}
                        outcome => outcome.map_err(failure)?,
                    }
                }
                Some(answer::of_levels(&app.limiter.levels(request).await.unwrap_or_default()))
            }
        });
    }
    Ok(response)
}

fn read(call: &RateLimitRequest) -> Result<Vec<(Intent, Question<'_>)>, Failure> {
    if call.domain.is_empty() {
        return Err(Failure::Error(Status::invalid_argument("the domain is empty")));
    }
    if call.descriptors.is_empty() {
        let cause = format!("a call needs from 1 to {MAX_DESCRIPTORS} descriptors");
        return Err(Failure::Error(Status::invalid_argument(cause)));
    }
    let read = |(index, descriptor)| {
        read_descriptor(call, descriptor).map_err(|cause| {
            Failure::Denied(Misconfigured::new(format!("the descriptor at index {index}: {cause}")))
        })
    };
    call.descriptors.iter().enumerate().map(read).collect()
}

fn read_descriptor<'a>(
    call: &'a RateLimitRequest,
    descriptor: &'a RateLimitDescriptor,
) -> Result<(Intent, Question<'a>), Box<dyn std::error::Error>> {
    if descriptor.limit.is_some() {
        return Err("its `limit` cannot replace the configured one, since a request may meet \
                    several rules (use an override in the policy)"
            .into());
    }
    let (intent, hits) = match descriptor.hits_addend {
        Some(0) => (Intent::Check, 1),
        own => {
            let intent = if descriptor.is_negative_hits { Intent::GiveBack } else { Intent::Take };
            (intent, own.unwrap_or(call.hits_addend.max(1).into()))
        }
    };
    if hits > MAX_AMOUNT {
        return Err("its `hits_addend` is above the limit of 10^12".into());
    }
    let mut question = Question::default();
    question.add("domain", call.domain.as_str())?;
    question.add("cost", hits.to_string())?;
    // Envoy's actions may give one key twice, and then the last counts.
    for entry in descriptor.entries.iter().rev() {
        question.add_default(entry.key.as_str(), value::of(&entry.key, &entry.value))?;
    }
    // That is the key which Envoy's own action gives the address.
    if let Some(entry) = descriptor.entries.iter().rfind(|it| it.key == "remote_address") {
        question.add_default("ip", value::text(&entry.value))?;
    }
    Ok((intent, question))
}

fn failure(error: impl Into<Error>) -> Failure {
    match error.into() {
        Error::Request(error) => Failure::Denied(error.into()),
        other => Failure::Error(Status::unavailable(other.to_string())),
    }
}
