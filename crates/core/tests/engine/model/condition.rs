//! Whether a `match`, a `when` or a `countIf` holds.

use serde_json::Value;

use super::{
    address, entries, one_or_more,
    path::{self, Parameters},
    regex, schedule, spelled,
    view::View,
    whole_number,
};

impl View<'_> {
    /// Whether a `when` holds. Its patterns give no parameters.
    pub(super) fn holds(&self, condition: &Value) -> bool {
        one_or_more(condition).iter().any(|alternative| {
            entries(alternative).all(|(name, entry)| match name {
                "time" => schedule::holds(entry, self.ask.time),
                _ => self.fits(name, entry),
            })
        })
    }

    /// Whether a `countIf` holds, or `None` if that needs an attribute which is empty.
    pub(super) fn holds_if_known(&self, condition: &Value) -> Option<bool> {
        let holds_if_unknowns = |are_true: bool| {
            one_or_more(condition).iter().any(|alternative| {
                entries(alternative).all(|(name, entry)| {
                    let is_known = !self.get(name).is_empty() || self.tests_presence(entry);
                    if is_known { self.fits(name, entry) } else { are_true }
                })
            })
        };
        Some(holds_if_unknowns(true)).filter(|&holds| holds == holds_if_unknowns(false))
    }

    fn tests_presence(&self, entry: &Value) -> bool {
        match (entry.get("not"), entry["list"].as_str()) {
            (Some(inner), _) => self.tests_presence(inner),
            (_, Some(list)) => self.tests_presence(&self.policy["lists"][list]),
            _ => entry == "",
        }
    }

    /// The view with the parameters of the first alternative of a `match` that holds.
    pub(super) fn matching(&self, condition: &Value) -> Option<Self> {
        one_or_more(condition).iter().find_map(|alternative| {
            let parameters = self.parameters_of(&alternative["path"]).unwrap_or_default();
            Some(Self { parameters, ..self.clone() }).filter(|view| view.holds(alternative))
        })
    }

    /// The parameters of the first pattern of an entry that fits, unless it is inside a `not`.
    pub(super) fn parameters_of(&self, entry: &Value) -> Option<Parameters> {
        if let Some(list) = entry["list"].as_str() {
            return self.parameters_of(&self.policy["lists"][list]);
        }
        one_or_more(entry).iter().find_map(|pattern| self.fit(pattern.as_str()?))
    }

    fn fit(&self, pattern: &str) -> Option<Parameters> {
        let are_paths = !pattern.is_empty() && !self.ask.get("path").is_empty();
        are_paths.then(|| path::fit(pattern, &self.reading, self.is_case_sensitive()))?
    }

    fn fits(&self, name: &str, entry: &Value) -> bool {
        let value = self.get(name);
        let any_of =
            |texts, fits: &dyn Fn(String) -> bool| one_or_more(texts).iter().map(spelled).any(fits);
        let Some((test, operand)) = entries(entry).find(|(test, _)| *test != "ignoreCase") else {
            return any_of(entry, &|wanted| self.is(name, &value, &wanted));
        };
        match test {
            "not" => !self.fits(name, operand),
            "list" => self.fits(name, &self.policy["lists"][spelled(operand)]),
            "min" | "max" => whole_number(&value).is_some_and(|number| {
                let [min, max] = ["min", "max"].map(|it| entry[it].as_u64().map(u128::from));
                min.is_none_or(|min| min <= number) && max.is_none_or(|max| number <= max)
            }),
            _ => any_of(operand, &|text| {
                let is_path = name == "path";
                let text = if is_path && test != "regex" { path::decoded(&text) } else { text };
                let [value, text] = [&value, &text].map(|it| match name {
                    _ if entry["ignoreCase"] == true => it.to_lowercase(),
                    "path" if !self.is_case_sensitive() => it.to_ascii_lowercase(),
                    "method" => it.to_ascii_lowercase(),
                    _ => it.clone(),
                });
                match test {
                    "equals" => value == text,
                    "prefix" => value.starts_with(&text),
                    "suffix" => value.ends_with(&text),
                    "contains" => value.contains(&text),
                    _ => regex::has_match(&text, &value),
                }
            }),
        }
    }

    /// Whether an attribute's value fits a plain value.
    fn is(&self, name: &str, value: &str, wanted: &str) -> bool {
        match name {
            "path" if !wanted.is_empty() => self.fit(wanted).is_some(),
            "ip" => address::matches(wanted, value),
            "method" if value == "HEAD" && wanted.eq_ignore_ascii_case("GET") => true,
            "method" => value.eq_ignore_ascii_case(wanted),
            _ => value == wanted,
        }
    }
}
