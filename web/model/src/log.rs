//! The log: where its bytes are, what it is called, and how it is read.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Serialize};

/// Where the requests come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Log {
    /// The text in the editor.
    Text(String),
    /// A file that the editor only previews, being large or not plain UTF-8.
    File(LogFile),
}

impl Log {
    /// Returns its file, if it is one.
    pub fn file(&self) -> Option<&LogFile> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    /// Returns whether it is a text with nothing in it.
    pub fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if text.trim().is_empty())
    }
}

impl Default for Log {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

/// One or more files, read in order, whose bytes are kept apart and end to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogFile {
    /// The name under which the bytes are kept.
    pub key: String,
    /// The files.
    pub parts: Vec<Part>,
    /// What the user has made of the preview. It is read in the place of those lines.
    #[serde(default)]
    pub edited_start: Option<String>,
}

/// One file of a log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The name that the user knows.
    pub name: String,
    /// Its size in bytes.
    pub size: f64,
}

impl LogFile {
    /// Returns what to call it.
    pub fn name(&self) -> String {
        match self.parts.as_slice() {
            [only] => only.name.clone(),
            [first, others @ ..] => format!("{} and {} more", first.name, others.len()),
            [] => String::new(),
        }
    }

    /// Returns its size in bytes.
    pub fn size(&self) -> f64 {
        self.parts.iter().map(|part| part.size).sum()
    }
}

/// What a log is called wherever a result of it is shown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LogName {
    /// That of its file or its sample. It is empty for a log that was typed or pasted.
    pub title: String,
    /// Whether it is one of the page's own.
    pub is_sample: bool,
    /// Whether the user has changed it since it got that title.
    pub is_edited: bool,
}

impl LogName {
    /// Returns the name of a user's own log.
    pub fn own(title: String) -> Self {
        Self { title, ..Self::default() }
    }

    /// Returns it as the start of a file's name.
    pub fn stem(&self) -> String {
        let words = self.to_string().replace(".gz", "");
        let words =
            [".csv", ".log", ".jsonl"].iter().fold(words, |words, it| words.replace(it, ""));
        let words = words.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.take(10).collect::<Vec<_>>().join("-").to_lowercase()
    }
}

impl fmt::Display for LogName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.title {
            "" => return f.write_str("Typed log"),
            title if self.is_sample => write!(f, "Sample: {title}")?,
            title => f.write_str(title)?,
        }
        f.write_str(if self.is_edited { ", edited" } else { "" })
    }
}

/// Returns whether an edit put another log in the place of one, and did not just change it.
pub fn is_another_log(old: &str, new: &str) -> bool {
    // Two logs may share their header, and a key changes no more than two lines.
    fn rows(text: &str) -> impl Iterator<Item = &str> {
        text.lines().filter(|line| line.contains(|c: char| c.is_ascii_digit()))
    }
    let same_start = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let same_end = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    let is_keystroke = same_start + same_end + 4 >= old.len().max(new.len());
    !is_keystroke && rows(old).next().is_some() && {
        let kept: HashSet<_> = rows(new).collect();
        rows(old).all(|row| !kept.contains(row))
    }
}

/// The command line's options for reading logs, as the user gave them. Empty means the default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LogOptions {
    /// `--log-format`.
    pub format: String,
    /// `--column`: for an attribute its column, or nothing to leave it empty.
    #[serde(deserialize_with = "columns")]
    pub columns: BTreeMap<String, String>,
    /// The values of `--set`, with commas between them.
    pub set: String,
    /// `--log-pattern`.
    pub log_pattern: String,
    /// `--trusted-proxies`.
    pub trusted_proxies: String,
    /// `--time-unit`.
    pub time_unit: String,
    /// `--duration-unit`.
    pub duration_unit: String,
    /// `--date-order`.
    pub date_order: String,
    /// `--time-zone`.
    pub time_zone: String,
    /// `--sort`.
    pub sort: bool,
    /// `--file-order`.
    pub file_order: bool,
    /// `--skip-bad-rows`.
    pub skip_bad_rows: bool,
}

