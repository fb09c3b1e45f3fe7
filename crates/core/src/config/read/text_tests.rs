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
    limits::{MAX_REGEX_BYTES, MAX_REGEX_BYTES_OF_A_POLICY},
    policy::{Attribute, Comparison, RegexError, Search, Test, address, as_read},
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
        if comparison == Comparison::Regex {
            return self.regexes(&values, ignores_case || folds_by_itself, operand).map(Test::Text);
        }
        for (text, node) in &values {
            if let Some((cause, hint)) = doubt_about(text, comparison, attribute) {
                self.findings
                    .warn(node.span.clone(), format!("{} {cause}", Quoted(text)))
                    .hint(hint);
            }
        }
        let spelt = |(text, _): (SmolStr, _)| match attribute {
            Attribute::PATH => as_read(&text, self.ignores_path_case).into(),
            Attribute::METHOD => text.to_ascii_uppercase_smolstr(),
            Attribute::IP | Attribute::CLIENT if comparison == Comparison::Equals => {
                address::parse_v6(&text).map_or(text, |address| address.to_smolstr())
            }
            _ => text,
        };
        let texts = values.into_iter().map(spelt).collect();
        if comparison == Comparison::Equals && !ignores_case {
            return Some(Test::OneOf(sorted(texts)));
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
        for (text, node) in values.iter().filter(|(text, _)| text.contains('\u{8}')) {
            let cause =
                format!("{} has a backspace, which is what `\\b` means in JSON", Quoted(text));
            self.findings
                .warn(node.span.clone(), cause)
                .hint("write `\\\\b` for the edge of a word");
        }
        let texts: Vec<_> = values.iter().map(|(text, _)| text.clone()).collect();
        let search = Search::new(Comparison::Regex, ignores_case, texts);
        self.regex_bytes += search.as_ref().map_or_else(RegexError::bytes, Search::regex_bytes);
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
        let hint = if error.cause.contains("look-around") {
            "put the test in a `not`, or give the exception an earlier resource in a `group`".into()
        } else if error.cause.contains("backreferences") {
            "write out the texts that it should match".into()
        } else {
            let escaping = "to match a sign itself, put `\\\\` before it, as in `\\\\(`";
            test_meant_by(text).filter(|_| text.starts_with('*')).unwrap_or(escaping.into())
        };
        self.findings.error(node.span.clone(), cause).hint(hint);
    }
}

const SMALLER_REGEXES: &str =
    "use smaller counts in `{ }`, and `[0-9a-z_]` where `\\\\w` is not needed";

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
        if comparison != Equals && text.len() > 1 && (text.starts_with('*') || text.ends_with('*'))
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
        } else if is_path && text.contains('{') {
            ("is no pattern inside a test", "give the pattern as a plain value".into())
        } else if attribute == Attribute::IP && text.contains('/') {
            ("is no block inside a test on text", "give the block as a plain value".into())
        } else {
            return None;
        },
    )
}
