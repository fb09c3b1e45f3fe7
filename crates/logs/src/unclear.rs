//! Stops a run whose result depends on something that the logs cannot tell.

use tokenweir_core::{ParseError, Quoted, did_you_mean};

use crate::{
    LogError, LogFormat, Needs, ReadOptions,
    error::Fault,
    fields::Role,
    findings::{BehindPublic, Findings, LogFacts},
};

/// Why a run stops: the line, the cause, and the flag that settles it.
struct Stop(usize, String, String);

/// `all` is the sum of what the `logs` have shown.
pub(crate) fn check(
    logs: &[LogFacts],
    all: &Findings,
    needs: &Needs,
    options: &ReadOptions,
) -> Result<(), LogError> {
    check_names(needs, options)?;
    // A decision log has all that the service saw, so the service too would find the rest empty.
    for log in logs.iter().filter(|log| log.findings.rows > 0 && !log.findings.is_decision_log) {
        let judge = Judge { log: &log.findings, format: log.summary.format, all, needs, options };
        // Rows that name their own fields may leave out the empty ones, for a whole file.
        let has_header = log.summary.format != LogFormat::Jsonl;
        let stop = (judge.hidden_by_proxy())
            .or_else(|| judge.unknown_unit())
            .or_else(|| judge.missing(if has_header { &log.findings } else { all }))
            .or_else(|| judge.templates());
        if let Some(Stop(line, cause, fix)) = stop {
            let error = ParseError::new(line, "", 0..0, cause).with_hint(fix);
            return Err(Fault::Log(error).in_log(&log.summary.name));
        }
    }
    Ok(())
}

/// A slip in an attribute's name would leave the attribute as it was, without a word.
fn check_names(needs: &Needs, options: &ReadOptions) -> Result<(), LogError> {
    let known =
        || needs.iter().map(|need| need.name.as_str()).chain(Role::ALL.map(Role::attribute));
    for name in options.columns.keys().chain(options.set.keys()) {
        let is_known = Role::of_attribute(name).is_some() || needs.get(name).is_some();
        if let Some(fix) = did_you_mean(name, known()).filter(|_| !is_known) {
            return Err(LogError::Options(format!(
                "nothing uses the attribute {}: {fix}",
                Quoted(name)
            )));
        }
    }
    Ok(())
}

struct Judge<'a> {
    log: &'a Findings,
    format: LogFormat,
    all: &'a Findings,
    needs: &'a Needs,
    options: &'a ReadOptions,
}

