//! Puts a config into force, after showing what it changes and whom that would have hurt.

use std::{collections::HashSet, io::Write, time::Duration};

use similar::TextDiff;
use tokenweir_analysis::{ReplayOptions, diff_with};
use tokenweir_core::Policy;
use tokenweir_logs::{Log, Logs, ReadOptions};
use tokenweir_nginx::Unfollowed;
use tokenweir_report::DEFAULT_TOP;

use super::duration;
use crate::{
    config::Config,
    failure::Failure,
    nodes::{Follower, InForce, Node, Notebook, Row, key_holders},
    print::{self, Severity, text},
};

/// After this long, the lines that differ are shown less tidily.
const DIFF_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(super) struct PushArgs {
    /// Why, for the history
    #[arg(long, short, value_name = "TEXT")]
    message: Option<String>,

    /// Do not ask first
    #[arg(long, short)]
    yes: bool,

    /// Only show the change and its effect
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,

    /// Overwrite what someone else has changed meanwhile
    #[arg(long)]
    force: bool,

    /// Try it only on the traffic of the last DURATION, as in 10m
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    since: Option<String>,
}

impl PushArgs {
    pub(super) fn asks_nothing(&self) -> bool {
        self.yes || self.dry_run
    }

    /// `seen` has the configs that the new one may be an edit of.
    pub(super) fn run(
        &self,
        nodes: &[Node],
        new: Config,
        usual_message: &str,
        seen: &[String],
    ) -> Result<(), Failure> {
        let new_text = new.text()?;
        let in_force = nodes.iter().map(Node::config).collect::<Result<Vec<_>, _>>()?;
        let mut outdated =
            nodes.iter().zip(&in_force).filter(|(_, it)| !is_same(&it.text, new_text));
        let Some((node, InForce { text: old_text, .. })) = outdated.next() else {
            Notebook::note(nodes, &in_force[0].text, |_, _| {});
            return print::result(&format!("{} is in force already", text::safe(&new.name)));
        };

        let old = Config::of_text("the config in force".into(), old_text.clone());
        // A node may have kinds of its own. It is then the judge of both configs.
        let old_policy = old.check_quietly(Unfollowed::Refuse).into_policy().ok();
        let new_policy =
            old_policy.as_ref().map(|_| new.policy(None, Unfollowed::Refuse)).transpose()?;

        if !self.force {
            let other = outdated.find(|(_, it)| it.text != *old_text).map(|(other, _)| other);
            refuse_to_overwrite(node, old_text, closest(seen, new_text), other)?;
        }
        print::result(&changed_lines(("in force", old_text), (&new.name, new_text)))?;
        let effect = match old_policy.zip(new_policy) {
            Some((old, new)) => self.effect(nodes, &old, &new),
            None => Err(Failure::Message("this program cannot read the config in force".into())),
        };
        match effect {
            Ok(effect) => print::result(&format!("\n{effect}\n\n"))?,
            Err(failure) => {
                let message = format!("its effect is not known: {}", failure.into_message());
                print::remark(Severity::Warning, &message);
            }
        }
        if self.dry_run {
            return Ok(());
        }
        if !self.yes && !is_confirmed(&new.name, nodes.len()) {
            return Err(Failure::Verdict("nothing was pushed (answer `y`, or pass --yes)".into()));
        }
        let message = self.message.as_deref().unwrap_or(usual_message);
        nodes
            .iter()
            .zip(&in_force)
            .try_for_each(|(node, old)| self.put(node, old, new_text, message))
    }

    fn put(&self, node: &Node, old: &InForce, new: &str, message: &str) -> Result<(), Failure> {
        // Nodes that share a file or a database have it from the first.
        let version = match is_same(&node.config()?.text, new) {
            true => None,
            false => node.put_config((!self.force).then_some(old), new, message)?,
        };
        Notebook::note(std::slice::from_ref(node), new, |node, notebook| {
            notebook.seen.clear();
            if !node.setup.keeps_versions {
                notebook.add(&old.text, Notebook::FOUND);
                notebook.add(new, message);
            }
        });
        let version = version.map(|number| format!(", as version {number}")).unwrap_or_default();
        print::result(&format!("In force on {}{version}", node.url))
    }

