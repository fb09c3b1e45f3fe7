use tokenweir_analysis::{Secrets, TuneReport, TunedLimit, text};

use super::{document, key_text};
use crate::{
    Document,
    document::{Block, table},
};

/// Describes what `tune` found, with `top` of the keys that its suggestions deny.
pub fn tune(report: &TuneReport, top: usize) -> Document {
    let secrets = &Secrets::of(&report.reading);
    let has_bursts = report.options.iter().any(|it| it.burst.is_some());
    let is_nginx = has_bursts && report.options.iter().all(|it| it.burst.or(it.limit).is_some());
    let [rules, resources] = if is_nginx { ["Zone", "Location"] } else { ["Rule", "Resource"] };
    let headings = [
        rules,
        resources,
        if is_nginx { ">Rate" } else { ">Refill" },
        ">Capacity",
        ">Burst",
        ">Fills in",
        ">Limit",
        ">Denied",
        ">Keys denied",
        ">Worst for one client",
        "Busiest client",
        "Peak at",
        " ",
    ];
    let suggested = report.options.iter().filter(|option| option.suggested);
    let mut above = Vec::from_iter(
        suggested.flat_map(|option| option.keys_above.iter().map(move |key| (option, key))),
    );
    above.sort_by_key(|(_, key)| std::cmp::Reverse(key.denied));
    let above = above.into_iter().map(|(option, it)| {
        let [needs, requests, denied] = [it.needs, it.requests, it.denied].map(|it| it.to_string());
        [
            key_text(&it.key, secrets),
            rule(option),
            option.resource.clone().unwrap_or_default(),
            needs,
            requests,
            denied,
        ]
    });
    let mut blocks = vec![
        table(
            "Limits that fit",
            &headings,
            report.options.iter().map(|it| row(it, secrets)),
            usize::MAX,
        ),
        table(
            "Who needs more",
            &["Key above the suggestion", rules, resources, ">Needs", ">Requests", ">Denied"],
            above,
            top,
        ),
    ];
    if let Some(config) = &report.config {
        let config = config.trim_start_matches('\u{feff}').to_owned();
        blocks.extend([
            Block::Text("The suggested limits, to paste:".to_owned()),
            Block::Code(config),
        ]);
    }
    document(
        "What the limits should be",
        (&report.reading, report.left_out_rows),
        Vec::new(),
        blocks,
    )
}

fn rule(option: &TunedLimit) -> String {
    let under = option.override_index.map(|index| format!(", override {}", index + 1));
    option.rule.clone().unwrap_or_default() + &under.unwrap_or_default()
}

fn row(option: &TunedLimit, secrets: &Secrets) -> [String; 13] {
    let client = option.client.as_deref().unwrap_or_default();
    let mut busiest = secrets.shown("client", client).into_owned();
    let others =
        option.key.iter().filter(|(attribute, value)| *attribute != "client" && *value != client);
    busiest.extend(others.map(|(name, value)| format!(", {name}={}", secrets.shown(name, value))));
    let of_bucket = |text: String| if option.limit.is_none() { text } else { String::new() };
    [
        rule(option),
        option.resource.clone().unwrap_or_default(),
        option
            .rate
            .clone()
            .unwrap_or_else(|| of_bucket(format!("{} per {}", option.refill, option.per))),
        if option.burst.is_none() { of_bucket(option.capacity.to_string()) } else { String::new() },
        option.burst.map(|it| it.to_string()).unwrap_or_default(),
        option.fill_ms.map(text::duration).unwrap_or_default(),
        option.limit.map(|it| it.to_string()).unwrap_or_default(),
        option.denied.to_string(),
        if option.denied > 0 {
            format!("{} of {}", option.keys_denied, option.keys)
        } else {
            String::new()
        },
        option
            .worst_client
            .as_ref()
            .map(|it| text::percent(it.denied, it.requests))
            .unwrap_or_default(),
        busiest,
        option.peak_ms.map(text::time).unwrap_or_default(),
        if option.suggested { "suggested" } else { "" }.to_owned(),
    ]
}
