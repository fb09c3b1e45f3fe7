//! Internal redirects and subrequests. nginx limits a request once, so they bear on it only if the
//! first location has not.

use std::collections::{BTreeMap, BTreeSet};

use tokenweir_core::Quoted;

use super::{
    Translator,
    gaps::in_locations,
    json::{self, Clause},
};
use crate::{
    model::{Block, Kind, Server},
    read::{Directive, Span},
};

/// A way in which a request may go on to another location.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lead<'a> {
    /// To a URI or a named location.
    To(&'a str),
    /// From a folder to this file in it.
    Index(&'a str),
    /// To an `internal` location that the upstream names.
    Upstream,
}

/// A lead, the directive that makes it, and any statuses of which the response then has one.
type Exit<'a> = (Lead<'a>, Span, &'a str, Vec<&'a str>);

impl<'a> Translator<'a> {
    pub(super) fn find_redirects(&mut self) {
        // By server, sort of limit, zones and exit: the resources.
        let mut groups = BTreeMap::<_, Vec<String>>::new();
        for route in &self.routes {
            let Some(block) = self.block(route) else { continue };
            for (sort, limits) in self.limits(route).iter().enumerate() {
                let zones: Vec<_> = limits.uses.iter().map(|it| it.zone).collect();
                if !zones.iter().any(|zone| self.keys[zone].is_never_empty) {
                    for exit in exits(block) {
                        groups
                            .entry((route.server, sort, zones.clone(), exit))
                            .or_default()
                            .push(route.name.clone());
                    }
                }
            }
        }
        let mut known = BTreeMap::new();
        for ((at, sort, zones, (lead, span, name, statuses)), routes) in groups {
            let server = &self.variables.http.servers[at];
            let has_more = |block: &Block<'_>| {
                block.answer.is_none()
                    && block.limits()[sort].uses.iter().any(|it| !zones.contains(&it.zone))
            };
            let alternatives =
                known.entry((at, sort, zones.clone(), lead)).or_insert_with(|| match lead {
                    _ if !server.blocks.iter().any(has_more) => Vec::new(),
                    Lead::Index(file) => self.index_tests(server, file, span, &has_more),
                    _ => Vec::from_iter(leads_to(server, lead, &has_more).then(Vec::new)),
                });
            let mut scope: Clause =
                zones.iter().map(|it| json::entry(&self.keys[it].attribute, r#""""#)).collect();
            scope.push(in_locations(&Vec::from_iter(routes.iter().map(String::as_str))));
            scope.extend(
                (!statuses.is_empty())
                    .then(|| json::entry("status", json::list(statuses.iter().chain(&[""])))),
            );
            let cause = format!(
                "{} may take a request that has met no limit to a location that has one",
                Quoted(name)
            );
            for when in alternatives {
                self.gaps.add(span, &cause, [scope.clone(), when.clone()].concat());
            }
        }
    }

    /// The folders whose `file` may be in a location with more limits.
    fn index_tests(
        &mut self,
        server: &Server<'_>,
        file: &str,
        span: Span,
        has_more: &dyn Fn(&Block<'_>) -> bool,
    ) -> Vec<Clause> {
        let is_folder = json::entry("$uri", json::test("suffix", &["/"], false));
        if file.contains(['$', '/']) {
            return vec![vec![is_folder]];
        }
        let indexed = self.variables.value(&format!("${{uri}}{file}"), span);
        let (mut regexes, mut folders) = (Vec::new(), Vec::new());
        for block in server.blocks.iter().filter(|it| has_more(it)) {
            let (folder, start) = block.text.split_at(block.text.rfind('/').map_or(0, |it| it + 1));
            match &block.kind {
                Kind::Regex(regex) => regexes.push(vec![
                    is_folder.clone(),
                    json::entry(&indexed.attribute, json::regex(regex)),
                ]),
                _ => {
                    folders.extend((!start.is_empty() && file.starts_with(start)).then_some(folder))
                }
            }
        }
        regexes.extend(
            (!folders.is_empty()).then(|| vec![json::entry("$uri", json::texts(&folders))]),
        );
        regexes
    }
}

fn exits<'a>(block: &Block<'a>) -> Vec<Exit<'a>> {
    let last = |it: &'a Directive| it.arguments.last().map_or("", |word| &*word.text);
    let to = |it: &'a Directive, statuses| (Lead::To(last(it)), it.span, &*it.name, statuses);
    let mut exits = Vec::new();
    for &page in block.in_force("error_page") {
        let words = page.words();
        let codes = &words[..words.len().saturating_sub(1)];
        let statuses = match codes.last().and_then(|it| it.strip_prefix('=')) {
            Some("") => Vec::new(),
            Some(status) => vec![status],
            // A page that is missing itself makes it 404.
            None => [codes, &["404"]].concat(),
        };
        exits.push(to(page, statuses));
    }
    if block.reaches_limits() {
        let subrequests =
            ["auth_request", "mirror"].into_iter().flat_map(|it| block.in_force(it)).copied();
        exits.extend(subrequests.chain(block.own("try_files")).map(|it| to(it, Vec::new())));
        match (block.pass(), block.in_force("index")) {
            (Some(pass), _) => {
                exits.push((Lead::Upstream, pass.span, "X-Accel-Redirect", Vec::new()))
            }
            _ if ["empty_gif", "stub_status"].iter().any(|it| block.own(it).is_some()) => {}
            (None, []) => exits.push((Lead::Index("index.html"), block.span, "index", Vec::new())),
            (None, all) => exits.extend(all.iter().flat_map(|it| {
                it.words().into_iter().map(|file| (Lead::Index(file), it.span, "index", Vec::new()))
            })),
        }
    }
    exits.retain(|it| !matches!(it.0, Lead::To(target) if !target.starts_with(['/', '@', '$'])));
    exits
}

/// Whether a lead may end, in any number of steps, in a block that is wanted.
fn leads_to<'a>(
    server: &Server<'a>,
    first: Lead<'a>,
    is_wanted: &dyn Fn(&Block<'_>) -> bool,
) -> bool {
    let (mut seen, mut open) = (BTreeSet::from([first]), vec![first]);
    let all = |test: &dyn Fn(&Block<'_>) -> bool| {
        Vec::from_iter((0..server.blocks.len()).filter(|&it| test(&server.blocks[it])))
    };
    while let Some(lead) = open.pop() {
        let targets = match lead {
            Lead::Upstream => all(&|it| it.is_internal),
            Lead::To(name) if name.starts_with('@') => all(&|it| it.text == name),
            Lead::To(target) => match target.split('?').next().unwrap_or_default() {
                uri if uri.contains('$') => all(&|_| true),
                uri => server.locations_of(uri),
            },
            // The file that a redirect names is no folder.
            Lead::Index(_) => Vec::new(),
        };
        for block in targets.into_iter().map(|it| &server.blocks[it]) {
            let mut may_move =
                matches!(lead, Lead::To(uri) if uri.ends_with('/')) && block.pass().is_none();
            Directive::walk(block.directives, &mut |it| {
                may_move |= it.name == "rewrite" && it.word(2) != "break"
            });
            if may_move || is_wanted(block) {
                return true;
            }
            // An error on the way to an error page leads to no other.
            let onward = exits(block).into_iter().filter(|it| it.2 != "error_page").map(|it| it.0);
            open.extend(onward.filter(|it| seen.insert(*it)));
        }
    }
    false
}
