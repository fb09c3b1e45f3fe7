//! `traffic`: the nodes' recent rows, as one decision log.

use std::{thread::sleep, time::Duration};

use super::duration;
use crate::{
    failure::Failure,
    nodes::{Follower, Node, Row},
    print,
};

const FOLLOW_PAUSE: Duration = Duration::from_millis(500);

/// Print the recent rows that --keep-recent holds, as a decision log
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tokenweir admin traffic --since 10m > recent.jsonl")]
pub(super) struct Args {
    /// Only those of the last DURATION, as in 10m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    since: Option<String>,

    /// Only requests that were denied, or that a shadow rule would have denied
    #[arg(long)]
    denied: bool,

    /// Go on printing rows as they come
    #[arg(long, short)]
    follow: bool,
}

pub(super) fn run(args: &Args, nodes: &[Node]) -> Result<(), Failure> {
    let follower = |_| Follower { only_denied: args.denied, ..Follower::all(args.since.clone()) };
    let mut followers = Vec::from_iter(nodes.iter().map(follower));
    loop {
        let logs = followers.iter_mut().zip(nodes).map(|(follower, node)| follower.next_rows(node));
        if !print::content(&merged(&logs.collect::<Result<Vec<_>, _>>()?))? || !args.follow {
            return Ok(());
        }
        sleep(FOLLOW_PAUSE);
    }
}

/// Merges logs by time. Each keeps its own order, and the rows of one instant stay together.
fn merged(logs: &[Vec<u8>]) -> Vec<u8> {
    let timed = |log| Row::lines(log).map(|line| (Row::of(line).timestamp_ms, line)).peekable();
    let mut logs = Vec::from_iter(logs.iter().map(|log| timed(log)));
    let mut all = Vec::new();
    loop {
        let next = logs.iter_mut().filter_map(|log| Some((log.peek()?.0, log)));
        let Some((time, log)) = next.min_by_key(|(time, _)| *time) else { return all };
        while let Some((_, line)) = log.next_if(|(own, _)| *own == time) {
            all.extend_from_slice(line);
        }
    }
}
