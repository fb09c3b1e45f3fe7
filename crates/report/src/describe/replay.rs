use std::{cmp::Reverse, collections::BTreeMap};

use tokenweir_analysis::{BlockReport, DenialRun, ReplayReport, RuleReport, Secrets, text};
use tokenweir_core::Policy;
use tokenweir_nginx::{NginxConfig, Place};

use super::{
    IF_SPREAD, ban_count, banned_keys, delays, document, groups, nginx, retries, retry_chart,
};
use crate::{
    Document,
    document::{Block, Tone, chart, most_first, table},
};

/// Describes a replay under `policy`, with `top` rows in each table.
pub fn replay(report: &ReplayReport, policy: &Policy, top: usize) -> Document {
    let config = NginxConfig::of(policy);
    let [[rules_title, rule], [shadows_title, shadow], [resources_title, resource]] = match config {
        Some(_) => {
            [["Zones", "Zone"], ["Dry runs", "Zone in a dry run"], ["Locations", "Location"]]
        }
        None => [
            if policy.is_plan_file() { ["Plans", "Plan"] } else { ["Rules", "Rule"] },
            ["Shadow rules", "Shadow rule"],
            ["Resources", "Resource"],
        ],
    };
    let shown = |place: Option<Place>| place.map(|it| it.to_string()).unwrap_or_default();
    let of_zone = &|name: &str| shown(config.and_then(|it| it.place_of_zone(name)));
    let of_resource = |name: &str| {
        shown(config.and_then(|it| {
            it.place_of_resource(policy.resource_names().position(|it| it == name)?)
        }))
    };
    let resources = most_first(&report.resources, |it| (it.denied, it.allowed));
    let resources = resources.into_iter().map(|(name, it)| {
        let share = text::percent(it.denied, it.allowed + it.denied);
        [name.clone(), it.allowed.to_string(), it.denied.to_string(), share, of_resource(name)]
    });
    let secrets = &Secrets::of(&report.reading);
    let unknown = most_first(&report.unknown_clients, |&requests| requests);
    let unknown = unknown
        .into_iter()
        .map(|(id, requests)| [secrets.shown("client", id).into(), requests.to_string()]);
    let layers = [("allowed", "allowed", Tone::Plain), ("denied", "denied", Tone::Bad)];
    let mut all =
        vec![Block::Text(totals(report)), chart("Requests over time", &report.timeline, &layers)];
    all.extend(report.retries.as_ref().map(|it| retry_chart("The load with retries", it)));
    all.extend(report.agreement.iter().flat_map(nginx::agreement));
    all.extend(report.unfollowed.as_ref().map(|it| nginx::unfollowed(it, top)));
    all.extend([
        by_group(report, secrets, top),
        throttled_clients(report, secrets, top),
        delayed_clients(report, secrets, top),
        banned_keys(["Banned key", "Rule", ">Denied"], &report.banned_keys, secrets, top),
        rules([rules_title, rule, ">Denied"], &report.rules, of_zone, top),
        rules([shadows_title, shadow, ">Would deny"], &report.shadow_rules, of_zone, top),
        banned_keys(
            ["Would be banned", "Shadow rule", ">Would deny"],
            &report.shadow_banned_keys,
            secrets,
            top,
        ),
        blocks(["Blocked client", "Block", ">Denied"], &report.blocks, secrets, top),
        blocks(["Client", "Shadow block", ">Would deny"], &report.shadow_blocks, secrets, top),
        table(
            resources_title,
            &[resource, ">Allowed", ">Denied", ">Share", "Written at"],
            resources,
            top,
        ),
        table("Unknown clients", &["Unknown client", ">Requests"], unknown, top),
    ]);
    document(
        "Who would be throttled",
        (&report.reading, report.left_out_rows),
        figures(report),
        all,
    )
}

fn figures(report: &ReplayReport) -> Vec<(String, &'static str)> {
    let denied = report.rate_limited + report.unknown_client + report.blocked;
    let (all, hit) =
        (report.allowed + denied, report.clients.values().filter(|it| it.denied > 0).count());
    let unknown = report.unknown_clients.len();
    vec![
        (all.to_string(), "Requests"),
        (format!("{denied} ({})", text::percent(denied, all)), "Denied"),
        (
            format!("{} of {}", hit + unknown, report.clients.len() + unknown),
            "Clients with a denial",
        ),
    ]
}

