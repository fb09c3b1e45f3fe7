//! Which server a request gets.

use std::collections::{BTreeMap, BTreeSet};

use tokenweir_core::Quoted;

use super::{
    CHOSEN_SERVER, REGEX_UNFOLLOWED, Translator,
    json::{self, Case, Clause},
    names::Names,
};
use crate::{
    model::{Pcre, Server},
    read::Span,
};

const NO_PORT: &str = "which server a request gets depends on its port: log `$server_port`, or give it with `--set server_port=443`";

/// The servers that listen on one port.
#[derive(Default)]
struct Port<'a> {
    servers: BTreeSet<usize>,
    default: Option<usize>,
    /// For each server, the addresses that it names. The empty one stands for all.
    addresses: BTreeMap<usize, BTreeSet<&'a str>>,
}

impl<'a> Translator<'a> {
    /// Labels the servers, and defines [`CHOSEN_SERVER`] if there is a choice.
    pub(super) fn choose_servers(&mut self) {
        let (servers, mut labels) = (&self.variables.http.servers, super::UniqueNames::default());
        let ports = ports(servers);
        // A server that only redirects tends to have the name of one that does the work.
        let mut order: Vec<usize> = (0..servers.len()).collect();
        order.sort_by_key(|&it| servers[it].blocks[0].answer.is_some());
        let mut names = vec![(String::new(), ""); servers.len()];
        for &index in &order {
            let first = servers[index].names().next().map_or("", |it| it.0);
            names[index] =
                (labels.take(if matches!(first, "" | "_") { "server" } else { first }), first);
        }
        self.variables.server_names = names;
        if servers.len() < 2 {
            return;
        }
        let mut defaults: Vec<_> = ports.values().filter_map(Port::default_server).collect();
        defaults.sort_by_key(|&it| {
            (servers[it].blocks[0].answer.is_some(), !servers[it].is_limited(), it)
        });
        let general = self.choice(&order, defaults[0], (ports.len() > 1).then_some(&ports));
        for &other in defaults.iter().filter(|&&it| it != defaults[0]) {
            let names: Vec<_> = servers[defaults[0]].names().map(|it| it.0).collect();
            let is_unnamed = (general.len() > 1 && !names.is_empty())
                .then(|| json::entry("$host", json::not(&json::test("equals", &names, true))));
            self.note_rival(defaults[0], other, Vec::from_iter(is_unnamed));
        }
        let mut cases = Vec::new();
        for (number, port) in &ports {
            let members = Vec::from_iter(port.servers.iter().copied());
            let own = self.choice(&members, port.default_server().unwrap_or(0), None);
            if own != general {
                let on_port = json::entry("server_port", json::quoted(number));
                cases.extend(
                    own.into_iter()
                        .map(|(when, label)| ([vec![on_port.clone()], when].concat(), label)),
                );
            }
            self.note_addresses(port);
        }
        cases.extend(general);
        if cases.iter().flat_map(|it| &it.0).any(|it| it.0 == "$host") {
            self.variables.variable("host", Span::default());
        }
        self.variables.define(CHOSEN_SERVER, &cases);
    }

    /// The cases that choose among some servers by name. They are of several `ports`, if given.
    fn choice(
        &mut self,
        members: &[usize],
        default: usize,
        ports: Option<&BTreeMap<&str, Port<'_>>>,
    ) -> Vec<Case> {
        let (servers, mut names) = (&self.variables.http.servers, Names::default());
        for &index in members {
            for (name, span) in servers[index].names().filter(|it| !matches!(it.0, "" | "_")) {
                if name == "$hostname" && servers.iter().any(Server::is_limited) {
                    self.gaps.add(span, "the machine's own name is not known here", Vec::new());
                }
                let Some(regex) = name.strip_prefix('~') else {
                    let first = names.add(name, true, index);
                    let is_alone =
                        |it: &Port<'_>| it.servers.contains(&index) && !it.servers.contains(&first);
                    if first != index && ports.is_some_and(|it| it.values().any(is_alone)) {
                        self.note_rival(first, index, Vec::new());
                    }
                    continue;
                };
                let regex = Pcre::new(regex, true, false);
                if regex.is_exact {
                    names.add_regex(regex, index);
                } else if servers.iter().any(Server::is_limited) {
                    self.gaps.add(span, REGEX_UNFOLLOWED, Vec::new());
                }
            }
        }
        let label = |index: usize| json::literal(&self.variables.server_names[index].0);
        let tests = names.tests(&default, false).into_iter();
        let cases = tests.map(|(test, index)| (vec![json::entry("$host", test)], label(index)));
        cases.chain([(Vec::new(), label(default))]).collect()
    }

