//! Exports that have each line of a log in a field or a column, such as `message`.

use std::borrow::Cow;

use tokenweir_core::driver::CompactSort;
use tokenweir_core::limits::MAX_LINE_BYTES;

use crate::{
    fields::{Role, fold},
    formats::{Header, Recogniser, Unclosed, each_field, scalar, split_record},
    lines::{Line, Lines},
};

/// The folded last parts of the names that a line goes by, the best first.
const MESSAGE_NAMES: [&str; 11] = [
    "log",
    "raw",
    "textpayload",
    "message",
    "line",
    "logline",
    "logentry",
    "logmessage",
    "msg",
    "content",
    "body",
];

fn message_rank(name: &str) -> Option<usize> {
    let last = fold(name.rsplit('.').next().unwrap_or(name));
    MESSAGE_NAMES.iter().position(|it| *it == last)
}

fn time_rank(name: &str) -> Option<usize> {
    if name == "__REALTIME_TIMESTAMP" { Some(0) } else { Role::Time.rank(name) }
}

/// Whether a log with these columns describes its requests itself. An export may well have the
/// `path` of a file, or the address of a server.
fn has_own_requests(names: &[&str], recogniser: &Recogniser<'_>) -> bool {
    let has = |role: Role| names.iter().any(|name| role.rank(name).is_some());
    let is_chosen = |name: &&str| {
        let mut chosen = recogniser.options.columns.values();
        time_rank(name).is_none() && chosen.any(|it| !it.is_empty() && fold(it) == fold(name))
    };
    [Role::Method, Role::RequestLine, Role::Client].into_iter().any(has)
        || (has(Role::Ip) && has(Role::Path))
        || names.iter().any(is_chosen)
}

/// Where a JSON object has the line that it carries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Envelope {
    message: String,
    time: Option<String>,
    /// Whether it is Docker's or journald's, which carry nothing but lines.
    pub(super) is_sure: bool,
}

/// What an [`Envelope`] holds.
#[derive(Default)]
pub(super) struct Letter<'a> {
    pub(super) text: Cow<'a, str>,
    pub(super) time: Cow<'a, str>,
    pub(super) stream: &'a str,
}

impl Envelope {
    /// Each way in which `text` may carry a line.
    pub(super) fn candidates(text: &str, recogniser: &Recogniser<'_>) -> Vec<Self> {
        let mut names = Vec::new();
        if !text.starts_with('{')
            || each_field(text, &mut |name, _| names.push(name.to_owned())).is_err()
        {
            return Vec::new();
        }
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let mut messages: Vec<_> =
            names.iter().filter_map(|&it| Some((message_rank(it)?, it))).collect();
        if messages.is_empty()
            || names.contains(&"timestampMs")
            || has_own_requests(&names, recogniser)
        {
            return Vec::new();
        }
        messages.compact_sort();
        let time = names.iter().filter_map(|&it| Some((time_rank(it)?, it))).min();
        let envelope = |(_, message): (usize, &str)| Self {
            message: message.to_owned(),
            time: time.map(|(_, name)| name.to_owned()),
            is_sure: match message {
                "log" => names.contains(&"stream"),
                "MESSAGE" => names.contains(&"__REALTIME_TIMESTAMP"),
                _ => false,
            },
        };
        messages.into_iter().take(3).map(envelope).collect()
    }

    pub(super) fn is_dockers(&self) -> bool {
        self.is_sure && self.message == "log"
    }

    pub(super) fn open<'a>(&self, text: &'a str) -> Option<Letter<'a>> {
        let (mut letter, mut message) = (Letter::default(), None);
        let walked = each_field(text.strip_suffix(',').unwrap_or(text), &mut |name, json| {
            if name == self.message {
                message = Some(json);
            } else if Some(name) == self.time.as_deref() {
                letter.time = scalar(json);
            } else if name == "stream" {
                letter.stream = json;
            }
        });
        let json = message.filter(|_| walked.is_ok())?;
        // journald writes a line that is not plain text, as a coloured one, as a list of its bytes.
        let bytes = json.starts_with('[').then(|| serde_json::from_str::<Vec<u8>>(json).ok());
        letter.text = match bytes.flatten() {
            Some(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
            None => scalar(json),
        };
        Some(letter)
    }
}

/// What the header of a table says of it.
pub(super) enum Table {
    /// It is a log in its own right.
    OfRequests,
    /// Each of these may be its column of lines.
    OfLines(Vec<Column>),
}

/// The column of a table that has the lines.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    header: Header,
    message: usize,
    time: Option<usize>,
}

/// What a line of a table begins.
pub(super) enum Record<'a> {
    Letter(Letter<'a>),
    /// A header, a title or an empty row.
    Nothing,
    Damaged,
    /// It goes on in the next block.
    Postponed,
}

impl Table {
    pub(super) fn find(lines: &Lines<'_>, recogniser: &Recogniser<'_>) -> Option<Self> {
        let header =
            Header::find(lines.clone(), recogniser.columns).or(Header::at_top(lines.clone()))?;
        let names: Vec<_> = header.names.iter().map(String::as_str).collect();
        // Any line can be cut up at its commas.
        let is_name = |name: &&str| name.len() < 64 && !name.contains(['{', '"', '=']);
        if !names.iter().all(is_name) {
            return None;
        } else if has_own_requests(&names, recogniser) {
            return Some(Self::OfRequests);
        }
        let ranked = |rank: fn(&str) -> Option<usize>| {
            let mut columns: Vec<_> =
                names.iter().zip(0..).filter_map(|(it, at)| Some((rank(it)?, at))).collect();
            columns.compact_sort();
            columns.into_iter().map(|(_, column)| column)
        };
        let time = ranked(time_rank).next();
        let column = |message| Column { header: header.clone(), message, time };
        Some(Self::OfLines(ranked(message_rank).map(column).collect()))
    }
}

impl Column {
    /// Reads the record that starts on `line`, and takes its further lines from `lines`.
    pub(super) fn read<'a>(&self, line: Line<'a>, lines: &mut Lines<'a>) -> Record<'a> {
        let Header { line: header_line, separator, names, .. } = &self.header;
        let rest = lines.starting_at(line);
        let (mut cells, line_ends) = match split_record(rest, *separator) {
            _ if line.number <= *header_line => return Record::Nothing,
            Ok(record) => record,
            Err(Unclosed::Open(_)) if rest.len() <= MAX_LINE_BYTES && lines.postpone(line) => {
                return Record::Postponed;
            }
            Err(_) => return Record::Damaged,
        };
        if cells.iter().all(|cell| cell.is_empty()) || cells.iter().eq(names) {
            return Record::Nothing;
        } else if cells.len() <= self.message
            || cells.iter().skip(names.len()).any(|it| !it.is_empty())
        {
            return Record::Damaged;
        }
        lines.by_ref().take(line_ends).for_each(drop);
        let time = self.time.and_then(|column| cells.get(column).cloned()).unwrap_or_default();
        Record::Letter(Letter { text: cells.swap_remove(self.message), time, stream: "" })
    }
}
