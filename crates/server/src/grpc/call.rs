//! From Envoy's descriptors to requests, and through the limiter.

use std::time::Instant;

use tokenweir::{Error, driver::Part};
use tokenweir_core::{driver::Bill, limits::MAX_AMOUNT};
use tonic::{Request, Response, Status};

use super::{
    answer,
    proto::envoy::extensions::common::ratelimit::v3::RateLimitDescriptor,
    rate_limit::{
        RateLimitRequest, RateLimitResponse, rate_limit_response::Code,
        rate_limit_service_server::RateLimitService,
    },
};
use crate::{metrics::Interface, node::Node, question::Question};

/// The descriptors of one call.
const MAX_DESCRIPTORS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Intent {
    Take,
    Check,
    GiveBack,
}

#[tonic::async_trait]
impl RateLimitService for Node {
    async fn should_rate_limit(
        &self,
        request: Request<RateLimitRequest>,
    ) -> Result<Response<RateLimitResponse>, Status> {
        let (metadata, _, call) = request.into_parts();
        let outcome = match self.admit(&metadata.into_headers()) {
            Ok(()) => decide(self, &call).await,
            Err(cause) => Err(Status::unauthenticated(cause.to_string())),
        };
        let count = |status: &Status| self.metrics.refused(&format!("{:?}", status.code()));
        outcome.map(Response::new).inspect_err(count)
    }
}

async fn decide(node: &Node, call: &RateLimitRequest) -> Result<RateLimitResponse, Status> {
    let start = Instant::now();
    let questions = read(call)?;
    let (mut parts, policy) = (Vec::new(), node.limiter.policy());
    for (intent, question) in &questions {
        let request = question.request();
        match intent {
            // A fault in a give-back must show before anything is taken.
            Intent::GiveBack => Bill::new().resolve_give_back(&policy, &request).map_err(status)?,
            _ => parts.push(Part { request, checks_only: *intent == Intent::Check }),
        }
    }
    let decisions = match parts.is_empty() {
        true => Vec::new(),
        false => node.limiter.decide_together(&parts).await.map_err(status)?,
    };
    node.metrics.decided(Interface::Envoy, start, &decisions);

    let mut response = answer::overall(&decisions);
    let mut decisions = decisions.iter();
    for (intent, question) in &questions {
        response.statuses.extend(match intent {
            Intent::Take | Intent::Check => decisions.next().map(answer::of_decision),
            Intent::GiveBack => {
                let request = question.request();
                if response.overall_code() == Code::Ok {
                    match node.limiter.give_back(&request).await {
                        // The other descriptors are charged, so their answer must stand.
                        Err(Error::StoreUnavailable) if !parts.is_empty() => {}
                        outcome => outcome.map_err(status)?,
                    }
                }
                Some(answer::of_levels(&node.limiter.levels(&request).await.unwrap_or_default()))
            }
        });
    }
    Ok(response)
}

fn read(call: &RateLimitRequest) -> Result<Vec<(Intent, Question<'_>)>, Status> {
    if call.domain.is_empty() {
        return Err(Status::invalid_argument("the domain is empty"));
    }
    if !(1..=MAX_DESCRIPTORS).contains(&call.descriptors.len()) {
        let cause = format!("a call needs from 1 to {MAX_DESCRIPTORS} descriptors");
        return Err(Status::invalid_argument(cause));
    }
    let read = |(index, descriptor)| {
        read_descriptor(call, descriptor).map_err(|cause| {
            Status::invalid_argument(format!("the descriptor at index {index}: {cause}"))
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
        question.add_default(entry.key.as_str(), entry.value.as_str())?;
    }
    Ok((intent, question))
}

fn status(error: impl Into<Error>) -> Status {
    match error.into() {
        Error::Request(error) => Status::invalid_argument(error.to_string()),
        other => Status::unavailable(other.to_string()),
    }
}
