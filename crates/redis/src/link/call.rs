//! One round trip to a server, with all the commits that are ready for it.

use std::time::{Duration, Instant};

use redis::{Pipeline, ServerError, Value, aio::MultiplexedConnection};

use super::Server;
use crate::{
    commit::{Commit, Outcome},
    reading,
    script::{Terms, invocation, read_reply},
    stats::lock,
    url::{Address, Topology},
};

/// Redis serves nobody else while a script runs, so one run takes at most this many commits.
const COMMITS_IN_A_RUN: usize = 128;

/// How far this node's estimate of the time may be ahead, by drift, before Redis refuses it.
const DRIFT_MS: u64 = 5;

/// A claim covers a few round trips, and this for the claimant to decide again.
const DECIDING: Duration = Duration::from_millis(10);

const TEST_CLOCK_TTL_MS: u64 = 60 * 60 * 1000;

impl Server {
    /// Sends the commits, and returns an outcome for each within the timeout.
    pub(crate) async fn call(&self, commits: &[Commit]) -> Vec<Outcome> {
        let mut sendings = 0;
        let outcomes = self.in_time(self.send_until_answered(commits, &mut sendings)).await;
        let failure = |it: &Commit| if sendings > 0 { it.unanswered() } else { Outcome::NotSent };
        outcomes.flatten().unwrap_or_else(|| commits.iter().map(failure).collect())
    }

    /// The same commit may be sent twice, since its stamps let it land only once.
    async fn send_until_answered(
        &self,
        commits: &[Commit],
        sendings: &mut u32,
    ) -> Option<Vec<Outcome>> {
        while *sendings < 2 {
            let connection = self.connection().await.ok()?;
            *sendings += 1;
            let Ok(outcomes) = self.send(&connection, commits).await else {
                self.replace(&connection);
                continue;
            };
            if *sendings == 1 {
                return Some(outcomes);
            }
            let both = commits.iter().zip(outcomes);
            return Some(both.map(|(commit, outcome)| commit.after_resending(outcome)).collect());
        }
        None
    }

    async fn send(
        &self,
        connection: &MultiplexedConnection,
        commits: &[Commit],
    ) -> redis::RedisResult<Vec<Outcome>> {
        // A run's keys must share a slot, and each slot is redirected by itself.
        let most = if self.context.has_slots() { 1 } else { COMMITS_IN_A_RUN };
        let runs =
            || commits.chunk_by(|a, b| a.only_reads == b.only_reads).flat_map(|it| it.chunks(most));
        let mut pipeline = Pipeline::new();
        for run in runs() {
            if run[0].asking {
                pipeline.cmd("ASKING");
            }
            pipeline.add_command(match run[0].only_reads {
                true => reading::command(run),
                false => invocation(run, &self.terms(run)),
            });
        }
        self.context.monitor.stats().calls += 1;
        let sent = Instant::now();
        let replies = connection.clone().send_packed_commands(&pipeline, 0, pipeline.len()).await?;
        let received = Instant::now();
        lock(&self.learned).round_trip = received - sent;

        let (mut replies, mut outcomes) = (replies.iter(), Vec::with_capacity(commits.len()));
        for run in runs() {
            let reply = replies.nth(run[0].asking.into()).unwrap_or(&Value::Nil);
            let of_run = match run[0].only_reads {
                true => reading::outcomes(reply, run),
                false => read_reply(reply, run).map(|(us, of_run)| {
                    lock(&self.learned).clock.observe(us, sent, received);
                    of_run
                }),
            };
            match of_run {
                Some(of_run) => outcomes.extend(of_run),
                None => outcomes.extend(run.iter().map(|it| self.outcome_of_refusal(reply, it))),
            }
        }
        Ok(outcomes)
    }

    fn terms(&self, run: &[Commit]) -> Terms {
        let (settings, mut learned) = (&self.context.settings, lock(&self.learned));
        let times = || run.iter().map(|commit| commit.decided_at);
        // So a commit that was given up on never lands later, as when a frozen server thaws.
        let latest = times().min().unwrap_or(0) + settings.timeout.as_millis() as u64;
        let earliest = times().max().unwrap_or(0).saturating_sub(DRIFT_MS);
        let (span_ms, extra_ttl_ms) = match settings.test_clock {
            Some(_) => (0..=u64::MAX, TEST_CLOCK_TTL_MS),
            None => (earliest..=latest, 0),
        };
        let claim_ms = (learned.round_trip * 4 + DECIDING).min(settings.timeout).as_millis() as u64;
        let with_source = std::mem::take(&mut learned.lacks_script);
        Terms { span_ms, claim_ms, extra_ttl_ms, with_source }
    }

    fn outcome_of_refusal(&self, reply: &Value, commit: &Commit) -> Outcome {
        match self.meaning_of_refusal(reply) {
            Outcome::InDoubt if commit.only_reads => Outcome::NotSent,
            outcome => outcome,
        }
    }

    fn meaning_of_refusal(&self, reply: &Value) -> Outcome {
        let Value::ServerError(error) = reply else { return self.fail("its reply makes no sense") };
        match (error.code(), self.redirection(error)) {
            ("NOSCRIPT", _) => {
                lock(&self.learned).lacks_script = true;
                Outcome::Retry
            }
            ("TRYAGAIN", _) => Outcome::RetrySoon,
            ("MOVED" | "ASK", _) if self.context.url.topology != Topology::Cluster => {
                self.fail("it is part of a Cluster, so the URL must begin with redis+cluster://")
            }
            ("ASK", Some(to)) => Outcome::Redirected { to, asking: true },
            ("MOVED", Some(to)) => {
                self.context.refresh_topology.notify_one();
                Outcome::Redirected { to, asking: false }
            }
            (code, _) => self.fail(&format!("{code} {}", error.details().unwrap_or_default())),
        }
    }

    /// A script that fails half-way is not rolled back.
    fn fail(&self, cause: &str) -> Outcome {
        self.context.monitor.warn(format_args!("Redis at {} refuses: {cause}", self.address));
        self.context.refresh_topology.notify_one();
        Outcome::InDoubt
    }

    /// Reads `SLOT HOST:PORT`, where no host means this server's own.
    fn redirection(&self, error: &ServerError) -> Option<Address> {
        let (host, port) = error.details()?.split_once(' ')?.1.rsplit_once(':')?;
        let host = if host.is_empty() { &self.address.host } else { host };
        Some(Address { host: host.into(), port: port.parse().ok()? })
    }
}