impl Judge<'_> {
    fn is_needed(&self, name: &str) -> bool {
        !self.options.leaves_empty(name)
            && self.needs.get(name).is_some_and(|need| !need.is_optional)
    }

    fn hidden_by_proxy(&self) -> Option<Stop> {
        let (line, address) = self.log.behind_public.first.as_ref()?;
        let behind = &self.all.behind_public;
        let rows = match (self.is_needed("ip"), self.is_needed("client")) {
            (true, _) => behind.rows,
            (false, true) => behind.without_user,
            (false, false) => 0,
        };
        let networks = match Vec::from_iter(behind.networks.iter().map(String::as_str)) {
            few if (1..=BehindPublic::MOST_LISTED).contains(&few.len()) => few.join(","),
            _ => "NETWORK,NETWORK".to_owned(),
        };
        (2 * rows > self.all.rows && self.options.trusted_proxies.is_empty()).then(|| {
            let cause = format!(
                "most rows have another public address in X-Forwarded-For before the last, here {}, as behind a CDN",
                Quoted(address)
            );
            let fix = format!(
                "name the CDN's networks with `--trusted-proxies {networks}`, or take the address that connected with `--trusted-proxies none`"
            );
            Stop(*line, cause, fix)
        })
    }

    fn unknown_unit(&self) -> Option<Stop> {
        // A duration that the user chose may move each row to its arrival.
        let is_chosen =
            self.options.columns.get("durationMs").is_some_and(|column| !column.is_empty());
        // Even where rows may do without one, those that have one finish by it.
        let is_read = self.needs.get("durationMs").is_some();
        let found = self.log.duration_without_unit.as_ref();
        let (line, column) = found.filter(|_| is_chosen || is_read)?;
        let fix = "say which with `--duration-unit s`, `--duration-unit ms`, `us` or `ns`";
        Some(Stop(
            *line,
            format!("the durations in {} have no known unit", Quoted(column)),
            fix.to_owned(),
        ))
    }

    /// `found` has the attributes that count as there.
    fn missing(&self, found: &Findings) -> Option<Stop> {
        let has_address = ["ip", Role::Forwarded.attribute()].iter().any(|it| found.present.contains(*it))
            // Envoy's text has a place for a forwarded address, and none for the one that connected.
            && (self.format != LogFormat::Envoy || self.all.rows_without_client < self.all.rows);
        let is_there = |name: &str| match name {
            // A request that names its resource is not matched by these.
            "method" | "path" => self.all.seen.contains("resource") || self.has_values(name, found),
            "durationMs" => self.has_values(name, found),
            "client" => has_address || found.present.contains(name),
            "ip" => has_address,
            _ => found.present.contains(name),
        };
        let mut names = self.needs.iter().map(|need| need.name.as_str());
        // Rows may do without a method, but not if they have one under a name that is not known.
        let is_unread = |name: &str| {
            name == "method" && self.log.unread_method.is_some() && !self.options.leaves_empty(name)
        };
        let name =
            names.find(|name| (self.is_needed(name) || is_unread(name)) && !is_there(name))?;
        let (quoted, flag) = (Quoted(name), name.escape_debug());
        let (cause, if_empty) = match name {
            _ if self.needs.get(name).is_some_and(|need| need.is_from_flag) => {
                (format!("rows are chosen or grouped by {quoted}, which the log does not have"), "leave it empty")
            }
            "durationMs" => (
                "the config has a `concurrency` rule, and no row has a duration".to_owned(),
                "hold each lease until its `leaseTtl`",
            ),
            _ if is_unread(name) => {
                ("the config reads `method`, and no column is known to hold it".to_owned(), "leave it empty")
            }
            "method" | "path" => (format!("the config reads {quoted}, and no row has one"), "leave it empty"),
            "client" => ("the log has no column for a user or an address, so it cannot tell who the `client` is".to_owned(), "count them all as one"),
            _ => (format!("the config reads {quoted}, and the log has no column for it"), "leave it empty"),
        };
        let columns = match self.log.listed_columns.as_str() {
            "" => String::new(),
            listed => format!(". The columns are {listed}"),
        };
        let fix = format!(
            "take it from a column with `--column {flag}=NAME`, give all rows one value with \
             `--set {flag}=VALUE`, or {if_empty} with `--column {flag}=`{columns}"
        );
        Some(Stop(1, cause, fix))
    }

    /// One small file of many may well have only rows that lack a value.
    fn has_values(&self, name: &str, found: &Findings) -> bool {
        let sources = [name, if name == "durationMs" { Role::End.attribute() } else { "request" }];
        self.all.seen.contains(name) && sources.iter().any(|it| found.present.contains(*it))
    }

    fn templates(&self) -> Option<Stop> {
        let are_many = self.all.templates.rows * 5 >= self.all.rows.max(10);
        let is_harmful = (self.log.templates.are_sure || are_many) && self.is_needed("path");
        let (line, path) = self.log.templates.first.as_ref().filter(|_| is_harmful)?;
        let cause =
            format!("the paths are templates such as {}, and not what was asked for", Quoted(path));
        let (role, column) =
            ["path", "request"].iter().find_map(|it| self.log.used_columns.get_key_value(*it))?;
        let fix = format!(
            "add `$context.path` to API Gateway's log format, or take the templates for paths with `--column {role}={column}`"
        );
        Some(Stop(*line, cause, fix))
    }
}
