//! Checks a policy's tree and compiles it. It goes on after an error, to list them all.

mod conditions;
mod derived;
mod keys;
mod links;
mod lists;
mod outcomes;
mod plain_values;
mod resources;
mod rules;
mod schedules;
mod settings;
mod text_tests;
mod values;

use alloc::{format, vec::Vec};

use self::lists::Lists;
use super::{
    Findings,
    json::{Member, Node},
    vocabulary::{self, Property},
};
use crate::{
    kind::Registry,
    policy::{AttributeTable, Clients, ClientsBuilder, ConfigId, Parts},
    text::{Quoted, did_you_mean, one_of},
};

/// What people call some fields in other tools.
const SYNONYMS: [(&str, &str); 11] = [
    ("limits", "rules"),
    ("routes", "resources"),
    ("startsWith", "prefix"),
    ("endsWith", "suffix"),
    ("includes", "contains"),
    ("matches", "regex"),
    ("in", "equals"),
    ("gt", "min"),
    ("gte", "min"),
    ("lt", "max"),
    ("lte", "max"),
];

struct Reader<'r> {
    registry: &'r Registry,
    findings: &'r mut Findings,
    attributes: AttributeTable,
    ignores_path_case: bool,
    lists: Lists<'r>,
    /// What the regexes so far have compiled to.
    regex_bytes: usize,
}

pub(super) fn policy(
    root: &Node<'_>,
    registry: &Registry,
    findings: &mut Findings,
) -> Option<Parts> {
    let mut reader = Reader {
        registry,
        findings,
        attributes: AttributeTable::default(),
        ignores_path_case: true,
        lists: Lists::default(),
        regex_bytes: 0,
    };
    if let Some(version) = root.get("version")
        && reader.whole_number(version, "version")? != 1
    {
        let cause = format!("this is a policy of version {version}, and only version 1 is known");
        reader.findings.error(version.span.clone(), cause).hint("use a later tokenweir");
        return None;
    }
    reader.fields(root, "a policy", vocabulary::POLICY, [])?;
    root.get("$schema").map(|node| reader.text(node, "$schema"));
    let unknown_clients = (root.get("unknownClients"))
        .and_then(|node| reader.choice(node, "unknownClients", vocabulary::UNKNOWN_CLIENTS));
    if let Some(paths) = root.get("paths")
        && reader.fields(paths, "`paths`", vocabulary::PATHS, []).is_some()
    {
        reader.ignores_path_case = !reader.flag(paths, "caseSensitive");
    }

    let [clients, lists, derived, rules, resources] =
        ["clients", "lists", "attributes", "rules", "resources"].map(|section| {
            root.get(section).and_then(|node| reader.object(node, section)).unwrap_or_default()
        });
    reader.lists = Lists::new(lists);
    let clients = reader.clients(clients);
    let derived = reader.derived(derived);
    let (rules, mut links) = reader.rules(rules);
    let resources = reader.resources(resources, &mut links);
    if reader.findings.has_errors() {
        return None;
    }
    links.warn_of_unused(reader.findings);
    reader.warn_of_unused_lists();
    Some(Parts {
        id: ConfigId::UNKNOWN,
        is_plan_file: false,
        ignores_path_case: reader.ignores_path_case,
        denies_unknown_clients: unknown_clients == Some("deny"),
        attributes: reader.attributes,
        clients,
        derived,
        rules,
        resources,
    })
}

impl Reader<'_> {
    fn clients(&mut self, members: &[Member<'_>]) -> Clients {
        let mut clients = ClientsBuilder::new();
        let mut values = Vec::new();
        for client in members {
            if client.name.is_empty() {
                self.findings.error(client.name_span.clone(), "the client id is empty");
            }
            values.clear();
            for entry in self.object(&client.node, &client.name).unwrap_or_default() {
                if entry.name == "client" {
                    let cause =
                        "a profile cannot set `client`, since that is what finds the profile";
                    self.findings.error(entry.name_span.clone(), cause);
                } else if let Some(value) = self.scalar(&entry.node, &entry.name) {
                    values.push((self.attributes.set_by_profiles(&entry.name), value));
                }
            }
            clients.add(&client.name, &values);
        }
        clients.finish()
    }

    /// Checks that `node` is an object with every required property, and no name that is neither a
    /// property nor in `more`. `None` only if it is no object.
    fn fields<'k>(
        &mut self,
        node: &Node<'_>,
        what: &str,
        properties: &[Property],
        more: impl IntoIterator<Item = &'k str>,
    ) -> Option<()> {
        let Some(members) = node.members() else {
            let cause = format!("{what} must be an object, not {}", node.sort());
            self.findings.error(node.span.clone(), cause);
            return None;
        };
        let known: Vec<&str> = more.into_iter().chain(properties.iter().map(|p| p.name)).collect();
        for member in members.iter().filter(|member| !known.contains(&&*member.name)) {
            let cause = format!("{} is not a field of {what}", Quoted(&member.name));
            self.findings.error(member.name_span.clone(), cause).hint_with(|| {
                let all = || format!("use {}", one_of(known.iter().copied()));
                let synonym =
                    SYNONYMS.iter().find(|(it, own)| *it == member.name && known.contains(own));
                did_you_mean(synonym.map_or(&member.name, |it| it.1), known.iter().copied())
                    .or_else(|| outcomes::place_of(&member.name))
                    .or_else(|| Some(all()))
            });
        }
        for property in properties.iter().filter(|property| property.is_required) {
            self.require(node, what, property.name);
        }
        Some(())
    }

    /// Reports a missing field, unless it is only misspelt, which has an error of its own.
    fn require<'n, 'a>(
        &mut self,
        node: &'n Node<'a>,
        what: &str,
        name: &str,
    ) -> Option<&'n Node<'a>> {
        let mut members = node.members().unwrap_or_default().iter();
        let is_explained = self.findings.has_errors()
            && members.any(|member| did_you_mean(&member.name, [name]).is_some());
        if node.get(name).is_none() && !is_explained {
            let start = node.span.start;
            self.findings.error(start..start + 1, format!("{what} needs `{name}`"));
        }
        node.get(name)
    }
}
