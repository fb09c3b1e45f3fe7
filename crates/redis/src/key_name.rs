//! The name of a state's key in Redis, and its Cluster slot.

use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokenweir_core::driver::Rule;

/// What parts a name or marks its hash tag, and what would trouble a person who lists keys.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'{').add(b'}').add(b':').add(b',').add(b' ');

/// Redis ignores an empty hash tag. No escaped text is a lone percent sign.
const EMPTY_TAG: &str = "%";

const SLOTS: u16 = 16_384;

pub(crate) type KeyName = Arc<str>;

/// `PREFIX{TAG}:RULE:KIND:ATTRIBUTE,...:VALUE:...`, where the tag is the first value, or the
/// rule's name if its key is empty. So usage survives where name, kind and key all stay.
pub(crate) fn key_name(prefix: &str, rule: &Rule, values: &[String]) -> KeyName {
    let mut name = String::with_capacity(96);
    let mut push = |lead: &str, text: &str| {
        name.push_str(lead);
        name.extend(utf8_percent_encode(text, ESCAPED));
    };
    let mut values = values.iter().take(rule.key_names().len()).map(String::as_str);
    let tag = values.next().unwrap_or(rule.name());
    push(prefix, "");
    push("{", tag);
    push(if tag.is_empty() { EMPTY_TAG } else { "" }, "");
    push("}:", rule.name());
    push(":", rule.kind());
    for (index, attribute) in rule.key_names().enumerate() {
        push(if index == 0 { ":" } else { "," }, attribute);
    }
    values.for_each(|value| push(":", value));
    name.into()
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
        let values: Vec<_> = values.iter().map(ToString::to_string).collect();
        key_name("p:", &policy.unwrap().rules()[0], &values).to_string()
    }

    #[test]
    fn a_name_holds_the_rule_its_kind_and_its_key() {
        assert_eq!(name(r#"["org", "ip"]"#, &["a", "b"]), "p:{a}:r:concurrency:org,ip:b");
        assert_eq!(name("[]", &[""]), "p:{r}:r:concurrency");
    }

    #[test]
    fn no_value_reaches_beyond_its_place() {
        assert_eq!(name(r#"["org"]"#, &["}{:%é"]), "p:{%7D%7B%3A%25%C3%A9}:r:concurrency:org");
        assert_eq!(name(r#"["org"]"#, &[""]), "p:{%}:r:concurrency:org");
    }

    #[test]
    fn slots_are_those_of_redis() {
        assert_eq!(slot_of("123456789"), 0x31C3);
        assert_eq!(slot_of("a{123456789}{b}"), 0x31C3);
        assert_ne!(slot_of("{}123456789"), 0x31C3);
    }
}
