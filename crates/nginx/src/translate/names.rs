//! The order in which nginx tries the names of servers, and the lines of a `map`.

use std::{cmp::Reverse, collections::BTreeMap};

use super::json;
use crate::model::Pcre;

/// Regexes that lead to one value are joined in lists of this many, which stay within a policy's limit.
const MOST_JOINED: usize = 200;

/// Names, each with what it leads to.
#[derive(Default)]
pub(super) struct Names<T> {
    exact: BTreeMap<String, T>,
    /// Wildcards at the start come before those at the end, and the longest first.
    wildcards: BTreeMap<(bool, Reverse<usize>, String), T>,
    regexes: Vec<(Pcre, T)>,
}

impl<T: Clone + Ord> Names<T> {
    /// Returns what the name leads to, which is that of its first mention.
    pub(super) fn add(&mut self, name: &str, has_wildcards: bool, value: T) -> T {
        let name = name.to_ascii_lowercase();
        let (is_prefix, part) = match name.strip_prefix('.') {
            _ if !has_wildcards => (false, ""),
            Some(domain) => {
                self.add(domain, false, value.clone());
                (false, &*name)
            }
            None if name.starts_with("*.") => (false, &name[1..]),
            None if name.ends_with(".*") => (true, &name[..name.len() - 1]),
            None => (false, ""),
        };
        match part {
            "" => self.exact.entry(name).or_insert(value).clone(),
            _ => self
                .wildcards
                .entry((is_prefix, Reverse(part.len()), part.into()))
                .or_insert(value)
                .clone(),
        }
    }

    pub(super) fn add_regex(&mut self, regex: Pcre, value: T) {
        self.regexes.push((regex, value));
    }

    /// Tests of which the first that holds counts. Those at the end that lead to `default` are left out.
    pub(super) fn tests(&self, default: &T, ignores_case: bool) -> Vec<(String, T)> {
        let mut by_value = BTreeMap::<_, Vec<&str>>::new();
        self.exact.iter().for_each(|(name, value)| by_value.entry(value).or_default().push(name));
        // nginx tries no regex on an empty text.
        if !self.exact.contains_key("") && self.regexes.iter().any(|it| it.0.may_match_empty) {
            by_value.entry(default).or_default().push("");
        }
        let exact = by_value
            .into_iter()
            .map(|(value, names)| (json::test("equals", &names, ignores_case), value.clone()));
        let mut tests: Vec<_> = exact.collect();
        tests.sort_by_key(|it| it.1 == *default);
        tests.extend(self.wildcards.iter().map(|((is_prefix, _, part), value)| {
            (
                json::test(if *is_prefix { "prefix" } else { "suffix" }, &[part], ignores_case),
                value.clone(),
            )
        }));
        let runs = self.regexes.chunk_by(|a, b| a.1 == b.1 && a.0.ignores_case == b.0.ignores_case);
        tests.extend(runs.flat_map(|run| run.chunks(MOST_JOINED)).map(|run| {
            let texts: Vec<_> = run.iter().map(|it| &it.0.text).collect();
            (json::test("regex", &texts, run[0].0.ignores_case), run[0].1.clone())
        }));
        while tests.pop_if(|it| it.1 == *default).is_some() {}
        tests
    }
}
