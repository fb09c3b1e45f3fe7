//! Reads and changes one entry in a JSON policy's text, and keeps every other byte.

use std::ops::Range;

use tokenweir_core::{
    ConfigError,
    driver::json::{self, Member, Node},
};

/// A member of `rules`, `resources` or `clients`.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) section: &'static str,
    pub(crate) name: String,
}

impl Entry {
    /// The entry's value as it is written, comments too.
    pub(crate) fn get<'t>(&self, text: &'t str) -> Result<Option<&'t str>, ConfigError> {
        let root = json::parse(text)?;
        let member = root.member(self.section).and_then(|it| it.node.member(&self.name));
        Ok(member.map(|member| &text[member.node.span.clone()]))
    }

    /// The text with `value` for the entry. `value` must be one JSON value and no more, so that
    /// it cannot reach out of its entry.
    pub(crate) fn put(&self, text: &str, value: &str) -> Result<String, ConfigError> {
        let value = &value[json::parse(value)?.span];
        let root = json::parse(text)?;
        let Some(section) = root.member(self.section) else {
            return self.put(&append(text, &root, self.section, "{}"), value);
        };
        Ok(match section.node.member(&self.name) {
            Some(member) => splice(text, member.node.span.clone(), value),
            None => append(text, &section.node, &self.name, value),
        })
    }

    /// The text without the entry, if it has it.
    pub(crate) fn delete(&self, text: &str) -> Result<Option<String>, ConfigError> {
        let root = json::parse(text)?;
        let members =
            root.member(self.section).and_then(|it| it.node.members()).unwrap_or_default();
        let index = members.iter().position(|member| member.name == self.name);
        Ok(index.map(|index| remove(text, members, index)))
    }
}

/// Adds a last member to an object, in the style of those before it.
fn append(text: &str, object: &Node<'_>, name: &str, value: &str) -> String {
    let member = format!("{}: {value}", serde_json::Value::from(name));
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let close = object.span.end - 1;
    let end = text[..close].trim_end().len();
    let Some(last) = object.members().and_then(<[_]>::last) else {
        let outer = indentation(text, object.span.start);
        return splice(text, end..close, &format!("{line_end}{outer}  {member}{line_end}{outer}"));
    };
    let lead = if text[end..close].contains(['\n', '\r']) {
        format!("{line_end}{}", indentation(text, last.name_span.start))
    } else {
        " ".into()
    };
    if comma_after(text, last).is_some() {
        return splice(text, end..end, &format!("{lead}{member},"));
    }
    let comments = last.node.span.end..end;
    splice(text, comments.clone(), &format!(",{}{lead}{member}", &text[comments]))
}

fn remove(text: &str, members: &[Member<'_>], index: usize) -> String {
    let member = &members[index];
    let Range { mut start, end } = member.name_span.start..member.node.span.end;
    let mut text = text.to_owned();
    if let Some(comma) = comma_after(&text, member) {
        text.remove(comma);
    } else if let Some(comma) = members[..index].last().and_then(|it| comma_after(&text, it)) {
        // The member before becomes the last, and plain JSON has no comma after that.
        text.remove(comma);
        start -= 1;
    }
    let end = start + (end - member.name_span.start);
    let (before, after) = (&text[..start], text[end..].trim_start_matches([' ', '\t']));
    let line_start = before.trim_end_matches([' ', '\t']);
    match after.strip_prefix("\r\n").or(after.strip_prefix('\n')) {
        Some(next_line) if line_start.ends_with('\n') => [line_start, next_line].concat(),
        Some(_) => [line_start, after].concat(),
        None => [before, after].concat(),
    }
}

fn comma_after(text: &str, member: &Member<'_>) -> Option<usize> {
    let rest = json::after_trivia(&text[member.node.span.end..]);
    rest.starts_with(',').then(|| text.len() - rest.len())
}

/// The white space that begins the line with the byte `at`.
fn indentation(text: &str, at: usize) -> &str {
    let line = text[..at].rsplit(['\n', '\r']).next().unwrap_or_default();
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn splice(text: &str, span: Range<usize>, with: &str) -> String {
    [&text[..span.start], with, &text[span.end..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(name: &str) -> Entry {
        Entry { section: "clients", name: name.into() }
    }

    fn policy(clients: &str) -> String {
        format!("{{\"clients\": {clients}}}")
    }

    #[test]
    fn an_entry_is_added_in_the_style_of_the_others_and_deleting_it_undoes_that() {
        for (before, after) in [
            (r#"{ "a": 1 }"#, r#"{ "a": 1, "n": 2 }"#),
            (r#"{ "a": 1, }"#, r#"{ "a": 1, "n": 2, }"#),
            ("{\n\t\"a\": 1\n}", "{\n\t\"a\": 1,\n\t\"n\": 2\n}"),
            ("{\r\n  \"a\": 1,\r\n}", "{\r\n  \"a\": 1,\r\n  \"n\": 2,\r\n}"),
            ("{\n  \"a\": 1 // one, }\n}", "{\n  \"a\": 1, // one, }\n  \"n\": 2\n}"),
            ("{\n  \"a\": 1 /* , */ ,\n}", "{\n  \"a\": 1 /* , */ ,\n  \"n\": 2,\n}"),
            ("{ // none\n}", "{ // none\n  \"n\": 2\n}"),
        ] {
            assert_eq!(client("n").put(&policy(before), "2\n").unwrap(), policy(after));
            assert_eq!(client("n").delete(&policy(after)).unwrap(), Some(policy(before)));
        }
    }

    #[test]
    fn a_missing_section_is_made_and_a_name_is_escaped() {
        let text = client("a\"b").put("{}\n", "{}").unwrap();
        assert_eq!(text, "{\n  \"clients\": {\n    \"a\\\"b\": {}\n  }\n}\n");
        assert_eq!(client("a\"b").get(&text).unwrap(), Some("{}"));
    }

    #[test]
    fn the_comments_around_an_entry_outlive_it() {
        let text = policy("{\n  // first\n  \"a\": 1, // one\n  \"b\": 2\n}");
        assert_eq!(client("a").put(&text, "7").unwrap(), text.replace('1', "7"));
        let deleted = client("a").delete(&text).unwrap();
        assert_eq!(deleted, Some(policy("{\n  // first\n  // one\n  \"b\": 2\n}")));
        assert_eq!(client("c").delete(&text).unwrap(), None);
    }

    #[test]
    fn a_value_cannot_reach_out_of_its_entry() {
        assert!(client("a").put("{}", r#"{}, "b": {}"#).is_err());
        assert_eq!(
            client("a").put(&policy(r#"{"a": 1}"#), "2 // }").unwrap(),
            policy(r#"{"a": 2}"#)
        );
    }
}
