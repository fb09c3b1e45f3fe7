//! nginx's choice of a location, as a list of which the first match counts.

use std::{cmp::Reverse, collections::BTreeSet, iter};

use super::{
    LONGEST_PREFIX, REGEX_UNFOLLOWED, Route, Translator,
    gaps::answers,
    json::{self, Clause, Entry},
};
use crate::{
    model::{Block, Kind, Server},
    read::Directive,
};

/// A longer list of prefixes is given a name, since each regex of a block tests it.
const MOST_INLINE: usize = 4;

/// More regexes than this in a block are slow to search for at once, so each is looked up by its start.
const MOST_SEARCHED: usize = 20;

/// How the search among locations that are no regexes ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Found {
    Exact(usize),
    /// nginx redirects to this location, whose path is the URI and a slash.
    Redirect(usize),
    /// The longest prefix, or the server. Regexes come next.
    Prefix(usize),
}

impl Server<'_> {
    fn longest_prefix(&self, parent: usize, uri: &str) -> Option<usize> {
        let (prefixes, mut rest) = (&self.blocks[parent].prefixes, uri);
        loop {
            // Any prefix of `rest` is also one of what comes just before it in the order.
            let (&before, &index) = prefixes.range::<&str, _>(..=rest).next_back()?;
            if rest.starts_with(before) {
                return Some(index);
            }
            let shared =
                iter::zip(before.bytes(), rest.bytes()).take_while(|(a, b)| a == b).count();
            rest = &rest[..rest.floor_char_boundary(shared)];
        }
    }

    pub(super) fn search(&self, uri: &str) -> Found {
        let (mut at, folder) = (0, format!("{uri}/"));
        loop {
            let Block { exact, prefixes, .. } = &self.blocks[at];
            let folders = [exact.get(&*folder), prefixes.get(&*folder)].into_iter().flatten();
            let redirect = folders.copied().find(|&it| self.blocks[it].pass().is_some());
            at = match (exact.get(uri), redirect.filter(|_| !prefixes.contains_key(uri))) {
                (Some(&index), _) => return Found::Exact(index),
                (None, Some(index)) => return Found::Redirect(index),
                (None, None) => match self.longest_prefix(at, uri) {
                    Some(index) => index,
                    None => return Found::Prefix(at),
                },
            };
        }
    }

    /// The blocks whose regexes are tried once the longest prefix is `last`, in that order.
    fn regex_holders(&self, last: usize) -> impl Iterator<Item = usize> {
        let chain = iter::successors(Some(last), |&it| (it > 0).then(|| self.blocks[it].parent));
        let goes_on = |it: &usize| {
            *it > 0 && !matches!(self.blocks[*it].kind, Kind::Prefix { stops_regexes: true })
        };
        iter::once(last).chain(chain.filter(goes_on).map(|it| self.blocks[it].parent))
    }

    /// The locations that a URI may get: one, unless some regex cannot be followed.
    pub(super) fn locations_of(&self, uri: &str) -> Vec<usize> {
        let mut last = match self.search(uri) {
            Found::Exact(index) => return vec![index],
            Found::Redirect(_) => return Vec::new(),
            Found::Prefix(index) => index,
        };
        let (mut found, mut holders) = (Vec::new(), Vec::from_iter(self.regex_holders(last)));
        while let Some(index) =
            holders.iter().flat_map(|&it| &self.blocks[it].children).copied().find(|&it| {
                let Kind::Regex(regex) = &self.blocks[it].kind else { return false };
                found.extend((!regex.is_exact && regex.may_match(uri)).then_some(it));
                regex.is_exact && regex.may_match(uri)
            })
        {
            (last, holders) = (index, vec![index]);
        }
        found.push(last);
        found
    }

    /// Whether all requests get the same limits, so that the choice of a location has no bearing.
    pub(super) fn is_uniform(&self) -> bool {
        let meaning = |it: &Block<'_>| it.limits().each_ref().map(|it| it.meaning());
        let own = meaning(&self.blocks[0]);
        let mut may_answer = false;
        Directive::walk(self.blocks[0].directives, &mut |it| {
            may_answer |= answers(it) || it.name.contains("rewrite_by_lua")
        });
        !self.is_limited()
            || !may_answer && self.blocks.iter().all(|it| it.reaches_limits() && meaning(it) == own)
    }
}

