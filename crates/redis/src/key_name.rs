//! The name of a state's key in Redis, and its Cluster slot.

use std::{
    fmt,
    hash::{Hash, Hasher},
    sync::{Arc, LazyLock},
};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use tokenweir_core::{
    driver::{Key, Rule},
    kind::LeaseToken,
};

/// What parts a name or marks its hash tag, and what would trouble a person who lists keys.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'{').add(b'}').add(b':').add(b',').add(b' ');

/// Redis ignores an empty hash tag. No escaped text is a lone percent sign.
const EMPTY_TAG: &str = "{%";

const SLOTS: u16 = 16_384;

/// Keyed at random, since clients choose the keys.
static HASHER: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);

/// A name's keyed hash of 64 bits, for queueing and guessing. Commits go by the whole name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(u64);

/// It is hashed once, on the caller's thread, for all the tables of the store's.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct KeyName {
    fingerprint: Fingerprint,
    text: Arc<str>,
}

impl KeyName {
    /// `PREFIX{TAG}:RULE:KIND:ATTRIBUTE,...:VALUE:...`, where the tag is the first value, or the
    /// rule's name if its key is empty. So usage survives where name, kind and key all stay.
    pub(crate) fn new(prefix: &str, rule: &Rule, key: &[u8]) -> Self {
        let mut name = String::with_capacity(96);
        name.push_str(prefix);
        let mut push = |lead: &str, text: &[u8]| {
            name.push_str(lead);
            name.extend(percent_encode(text, ESCAPED));
        };
        let mut values = key.split(|&byte| byte == Key::SEPARATOR).take(rule.key_names.len());
        let tag = values.next().unwrap_or(rule.name.as_bytes());
        push(if tag.is_empty() { EMPTY_TAG } else { "{" }, tag);
        push("}:", rule.name.as_bytes());
        push(":", rule.kind().as_bytes());
        for (index, attribute) in rule.key_names.iter().enumerate() {
            push(if index == 0 { ":" } else { "," }, attribute.as_bytes());
        }
        values.for_each(|value| push(":", value));
        Self::of_text(name)
    }

    pub(crate) fn of_text(name: String) -> Self {
        Self { fingerprint: Fingerprint(HASHER.hash_one(&name)), text: name.into() }
    }

    /// The name of the record of one of this key's leases. No escaped text has `%l`.
    pub(crate) fn of_lease(&self, lease: LeaseToken) -> Self {
        Self::of_text(format!("{self}%lease-{:032x}", u128::from_le_bytes(lease.to_bytes())))
    }

    /// A new name, for the key of one ticket in this key's slot. No escaped text has `%t`.
    pub(crate) fn of_ticket(&self) -> Self {
        Self::of_text(format!("{self}%ticket-{:016x}", rand::random::<u64>()))
    }

    /// A new name, for the key of a ticket whose request has no state.
    pub(crate) fn of_lone_ticket(prefix: &str) -> Self {
        Self::of_text(format!("{prefix}{{{:016x}}}%ticket", rand::random::<u64>()))
    }

    /// Reads a name, if it is that of a state of a rule that `find` knows by its name. Gives what
    /// else `find` has told of that rule, and the state's key.
    pub(crate) fn parse<'r, T>(
        prefix: &str,
        name: &[u8],
        find: impl FnOnce(&str) -> Option<(&'r Rule, T)>,
    ) -> Option<(Self, T, Vec<u8>)> {
        let name = str::from_utf8(name).ok()?;
        let (tag, rest) = name.strip_prefix(prefix)?.split_once("}:")?;
        let tag = if tag == EMPTY_TAG { "" } else { tag.strip_prefix('{')? };
        let mut parts = rest.split(':');
        let (rule, found) = find(&percent_decode_str(parts.next()?).decode_utf8().ok()?)?;
        let values = std::iter::once(tag).chain(parts.skip(2)).take(rule.key_names.len());
        let values: Vec<Vec<u8>> = values.map(|it| percent_decode_str(it).collect()).collect();
        let key = values.join(&Key::SEPARATOR);
        let own = Self::new(prefix, rule, &key);
        (own.as_str() == name).then_some((own, found, key))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn without(&self, prefix: &str) -> &str {
        self.text.strip_prefix(prefix).unwrap_or(&self.text)
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }
}

impl Hash for KeyName {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint.hash(state);
    }
}

impl fmt::Display for KeyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// What `SCAN` matches for the keys of one rule, or of any.
pub(crate) fn pattern(prefix: &str, rule: Option<&Rule>) -> String {
    let literal = |text: &str| text.chars().flat_map(|it| ['\\', it]).collect::<String>();
    let of_rule = rule.map(|rule| percent_encode(rule.name.as_bytes(), ESCAPED).to_string());
    let of_rule = of_rule.map(|name| format!("}}:{}:*", literal(&name))).unwrap_or_default();
    format!("{}{{*{of_rule}", literal(prefix))
}

pub(crate) fn slot_of(name: &str) -> u16 {
    let tag = name.split_once('{').and_then(|(_, rest)| rest.split_once('}')).map(|(tag, _)| tag);
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(name);
    crc16::State::<crc16::XMODEM>::calculate(hashed.as_bytes()) % SLOTS
}

#[cfg(test)]
mod tests {
    use tokenweir_core::Policy;

    use super::*;

    fn name(key: &str, values: &[&str]) -> String {
        let policy = Policy::parse(&format!(
            r#"{{"rules": {{"r": {{"kind": "concurrency", "limit": 1, "key": {key}}}}}}}"#
        ));
        let key = values.iter().map(|value| value.as_bytes()).collect::<Vec<_>>().join(&0xFF);
        let rule = &policy.unwrap().rules()[0].clone();
        let name = KeyName::new("p:", rule, &key);
        let parse = |name: &KeyName| {
            KeyName::parse("p:", name.as_str().as_bytes(), |_| Some((rule, ()))).map(|it| it.2)
        };
        assert_eq!((parse(&name), parse(&name.of_lease(LeaseToken::default()))), (Some(key), None));
        assert_eq!(parse(&name.of_ticket()), None);
        name.to_string()
    }

    #[test]
    fn a_name_holds_the_rule_its_kind_and_its_key() {
        assert_eq!(name(r#"["org", "ip"]"#, &["a", "b"]), "p:{a}:r:concurrency:org,ip:b");
        assert_eq!(name("[]", &[""]), "p:{r}:r:concurrency");
    }

    #[test]
    fn no_value_reaches_beyond_its_place() {
        assert_eq!(name(r#"["org"]"#, &["}{:%é"]), "p:{%7D%7B%3A%25%C3%A9}:r:concurrency:org");
        assert_eq!(name(r#"["org"]"#, &["a, \n\x7F~"]), "p:{a%2C%20%0A%7F~}:r:concurrency:org");
        assert_eq!(name(r#"["org"]"#, &[""]), "p:{%}:r:concurrency:org");
    }

    #[test]
    fn slots_are_those_of_redis() {
        assert_eq!(slot_of("123456789"), 0x31C3);
        assert_eq!(slot_of("a{123456789}{b}"), 0x31C3);
        assert_ne!(slot_of("{}123456789"), 0x31C3);
    }
}
