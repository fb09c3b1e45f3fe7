//! `keys`, `reset`, `credit` and `ban`.

use std::{cmp::Reverse, collections::BTreeMap};

use serde_json::{Value, json};
use tokenweir_analysis::Secrets;
use tokenweir_core::Quoted;
use tokenweir_report::{DEFAULT_TOP, key_text, text_table};

use super::{Format, duration};
use crate::{
    failure::Failure,
    nodes::{Level, Node, key_holders},
    print::{self, Severity, text},
};

/// A table is of the emptiest among about this many keys of each node.
pub(super) const MOST_KEYS_FOR_A_TABLE: usize = 20_000;

#[derive(clap::Args)]
struct KeyArgs {
    /// The attributes of a key, as in client=acme or ip=203.0.113.7
    #[arg(value_name = "NAME=VALUE", value_parser = attribute)]
    key: Vec<(String, String)>,
}

/// List the keys that are in use, with what they have left
#[derive(clap::Args)]
pub(super) struct ListArgs {
    #[command(flatten)]
    key: KeyArgs,

    /// Only those of this rule
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,

    /// Only those that are banned, or have nothing left
    #[arg(long, value_parser = ["banned", "exhausted"])]
    state: Option<String>,

    /// How to print them. JSON has them all
    #[arg(long, value_enum, default_value = "table")]
    format: Format,

    /// How many rows the table shows
    #[arg(long, value_name = "N", default_value_t = 2 * DEFAULT_TOP)]
    top: usize,
}

/// Clear the usage, debt, credit and bans of every key that has these values
#[derive(clap::Args)]
pub(super) struct ResetArgs {
    #[command(flatten)]
    key: KeyArgs,

    /// Only in this rule
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,

    /// Reset everyone
    #[arg(long, conflicts_with = "key")]
    all: bool,
}

/// Raise one key's limit in a fixed or calendar window, until that window ends
#[derive(clap::Args)]
pub(super) struct CreditArgs {
    #[command(flatten)]
    key: KeyArgs,

    /// The rule
    #[arg(long, value_name = "NAME")]
    rule: String,

    /// How many tokens to add
    #[arg(long, value_name = "N")]
    amount: u64,
}

/// Ban one key, in a rule that has a `ban`
#[derive(clap::Args)]
pub(super) struct BanArgs {
    #[command(flatten)]
    key: KeyArgs,

    /// The rule
    #[arg(long, value_name = "NAME")]
    rule: String,

    /// For how long, as in 15m
    #[arg(long = "for", value_name = "DURATION", value_parser = duration)]
    length: String,
}

fn attribute(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, value) = pair.ok_or("write an attribute and its value, as in client=acme")?;
    Ok((name.into(), value.into()))
}

impl KeyArgs {
    fn values(&self) -> Result<BTreeMap<&str, &str>, Failure> {
        let mut values = BTreeMap::new();
        for (name, value) in &self.key {
            if values.insert(name.as_str(), value.as_str()).is_some() {
                return Err(Failure::Message(format!("a key has {} only once", Quoted(name))));
            }
        }
        Ok(values)
    }

    fn filters(&self, rule: Option<&str>) -> Result<Vec<(String, String)>, Failure> {
        let values =
            self.values()?.into_iter().map(|(name, value)| (format!("attr.{name}"), value));
        let all = values.chain(rule.map(|rule| ("rule".into(), rule)));
        Ok(all.map(|(name, value)| (name, value.into())).collect())
    }
}

pub(super) fn list(args: &ListArgs, nodes: &[Node]) -> Result<(), Failure> {
    let mut filters = args.key.filters(args.rule.as_deref())?;
    filters.extend(args.state.clone().map(|state| ("state".into(), state)));
    let most = if args.format == Format::Json { usize::MAX } else { MOST_KEYS_FOR_A_TABLE };
    let (levels, is_whole) = levels(&key_holders(nodes), &filters, most.max(args.top))?;
    if !is_whole {
        print::remark(Severity::Note, "there are more keys than these: narrow them down");
    }
    match args.format {
        Format::Json => print::json(&json!({ "keys": levels })),
        Format::Table if levels.is_empty() => print::result("No such key is in use"),
        Format::Table => print::result(&table(&levels, args.top)),
    }
}

/// The levels on all of `holders`, the worst off first, and whether those are all.
pub(super) fn levels(
    holders: &[&Node],
    filters: &[(String, String)],
    most: usize,
) -> Result<(Vec<Level>, bool), Failure> {
    let (mut levels, mut is_whole) = (Vec::new(), true);
    for holder in holders {
        let (mut own, are_all) = holder.keys(filters, most)?;
        own.iter_mut().for_each(|it| it.node = (holders.len() > 1).then(|| holder.url.clone()));
        levels.append(&mut own);
        is_whole &= are_all;
    }
    levels.sort_by_key(|it| {
        let share_left = u128::from(it.remaining) * 1_000_000 / u128::from(it.limit.max(1));
        (it.shadow, Reverse(it.banned_for_ms), share_left, Reverse(it.reset_after_ms))
    });
    Ok((levels, is_whole))
}

pub(super) fn table(levels: &[Level], top: usize) -> String {
    let rows = levels.iter().map(|it| {
        [
            key_text(&it.key, &Secrets::default()),
            format!("{}{}", it.rule, if it.shadow { " (shadow)" } else { "" }),
            it.remaining.to_string(),
            it.limit.to_string(),
            text::duration(it.reset_after_ms),
            it.banned_for_ms.map(text::duration).unwrap_or_default(),
            it.node.clone().unwrap_or_default(),
        ]
    });
    text_table(&["Key", "Rule", ">Left", ">Limit", ">Full in", ">Banned for", "Node"], rows, top)
}

pub(super) fn reset(args: &ResetArgs, nodes: &[Node]) -> Result<(), Failure> {
    if args.key.key.is_empty() && !args.all {
        return Err(Failure::Message(
            "name a key, as in client=acme, or pass --all for everyone".into(),
        ));
    }
    let body = json!({ "key": args.key.values()?, "rule": args.rule, "all": args.all });
    if change(nodes, ("reset", "Reset"), &body)? == 0 && !args.all {
        let note =
            "no key in use has those values. `keys --format json` has each name and value whole";
        print::remark(Severity::Note, note);
    }
    Ok(())
}

pub(super) fn credit(args: &CreditArgs, nodes: &[Node]) -> Result<(), Failure> {
    let body = json!({ "key": args.key.values()?, "rule": args.rule, "amount": args.amount });
    change(nodes, ("credit", "Credited"), &body)?;
    // Debt or a ban may leave it with nothing even so.
    let (levels, _) =
        levels(&key_holders(nodes), &args.key.filters(Some(&args.rule))?, usize::MAX)?;
    print::result(&table(&levels, usize::MAX))
}

pub(super) fn ban(args: &BanArgs, nodes: &[Node]) -> Result<(), Failure> {
    let body = json!({ "key": args.key.values()?, "rule": args.rule, "for": args.length });
    change(nodes, ("ban", "Banned"), &body).map(drop)
}

/// Each line is printed as its change is made, so that a later failure does not hide it.
fn change(nodes: &[Node], (verb, done): (&str, &str), body: &Value) -> Result<u64, Failure> {
    key_holders(nodes).into_iter().try_fold(0, |sum, node| {
        let changed = node.change_keys(verb, body)?;
        let place = if node.setup.shares_keys { "in Redis, through" } else { "on" };
        print::result(&format!("{done} {} {place} {}", text::counted(changed, "key"), node.url))?;
        Ok(sum + changed)
    })
}