/// For each flag, the label of the page's control.
pub const CONTROLS: [(&str, &str); 18] = [
    ("--log-format", "Format"),
    ("--column", "Columns"),
    ("--set", "Same in all rows"),
    ("--log-pattern", "Line pattern"),
    ("--trusted-proxies", "Trusted proxies"),
    ("--time-unit", "Unit of times"),
    ("--duration-unit", "Unit of durations"),
    ("--date-order", "Date order"),
    ("--time-zone", "Zone of the log"),
    ("--sort", "Sort by time"),
    ("--file-order", "Keep the file's order"),
    ("--skip-bad-rows", "Skip bad rows"),
    ("--default-plan", "Default plan"),
    ("--where", "Only rows where"),
    ("--exclude", "Leave out rows where"),
    ("--retry", "Clients retry after"),
    ("--by", "Lanes"),
    ("--spare", "Spare"),
];

/// Returns the label of the control that stands for a flag.
pub fn control(flag: &str) -> Option<&'static str> {
    CONTROLS.iter().find(|(known, _)| *known == flag).map(|(_, label)| *label)
}

impl LogOptions {
    /// Lists those that are not the default.
    pub fn changed(&self) -> Vec<String> {
        let texts = [
            ("--log-format", &self.format),
            ("--set", &self.set),
            ("--log-pattern", &self.log_pattern),
            ("--trusted-proxies", &self.trusted_proxies),
            ("--time-unit", &self.time_unit),
            ("--duration-unit", &self.duration_unit),
            ("--date-order", &self.date_order),
            ("--time-zone", &self.time_zone),
        ];
        let switches = [
            ("--sort", self.sort),
            ("--file-order", self.file_order),
            ("--skip-bad-rows", self.skip_bad_rows),
        ];
        let columns = self.columns.iter().map(|(attribute, column)| match column.is_empty() {
            true => format!("{attribute} left empty"),
            false => format!("{attribute} from {column}"),
        });
        let texts = texts.into_iter().filter(|(_, value)| !value.is_empty());
        let texts = texts.filter_map(|(flag, value)| Some(format!("{}: {value}", control(flag)?)));
        let switches = switches.into_iter().filter(|it| it.1).filter_map(|it| control(it.0));
        columns.chain(texts).chain(switches.map(String::from)).collect()
    }
}

/// Version 1 of the stored formats has the columns as text, such as `client=user, time=at`.
fn columns<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    struct MapOrText;

    impl<'de> Visitor<'de> for MapOrText {
        type Value = BTreeMap<String, String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("columns")
        }

        fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Self::Value, M::Error> {
            Deserialize::deserialize(MapAccessDeserializer::new(map))
        }

        fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
            let mut columns = BTreeMap::new();
            for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
                let (attribute, column) = pair.split_once('=').unwrap_or((pair, pair));
                columns.insert(attribute.trim().into(), column.trim().into());
            }
            Ok(columns)
        }
    }

    match from.is_human_readable() {
        true => from.deserialize_any(MapOrText),
        false => from.deserialize_map(MapOrText),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_another_if_it_keeps_no_row() {
        let old = "time,client\n1000,ann\n2000,bob\n";
        assert!(is_another_log(old, "time,client\n7,cyd\n8,dee\n"));
        assert!(is_another_log(old, ""));
        assert!(!is_another_log(old, "time,client\n1000,ann\n2026-03-02T10:00:00Z,someone\n"));
        assert!(!is_another_log("1000,ann", "1000,anna"));
        assert!(!is_another_log("", old));
    }

    #[test]
    fn a_name_says_all_that_sets_a_log_apart() {
        let name = LogName { title: "Peak hours".into(), is_sample: true, is_edited: true };
        assert_eq!(name.to_string(), "Sample: Peak hours, edited");
        assert_eq!(LogName::own("../a b.log".into()).stem(), "a-b");
    }
}
