//! `map` and `geo`, as the cases of an attribute.

use std::{cmp::Reverse, collections::BTreeMap, net::IpAddr};

use ipnet::{IpNet, Ipv4Subnets};
use tokenweir_core::Quoted;

use super::{
    json::{self, Case, Clause},
    names::Names,
    variables::{Value, Variables, captures, parts},
};
use crate::{model::Pcre, read::Directive};

impl Variables<'_> {
    pub(super) fn table(&mut self, table: &Directive) -> (Vec<Case>, Value) {
        if table.name == "geo" { self.geo(table) } else { self.map(table) }
    }

    fn map(&mut self, map: &Directive) -> (Vec<Case>, Value) {
        let source = self.value(map.word(0), map.span);
        let mut whole = Value { is_never_empty: true, ..Value::default() };
        whole.depend_on(&source);
        if parts(map.word(0)).contains(&Ok("binary_remote_addr".into())) {
            whole
                .doubts
                .insert(map.span, ("this `map` tests the bytes of an address".into(), Vec::new()));
        }
        let when = |test| vec![json::entry(&source.attribute, test)];
        let (mut names, mut default, mut has_hosts) = (Names::default(), None, false);
        for line in &map.block {
            let (key, [text]) = (&*line.name, &line.words()[..]) else {
                has_hosts |= line.name == "hostnames";
                if !matches!(&*line.name, "hostnames" | "volatile") {
                    self.remarks.error(line.span, "a line of a `map` has a text and a value");
                }
                continue;
            };
            let regex = key.strip_prefix('~').map(|it| {
                Pcre::new(
                    it.strip_prefix('*').unwrap_or(it),
                    it.starts_with('*'),
                    source.inputs.contains("path"),
                )
            });
            let is_captured = |name: &String| {
                name.parse::<u8>().is_ok() || captures(key).any(|it| it.eq_ignore_ascii_case(name))
            };
            let doubt = match &regex {
                Some(regex) if !regex.is_exact => Some((regex, super::REGEX_UNFOLLOWED)),
                Some(regex) if parts(text).iter().flatten().any(is_captured) => {
                    Some((regex, "the value is a part of what the regex matched"))
                }
                _ => None,
            };
            if let Some((regex, cause)) = doubt {
                whole.doubts.insert(line.span, (cause.into(), when(json::regex(regex))));
                continue;
            }
            let (template, value) = self.template(text, line.span);
            whole.depend_on(&value);
            whole.is_never_empty &= value.is_never_empty;
            match regex {
                Some(regex) => names.add_regex(regex, template),
                None if key == "default" => default = Some(template),
                None => _ = names.add(key.strip_prefix('\\').unwrap_or(key), has_hosts, template),
            }
        }
        whole.is_never_empty &= default.is_some();
        let default = default.unwrap_or_default();
        let tests =
            names.tests(&default, true).into_iter().map(|(test, value)| (when(test), value));
        (tests.chain([(Vec::new(), default)]).collect(), whole)
    }

    fn geo(&mut self, geo: &Directive) -> (Vec<Case>, Value) {
        let mut whole = Value::default();
        whole.depend_on(&self.variable("remote_addr", geo.span));
        if geo.arguments.len() > 1 && geo.word(0) != "$remote_addr" {
            let cause = format!("this `geo` takes its address from {}", Quoted(geo.word(0)));
            whole.doubts.insert(geo.span, (cause, Vec::new()));
        }
        let has_ranges = geo.block.iter().any(|it| it.name == "ranges");
        // Each network's value, and its rank: the longer wins, or of two ranges the later.
        let (mut networks, mut default) = (BTreeMap::new(), "");
        for (index, line) in geo.block.iter().enumerate() {
            match (&*line.name, line.word(0)) {
                ("ranges" | "proxy_recursive" | "volatile", _) => {}
                ("default", value) => default = value,
                ("proxy", proxy) => {
                    let when: Clause = Vec::from_iter(
                        network(proxy).map(|it| json::entry("ip", json::quoted(&it.to_string()))),
                    );
                    whole.doubts.insert(
                        line.span,
                        ("this `geo` reads `X-Forwarded-For` from this proxy".into(), when),
                    );
                }
                ("delete", _) if has_ranges => {
                    whole.doubts.insert(line.span, ("a range is deleted".into(), Vec::new()));
                }
                ("delete", deleted) => _ = network(deleted).map(|it| networks.remove(&it)),
                (written, value) => {
                    match range(written).or_else(|| Some(vec![network(written)?])) {
                        Some(all) => networks.extend(all.into_iter().map(|it| {
                            (
                                it,
                                (
                                    Reverse(if has_ranges {
                                        index
                                    } else {
                                        it.prefix_len().into()
                                    }),
                                    value,
                                ),
                            )
                        })),
                        None => {
                            let cause = format!("{} is no address or network", Quoted(written));
                            whole.doubts.insert(line.span, (cause, Vec::new()));
                        }
                    }
                }
            }
        }
        whole.is_never_empty = !default.is_empty() && networks.values().all(|it| !it.1.is_empty());
        let mut ranked: Vec<_> =
            networks.into_iter().map(|(network, rank)| (rank, network)).collect();
        ranked.sort_unstable();
        let cases = ranked.chunk_by(|a, b| a.0.1 == b.0.1).map(|same| {
            let networks: Vec<_> = same.iter().map(|it| it.1.to_string()).collect();
            (vec![json::entry("ip", json::texts(&networks))], json::literal(same[0].0.1))
        });
        (cases.chain([(Vec::new(), json::literal(default))]).collect(), whole)
    }
}

fn network(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from)).map(|it| it.trunc())
}

fn range(text: &str) -> Option<Vec<IpNet>> {
    let (first, last) = text.split_once('-')?;
    Some(Ipv4Subnets::new(first.parse().ok()?, last.parse().ok()?, 0).map(IpNet::V4).collect())
}
