//! Writes the parts of a policy.

use crate::model::Pcre;

/// An attribute, and the JSON of its test.
pub(super) type Entry = (String, String);

/// Entries that must all hold.
pub(super) type Clause = Vec<Entry>;

/// A case of a derived attribute: when it holds, and the template of its value.
pub(super) type Case = (Clause, String);

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(super) fn list<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", Vec::from_iter(texts.into_iter().map(|it| quoted(it.as_ref()))).join(", "))
}

/// One text as it is, and several as a list.
pub(super) fn texts<T: AsRef<str>>(texts: &[T]) -> String {
    if let [only] = texts { quoted(only.as_ref()) } else { list(texts) }
}

pub(super) fn entry(attribute: &str, test: impl Into<String>) -> Entry {
    (attribute.to_owned(), test.into())
}

/// A test on text, such as `prefix`.
pub(super) fn test<T: AsRef<str>>(name: &str, values: &[T], ignores_case: bool) -> String {
    let flag = if ignores_case { r#", "ignoreCase": true"# } else { "" };
    format!(r#"{{ "{name}": {}{flag} }}"#, texts(values))
}

pub(super) fn regex(regex: &Pcre) -> String {
    test("regex", &[&regex.text], regex.ignores_case)
}

pub(super) fn not(test: &str) -> String {
    format!(r#"{{ "not": {test} }}"#)
}

pub(super) fn clause(entries: &[Entry]) -> String {
    let entries: Vec<_> =
        entries.iter().map(|(name, test)| format!("{}: {test}", quoted(name))).collect();
    if entries.is_empty() { "{}".into() } else { format!("{{ {} }}", entries.join(", ")) }
}

/// Text that stands for itself in a template.
pub(super) fn literal(text: &str) -> String {
    text.replace('{', "{{")
}

pub(super) fn cases(cases: &[Case]) -> String {
    let case = |(when, value): &Case| match &when[..] {
        [] => format!(r#"{{ "value": {} }}"#, quoted(value)),
        when => format!(r#"{{ "match": {}, "value": {} }}"#, clause(when), quoted(value)),
    };
    match cases {
        [(when, value)] if when.is_empty() => quoted(value),
        _ => lines(cases.iter().map(case), ['[', ']'], 2),
    }
}

/// An object with a line for each member, which stands `depth` levels deep.
pub(super) fn object(members: &[Entry], depth: usize) -> String {
    lines(
        members.iter().map(|(name, value)| format!("{}: {value}", quoted(name))),
        ['{', '}'],
        depth,
    )
}

pub(super) fn lines(
    items: impl Iterator<Item = String>,
    [open, close]: [char; 2],
    depth: usize,
) -> String {
    let indent = "  ".repeat(depth);
    let items: Vec<_> = items.map(|item| format!("\n{indent}  {item}")).collect();
    format!("{open}{}\n{indent}{close}", items.join(","))
}
