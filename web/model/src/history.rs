//! Work that is not on screen: that which was replaced, and that of other tabs.

use serde::{Deserialize, Serialize};

use crate::stored::Stored;
use crate::words::counted;
use crate::work::Work;

/// How many replaced works are kept.
const MAX_EARLIER: usize = 30;

/// How much of a config tells it from others.
const MAX_EXCERPT_BYTES: usize = 70;

/// Replaced work, the newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History(Vec<Earlier>);

/// Some work as it was at one time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Earlier {
    /// That time, in milliseconds since the epoch.
    pub replaced_at: f64,
    /// What came next, such as "a sample". It is empty for a tab's present work.
    #[serde(default)]
    pub replaced_by: String,
    /// The work.
    pub work: Work,
}

impl History {
    /// Returns the entries, the newest first.
    pub fn entries(&self) -> &[Earlier] {
        &self.0
    }

    /// Keeps an entry. An untouched sample is left out, so that browsing the samples never pushes
    /// the user's own work off the end.
    pub fn keep(&mut self, entry: Earlier) {
        if !entry.work.is_sample() {
            self.0.retain(|earlier| !earlier.work.has_same_inputs(&entry.work));
            self.0.insert(0, entry);
            self.0.truncate(MAX_EARLIER);
        }
    }

    /// Takes out the oldest entry, to make room.
    pub fn shrink(&mut self) -> Option<Earlier> {
        self.0.pop()
    }
}

impl Stored for History {
    fn upgrade_from_v1(&mut self) {
        self.0.iter_mut().for_each(|earlier| earlier.work.upgrade_from_v1());
    }
}

impl Stored for Earlier {}

impl Earlier {
    /// Says what it holds, with the first line of its config that `present` does not have.
    pub fn description(&self, present: &Work) -> String {
        let Work { config, log, log_name, .. } = &self.work;
        let lines = |text: &str| counted(text.lines().count() as u64, "line");
        let log = match log {
            crate::log::Log::Text(text) if log_name.title.is_empty() => {
                format!("a log of {}", lines(text))
            }
            _ => log_name.to_string(),
        };
        let known: std::collections::HashSet<_> = present.config.lines().collect();
        let own = config.lines().find(|it| !known.contains(it) && it.contains(char::is_numeric));
        let excerpt = own.map(|line| {
            let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
            format!(". It has {}", &line[..line.floor_char_boundary(MAX_EXCERPT_BYTES)])
        });
        format!("{} of limits, with {log}{}", lines(config), excerpt.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::SAMPLES;

    fn entry(replaced_at: f64, work: Work) -> Earlier {
        Earlier { replaced_at, replaced_by: "a sample".into(), work }
    }

    fn config(text: &str) -> Work {
        Work { config: text.into(), ..Work::default() }
    }

    #[test]
    fn browsing_samples_never_pushes_out_own_work() {
        let mut history = History::default();
        [0.0, 1.0].into_iter().for_each(|time| history.keep(entry(time, config("# mine"))));
        for sample in SAMPLES.iter().cycle().take(2 * MAX_EARLIER) {
            history.keep(entry(2.0, sample.work()));
        }
        assert_eq!(history.entries(), [entry(1.0, config("# mine"))]);
    }

    #[test]
    fn an_entry_shows_how_it_differs() {
        let earlier = entry(0.0, config("plan=a capacity=1\nplan=b   capacity=2"));
        assert_eq!(
            earlier.description(&config("plan=a capacity=1\nplan=b capacity=3")),
            "2 lines of limits, with a log of 0 lines. It has plan=b capacity=2"
        );
    }
}
