use std::{collections::BTreeMap, path::PathBuf};

use tokenweir_analysis::{Change, ConfigEdit, ConfigPart, DiffReport, Secrets, UnmetChange, diff};
use tokenweir_core::Totals;

use super::{gate::GateArgs, replaying::ReplayingArgs};
use crate::{
    failure::Failure,
    print::{self, most_first, table, text},
};

/// Show who is newly denied and newly allowed by a change of config
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tokenweir diff old.json new.json access.log
  tokenweir diff old.json new.json logs/*.gz --max-newly-denied 0")]
pub(crate) struct Args {
    /// The config in force
    old: PathBuf,

    /// The config that is proposed
    new: PathBuf,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    shared: ReplayingArgs,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    args.shared.logs.check_with(&[&args.old, &args.new])?;
    let (old, new) = (args.shared.policy(&args.old)?, args.shared.policy(&args.new)?);
    let report = diff(&old, &new, &mut args.shared.logs.open()?)?;
    print::notices(&report.reading);
    args.gate.check_evidence(&report)?;
    args.shared.output.print(&report, || describe(&report, args.shared.top))?;
    args.gate.judge(&report)
}

fn describe(report: &DiffReport, top: usize) -> Vec<String> {
    let totals = |(name, totals): (&str, Totals)| {
        let counts =
            [totals.allowed(), totals.rate_limited(), totals.unknown_client(), totals.blocked()];
        let [allowed, limited, unknown, blocked] = counts.map(|count| count.to_string());
        [name.to_owned(), allowed, limited, unknown, blocked]
    };
    let totals = [("old", report.old), ("new", report.new)].into_iter().map(totals);
    let if_spread = report
        .newly_denied_if_spread
        .map(|it| format!("\n{}: {it} newly denied", print::IF_SPREAD));
    let if_spread = if_spread.unwrap_or_default();
    let has_blocked = report.old.blocked() + report.new.blocked() > 0;
    let (blocked, rule) = if has_blocked { (">Blocked", "Rule or block") } else { ("", "Rule") };
    let secrets = Secrets::of(&report.reading);
    let [old_bans, new_bans] = [&report.old_banned_keys, &report.new_banned_keys];
    let bans = match old_bans.is_empty() && new_bans.is_empty() {
        true => String::new(),
        false => format!(
            "\nBanned: {} under the old config, {} under the new",
            print::ban_count(old_bans),
            print::ban_count(new_bans)
        ),
    };
    vec![
        print::sources(&report.reading),
        format!(
            "{} newly denied, {} newly allowed{if_spread}{bans}",
            report.newly_denied, report.newly_allowed
        ),
        table(
            ["Config", ">Allowed", ">Rate-limited", ">Unknown client", blocked],
            totals,
            usize::MAX,
        ),
        changes("Client", &report.clients, |id| secrets.shown("client", id).into(), top),
        changes(rule, &report.rules, str::to_owned, top),
        print::banned_keys(["Banned under the new", "Rule", ">Denied"], new_bans, &secrets, top),
        unmet_changes(&report.unmet_changes, &secrets, top),
    ]
}

fn changes(
    heading: &str,
    changes: &BTreeMap<String, Change>,
    shown: impl Fn(&str) -> String,
    top: usize,
) -> String {
    let changes = most_first(changes, |change| (change.newly_denied, change.newly_allowed));
    let rows = changes.into_iter().map(|(name, change)| {
        let first = change.first_newly_denied_ms.map(text::time).unwrap_or_default();
        [shown(name), change.newly_denied.to_string(), change.newly_allowed.to_string(), first]
    });
    table([heading, ">Newly denied", ">Newly allowed", "First new denial"], rows, top)
}

fn unmet_changes(changes: &[UnmetChange], secrets: &Secrets, top: usize) -> String {
    let rows = changes.iter().map(|UnmetChange { part, name, override_index, edit, .. }| {
        let what = match (part, override_index) {
            (_, Some(index)) => format!("rule {name}, override {}", index + 1),
            (ConfigPart::Client, _) => format!("client {}", secrets.shown("client", name)),
            (ConfigPart::Plan, _) => format!("plan {name}"),
            (ConfigPart::Resource, _) => format!("resource {name}"),
            (ConfigPart::Setting, _) => format!("setting {name}"),
            _ => format!("rule {name}"),
        };
        let how = match edit {
            ConfigEdit::Added => "added",
            ConfigEdit::Removed => "removed",
            ConfigEdit::Moved => "moved",
            _ => "edited",
        };
        [what, how.to_owned()]
    });
    table(["Met by no row", "Change"], rows, top)
}
