use std::collections::BTreeMap;

use tokenweir_analysis::{Change, ConfigEdit, ConfigPart, DiffReport, Secrets, UnmetChange, text};
use tokenweir_core::Totals;

use super::{IF_SPREAD, ban_count, banned_keys, delays, document, groups, retries, retry_chart};
use crate::{
    Document,
    document::{Block, Tone, chart, most_first, table},
};

/// Describes a diff, with `top` rows in each table.
pub fn diff(report: &DiffReport, top: usize) -> Document {
    let totals = |(name, totals): (&str, Totals)| {
        let counts =
            [totals.allowed(), totals.rate_limited(), totals.unknown_client(), totals.blocked()];
        let [allowed, limited, unknown, blocked] = counts.map(|count| count.to_string());
        [name.to_owned(), allowed, limited, unknown, blocked]
    };
    let totals = [("old", report.old), ("new", report.new)].into_iter().map(totals);
    let if_spread =
        report.newly_denied_if_spread.map(|it| format!("\n{}: {it} newly denied", IF_SPREAD));
    let if_spread = if_spread.unwrap_or_default();
    let has_blocked = report.old.blocked() + report.new.blocked() > 0;
    let (blocked, rule) = if has_blocked { (">Blocked", "Rule or block") } else { ("", "Rule") };
    let secrets = Secrets::of(&report.reading);
    let [old_bans, new_bans] = [&report.old_banned_keys, &report.new_banned_keys];
    let bans = match old_bans.is_empty() && new_bans.is_empty() {
        true => String::new(),
        false => format!(
            "\nBanned: {} under the old config, {} under the new",
            ban_count(old_bans),
            ban_count(new_bans)
        ),
    };
    let DiffReport { newly_denied, newly_allowed, old, .. } = *report;
    let rows = old.allowed() + old.rate_limited() + old.unknown_client() + old.blocked();
    let mut lines = vec![format!(
        "{newly_denied} newly denied, {newly_allowed} newly allowed{if_spread}{bans}"
    )];
    for (config, held, tried) in [
        ("old", &report.old_delays, &report.old_retries),
        ("new", &report.new_delays, &report.new_retries),
    ] {
        lines.extend(
            held.as_ref().map(|it| format!("Held under the {config} config: {}", delays(it))),
        );
        lines.extend(
            tried
                .as_ref()
                .map(|it| retries(&format!("Under the {config} config, retries"), it, rows)),
        );
    }
    lines.extend(report.gate.as_ref().map(|gate| match gate.passed {
        true => "The gate passes".to_owned(),
        false => format!("The gate fails: {}", gate.failures.join("; ")),
    }));
    let layers = [
        ("unchanged", "unchanged", Tone::Plain),
        ("newlyAllowed", "newly allowed", Tone::Notable),
        ("newlyDenied", "newly denied", Tone::Bad),
    ];
    let mut blocks = vec![
        Block::Text(lines.join("\n")),
        table(
            "Totals",
            &["Config", ">Allowed", ">Rate-limited", ">Unknown client", blocked],
            totals,
            usize::MAX,
        ),
        chart("Changes over time", &report.timeline, &layers),
    ];
    blocks.extend(
        report
            .old_retries
            .as_ref()
            .map(|it| retry_chart("The load with retries, under the old config", it)),
    );
    blocks.extend(
        report
            .new_retries
            .as_ref()
            .map(|it| retry_chart("The load with retries, under the new config", it)),
    );
    let by_group = report.groups.as_deref().unwrap_or_default().iter();
    let by_group = by_group.map(|it| {
        (&it.by, [it.requests, it.newly_denied, it.newly_allowed].map(|it| it.to_string()))
    });
    blocks.extend([
        groups(
            &report.grouped_by,
            by_group,
            [">Requests", ">Newly denied", ">Newly allowed"],
            &secrets,
            top,
        ),
        changes(
            ["Clients", "Client"],
            &report.clients,
            |id| secrets.shown("client", id).into(),
            top,
        ),
        delayed_clients(report, &secrets, top),
        changes(["Rules", rule], &report.rules, str::to_owned, top),
        banned_keys(["Banned under the new", "Rule", ">Denied"], new_bans, &secrets, top),
        unmet_changes(&report.unmet_changes, &secrets, top),
    ]);
    let with_share = |count| format!("{count} ({})", text::percent(count, rows));
    let mut figures = vec![
        (rows.to_string(), "Requests"),
        (with_share(newly_denied), "Newly denied"),
        (with_share(newly_allowed), "Newly allowed"),
    ];
    figures.extend(
        report
            .gate
            .as_ref()
            .map(|it| (if it.passed { "Passes" } else { "Fails" }.to_owned(), "The gate")),
    );
    document("What the change does", (&report.reading, report.left_out_rows), figures, blocks)
}

fn delayed_clients(report: &DiffReport, secrets: &Secrets, top: usize) -> Block {
    let clients = most_first(&report.delayed_clients, |it| (it.new.max_ms, it.old.max_ms));
    let rows = clients.into_iter().map(|(id, it)| {
        let [old, new] = [it.old, it.new].map(|held| match held.count {
            0 => "none".to_owned(),
            count => format!("{count}, for up to {}", text::duration(held.max_ms)),
        });
        [secrets.shown("client", id).into(), old, new]
    });
    table(
        "Who is held differently",
        &["Delayed client", "Held under the old", "Held under the new"],
        rows,
        top,
    )
}

fn changes(
    [title, heading]: [&'static str; 2],
    changes: &BTreeMap<String, Change>,
    shown: impl Fn(&str) -> String,
    top: usize,
) -> Block {
    let changes = most_first(changes, |change| (change.newly_denied, change.newly_allowed));
    let rows = changes.into_iter().map(|(name, change)| {
        let first = change.first_newly_denied_ms.map(text::time).unwrap_or_default();
        [
            shown(name),
            change.newly_denied.to_string(),
            change.newly_allowed.to_string(),
            first,
            change.user_agent.clone().unwrap_or_default(),
        ]
    });
    table(
        title,
        &[heading, ">Newly denied", ">Newly allowed", "First new denial", "User agent"],
        rows,
        top,
    )
}

fn unmet_changes(changes: &[UnmetChange], secrets: &Secrets, top: usize) -> Block {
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
    table("Changes that the logs say nothing about", &["Met by no row", "Change"], rows, top)
}
