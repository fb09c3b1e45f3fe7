use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::span::Span;

/// A reason to list a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// It passed.
    Allowed,
    /// It passed after a rule had held it.
    Held,
    /// It is a retry.
    Retry,
    /// A rule denied it.
    RateLimited,
    /// The config does not list its client.
    Unknown,
    /// A resource blocked it.
    Blocked,
    /// It passed, but a shadow rule or block would have denied it.
    ShadowDenied,
    /// A rule denied it and has its key banned, maybe from this request on.
    Banned,
    /// It is denied, and passes under the pinned config.
    NewlyDenied,
    /// It passes, and is denied under the pinned config.
    NewlyAllowed,
}

/// Which decisions the table lists. An empty field lets everything through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Filter {
    /// A client's id or, if no client has that id, a part of one.
    pub client: String,
    /// The reason.
    pub reason: Option<Reason>,
    /// The rule or block that denied the request, or would have.
    pub rule: Option<String>,
    /// A lane that is not a client's.
    pub lane: Option<String>,
}

impl Filter {
    /// Drops each part that may hide `row`.
    pub fn let_through(&mut self, row: &Row) {
        if self.client != row.client {
            self.client.clear();
        }
        self.lane.take_if(|lane| *lane != row.lane);
        self.rule.take_if(|rule| row.rule.split(", ").all(|own| own != rule));
        self.reason.take_if(|reason| match reason {
            Reason::Allowed => !row.outcome.passed(),
            Reason::RateLimited => row.outcome != Outcome::RateLimited,
            Reason::Banned => !row.is_banned,
            _ => true,
        });
    }
}

/// Which part of the table is on screen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowsQuery {
    /// Which decisions are listed.
    pub filter: Filter,
    /// Lists only decisions at these times.
    pub times: Option<Span>,
    /// The first one on screen.
    pub first: usize,
    /// How many fit on screen.
    pub count: usize,
    /// The row that the user chose.
    pub chosen: Option<usize>,
}

/// A screenful of the table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    /// How many decisions pass the filter.
    pub total: usize,
    /// Where among them `rows` begins.
    pub first: usize,
    /// The decisions on screen, in the order that they were made.
    pub rows: Vec<Row>,
    /// Where among them the chosen row is.
    pub chosen: Option<usize>,
}

/// One request and its decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// Its position in the log, from 0.
    pub index: usize,
    /// Its time, in milliseconds.
    pub time: u64,
    /// Its client.
    pub client: String,
    /// The name of its lane.
    pub lane: String,
    /// How many tries of the same request came before it.
    pub earlier_tries: u8,
    /// Its method, or empty.
    pub method: String,
    /// Its path, or empty.
    pub path: String,
    /// What was decided.
    pub outcome: Outcome,
    /// Whether an enforced rule has its key banned.
    pub is_banned: bool,
    /// The rules and blocks that denied it or would have, or empty.
    pub rule: String,
    /// The whole tokens left in the tightest rule.
    pub remaining: Option<u64>,
    /// For a denial, when a retry would pass, or `None` for never. Otherwise its delay.
    pub wait_ms: Option<u64>,
    /// Whether a retry may pass sooner, since a request that ends would make room.
    pub may_pass_sooner: bool,
}

impl Row {
    /// Returns the word for its decision.
    pub fn verdict(&self) -> &'static str {
        if self.is_banned { "banned" } else { self.outcome.name() }
    }
}

/// How the user pointed at a decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pick {
    /// By its position in the log.
    Row(usize),
    /// By its position in the table as it was last listed. One past the end is the last.
    Listed(usize),
    /// By a click on a chart.
    Near {
        /// The client of a level chart.
        client: Option<String>,
        /// The name of a lane. With neither, the click was on all traffic.
        lane: Option<String>,
        /// The times under the pointer.
        times: Span,
    },
    /// As the client's first denial.
    FirstDenial(String),
}

/// Why a request was decided as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    /// The request and its decision.
    pub row: Row,
    /// What there is to say beside the rules, or empty.
    pub remark: String,
    /// The resources that it got, other than those that exempt or block.
    pub resources: Vec<Resource>,
    /// What each resource that exempts or blocks said, then each rule, and then what each resource
    /// with `countIf` or `finalCost` cost in the end.
    pub steps: Vec<Step>,
    /// The attributes that the config reads and `row` does not have, each as `name=value`.
    pub attributes: Vec<String>,
}

/// A resource that a request got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    /// Its name.
    pub name: String,
    /// The group that it is in.
    pub group: Option<String>,
    /// The later resources of that group, which the request matches too but did not get.
    pub hid: Vec<String>,
}

/// What one rule, or one resource, said of a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The rule, the plan or the resource.
    pub rule: String,
    /// Its kind, its key and the override in force.
    pub context: String,
    /// Its verdict.
    pub verdict: Outcome,
    /// The verdict's grounds, such as "POST costs 2, the bucket held 1.1, retry in 900 ms".
    pub sentence: String,
    /// When the ban of the rule's key ends, if it has one.
    pub banned_until: Option<u64>,
    /// Where it is in its level chart.
    pub mark: Option<StateMark>,
}

/// A state at the moment of a decision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateMark {
    /// As in a [`Track`](super::Track).
    pub state: u32,
    /// The state's clock, which is later than the row's time if that came late.
    pub time: u64,
    /// Its level.
    pub level: f64,
}

/// A file that the worker writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExportFormat {
    /// Each decision, as comma-separated values.
    Csv,
    /// The same as JSON Lines.
    JsonLines,
    /// A report as one HTML file: of the inspection, or else of the comparison, or else of the replay.
    Html,
    /// The same in Markdown.
    Markdown,
}

impl ExportFormat {
    /// Returns how the name of such a file ends.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Csv => "decisions.csv",
            Self::JsonLines => "decisions.jsonl",
            Self::Html => "report.html",
            Self::Markdown => "report.md",
        }
    }
}
