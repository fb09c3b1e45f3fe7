//! Prometheus metrics. A label's value is a constant or a name in the config, and never a client's text.

use std::{sync::atomic::Ordering::Relaxed, time::Instant};

use prometheus_client::{
    collector::Collector,
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};
use tokenweir::{Decision, Error, Limiter, Reason, Shared};

/// The way in which a decision was asked for.
#[derive(Clone, Copy)]
pub(crate) enum Interface {
    Check,
    Batch,
    Auth,
    #[cfg_attr(not(feature = "grpc"), expect(dead_code))]
    Envoy,
}

const INTERFACES: [&str; 4] = ["check", "batch", "auth", "envoy"];
const REASONS: [Reason; 5] = [
    Reason::Ok,
    Reason::RateLimited,
    Reason::UnknownClient,
    Reason::StoreUnavailable,
    Reason::Blocked,
];

const FINISH_RESULTS: [&str; 3] = ["finished", "nothing", "failed"];

const DURATION_BUCKETS: [f64; 10] = [1e-5, 1e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1.0];

type ByLabel = Family<[(&'static str, String); 1], Counter>;

pub(crate) struct Metrics {
    registry: Registry,
    /// By interface and reason. They are looked up once, so a decision hashes no labels.
    decisions: [[Counter; REASONS.len()]; INTERFACES.len()],
    durations: [Histogram; INTERFACES.len()],
    denials: ByLabel,
    shadow_denials: ByLabel,
    bans: ByLabel,
    banned: Counter,
    /// In the order of [`FINISH_RESULTS`].
    finishes: [Counter; FINISH_RESULTS.len()],
    degraded: Counter,
    refusals: ByLabel,
    keys: Gauge,
    pub(crate) in_flight_bytes: Gauge,
    keys_refused: Counter,
    keys_given_up: Counter,
    pub(crate) failed_saves: Counter,
    pub(crate) config_changes: Counter,
    pub(crate) config_errors: Counter,
    pub(crate) config_is_current: Gauge,
    pub(crate) config_version: Gauge,
    pub(crate) lost_rows: Counter,
    pub(crate) store_is_up: Gauge,
    pub(crate) certificate_is_current: Gauge,
}

impl Metrics {
    pub(crate) fn new(of_store: Option<Box<dyn Collector>>, max_keys: usize) -> Self {
        let mut registry = Registry::with_prefix("tokenweir");
        of_store.into_iter().for_each(|collector| registry.register_collector(collector));
        let all = &mut registry;
        let decisions: Family<[(&str, &str); 2], Counter> = add(all, "decisions", "Decisions made");
        let durations = Family::<[(&str, &str); 1], Histogram>::new_with_constructor(|| {
            Histogram::new(DURATION_BUCKETS)
        });
        let about = "The time that a call took to decide, without any delay that it was given";
        all.register("decision_duration_seconds", about, durations.clone());
        let finishes: Family<[(&str, &str); 1], Counter> =
            add(all, "finishes", "Finishes asked for");
        let cap: Gauge = add(all, "max_keys", "The cap on states in this node's memory");
        cap.set(max_keys.try_into().unwrap_or(i64::MAX));
        let about = "0 while the files of the TLS certificate cannot be used, and otherwise 1";
        let certificate_is_current: Gauge = add(all, "certificate_is_current", about);
        certificate_is_current.set(1);
        Self {
            certificate_is_current,
            store_is_up: add(
                all,
                "store_up",
                "0 while Redis or a shard of it is down, and otherwise 1",
            ),
            decisions: INTERFACES.map(|interface| {
                let labels =
                    |reason: Reason| [("interface", interface), ("reason", reason.as_str())];
                REASONS.map(|reason| decisions.get_or_create_owned(&labels(reason)))
            }),
            durations: INTERFACES.map(|name| durations.get_or_create_owned(&[("interface", name)])),
            denials: add(all, "denials", "Denials, by the rule or block that they name"),
            shadow_denials: add(all, "shadow_denials", "Requests that a shadow would deny"),
            bans: add(all, "bans", "Bans that began, by their rule, shadow rules included"),
            banned: add(all, "banned_decisions", "Denials of a key that is banned"),
            finishes: FINISH_RESULTS.map(|it| finishes.get_or_create_owned(&[("result", it)])),
            degraded: add(all, "degraded_decisions", "Decisions made without the store"),
            refusals: add(all, "refused_calls", "Calls that were answered with an error"),
            keys: add(all, "keys", "States in this node's memory"),
            in_flight_bytes: add(all, "in_flight_bytes", "What counts against --max-in-flight"),
            keys_refused: add(all, "keys_refused", "Calls that found no room at --max-keys"),
            keys_given_up: add(all, "keys_given_up", "States in use that --max-keys pushed out"),
            failed_saves: add(all, "state_file_errors", "Saves of the state file that failed"),
            config_changes: add(all, "config_changes", "Configs taken up since the first"),
            config_errors: add(all, "config_errors", "Configs that were unreadable or invalid"),
            config_is_current: add(all, "config_is_current", "1 if the stored config is in force"),
            config_version: add(all, "config_version", "The database's version that is in force"),
            lost_rows: add(all, "decision_log_lost_rows", "Rows that the decision log lost"),
            registry,
        }
    }

    /// Counts the decisions of one call, which began at `start`.
    pub(crate) fn decided<'a>(
        &self,
        interface: Interface,
        start: Instant,
        decisions: impl IntoIterator<Item = &'a Decision>,
    ) {
        self.durations[interface as usize].observe(start.elapsed().as_secs_f64());
        for decision in decisions {
            if let Some(reason) = REASONS.iter().position(|&reason| reason == decision.reason()) {
                self.decisions[interface as usize][reason].inc();
            }
            if decision.degraded() {
                self.degraded.inc();
            }
            if decision.banned() {
                self.banned.inc();
            }
            decision.new_bans().for_each(|rule| count(&self.bans, "rule", rule));
            decision.rule().into_iter().for_each(|rule| count(&self.denials, "rule", rule));
            decision.shadow_denied().for_each(|rule| count(&self.shadow_denials, "rule", rule));
        }
    }

    pub(crate) fn finished(&self, result: &Result<bool, Error>) {
        let [finished, nothing, failed] = &self.finishes;
        match result {
            Ok(true) => finished.inc(),
            Ok(false) => nothing.inc(),
            Err(_) => failed.inc(),
        };
    }

    /// Counts an error by its HTTP or gRPC status.
    pub(crate) fn refused(&self, status: &str) {
        count(&self.refusals, "status", status);
    }

    /// The OpenMetrics text.
    pub(crate) fn render(&self, limiter: &Limiter<Shared>) -> String {
        self.keys.set(limiter.key_count() as i64);
        let crowding = limiter.crowding();
        self.keys_refused.inner().fetch_max(crowding.refused, Relaxed);
        self.keys_given_up.inner().fetch_max(crowding.given_up, Relaxed);
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a string succeeds");
        text
    }
}

fn add<M: Metric + Default + Clone>(registry: &mut Registry, name: &str, about: &str) -> M {
    let metric = M::default();
    registry.register(name, about, metric.clone());
    metric
}

fn count(family: &ByLabel, label: &'static str, value: &str) {
    family.get_or_create(&[(label, value.to_owned())]).inc();
}