impl Translator<'_> {
    pub(super) fn add_routes(&mut self, at: usize) {
        let server = &self.variables.http.servers[at];
        let (blocks, scope) = (&server.blocks, self.in_server(at));
        let with = |entry: Entry| [scope.clone(), vec![entry]].concat();
        if !server.is_limited() {
            return self.add_route(at, Some(0), "", scope);
        }
        self.variables.variable("uri", blocks[0].span);
        let mut redirected = BTreeSet::new();
        for (index, block) in blocks.iter().enumerate() {
            if server.search(block.text) == Found::Exact(index) && block.text.starts_with('/') {
                self.add_route(
                    at,
                    Some(index),
                    "",
                    with(json::entry("$uri", json::quoted(block.text))),
                );
            }
            let short = block.text.strip_suffix('/').filter(|it| !it.is_empty());
            redirected.extend(short.filter(|it| server.search(it) == Found::Redirect(index)));
        }
        if !redirected.is_empty() {
            let when = with(json::entry("$uri", json::texts(&Vec::from_iter(redirected))));
            self.add_route(at, None, "redirects to a slash", when);
        }

        let is_reached = |&index: &usize| {
            let text = blocks[index].text;
            let longest = iter::successors(Some(0), |&it| server.longest_prefix(it, text)).last();
            longest == Some(index) && (text.is_empty() || text.starts_with('/'))
        };
        let mut prefixes: Vec<_> = (0..blocks.len()).filter(is_reached).collect();
        prefixes.sort_by_key(|&it| Reverse(blocks[it].text.len()));
        // What is left is the server's own, unless a location takes it all.
        prefixes.truncate(
            prefixes.iter().position(|&it| blocks[it].text.len() <= 1).map_or(0, |it| it + 1),
        );
        let test = |index: usize| {
            let text = Some(blocks[index].text).filter(|it| !it.is_empty()).unwrap_or("/");
            json::entry("$uri", json::test("prefix", &[text], false))
        };

        let mut lasts_of = vec![Vec::new(); blocks.len()];
        for &last in &prefixes {
            server.regex_holders(last).for_each(|holder| lasts_of[holder].push(last));
        }
        let mut tests_prefix = false;
        let is_uniform = server.is_uniform();
        // A block comes before those inside it, whose regexes are tried first.
        for (holder, lasts) in lasts_of.iter().enumerate().rev().filter(|it| !it.1.is_empty()) {
            if blocks[holder].children.iter().any(|&it| matches!(blocks[it].kind, Kind::Regex(_))) {
                let among = self.prefix_among(at, holder, lasts, &prefixes);
                tests_prefix |= among.is_some();
                self.add_regexes(
                    (at, is_uniform),
                    holder,
                    &scope.iter().cloned().chain(among).collect(),
                    0,
                );
            }
        }
        for &index in &prefixes {
            let when = with(test(index));
            self.prefix_cases
                .extend(tests_prefix.then(|| (when.clone(), json::literal(blocks[index].text))));
            self.add_route(at, Some(index), "", when);
        }
    }

    /// The test that the longest prefix is one of `lasts`, unless that is sure.
    fn prefix_among(
        &mut self,
        at: usize,
        holder: usize,
        lasts: &[usize],
        all: &[usize],
    ) -> Option<Entry> {
        let blocks = &self.variables.http.servers[at].blocks;
        let is_negated = 2 * lasts.len() > all.len();
        let listed = match is_negated {
            true => &BTreeSet::from_iter(all) - &BTreeSet::from_iter(lasts),
            false => BTreeSet::from_iter(lasts),
        };
        let texts: Vec<_> = listed.into_iter().map(|&it| blocks[it].text).collect();
        let mut test = (!texts.is_empty()).then(|| json::texts(&texts))?;
        if texts.len() > MOST_INLINE {
            let name =
                format!("prefixes {} for {}", self.lists.len() + 1, self.name_of(at, holder));
            self.lists.push((name.clone(), test));
            test = format!(r#"{{ "list": {} }}"#, json::quoted(&name));
        }
        Some(json::entry(LONGEST_PREFIX, if is_negated { json::not(&test) } else { test }))
    }

    /// `depth` counts the regexes around them, each of which has tested the URI under another name.
    fn add_regexes(
        &mut self,
        (at, is_uniform): (usize, bool),
        holder: usize,
        scope: &Clause,
        depth: usize,
    ) {
        let blocks = &self.variables.http.servers[at].blocks;
        let regexes =
            blocks[holder].children.iter().filter(|&&it| matches!(blocks[it].kind, Kind::Regex(_)));
        let are_many = depth == 0 && regexes.count() > MOST_SEARCHED;
        for &index in &blocks[holder].children {
            let Kind::Regex(regex) = &blocks[index].kind else { continue };
            let name = if depth == 0 { "$uri".into() } else { format!("$uri {}", depth + 1) };
            if depth > self.uri_copies {
                self.uri_copies = depth;
                self.variables.define(&name, &[(Vec::new(), "{$uri}".into())]);
            }
            let start = (are_many && regex.start().len() > 1 && !regex.ignores_case).then(|| {
                let copy = self.variables.value("${uri}?", blocks[index].span);
                json::entry(&copy.attribute, json::test("prefix", &[regex.start()], false))
            });
            let when =
                [Vec::from_iter(start), scope.clone(), vec![(name, json::regex(regex))]].concat();
            if regex.is_exact {
                self.add_regexes((at, is_uniform), index, &when, depth + 1);
                self.refuses_early |= regex.may_match_empty;
                self.add_route(at, Some(index), "", when);
            } else if !is_uniform {
                self.gaps.add(blocks[index].span, REGEX_UNFOLLOWED, when);
            }
        }
    }

    fn name_of(&self, server: usize, block: usize) -> String {
        let Block { modifier, text, .. } = self.variables.http.servers[server].blocks[block];
        let words = [&*self.variables.server_names[server].0, modifier, text];
        Vec::from_iter(words.into_iter().filter(|it| !it.is_empty())).join(" ")
    }

    /// With no block, it is for requests that nginx answers by itself.
    fn add_route(&mut self, server: usize, block: Option<usize>, remark: &str, when: Clause) {
        let name = format!("{} {remark}", self.name_of(server, block.unwrap_or(0)));
        self.routes.push(Route {
            name: self.route_names.take(name.trim_end()),
            server,
            block,
            when,
        });
    }
}
