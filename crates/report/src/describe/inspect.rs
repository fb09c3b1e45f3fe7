use tokenweir_analysis::{Draft, InspectReport, Secrets, text};

use super::document;
use crate::{
    Document,
    document::{Block, Tone, chart, most_first, table},
};

/// Describes what some logs hold, with `top` rows in each table.
pub fn inspect(report: &InspectReport, top: usize) -> Document {
    let secrets = &Secrets::of(&report.reading);
    let client = |id: &str| secrets.shown("client", id).into_owned();
    let counted = |name: &str, requests: u64| {
        [name.to_owned(), requests.to_string(), text::percent(requests, report.requests)]
    };
    let peaks = report.peaks.iter().map(|it| {
        let counts = [it.median, it.p90, it.p99, it.max].map(|it| it.to_string());
        [text::policy_duration(it.span_ms)].into_iter().chain(counts)
    });
    let outliers = report
        .outliers
        .iter()
        .map(|it| [client(&it.client), it.requests.to_string(), it.reason.clone()]);
    let heaviest = report.clients.iter().map(|it| {
        let more = [it.busiest_minute.to_string(), it.user_agent.clone().unwrap_or_default()];
        counted(&client(&it.client), it.requests).into_iter().chain(more)
    });
    let routes = report.routes.iter().map(|it| counted(&it.pattern, it.requests));
    let agents = report.agents.iter().map(|it| counted(&it.user_agent, it.requests));
    let statuses = report.statuses.iter().map(|it| counted(&it.status, it.requests));
    let mut blocks = vec![
        Block::Text(summary(report)),
        chart("Requests over time", &report.timeline, &[("requests", "requests", Tone::Plain)]),
        table("Who stands apart", &["Stands apart", ">Requests", "Why"], outliers, top),
        table(
            "The clients' peaks",
            &["A client's peak in", ">Median", ">p90", ">p99", ">Most"],
            peaks,
            usize::MAX,
        ),
        table(
            "The heaviest clients",
            &["Client", ">Requests", ">Share", ">Busiest minute", "User agent"],
            heaviest,
            top,
        ),
        table("Routes", &["Route", ">Requests", ">Share"], routes, top),
        table("User agents", &["User agent", ">Requests", ">Share"], agents, top),
        table("Statuses", &["Status", ">Requests", ">Share"], statuses, top),
    ];
    blocks.extend(report.draft.iter().flat_map(|it| draft(it, report, secrets, top)));
    let figures = [
        (report.requests, "Requests"),
        (report.client_count, "Clients"),
        (report.outliers.len() as u64, "Stand apart"),
    ];
    let figures = figures.map(|(count, label)| (count.to_string(), label));
    document("What the logs hold", (&report.reading, report.left_out_rows), figures.into(), blocks)
}

fn summary(report: &InspectReport) -> String {
    let (Some(start_ms), Some(end_ms)) = (report.start_ms, report.end_ms) else {
        return "No requests".to_owned();
    };
    let (second, minute) = (report.busiest_second, report.busiest_minute);
    let mean = report.requests as f64 / ((end_ms - start_ms) as f64 / 1e3).max(1.0);
    let units = [(1.0, "a second"), (60.0, "a minute"), (3600.0, "an hour")];
    let (seconds, unit) =
        units.into_iter().find(|it| mean * it.0 >= 1.0).unwrap_or((86_400.0, "a day"));
    let mean = format!("{:.1} {unit}", mean * seconds);
    format!(
        "{} from {} over {}, from {} to {}\n\
         The mean is {mean}. The busiest second has {}, and the busiest minute {}, from {}{}",
        text::counted(report.requests, "request"),
        text::counted(report.client_count, "client"),
        text::duration(end_ms - start_ms),
        text::time(start_ms),
        text::time(end_ms),
        second.requests,
        minute.requests,
        text::time(minute.start_ms),
        judgement(report)
    )
}

fn judgement(report: &InspectReport) -> String {
    let verdict = match (report.outliers.is_empty(), report.has_enough_clients) {
        (_, false) => "\nThere are too few clients to tell who is ordinary",
        (true, true) => "\nNo client stands apart from the rest",
        (false, true) => "",
    };
    match &report.crowds[..] {
        [] => verdict.to_owned(),
        all => format!(
            "{verdict}\nFar busier than others, but taken for many people behind one address: {}",
            all.join(", ")
        ),
    }
}

fn draft(draft: &Draft, report: &InspectReport, secrets: &Secrets, top: usize) -> [Block; 3] {
    let others = draft
        .clients
        .keys()
        .filter(|&id| report.outliers.iter().all(|it| it.client != *id))
        .count();
    let whose = match (draft.denied, others) {
        (0, _) => String::new(),
        (_, 0) => ", all from clients that stand apart".to_owned(),
        _ => format!(
            ", some from {} that do not stand apart",
            text::counted(others as u64, "client")
        ),
    };
    let rows = most_first(&draft.clients, |client| client.denied).into_iter().map(|(id, it)| {
        let share = text::percent(it.denied, it.allowed + it.denied);
        let agent = it.user_agent.clone().unwrap_or_default();
        [
            secrets.shown("client", id).into(),
            it.allowed.to_string(),
            it.denied.to_string(),
            share,
            agent,
        ]
    });
    let (denied, share) =
        (text::counted(draft.denied, "request"), text::percent(draft.denied, report.requests));
    [
        Block::Text(format!("The draft would deny {denied} ({share}){whose}")),
        table(
            "Whom the draft would deny",
            &["Denied by the draft", ">Allowed", ">Denied", ">Share", "User agent"],
            rows,
            top,
        ),
        chart(
            "Requests under the draft",
            &draft.timeline,
            &[("allowed", "allowed", Tone::Plain), ("denied", "denied", Tone::Bad)],
        ),
    ]
}
