use std::{
    cmp::Reverse,
    collections::BTreeMap,
    io::{BufWriter, ErrorKind},
    path::{Path, PathBuf},
};

use tokenweir_analysis::{
    BlockReport, DecisionFormat, DecisionWriter, DenialRun, ReplayReport, RuleReport, Secrets,
    replay, replay_into,
};
use tokenweir_core::Policy;
use tokenweir_logs::LogError;

use super::replaying::ReplayingArgs;
use crate::{
    failure::Failure,
    input,
    output_file::OutputFile,
    print::{self, most_first, table, text},
};

/// Decide each request of some logs, and show who is throttled
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tokenweir replay plans.conf access.log --default-plan starter
  tokenweir replay policy.json logs/*.gz --decisions decisions.csv")]
pub(crate) struct Args {
    /// A plan file or a JSON policy
    config: PathBuf,

    /// Write each decision to a file: JSON Lines if its name ends in .jsonl, and otherwise CSV.
    /// `-` prints them in place of the report, as JSON Lines with `--format json`
    #[arg(long, value_name = "FILE")]
    decisions: Option<PathBuf>,

    /// Let `--decisions` replace a file that it did not write
    #[arg(long, requires = "decisions")]
    force: bool,

    #[command(flatten)]
    shared: ReplayingArgs,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    args.shared.logs.check_with(&[&args.config])?;
    let policy = args.shared.policy(&args.config)?;
    let report = match &args.decisions {
        Some(path) => replay_to_file(args, &policy, path)?,
        None => replay(&policy, &mut args.shared.logs.open()?)?,
    };
    print::notices(&report.reading);
    if args.decisions.as_deref().is_some_and(input::is_dash) {
        return Ok(());
    }
    args.shared.output.print(&report, || describe(&report, &policy, args.shared.top))
}

fn replay_to_file(args: &Args, policy: &Policy, path: &Path) -> Result<ReplayReport, Failure> {
    let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("jsonl"))
        || (input::is_dash(path) && args.shared.output.is_json());
    let format = if is_json { DecisionFormat::JsonLines } else { DecisionFormat::Csv };
    let inputs = args.shared.logs.paths.iter().chain([&args.config]);
    let mut file = OutputFile::create(path, inputs, args.force)?;
    let mut logs = args.shared.logs.open()?;
    let buffered = BufWriter::with_capacity(1 << 16, file.writer());
    let write_all = || {
        let mut writer = DecisionWriter::new(buffered, format).map_err(LogError::Write)?;
        let report = replay_into(policy, &mut logs, &mut writer)?;
        writer.finish().map(|_| report).map_err(LogError::Write)
    };
    let report = write_all().map_err(|error| match error {
        LogError::Write(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Failure::io(format_args!("write {}", path.display()), &cause)
        }
        error => error.into(),
    })?;
    file.keep()?;
    Ok(report)
}

fn describe(report: &ReplayReport, policy: &Policy, top: usize) -> Vec<String> {
    let rule = if policy.is_plan_file() { "Plan" } else { "Rule" };
    let resources = most_first(&report.resources, |it| (it.denied, it.allowed));
    let resources = resources.into_iter().map(|(name, it)| {
        let share = text::percent(it.denied, it.allowed + it.denied);
        [name.clone(), it.allowed.to_string(), it.denied.to_string(), share]
    });
    let secrets = Secrets::of(&report.reading);
    let unknown = most_first(&report.unknown_clients, |&requests| requests);
    let unknown = unknown
        .into_iter()
        .map(|(id, requests)| [secrets.shown("client", id).into(), requests.to_string()]);
    vec![
        print::sources(&report.reading),
        totals(report),
        throttled_clients(report, &secrets, top),
        print::banned_keys(["Banned key", "Rule", ">Denied"], &report.banned_keys, &secrets, top),
        rules([rule, ">Denied"], &report.rules, top),
        rules(["Shadow rule", ">Would deny"], &report.shadow_rules, top),
        print::banned_keys(
            ["Would be banned", "Shadow rule", ">Would deny"],
            &report.shadow_banned_keys,
            &secrets,
            top,
        ),
        blocks(["Blocked client", "Block", ">Denied"], &report.blocks, &secrets, top),
        blocks(["Client", "Shadow block", ">Would deny"], &report.shadow_blocks, &secrets, top),
        table(["Resource", ">Allowed", ">Denied", ">Share"], resources, top),
        table(["Unknown client", ">Requests"], unknown, top),
    ]
}

fn totals(report: &ReplayReport) -> String {
    let ReplayReport { allowed, rate_limited, unknown_client, blocked, .. } = *report;
    let all = allowed + rate_limited + unknown_client + blocked;
    let blocked = match report.blocks.is_empty() {
        true => String::new(),
        false => format!(", {blocked} blocked ({})", text::percent(blocked, all)),
    };
    let mut lines = vec![format!(
        "{}: {allowed} allowed, {rate_limited} rate-limited ({}){blocked}, {unknown_client} from unknown clients",
        text::counted(all, "request"),
        text::percent(rate_limited, all),
    )];
    if let Some(limited) = report.rate_limited_if_spread {
        lines.push(format!(
            "{}: {limited} rate-limited ({})",
            print::IF_SPREAD,
            text::percent(limited, all)
        ));
    }
    if report.store_unavailable + report.degraded > 0 {
        lines.push(format!(
            "Not decided again, since the service had no store: {} refused, {} degraded",
            report.store_unavailable, report.degraded
        ));
    }
    if report.reading.skipped_rows > 0 {
        lines.push(format!("{} skipped", text::counted(report.reading.skipped_rows, "bad row")));
    }
    if let Some(minute) = report.worst_minute {
        let throttled = report.clients.iter().filter(|(id, _)| is_throttled(report, id)).count();
        let clients = text::counted(report.clients.len() as u64, "client");
        lines.push(format!("Throttled: {throttled} of {clients}"));
        lines.push(format!(
            "Worst minute: {} denied from {}",
            minute.denied,
            text::time(minute.start_ms)
        ));
    }
    if report.bans > 0 {
        lines.push(format!("Banned: {}", print::ban_count(&report.banned_keys)));
    }
    lines.join("\n")
}

/// Whether a rule denied any request of a client, and not only blocks did.
fn is_throttled(report: &ReplayReport, id: &str) -> bool {
    let blocked = report.blocks.values().filter_map(|block| block.clients.get(id));
    report.clients[id].denied > blocked.sum()
}

fn throttled_clients(report: &ReplayReport, secrets: &Secrets, top: usize) -> String {
    let mut clients = most_first(&report.clients, |client| client.denied);
    clients.retain(|(id, _)| is_throttled(report, id));
    let run = |run: DenialRun| match run.denied {
        1 => "1".to_owned(),
        count => format!("{count} in {}", text::duration(run.end_ms - run.start_ms)),
    };
    let rows = clients.into_iter().map(|(id, client)| {
        [
            secrets.shown("client", id).into(),
            client.allowed.to_string(),
            client.denied.to_string(),
            text::percent(client.denied, client.allowed + client.denied),
            client.first_denial_ms.map(text::time).unwrap_or_default(),
            client.longest_run.map(run).unwrap_or_default(),
        ]
    });
    let headings =
        ["Throttled client", ">Allowed", ">Denied", ">Share", "First denial", "Longest run"];
    table(headings, rows, top)
}

fn rules([name, denied]: [&str; 2], rules: &BTreeMap<String, RuleReport>, top: usize) -> String {
    let differs = rules.values().any(|rule| rule.over_limit != rule.denied);
    let rows =
        most_first(rules, |rule| (rule.denied, rule.requests)).into_iter().map(|(name, rule)| {
            let [requests, denied, over] =
                [rule.requests, rule.denied, rule.over_limit].map(|n| n.to_string());
            [name.clone(), requests, denied, text::percent(rule.denied, rule.requests), over]
        });
    table(
        [name, ">Requests", denied, ">Share", if differs { ">Over its limit" } else { "" }],
        rows,
        top,
    )
}

/// A row for each client of each block.
fn blocks(
    headings: [&str; 3],
    blocks: &BTreeMap<String, BlockReport>,
    secrets: &Secrets,
    top: usize,
) -> String {
    let mut rows: Vec<_> = (blocks.iter())
        .flat_map(|(name, it)| {
            it.clients.iter().map(move |(id, &count)| (Reverse(count), id, name))
        })
        .collect();
    rows.sort();
    let rows = rows.into_iter().map(|(Reverse(count), id, name)| {
        [secrets.shown("client", id).into(), name.clone(), count.to_string()]
    });
    table(headings, rows, top)
}
