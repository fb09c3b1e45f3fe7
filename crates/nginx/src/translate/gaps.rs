//! What bears on a limit and cannot be followed, and which requests could meet it.
//!
//! Each condition here may hold for more requests than really do, and never for fewer.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    CHOSEN_LOCATION, Translator,
    json::{self, Clause, Entry},
};
use crate::{
    model::{Block, Pcre, Server},
    read::{Directive, Span},
};

/// Every row of a log that a config can be replayed on has these, where they matter.
const ALWAYS_LOGGED: [&str; 3] = ["ip", "method", "path"];

pub(crate) struct Gap {
    pub(crate) span: Span,
    pub(crate) cause: String,
}

#[derive(Default)]
pub(super) struct Gaps(BTreeMap<Span, (String, BTreeSet<Clause>)>);

impl Gaps {
    pub(super) fn add(&mut self, span: Span, cause: &str, mut when: Clause) {
        // A clause has one test of an attribute.
        when.sort_by(|a, b| a.0.cmp(&b.0));
        when.dedup_by(|a, b| a.0 == b.0);
        self.0.entry(span).or_insert_with(|| (cause.into(), BTreeSet::new())).1.insert(when);
    }

    pub(super) fn into_resources(self) -> (Vec<Gap>, Vec<Entry>) {
        let both = self.0.into_iter().enumerate().map(|(index, (span, (cause, clauses)))| {
            let clauses = Vec::from_iter(clauses.iter().map(|it| json::clause(it))).join(", ");
            (
                Gap { span, cause },
                (index.to_string(), format!(r#"{{ "match": [{clauses}], "rules": [] }}"#)),
            )
        });
        both.unzip()
    }
}

/// What the steps of a block can change.
#[derive(Clone, Copy)]
struct Stakes {
    /// A request that is answered early would have been limited.
    answering: bool,
    /// Another location may have other limits.
    moving: bool,
    /// A key depends on the URI or the query.
    rewriting: bool,
    /// A request that skips the remaining steps is not answered by a `return` among them.
    breaking: bool,
}

pub(super) fn in_locations(names: &[&str]) -> Entry {
    json::entry(CHOSEN_LOCATION, json::texts(names))
}

impl<'a> Translator<'a> {
    pub(super) fn find_gaps(&mut self) {
        let mut of_zones = BTreeMap::<usize, Vec<&str>>::new();
        for route in &self.routes {
            for limit in self.limits(route).iter().flat_map(|it| &*it.uses) {
                of_zones.entry(limit.zone).or_default().push(&route.name);
            }
        }
        for (zone, names) in of_zones {
            for (span, (cause, when)) in &self.keys[&zone].doubts {
                self.gaps.add(*span, cause, [vec![in_locations(&names)], when.clone()].concat());
            }
        }
        let rewriting = self.keys.values().any(|key| key.inputs.contains("path"));
        let servers = &self.variables.http.servers;
        let are_uniform: Vec<_> = servers.iter().map(Server::is_uniform).collect();
        let stakes = |at: usize, block: &Block<'_>, answering: bool| {
            let has_limits = block.limits().iter().any(|it| !it.uses.is_empty());
            Stakes {
                answering,
                moving: !are_uniform[at] || rewriting,
                rewriting,
                breaking: has_limits && block.answer.is_some(),
            }
        };
        for (at, server) in servers.iter().enumerate() {
            let own = &server.blocks[0];
            if server.is_limited() {
                self.server_gaps(own, stakes(at, own, true), &self.in_server(at));
            } else if server.blocks.iter().flat_map(Block::limits).any(|it| !it.uses.is_empty()) {
                let stakes = Stakes {
                    answering: false,
                    moving: false,
                    rewriting: false,
                    breaking: own.answer.is_some(),
                };
                let scope = if self.routes.is_empty() { Vec::new() } else { self.in_server(at) };
                self.steps(own.directives, stakes, &scope);
            }
        }
        for index in 0..self.routes.len() {
            let route = &self.routes[index];
            let Some(block) = self.block(route).filter(|_| servers[route.server].is_limited())
            else {
                continue;
            };
            let (stakes, scope) = (
                stakes(route.server, block, block.is_limited()),
                vec![in_locations(&[&route.name])],
            );
            if route.block != Some(0) {
                self.steps(block.directives, stakes, &scope);
            }
            for lua in block
                .in_force("rewrite_by_lua")
                .iter()
                .filter(|_| stakes.answering || stakes.moving)
            {
                self.gaps.add(lua.span, LUA, scope.clone());
            }
        }
        self.find_redirects();
    }

    fn server_gaps(&mut self, own: &Block<'_>, stakes: Stakes, scope: &Clause) {
        // No location has been chosen yet, so even a `rewrite` with `break` moves the request.
        self.steps(own.directives, Stakes { rewriting: stakes.moving, ..stakes }, scope);
        for lua in own.in_force("server_rewrite_by_lua") {
            self.gaps.add(lua.span, LUA, scope.clone());
        }
        for merging in
            own.in_force("merge_slashes").iter().filter(|it| it.word(0) == "off" && stakes.moving)
        {
            let raw = self.variables.variable("request_uri", merging.span);
            let doubled = json::entry(&raw.attribute, json::test("contains", &["//", "%2F"], true));
            self.gaps.add(
                merging.span,
                "doubled slashes choose another location",
                [scope.clone(), vec![doubled]].concat(),
            );
        }
    }

    /// The `if`s and `rewrite`s of a block, which run before its limits.
    fn steps(&mut self, directives: &[Directive], stakes: Stakes, scope: &Clause) {
        for step in directives.iter().take_while(|it| !matches!(&*it.name, "return" | "break")) {
            let (cause, alternatives) = match &*step.name {
                "rewrite" if bears(step, stakes) => {
                    let regex = Pcre::new(step.word(0), false, true);
                    let uri = self.variables.variable("uri", step.span);
                    let when = vec![json::entry(&uri.attribute, json::regex(&regex))];
                    (
                        "this `rewrite` runs before the limits, and may change which of them apply",
                        vec![when],
                    )
                }
                "if" if step.block.iter().any(|it| bears(it, stakes)) => {
                    let cause =
                        "this `if` runs before the limits, and may change which of them apply";
                    (cause, self.could_hold(step).unwrap_or_else(|| vec![Vec::new()]))
                }
                _ => continue,
            };
            alternatives
                .into_iter()
                .for_each(|when| self.gaps.add(step.span, cause, [scope.clone(), when].concat()));
        }
    }

    /// When the condition of an `if` could hold. `None` if there is no telling.
    fn could_hold(&mut self, step: &Directive) -> Option<Vec<Clause>> {
        let mut words = step.words();
        *words.first_mut()? = words.first()?.strip_prefix('(')?;
        *words.last_mut()? = words.last()?.strip_suffix(')')?;
        words.pop_if(|it| it.is_empty());
        let words = words.strip_prefix(&[""]).unwrap_or(&words);
        let variable =
            words.first().filter(|it| it.starts_with('$') && **it != "$binary_remote_addr")?;
        let value =
            Some(self.variables.value(variable, step.span)).filter(|it| it.doubts.is_empty())?;
        let test = match words[1..] {
            [] => json::not(&json::test("equals", &["", "0"], false)),
            [operator, operand] => {
                let test = match operator.trim_start_matches('!') {
                    "=" if !operand.contains('$') => json::test("equals", &[operand], false),
                    sign @ ("~" | "~*") => {
                        let regex = Pcre::new(operand, sign == "~*", value.inputs.contains("path"));
                        (regex.is_exact || sign == operator).then(|| json::regex(&regex))?
                    }
                    _ => return None,
                };
                if operator.starts_with('!') { json::not(&test) } else { test }
            }
            _ => return None,
        };
        // A run stops for the lack of what a key needs, but not of anything else.
        let is_known = |input: &&String| {
            ALWAYS_LOGGED.contains(&input.as_str())
                || self.keys.values().any(|it| it.inputs.contains(*input))
        };
        let unknown = value
            .inputs
            .iter()
            .filter(|it| !is_known(it))
            .map(|it| json::entry(it, r#"{ "equals": "" }"#));
        Some(unknown.chain([json::entry(&value.attribute, test)]).map(|it| vec![it]).collect())
    }
}

const LUA: &str = "this Lua runs before the limits, and may change which of them apply";

/// Whether a step ends the request, if it is taken.
pub(super) fn answers(step: &Directive) -> bool {
    let is_away = ["http://", "https://", "$scheme"].iter().any(|it| step.word(1).starts_with(it));
    step.name == "return"
        || step.name == "rewrite" && (is_away || matches!(step.word(2), "redirect" | "permanent"))
}

fn bears(step: &Directive, Stakes { answering, moving, rewriting, breaking }: Stakes) -> bool {
    match (&*step.name, step.word(2)) {
        _ if answers(step) => answering,
        ("break", _) => breaking,
        ("rewrite", "break") => rewriting || breaking,
        ("rewrite", _) => moving || breaking,
        _ => false,
    }
}
