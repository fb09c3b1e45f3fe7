//! Everything that the user has made: the texts, the options and the view.
//!
//! These types are stored in browsers and in links, so every earlier form of them must still be read.

use serde::{Deserialize, Serialize};

use crate::log::{Log, LogName, LogOptions};
use crate::protocol::{Filter, TuneQuery};
use crate::samples::SAMPLES;
use crate::span::Span;

/// The state of the playground.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Work {
    /// The config's text.
    pub config: String,
    /// The plan for clients that the config does not list, or empty.
    pub default_plan: String,
    /// A config to compare it with.
    pub pinned: Option<String>,
    /// The default plan that was pinned with it.
    pub pinned_plan: String,
    /// The log.
    pub log: Log,
    /// What that is called.
    pub log_name: LogName,
    /// How the log is read.
    pub options: LogOptions,
    /// How it is replayed.
    pub scenario: Scenario,
    /// What is on screen.
    pub view: View,
}

/// Which rows a result is about, and how their clients react. Empty means the default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scenario {
    /// `--where`.
    pub only: String,
    /// `--exclude`.
    pub exclude: String,
    /// `--retry`.
    pub retry: String,
}

impl Scenario {
    /// Lists what is not the default.
    pub fn changed(&self) -> Vec<String> {
        let parts = [("only", &self.only), ("without", &self.exclude), ("retries", &self.retry)];
        let given = parts.into_iter().filter(|(_, text)| !text.is_empty());
        given.map(|(word, text)| format!("{word} {text}")).collect()
    }
}

/// What is on screen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct View {
    /// The times zoomed to, or `None` for the whole log.
    pub zoom: Option<Span>,
    /// The chosen client, or `None` for the most throttled one.
    pub client: Option<String>,
    /// The chosen decision, by its position in the log.
    pub row: Option<usize>,
    /// The table's filter.
    pub filter: Filter,
    /// Whether the table also lists decisions outside the zoom.
    pub all_times: bool,
    /// The open panel.
    pub tab: Tab,
    /// What has a lane for each of its values, or empty for the client.
    pub lanes: String,
    /// What is chosen under Tune.
    pub tune: TuneQuery,
    /// The zone in which times are shown, or empty for UTC.
    pub zone: String,
    /// Whether the log is shown by itself, in place of its replay.
    pub inspects: bool,
}

impl View {
    /// Leaves no id in the view but `shown`, the chosen client's shortened one. The others may have
    /// been typed, or kept from before ids were shortened, and so be whole.
    pub fn keep_only_id(&mut self, shown: Option<String>) {
        if shown.as_ref() != Some(&self.filter.client) {
            self.filter.client.clear();
        }
        self.client = self.client.take().and(shown);
    }

    /// Returns the part of it that says nothing of any log.
    #[must_use]
    pub fn without_log(self) -> Self {
        Self { tab: self.tab, tune: self.tune, zone: self.zone, ..Self::default() }
    }
}

/// A panel under the charts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Tab {
    /// The table and the explanation.
    #[default]
    Decisions,
    /// The sliders and the comparison.
    WhatIf,
    /// The curves of limits that fit.
    Tune,
}

impl Work {
    /// Returns whether the two differ in nothing but their view.
    pub fn has_same_inputs(&self, other: &Self) -> bool {
        (&self.config, &self.default_plan, &self.pinned, &self.pinned_plan)
            == (&other.config, &other.default_plan, &other.pinned, &other.pinned_plan)
            && (&self.log, &self.options, &self.scenario)
                == (&other.log, &other.options, &other.scenario)
    }

    /// Returns whether it is a sample as it came.
    pub fn is_sample(&self) -> bool {
        let mut samples = SAMPLES.iter().filter(|sample| sample.config == self.config);
        samples.any(|sample| sample.work().has_same_inputs(self))
    }

    /// Returns whether the user has brought a log.
    pub fn has_own_log(&self) -> bool {
        !self.log.is_blank() && (!self.log_name.is_sample || self.log_name.is_edited)
    }

    /// Returns it with another log. What was chosen for the last one or in it would be wrong for
    /// this one, unless that is the same file again.
    #[must_use]
    pub fn with_log(mut self, log: Log, log_name: LogName) -> Self {
        let is_same_file = !log_name.title.is_empty() && log_name.title == self.log_name.title;
        if self.has_own_log() && !is_same_file {
            self.options = LogOptions::default();
            self.scenario = Scenario { retry: self.scenario.retry, ..Scenario::default() };
        }
        let view = View { inspects: self.view.inspects, ..self.view.without_log() };
        Self { log, log_name, view, ..self }
    }

    /// Takes back the step from `before` to `after`, and leaves alone all that it did not change.
    #[must_use]
    pub fn undone(mut self, before: &Self, after: &Self) -> Self {
        macro_rules! restore {
            ($([$($part:ident),+]),+) => {$(
                if $(before.$part != after.$part)||+ {
                    $(self.$part.clone_from(&before.$part);)+
                }
            )+};
        }
        restore!([config], [default_plan], [pinned, pinned_plan]);
        restore!([log, log_name], [options], [scenario], [view]);
        self
    }

    /// Fills in what version 1 of the stored formats did not have.
    pub(crate) fn upgrade_from_v1(&mut self) {
        if self.pinned.is_some() {
            self.pinned_plan.clone_from(&self.default_plan);
        }
        let sample = SAMPLES.iter().map(|sample| sample.work()).find(|it| it.log == self.log);
        self.log_name = match (self.log.file(), sample) {
            (Some(file), _) => LogName::own(file.name()),
            (None, sample) => sample.map(|it| it.log_name).unwrap_or_default(),
        };
    }
}

/// Returns whether the user has brought a config, which is not blank or a sample's.
pub fn is_own_config(config: &str) -> bool {
    !config.trim().is_empty() && SAMPLES.iter().all(|sample| sample.config != config)
}

/// Returns `text` as a text area holds it, so that places in the one are places in the other.
pub fn as_edited(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own(title: &str) -> Work {
        let options = LogOptions { date_order: "dmy".into(), ..LogOptions::default() };
        Work { options, ..Work::default() }.with_log(Log::Text(title.into()), name(title))
    }

    fn name(title: &str) -> LogName {
        LogName::own(title.into())
    }

    #[test]
    fn options_stay_with_their_file() {
        let order = |title| own("a").with_log(Log::default(), name(title)).options.date_order;
        assert_eq!([order("a"), order("b")], ["dmy", ""]);
    }

    #[test]
    fn an_undo_keeps_what_was_done_since() {
        let (before, config) = (own("a"), String::from("# since"));
        let after = before.clone().with_log(Log::Text("b".into()), name("b"));
        let now = Work { config: config.clone(), ..after.clone() };
        assert_eq!(now.undone(&before, &after), Work { config, ..before });
    }
}
