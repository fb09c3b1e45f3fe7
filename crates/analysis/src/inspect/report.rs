//! What `inspect` tells.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::Serialize;
use tokenweir_logs::Reading;

use super::{
    outliers::{Judgement, LEAST_CLIENTS},
    peaks::{MINUTE, SPANS_MS},
    survey::{Client, Survey},
};
use crate::{BusiestSpan, ClientReport, Percent, ReplayReport, Replayed, ResourceReport, Timeline};

/// How many agents, statuses and clients are listed.
const MOST_LISTED: usize = 100;

/// What some logs hold. Times are in milliseconds since the Unix epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct InspectReport {
    /// How many requests they have.
    pub requests: u64,
    /// How many clients sent those. The addresses of one IPv6 network count as one.
    pub client_count: u64,
    /// The time of the earliest request.
    pub start_ms: Option<u64>,
    /// That of the latest.
    pub end_ms: Option<u64>,
    /// The second of the clock with the most requests.
    pub busiest_second: BusiestSpan,
    /// The same for a minute.
    pub busiest_minute: BusiestSpan,
    /// The `requests` over time.
    pub timeline: Timeline,
    /// The clients' peaks in a second, 10 seconds, a minute and an hour.
    pub peaks: Vec<PeakSpread>,
    /// The clients that stand apart from the rest, the busiest first.
    pub outliers: Vec<Outlier>,
    /// Whether there are clients enough to tell who is ordinary.
    pub has_enough_clients: bool,
    /// The addresses that are far busier than others, and look like many browsers. A draft gives them more.
    pub crowds: Vec<String>,
    /// The routes, the busiest first. Beyond 60, the rarest are together in `/{*other}`.
    pub routes: Vec<RouteCount>,
    /// The 100 commonest user agents.
    pub agents: Vec<AgentCount>,
    /// The statuses, the commonest first.
    pub statuses: Vec<StatusCount>,
    /// The 100 heaviest clients.
    pub clients: Vec<ClientCount>,
    /// A policy for these logs, if that was asked for and they have requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft: Option<Draft>,
    /// How many rows were not chosen, if there was a choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out_rows: Option<u64>,
    /// How the logs were read.
    #[serde(flatten)]
    pub reading: Reading,
}

/// A client's peak is its most requests in one of the spans that follow each other from its first
/// request on. This is how the peaks spread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PeakSpread {
    /// The length of the span.
    pub span_ms: u64,
    /// Half of the clients have no higher peak.
    pub median: u64,
    /// 90% of them do not.
    pub p90: u64,
    /// 99% of them do not.
    pub p99: u64,
    /// The highest.
    pub max: u64,
    /// Each peak, from the lowest, with how many clients have it.
    #[serde(skip)]
    pub clients_by_peak: Vec<(u64, u64)>,
}

/// A client that stands apart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Outlier {
    /// Its id.
    pub client: String,
    /// What it did, and what others do.
    pub reason: String,
    /// All of its requests.
    pub requests: u64,
    /// The first user agent that it sent.
    pub user_agent: Option<String>,
}

/// The requests to one route.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RouteCount {
    /// Its path pattern, as a policy writes it.
    pub pattern: String,
    /// How many there are.
    pub requests: u64,
}

/// The requests with one user agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AgentCount {
    /// The user agent.
    pub user_agent: String,
    /// How many there are.
    pub requests: u64,
}

/// The requests that got one status.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StatusCount {
    /// The status, as it was logged.
    pub status: String,
    /// How many there are.
    pub requests: u64,
}

/// The requests of one client.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClientCount {
    /// Its id.
    pub client: String,
    /// How many there are.
    pub requests: u64,
    /// Its peak in a minute.
    pub busiest_minute: u64,
    /// The first user agent that it sent.
    pub user_agent: Option<String>,
}

/// A drafted policy, and what it makes of the logs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Draft {
    /// The policy, with comments.
    pub policy: String,
    /// The requests that it allows.
    pub allowed: u64,
    /// Those that it denies.
    pub denied: u64,
    /// Each client that it denies anything.
    pub clients: BTreeMap<String, ClientReport>,
    /// Each of its resources.
    pub resources: BTreeMap<String, ResourceReport>,
    /// The `allowed` and the `denied` over time.
    pub timeline: Timeline,
}

impl Draft {
    pub(super) fn new(policy: String, replayed: ReplayReport) -> Self {
        let ReplayReport {
            allowed, rate_limited: denied, mut clients, resources, timeline, ..
        } = replayed;
        clients.retain(|_, client| client.denied > 0);
        Self { policy, allowed, denied, clients, resources, timeline }
    }
}

impl Survey {
    pub(super) fn report(&self, judgement: &Judgement<'_>, replayed: Replayed) -> InspectReport {
        let agent = |client: &Client| client.agents.first().map(ToString::to_string);
        let mut clients: Vec<_> = self.clients().collect();
        clients.sort_by_key(|&client| (Reverse(client.all.requests), &client.id));
        let heaviest = clients.iter().take(MOST_LISTED).map(|client| ClientCount {
            client: client.id.clone(),
            requests: client.all.requests,
            busiest_minute: client.all.peaks.peak(MINUTE),
            user_agent: agent(client),
        });
        let outliers = judgement.outliers.iter().map(|it| Outlier {
            client: it.client.id.clone(),
            reason: it.reason.clone(),
            requests: it.client.all.requests,
            user_agent: agent(it.client),
        });
        let routes = self.routes.clone().into_list().into_iter();
        InspectReport {
            requests: self.requests,
            client_count: clients.len() as u64,
            start_ms: self.times.map(|(first, _)| first),
            end_ms: self.times.map(|(_, last)| last),
            busiest_second: self.busiest_second.clone().into_span(),
            busiest_minute: self.busiest_minute.clone().into_span(),
            timeline: self.timeline.clone().into_timeline(["requests"]),
            peaks: [0, 1, 2, 4].into_iter().filter_map(|span| spread(&clients, span)).collect(),
            outliers: outliers.collect(),
            has_enough_clients: clients.len() >= LEAST_CLIENTS,
            crowds: judgement.crowds.iter().map(|it| it.id.clone()).collect(),
            routes: routes.map(|(pattern, requests)| RouteCount { pattern, requests }).collect(),
            agents: self
                .agents
                .most(MOST_LISTED)
                .map(|(user_agent, requests)| AgentCount { user_agent, requests })
                .collect(),
            statuses: self
                .statuses
                .most(MOST_LISTED)
                .map(|(status, requests)| StatusCount { status, requests })
                .collect(),
            clients: heaviest.collect(),
            draft: None,
            left_out_rows: replayed.left_out_rows,
            reading: replayed.reading,
        }
    }
}

fn spread(clients: &[&Client], span: usize) -> Option<PeakSpread> {
    let mut peaks = Vec::from_iter(clients.iter().map(|client| client.all.peaks.peak(span)));
    peaks.sort_unstable();
    let max = *peaks.last()?;
    let [median, p90, p99] =
        [50, 90, 99].map(|it| peaks[Percent::whole(it).at_least(peaks.len() as u64) as usize - 1]);
    let clients_by_peak = peaks.chunk_by(u64::eq).map(|it| (it[0], it.len() as u64)).collect();
    Some(PeakSpread { span_ms: SPANS_MS[span], median, p90, p99, max, clients_by_peak })
}