    /// Notes that a request with no port is given to `chosen`, and may have been for `other`.
    fn note_rival(&mut self, chosen: usize, other: usize, mut when: Clause) {
        let servers = &self.variables.http.servers;
        let own = &servers[other].blocks[0];
        if own.answer.is_some() && servers[chosen].is_limited() {
            let label = Quoted(&self.variables.server_names[chosen].0);
            let cause = format!(
                "a request with no `server_port` is taken to be for {label}, and not for this server, which only returns"
            );
            self.variables
                .remarks
                .warn(own.span, cause)
                .hint("log `$server_port`, or leave this server's rows out of the log");
        } else if servers[chosen].is_limited() || servers[other].is_limited() {
            when.extend(
                self.in_server(chosen).into_iter().chain([json::entry("server_port", r#""""#)]),
            );
            self.gaps.add(own.span, NO_PORT, when);
        }
    }

    fn note_addresses(&mut self, port: &Port<'_>) {
        let servers = &self.variables.http.servers;
        let kinds: BTreeSet<_> = port.addresses.values().collect();
        if kinds.len() > 1 && port.servers.iter().any(|&it| servers[it].is_limited()) {
            let labels: Vec<_> =
                port.servers.iter().map(|&it| &self.variables.server_names[it].0).collect();
            let when = vec![json::entry(CHOSEN_SERVER, json::texts(&labels))];
            if let Some((&index, _)) =
                port.addresses.iter().find(|it| it.1.iter().any(|it| !it.is_empty()))
            {
                let cause = "which server a request gets depends on the address that it came to";
                self.gaps.add(servers[index].blocks[0].span, cause, when);
            }
        }
    }

    /// What holds for the requests of a server.
    pub(super) fn in_server(&self, index: usize) -> Clause {
        let names = &self.variables.server_names;
        Vec::from_iter(
            (names.len() > 1).then(|| json::entry(CHOSEN_SERVER, json::quoted(&names[index].0))),
        )
    }
}

impl Port<'_> {
    fn default_server(&self) -> Option<usize> {
        self.default.or(self.servers.first().copied())
    }
}

fn ports<'a>(servers: &[Server<'a>]) -> BTreeMap<&'a str, Port<'a>> {
    let mut ports = BTreeMap::<_, Port<'_>>::new();
    for (index, server) in servers.iter().enumerate() {
        let listens = server.blocks[0].directives.iter().filter(|it| it.name == "listen");
        let mut listens: Vec<_> = listens.map(|it| (it.word(0), it.words())).collect();
        listens.extend(listens.is_empty().then_some(("80", Vec::new())));
        for (place, words) in listens {
            let (address, number) = match place.rsplit_once(':') {
                _ if place.parse::<u16>().is_ok() => ("", place),
                Some(("unix", _)) => ("", place),
                Some((address, number)) if !place.ends_with(']') => (address, number),
                _ => (place, "80"),
            };
            let port = ports.entry(number).or_default();
            port.servers.insert(index);
            let address = if matches!(address, "*" | "0.0.0.0" | "[::]") { "" } else { address };
            port.addresses.entry(index).or_default().insert(address);
            if words.iter().any(|it| matches!(*it, "default_server" | "default")) {
                port.default.get_or_insert(index);
            }
        }
    }
    ports
}
