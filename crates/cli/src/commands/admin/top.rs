//! `top`: who is throttled or banned now, and why.

use std::{
    io::{self, IsTerminal, Write},
    thread::sleep,
    time::{Duration, Instant, UNIX_EPOCH},
};

use serde::Serialize;
use tokenweir_report::text_table;

use super::{
    Format,
    denials::{Denials, Denied, summed},
    duration_ms,
    keys::{self, MOST_KEYS_FOR_A_TABLE},
};
use crate::{
    failure::Failure,
    nodes::{Level, Node, key_holders},
    print::text,
};

const USUAL_PAUSE_MS: u64 = 2000;

/// The pause is at least this many times as long as a look took, which bounds a node's work for it.
const PAUSE_FOR_EACH_LOOK: u32 = 9;

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Show who is throttled or banned now, and why
#[derive(clap::Args)]
pub(super) struct Args {
    /// Count the denials of the last DURATION
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = duration_ms)]
    since: u64,

    /// Look again this often [default: 2s on a terminal, and otherwise never]
    #[arg(long, value_name = "DURATION", value_parser = duration_ms)]
    every: Option<u64>,

    /// Look only once
    #[arg(long, conflicts_with = "every")]
    once: bool,

    /// How to print it. JSON has every row, on one line for each look
    #[arg(long, value_enum, default_value = "table")]
    format: Format,

    /// How many rows each table shows
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

#[derive(Default, Serialize)]
struct Look {
    /// Those that have answered.
    nodes: Vec<String>,
    keys: Vec<Level>,
    /// `None` if no node keeps its recent rows.
    denials: Option<Vec<Denied>>,
    /// What makes it less than whole.
    notes: Vec<String>,
    errors: Vec<String>,
}

pub(super) fn run(args: &Args, nodes: Vec<Node>) -> Result<(), Failure> {
    let is_screen = io::stdout().is_terminal() && args.format == Format::Table && !args.once;
    let pause_ms = args.every.or(is_screen.then_some(USUAL_PAUSE_MS));
    let mut watched =
        Vec::from_iter(nodes.into_iter().map(|it| (it, Denials::of_the_last(args.since))));
    for is_first in [true].into_iter().chain(std::iter::repeat(false)) {
        let (start, look) = (Instant::now(), Look::take(&mut watched));
        if is_first && look.nodes.is_empty() {
            return Err(Failure::Message(look.errors.join("; ")));
        }
        let shown = match args.format {
            Format::Json => {
                text::safe_json(&serde_json::to_string(&look).expect("it is plain data"))
            }
            Format::Table => {
                look.describe(args) + if is_screen || pause_ms.is_none() { "" } else { "\n" }
            }
        };
        let shown = format!("{}{shown}\n", if is_screen { CLEAR_SCREEN } else { "" });
        let is_read = anstream::stdout().write_all(shown.as_bytes()).is_ok();
        match pause_ms.filter(|_| is_read) {
            Some(ms) if look.errors.is_empty() => {
                sleep(Duration::from_millis(ms).max(start.elapsed() * PAUSE_FOR_EACH_LOOK));
            }
            // The time that it waited for a node that is down was no work for any.
            Some(ms) => sleep(Duration::from_millis(ms)),
            None if look.errors.is_empty() => break,
            None => return Err(Failure::Message("some of the answer is missing".into())),
        }
    }
    Ok(())
}

impl Look {
    fn take(watched: &mut [(Node, Denials)]) -> Self {
        let (mut look, mut answering) = (Self::default(), Vec::<(Node, &mut Denials)>::new());
        for (node, denials) in watched {
            match node.introduced() {
                Ok(node) if answering.iter().any(|it| it.0.setup.id == node.setup.id) => {}
                Ok(node) => answering.push((node, denials)),
                Err(failure) => look.errors.push(failure.into_message()),
            }
        }
        look.nodes = answering.iter().map(|(node, _)| node.url.clone()).collect();

        let exhausted = [("state".into(), "exhausted".into())];
        let holders = key_holders(answering.iter().map(|(node, _)| node));
        match keys::levels(&holders, &exhausted, MOST_KEYS_FOR_A_TABLE) {
            Ok((levels, is_whole)) => {
                look.notes
                    .extend((!is_whole).then(|| "more keys than these have nothing left".into()));
                look.keys = levels;
            }
            Err(failure) => look.errors.push(failure.into_message()),
        }

        for (node, denials) in &mut answering {
            match node.setup.keeps_recent.then(|| denials.update(node)) {
                None => look.notes.push(format!(
                    "{} has no --keep-recent, so its denials are not counted",
                    node.url
                )),
                Some(Ok(0)) => {}
                Some(Ok(missed)) => look.notes.push(format!(
                    "{} forgot {} before they were counted: raise its --keep-recent",
                    node.url,
                    text::counted(missed, "row")
                )),
                Some(Err(failure)) => look.errors.push(failure.into_message()),
            }
        }
        let keeps_recent = answering.iter().any(|(node, _)| node.setup.keeps_recent);
        look.denials =
            keeps_recent.then(|| summed(answering.iter().map(|(_, denials)| &**denials)));
        look
    }

    fn describe(&self, args: &Args) -> String {
        let now = text::time(UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() * 1000);
        let mut heading = format!("{} at {now}", text::counted(self.nodes.len() as u64, "node"));
        for (word, lines) in [("error", &self.errors), ("note", &self.notes)] {
            heading.extend(lines.iter().map(|line| format!("\n{word}: {}", text::safe(line))));
        }
        let denials = self.denials.as_ref().map(|denials| denials_table(denials, args));
        let keys = match self.keys.len() {
            0 if !self.errors.is_empty() => "No key is known to be out of tokens or banned".into(),
            0 => "No key is out of tokens or banned".into(),
            count => format!(
                "Out of tokens or banned now: {}\n{}",
                text::counted(count as u64, "key"),
                keys::table(&self.keys, args.top)
            ),
        };
        Vec::from_iter([heading].into_iter().chain(denials).chain([keys])).join("\n\n")
    }
}

fn denials_table(denials: &[Denied], args: &Args) -> String {
    let span = text::policy_duration(args.since);
    if denials.is_empty() {
        return format!("Nothing was denied in the last {span}");
    }
    let rows = denials.iter().map(|Denied { cause, tally }| {
        [
            if cause.client.is_empty() { "(none)".into() } else { cause.client.clone() },
            tally.denied.to_string(),
            cause.reason.to_lowercase().replace('_', " "),
            cause.rule.clone().unwrap_or_default(),
            tally.last_request.clone(),
        ]
    });
    let headings = ["Client", ">Denied", "Why", "Rule", "Last request"];
    format!("Denied in the last {span}\n{}", text_table(&headings, rows, args.top))
}