    /// What `diff` says of the nodes' recent traffic, and how much history that is.
    fn effect(&self, nodes: &[Node], old: &Policy, new: &Policy) -> Result<String, Failure> {
        let mut traffic = Vec::new();
        for node in nodes {
            let rows = Follower::all(self.since.clone()).next_rows(node)?;
            traffic.extend((!rows.is_empty()).then_some((&node.url, rows)));
        }
        let ends =
            traffic.iter().flat_map(|(_, it)| [Row::lines(it).next(), Row::lines(it).next_back()]);
        let times = Vec::from_iter(ends.flatten().map(|line| Row::of(line).timestamp_ms));
        let no_rows = || Failure::Message("there is no recent traffic".into());
        let (first, last) = times.iter().min().zip(times.iter().max()).ok_or_else(no_rows)?;

        let mut options = ReadOptions::default();
        options.skip_bad_rows = true;
        let mut logs =
            Logs::new(traffic.iter().map(|(url, rows)| Log::from_bytes(*url, rows)), options);
        let report = diff_with(old, new, &ReplayOptions::default(), &mut logs)?;
        print::notices(&report.reading);
        let mut history = format!("On the last {} of traffic:", text::duration(last - first));
        if let Some(rule) = new.rule_outlasting(last - first) {
            history = format!(
                "The rule `{}` counts over a longer time than the traffic covers, so it may deny more \
                 than this shows.\n{history}",
                rule.name
            );
        }
        if key_holders(nodes).len() > 1 {
            history.insert_str(
                0,
                "These nodes each count for themselves, and this adds them up as one.\n",
            );
        }
        Ok(tokenweir_report::diff(&report, DEFAULT_TOP).introduced_by(history).to_text())
    }
}

/// A node drops a byte-order mark.
fn is_same(one: &str, other: &str) -> bool {
    one.trim_start_matches('\u{feff}') == other.trim_start_matches('\u{feff}')
}

/// The one that `edit` most likely started from, and of equals the latest. Fetching a newer config
/// only to look at it does not make an older edit one of that.
fn closest<'a>(seen: &'a [String], edit: &str) -> Option<&'a str> {
    fn lines(text: &str) -> HashSet<&str> {
        text.lines().map(str::trim).collect()
    }
    let own = lines(edit);
    seen.iter()
        .rev()
        .map(String::as_str)
        .min_by_key(|it| lines(it).symmetric_difference(&own).count())
}

fn refuse_to_overwrite(
    node: &Node,
    in_force: &str,
    edited_from: Option<&str>,
    differing: Option<&Node>,
) -> Result<(), Failure> {
    let cause = match (edited_from.filter(|it| !is_same(it, in_force)), differing) {
        (Some(fetched), _) => {
            print::result(&changed_lines(("as you fetched it", fetched), ("in force", in_force)))?;
            "someone else has changed the config since the version that this is an edit of, as \
             shown. Edit what `config get` gives now"
                .to_owned()
        }
        (None, Some(other)) => {
            format!("{} and {} have different configs. Push to each alone", node.url, other.url)
        }
        (None, None) => return Ok(()),
    };
    Err(Failure::Verdict(format!("{cause}, or overwrite with --force")))
}

fn changed_lines((old_name, old): (&str, &str), (new_name, new): (&str, &str)) -> String {
    let [old, new] = [old, new].map(|it| it.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&old, &new);
    let lines = diff.unified_diff().header(old_name, new_name).to_string();
    match lines.is_empty() {
        true => "Only the line ends differ".into(),
        false => lines.lines().map(|line| text::safe(&line.replace('\t', "    ")) + "\n").collect(),
    }
}

fn is_confirmed(name: &str, nodes: usize) -> bool {
    let (name, nodes) = (text::safe(name), text::counted(nodes as u64, "node"));
    // If nobody can be asked, nobody has agreed.
    _ = write!(std::io::stderr(), "Put {name} into force on {nodes}? [y/N] ");
    let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