fn by_group(report: &ReplayReport, secrets: &Secrets, top: usize) -> Block {
    let all = report.groups.as_deref().unwrap_or_default();
    let has_costs =
        all.iter().any(|it| (it.allowed_cost, it.denied_cost) != (it.allowed, it.denied));
    let [allowed_cost, denied_cost] =
        if has_costs { [">Allowed cost", ">Denied cost"] } else { [""; 2] };
    let rows = all.iter().map(|it| {
        let counts = [it.allowed, it.denied, it.allowed_cost, it.denied_cost];
        let [allowed, denied, allowed_cost, denied_cost] = counts.map(|it| it.to_string());
        (
            &it.by,
            [
                allowed,
                denied,
                text::percent(it.denied, it.allowed + it.denied),
                allowed_cost,
                denied_cost,
            ],
        )
    });
    groups(
        &report.grouped_by,
        rows,
        [">Allowed", ">Denied", ">Share", allowed_cost, denied_cost],
        secrets,
        top,
    )
}

fn delayed_clients(report: &ReplayReport, secrets: &Secrets, top: usize) -> Block {
    let mut clients = most_first(&report.clients, |client| client.longest_delay_ms);
    clients.retain(|(_, client)| client.delayed.is_some());
    let rows = clients.into_iter().map(|(id, it)| {
        let [held, longest_ms] = [it.delayed, it.longest_delay_ms].map(Option::unwrap_or_default);
        [
            secrets.shown("client", id).into(),
            it.allowed.to_string(),
            held.to_string(),
            text::duration(longest_ms),
        ]
    });
    table("Who is held", &["Delayed client", ">Allowed", ">Held", ">Longest delay"], rows, top)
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
            IF_SPREAD,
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
    lines.extend(report.delays.as_ref().map(|it| format!("Held: {}", delays(it))));
    lines.extend(report.retries.as_ref().map(|it| retries("Retries", it, all)));
    if report.bans > 0 {
        lines.push(format!("Banned: {}", ban_count(&report.banned_keys)));
    }
    lines.join("\n")
}

/// Whether a rule denied any request of a client, and not only blocks did.
fn is_throttled(report: &ReplayReport, id: &str) -> bool {
    let blocked = report.blocks.values().filter_map(|block| block.clients.get(id));
    report.clients[id].denied > blocked.sum()
}

fn throttled_clients(report: &ReplayReport, secrets: &Secrets, top: usize) -> Block {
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
            client.user_agent.clone().unwrap_or_default(),
        ]
    });
    let headings = [
        "Throttled client",
        ">Allowed",
        ">Denied",
        ">Share",
        "First denial",
        "Longest run",
        "User agent",
    ];
    table("Who is throttled", &headings, rows, top)
}

fn rules(
    [title, name, denied]: [&'static str; 3],
    rules: &BTreeMap<String, RuleReport>,
    place_of: &dyn Fn(&str) -> String,
    top: usize,
) -> Block {
    let differs = rules.values().any(|rule| rule.over_limit != rule.denied);
    let rows =
        most_first(rules, |rule| (rule.denied, rule.requests)).into_iter().map(|(name, rule)| {
            let [requests, denied, over] =
                [rule.requests, rule.denied, rule.over_limit].map(|n| n.to_string());
            [
                name.clone(),
                requests,
                denied,
                text::percent(rule.denied, rule.requests),
                over,
                place_of(name),
            ]
        });
    table(
        title,
        &[
            name,
            ">Requests",
            denied,
            ">Share",
            if differs { ">Over its limit" } else { "" },
            "Written at",
        ],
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
) -> Block {
    let mut rows: Vec<_> = (blocks.iter())
        .flat_map(|(name, it)| {
            it.clients.iter().map(move |(id, &count)| (Reverse(count), id, name))
        })
        .collect();
    rows.sort();
    let rows = rows.into_iter().map(|(Reverse(count), id, name)| {
        [secrets.shown("client", id).into(), name.clone(), count.to_string()]
    });
    table("Blocks", &headings, rows, top)
}
