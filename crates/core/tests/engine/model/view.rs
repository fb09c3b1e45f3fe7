//! The value of each attribute of a request, for conditions and for keys.

use serde_json::Value;

use super::{
    Ask, address, entries,
    path::{Parameters, Reading},
    spelled,
};

/// A request, as one resource sees it.
#[derive(Clone)]
pub(super) struct View<'a> {
    pub(super) policy: &'a Value,
    pub(super) ask: &'a Ask,
    pub(super) resource: &'a str,
    pub(super) reading: Reading,
    pub(super) parameters: Parameters,
}

pub(super) fn is_listed(policy: &Value, ask: &Ask) -> bool {
    !policy["clients"][client_of(ask)].is_null()
}

pub(super) fn is_set_by_profiles(policy: &Value, attribute: &str) -> bool {
    entries(&policy["clients"]).any(|(_, profile)| !profile[attribute].is_null())
}

/// The attribute that an entry of a `key` names.
pub(super) fn attribute_of(part: &Value) -> &str {
    part.as_str().or(part["attribute"].as_str()).unwrap()
}

/// An address has one key in any spelling, so it has one profile too.
fn client_of(ask: &Ask) -> String {
    match ask.get("client") {
        "" => address::canonical(address::without_port(ask.get("ip"))),
        client => address::canonical(client),
    }
}

impl View<'_> {
    pub(super) fn get(&self, name: &str) -> String {
        let (policy, ask) = (self.policy, self.ask);
        let parameter = self.parameters.iter().find(|(parameter, _)| parameter == name);
        match (name, parameter) {
            _ if is_set_by_profiles(policy, name) => {
                spelled(&policy["clients"][client_of(ask)][name])
            }
            (_, Some((_, value))) => value.clone(),
            ("client", _) => client_of(ask),
            ("ip", _) => address::canonical(address::without_port(ask.get("ip"))),
            ("method", _) => ask.get("method").to_ascii_uppercase(),
            ("path", _) if !ask.get("path").is_empty() => format!("/{}", self.reading.join("/")),
            ("resource", _) => self.resource.into(),
            _ => ask.get(name).into(),
        }
    }

    /// The value of one entry of a `key`.
    pub(super) fn key(&self, part: &Value) -> String {
        let name = attribute_of(part);
        let (value, lengths) = (self.get(name), ["v4", "v6"].map(|it| part[it].as_u64()));
        let is_address = name == "ip"
            || name == "client" && !is_listed(self.policy, self.ask)
            || lengths != [None, None];
        let key = match name {
            _ if is_address => {
                address::key(&value, lengths[0].unwrap_or(32), lengths[1].unwrap_or(64))
            }
            "path" if !self.is_case_sensitive() => value.to_ascii_lowercase(),
            _ => value,
        };
        if part["ignoreCase"] == true { key.to_lowercase() } else { key }
    }

    pub(super) fn is_case_sensitive(&self) -> bool {
        self.policy["paths"]["caseSensitive"] == true
    }
}
