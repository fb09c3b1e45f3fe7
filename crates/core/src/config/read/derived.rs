//! The `attributes` of a policy.

use alloc::{format, string::String, vec, vec::Vec};
use core::mem;

use super::Reader;
use crate::{
    config::{
        json::{Member, Node, Value},
        vocabulary,
    },
    policy::{Attribute, Condition, Derived, Filter, Piece},
    text::{Quoted, one_of},
};

impl Reader<'_> {
    pub(super) fn derived(&mut self, members: &[Member<'_>]) -> Vec<Derived> {
        let read = |Member { name, name_span, node }: &Member<'_>| {
            let cases = match &node.value {
                Value::List(cases) => cases.iter().map(|it| self.case(it)).collect(),
                _ => vec![self.pieces(node, name).map(|value| (Condition::always(), value))],
            };
            if !self.attributes.derive(name) {
                let cause = format!("the attribute {} already has a meaning here", Quoted(name));
                let hint = "give it another name, or define it above those that read it";
                self.findings.error(name_span.clone(), cause).hint(hint);
            }
            Some(Derived::new(name, cases.into_iter().collect::<Option<_>>()?, &self.attributes))
        };
        members.iter().filter_map(read).collect()
    }

    fn case(&mut self, node: &Node<'_>) -> Option<(Condition, Vec<Piece>)> {
        self.fields(node, "a case of an attribute", vocabulary::CASE, [])?;
        let when = node.get("match").map(|it| self.condition(it, "match"));
        let value = self.pieces(node.get("value")?, "value")?;
        Some((when.unwrap_or(Some(Condition::always()))?, value))
    }

    /// Text with `{attribute}` or `{attribute:filter}` in it, where `{{` is a brace.
    fn pieces(&mut self, node: &Node<'_>, name: &str) -> Option<Vec<Piece>> {
        let written = self.scalar(node, name)?;
        let (mut pieces, mut text, mut rest) = (Vec::new(), String::new(), &*written);
        while let Some((before, after)) = rest.split_once('{') {
            text.push_str(before);
            if let Some(after) = after.strip_prefix('{') {
                text.push('{');
                rest = after;
                continue;
            }
            let Some((inside, after)) = after.split_once('}').filter(|it| !it.0.is_empty()) else {
                let cause = "a `{` must be followed by the name of an attribute and `}`";
                self.findings.error(node.span.clone(), cause).hint("write `{{` for a brace");
                return None;
            };
            pieces.extend((!text.is_empty()).then(|| Piece::Text(mem::take(&mut text).into())));
            pieces.push(self.piece(inside, node)?);
            rest = after;
        }
        text.push_str(rest);
        pieces.extend((!text.is_empty()).then(|| Piece::Text(text.into())));
        Some(pieces)
    }

    fn piece(&mut self, inside: &str, node: &Node<'_>) -> Option<Piece> {
        let (name, filter) = inside.split_once(':').map_or((inside, None), |it| (it.0, Some(it.1)));
        let attribute = self.attributes.read(name);
        self.attributes.tests_address_text |= attribute == Attribute::IP;
        let Some(filter) = filter else { return Some(Piece::Value(attribute, None)) };
        let found = Filter::named(filter);
        if found.is_none() {
            let hint = format!("use {}", one_of(Filter::NAMES));
            let cause = format!("{} is not a filter", Quoted(filter));
            self.findings.error(node.span.clone(), cause).hint(hint);
        }
        Some(Piece::Value(attribute, Some(found?)))
    }
}
