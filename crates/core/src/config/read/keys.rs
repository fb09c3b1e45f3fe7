//! A rule's `key`.

use alloc::{format, vec, vec::Vec};

use hashbrown::HashSet;
use smol_str::SmolStr;

use super::Reader;
use crate::{
    config::{json::Node, vocabulary},
    policy::{Attribute, KeyPart, address::PrefixLengths},
    text::Quoted,
};

impl Reader<'_> {
    /// The name of each attribute, and how it is keyed.
    pub(super) fn key(&mut self, rule: &Node<'_>) -> (Vec<SmolStr>, Vec<KeyPart>) {
        let Some(node) = rule.get("key") else {
            return (vec!["client".into()], vec![KeyPart::plain(self.attributes.read("client"))]);
        };
        let (items, mut seen) = (self.list(node, "key").unwrap_or_default(), HashSet::new());
        let mut read = |item: &Node<'_>| {
            let (name, part) = self.key_part(item)?;
            if !seen.insert(part.attribute) {
                self.findings.error(item.span.clone(), format!("{} is given twice", Quoted(&name)));
            }
            let effect =
                "is empty in requests with no attribute of that name, so they share one state";
            self.warn_if_misspelt(&name, &item.span, effect);
            self.warn_if_status(&name, &item.span);
            Some((name, part))
        };
        items.iter().filter_map(&mut read).unzip()
    }

    fn key_part(&mut self, node: &Node<'_>) -> Option<(SmolStr, KeyPart)> {
        if node.members().is_none() {
            let name = self.name(node, "key", "a list of names")?;
            return Some((name.into(), KeyPart::plain(self.attributes.read(name))));
        }
        self.fields(node, "an entry of `key`", vocabulary::KEY_PART, [])?;
        let name = self.name(node.get("attribute")?, "attribute", "a name")?;
        let attribute = self.attributes.read(name);
        let [v4, v6] = [("v4", 32), ("v6", 128)].map(|(field, bits)| {
            Some(self.number_within(node.get(field)?, field, 0..=bits)? as u8)
        });
        let usual = PrefixLengths::SUBSCRIBER;
        let lengths = PrefixLengths { v4: v4.unwrap_or(usual.v4), v6: v6.unwrap_or(usual.v6) };
        let is_plain = v4.or(v6).is_none() || attribute == Attribute::IP && lengths == usual;
        self.attributes.tests_address_text |= attribute == Attribute::IP && !is_plain;
        let (ignores_case, networks) =
            (self.flag(node, "ignoreCase"), (!is_plain).then_some(lengths));
        Some((name.into(), KeyPart { attribute, ignores_case, networks }))
    }
}
