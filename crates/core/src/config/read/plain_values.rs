//! An entry of a condition that is a value, or a list of them.

use alloc::{format, string::String, vec::Vec};

use smol_str::{SmolStr, StrExt, ToSmolStr};

use super::{Reader, conditions::Place, outcomes::statuses_meant_by};
use crate::{
    compact_sort::CompactSort,
    config::json::{Node, Value},
    policy::{Attribute, AttributeTable, Networks, Pattern, Patterns, Test, address},
    text::Quoted,
};

impl Reader<'_> {
    pub(super) fn plain_values(&mut self, node: &Node<'_>, place: Place<'_>) -> Test {
        let values = self.values(node, place);
        match place.attribute {
            Attribute::PATH => Test::Path(self.patterns(&values, place)),
            Attribute::IP => self.addresses(values),
            attribute => {
                for (value, node) in &values {
                    let is_list = attribute == Attribute::METHOD && value.contains([',', '|', ' ']);
                    let as_list =
                        is_list.then(|| "write a list, like `[\"GET\", \"POST\"]`".into());
                    let of_status = (place.name == "status").then(|| statuses_meant_by(value));
                    if let Some(hint) =
                        as_list.or(of_status.flatten()).or_else(|| test_meant_by(value))
                    {
                        let cause =
                            format!("{} is no pattern, and matches only itself", Quoted(value));
                        self.findings.warn(node.span.clone(), cause).hint(hint);
                    }
                }
                let values = values.into_iter().flat_map(|(value, _)| spellings(attribute, value));
                Test::OneOf(sorted(values.collect()))
            }
        }
    }

    /// Each value as text, with its node.
    pub(super) fn values<'n, 'a>(
        &mut self,
        node: &'n Node<'a>,
        Place { name, lists_deep, .. }: Place<'_>,
    ) -> Vec<(SmolStr, &'n Node<'a>)> {
        // A named list may well be empty for a while, as when nobody is blocked.
        let is_empty_list =
            lists_deep > 0 && matches!(&node.value, Value::List(it) if it.is_empty());
        let nodes = if is_empty_list { &[] } else { self.one_or_more(node, name) };
        let value = |node: &'n Node<'a>| {
            if node.members().is_some() {
                let cause = format!("the values for {} cannot hold a test", Quoted(name));
                let hint = "for one of several tests, make the whole condition a list";
                self.findings.error(node.span.clone(), cause).hint(hint);
                return None;
            }
            Some((self.scalar(node, name)?, node))
        };
        nodes.iter().filter_map(value).collect()
    }

    fn patterns(&mut self, values: &[(SmolStr, &Node<'_>)], place: Place<'_>) -> Patterns {
        let (mut patterns, mut unused) =
            (Vec::new(), place.gives_no_parameters.then(AttributeTable::default));
        for (text, node) in values.iter().filter(|(text, _)| !text.is_empty()) {
            let attributes = unused.as_mut().unwrap_or(&mut self.attributes);
            match Pattern::parse(text, self.ignores_path_case, attributes) {
                Ok(pattern) if place.gives_no_parameters => {
                    patterns.push(pattern.without_parameters())
                }
                Ok(pattern) => patterns.push(pattern),
                Err(cause) => {
                    self.findings.error(node.span.clone(), cause).hint_with(|| test_meant_by(text));
                    continue;
                }
            }
            let is_wildcard =
                |it: &&str| it.starts_with(':') || it.contains('*') && !it.starts_with('{');
            if let Some(wildcard) = text.split('/').find(is_wildcard) {
                let cause = format!("{} is no wildcard, and matches only itself", Quoted(wildcard));
                let parameters = "write `{name}` for one segment, or `{*name}` for any number";
                let hint = match wildcard.trim_matches('*') {
                    part if part.is_empty() || part.starts_with(':') => None,
                    // A test on the last segment alone would also fit outside any folder before it.
                    _ if wildcard.starts_with('*') && text[1..] == *wildcard => {
                        test_meant_by(wildcard)
                    }
                    _ => test_meant_by(text),
                };
                self.findings
                    .warn(node.span.clone(), cause)
                    .hint(hint.unwrap_or(parameters.into()));
            }
        }
        Patterns::new(patterns, values.iter().any(|(text, _)| text.is_empty()))
    }

    fn addresses(&mut self, values: Vec<(SmolStr, &Node<'_>)>) -> Test {
        self.attributes.tests_addresses = true;
        let (mut networks, mut host_names) = (Vec::new(), Vec::new());
        for (text, node) in values {
            let is_numeric = text.contains('.') && !text.contains(char::is_alphabetic);
            match address::parse_network(&text) {
                Some(network) => networks.push(network),
                None if is_numeric || text.contains(['/', ':', '*']) => {
                    let cause = format!("{} is not an address or a CIDR block", Quoted(&text));
                    let hint = "write it like `192.0.2.0/24` or `2001:db8::/32`";
                    self.findings.error(node.span.clone(), cause).hint(hint);
                }
                None => {
                    if let Some(hint) = self.lists.test_of(text.trim_start_matches(['@', '$'])) {
                        let cause = format!("{} is a host name here, and no list", Quoted(&text));
                        self.findings.warn(node.span.clone(), cause).hint(format!("write {hint}"));
                    }
                    host_names.push(text);
                }
            }
        }
        Test::Address(Networks::new(networks), sorted(host_names))
    }
}

/// The fix for a value that looks like a shell's pattern or a regex, if it does.
pub(super) fn test_meant_by(value: &str) -> Option<String> {
    let inner = value.trim_matches('*');
    let (test, text) = match (value.starts_with('*'), value.ends_with('*')) {
        _ if value.starts_with('^')
            || inner.contains(".*")
            || value.ends_with(".*") && value.starts_with('.') =>
        {
            ("regex", value)
        }
        (true, _) if inner.is_empty() => ("not", ""),
        _ if value.len() > 1 && value.starts_with('!') && !value.contains('*') => {
            ("not", &value[1..])
        }
        // This is what an `Accept` header really says.
        _ if value == "*/*" => return None,
        _ if inner.contains('*') => {
            return Some("write it as a `regex`, with `.*` for any text".into());
        }
        (true, true) => ("contains", inner),
        (true, false) => ("suffix", inner),
        (false, true) => ("prefix", inner),
        (false, false) => return None,
    };
    Some(format!("write {}", Quoted(&format!("{{\"{test}\": {}}}", Node::text(text)))))
}

/// The values of a request's attribute that `value` in a condition stands for.
fn spellings(attribute: Attribute, value: SmolStr) -> impl Iterator<Item = SmolStr> {
    let (value, other) = match attribute {
        Attribute::METHOD => {
            let method = value.to_ascii_uppercase_smolstr();
            // Servers answer HEAD by their GET route.
            let head = (method == "GET").then(|| "HEAD".into());
            (method, head)
        }
        Attribute::CLIENT => {
            let canonical = address::parse_v6(&value).map(|address| address.to_smolstr());
            (value, canonical)
        }
        _ => (value, None),
    };
    [value].into_iter().chain(other)
}

pub(super) fn sorted(mut values: Vec<SmolStr>) -> Vec<SmolStr> {
    values.compact_sort();
    values.dedup();
    values
}
