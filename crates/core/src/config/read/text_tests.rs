//! The five tests on text: `equals`, `prefix`, `suffix`, `contains` and `regex`.

use alloc::{format, string::String, vec::Vec};

use smol_str::{SmolStr, StrExt, ToSmolStr};

use super::{
    Reader,
    conditions::Place,
    plain_values::{sorted, test_meant_by},
};
use crate::{
    config::json::Node,
    limits::{MAX_COMPILED_REGEX_BYTES, MAX_REGEX_BYTES, MAX_REGEX_BYTES_OF_A_POLICY},
    policy::{Attribute, Comparison, RegexError, Regexes, Search, Test, address, as_read},
    text::Quoted,
};

impl Reader<'_> {
    pub(super) fn text_test(
        &mut self,
        operand: &Node<'_>,
        comparison: Comparison,
        ignores_case: bool,
        place: Place<'_>,
    ) -> Option<Test> {
        let (attribute, values) = (place.attribute, self.values(operand, place));
        if attribute == Attribute::IP {
            (self.attributes.tests_addresses, self.attributes.tests_address_text) = (true, true);
        }
        let folds_by_itself = attribute == Attribute::METHOD
            || attribute == Attribute::PATH && self.ignores_path_case;
        for (text, node) in &values {
            let doubt = match comparison {
                Comparison::Regex => doubt_about_regex(text, attribute),
                _ => doubt_about(text, comparison, attribute),
            };
            if let Some((cause, hint)) = doubt {
                self.findings
                    .warn(node.span.clone(), format!("{} {cause}", Quoted(text)))
                    .hint(hint);
            }
        }
        if comparison == Comparison::Regex {
            return self.regexes(&values, ignores_case || folds_by_itself, operand).map(Test::Text);
        }
        let spelt = |(text, _): (SmolStr, _)| match attribute {
            Attribute::PATH => as_read(&text, self.ignores_path_case).into(),
            Attribute::METHOD => text.to_ascii_uppercase_smolstr(),
            Attribute::IP | Attribute::CLIENT if comparison == Comparison::Equals => {
                address::parse_v6(&text).map_or(text, |address| address.to_smolstr())
            }
            _ => text,
        };
        let mut texts = sorted(values.into_iter().map(spelt).collect());
        if comparison == Comparison::Contains {
            // These add nothing, and very many of them make the search slow to build.
            texts.dedup_by(|longer, shorter| longer.starts_with(&**shorter));
        }
        if comparison == Comparison::Equals && !ignores_case {
            return Some(Test::OneOf(texts));
        }
        let search = Search::new(comparison, ignores_case, texts);
        search
            .map_err(|error| self.findings.error(operand.span.clone(), error.cause))
            .ok()
            .map(Test::Text)
    }

    fn regexes(
        &mut self,
        values: &[(SmolStr, &Node<'_>)],
        ignores_case: bool,
        operand: &Node<'_>,
    ) -> Option<Search> {
        if let Some((_, node)) = values.iter().find(|(text, _)| text.len() > MAX_REGEX_BYTES) {
            let cause =
                format!("the regex is longer than the limit of {} KiB", MAX_REGEX_BYTES >> 10);
            self.findings.error(node.span.clone(), cause).hint("give `contains` a list of texts");
            return None;
        }
        if self.regex_bytes > MAX_REGEX_BYTES_OF_A_POLICY {
            return None;
        }
        let texts: Vec<_> = values.iter().map(|(text, _)| text.clone()).collect();
        let least = Regexes::least_bytes(&texts, ignores_case).min(MAX_COMPILED_REGEX_BYTES);
        let search = Search::new(Comparison::Regex, ignores_case, texts);
        let compiled = search.as_ref().map_or_else(RegexError::bytes, Search::regex_bytes);
        self.regex_bytes += compiled.max(least);
        let search = search.map_err(|error| self.report_regex(&error, values, operand)).ok();
        if self.regex_bytes > MAX_REGEX_BYTES_OF_A_POLICY {
            let limit = MAX_REGEX_BYTES_OF_A_POLICY >> 20;
            let cause =
                format!("the regexes up to here compile to more than the limit of {limit} MiB");
            self.findings.error(operand.span.clone(), cause).hint(SMALLER_REGEXES);
        }
        search
    }

    fn report_regex(
        &mut self,
        error: &RegexError,
        values: &[(SmolStr, &Node<'_>)],
        operand: &Node<'_>,
    ) {
        let Some((text, node)) = values.iter().find(|(text, _)| Some(text) == error.regex.as_ref())
        else {
            let cause = format!("the regex is too large: {}", error.cause);
            return self.findings.error(operand.span.clone(), cause).hint(SMALLER_REGEXES);
        };
        let cause = format!("the regex {} does not compile: {}", Quoted(text), error.cause);
        let says = |words: &str| error.cause.contains(words);
        let hint = if says("look-around") {
            "put the test in a `not`, or give the exception an earlier resource in a `group`".into()
        } else if says("backreferences") {
            "write out the texts that it should match".into()
        } else if let Some(hint) = test_meant_by(text).filter(|_| text.starts_with('*')) {
            hint
        } else if ["unclosed", "unopened", "missing expression", "decimal"].into_iter().any(says) {
            "to match a sign itself, put `\\\\` before it, as in `\\\\(`".into()
        } else {
            "the syntax is that of Rust's `regex`: https://docs.rs/regex/latest/regex/#syntax"
                .into()
        };
        self.findings.error(node.span.clone(), cause).hint(hint);
    }
}

const SMALLER_REGEXES: &str =
    "use smaller counts in `{ }`, `[0-9a-z_]` for `\\\\w`, and `.` for `[\\\\s\\\\S]`";

/// Why a regex probably does not match what was meant, and the fix.
fn doubt_about_regex(regex: &str, attribute: Attribute) -> Option<(&'static str, String)> {
    let is_path = attribute == Attribute::PATH;
    let start = regex.strip_prefix('^').filter(|it| !it.contains(['|', '?', '*', '{']));
    if regex.contains('\u{8}') {
        let hint = "write `\\\\b` for the edge of a word";
        Some(("has a backspace, which is what `\\b` means in JSON", hint.into()))
    } else if !is_path && regex.len() > 3 && regex.starts_with('/') && regex.ends_with("/i") {
        let hint = "remove them and the `i`, and add `\"ignoreCase\": true`";
        Some(("has slashes around it, which match only themselves", hint.into()))
    } else if is_path && start.is_some_and(|it| it.starts_with(char::is_alphanumeric)) {
        Some(("never fits, since a path begins with `/`", "begin it with `^/`".into()))
    } else {
        None
    }
}

/// Why a text probably does not match what was meant, and the fix.
fn doubt_about(
    text: &str,
    comparison: Comparison,
    attribute: Attribute,
) -> Option<(&'static str, String)> {
    use Comparison::{Equals, Prefix, Suffix};
    let is_path = attribute == Attribute::PATH;
    let (at_start, at_end) =
        (matches!(comparison, Equals | Prefix), matches!(comparison, Equals | Suffix));
    Some(
        if comparison != Equals
            && text.contains(char::is_alphanumeric)
            && (text.starts_with('*') || text.ends_with('*'))
        {
            ("has a `*`, which is no wildcard here", "remove the `*`".into())
        } else if comparison != Equals && text.is_empty() {
            (
                "is empty, so every request fits it",
                "remove it, or write `{\"not\": \"\"}` for any value".into(),
            )
        } else if is_path && text.contains('?') {
            (
                "has a `?`, and a path is tested without its query",
                "test another attribute for the query".into(),
            )
        } else if is_path && at_start && !text.is_empty() && !text.starts_with('/') {
            (
                "never fits, since a path begins with `/`",
                format!("write {}", Quoted(&format!("/{text}"))),
            )
        } else if is_path && at_end && text.len() > 1 && text.ends_with('/') {
            ("never fits, since a path loses the `/` at its end", "remove that `/`".into())
        } else if is_path && text.contains("//") {
            ("never fits, since a path loses its doubled slashes", "write one `/`".into())
        } else if is_path && text.contains('{') {
            ("is no pattern inside a test", "give the pattern as a plain value".into())
        } else if attribute == Attribute::IP && text.contains('/') {
            ("is no block inside a test on text", "give the block as a plain value".into())
        } else {
            return None;
        },
    )
}
