//! Writes the policy that decides as a config does, and finds what it cannot follow.

mod gaps;
mod json;
mod locations;
mod names;
mod redirects;
mod rules;
mod servers;
mod tables;
mod variables;

use std::{collections::BTreeMap, rc::Rc};

pub(crate) use self::{
    gaps::Gap,
    variables::{variable_set_by, variables_in},
};
use self::{
    gaps::Gaps,
    json::{Case, Clause, Entry},
    variables::{Value, Variables},
};
use crate::{
    model::{Block, Http, Limits},
    read::{Directive, Remarks, Span},
};

/// Attributes that are no variable's, and have names that none can have.
const CHOSEN_SERVER: &str = "chosen server";
const CHOSEN_LOCATION: &str = "chosen location";
const LONGEST_PREFIX: &str = "longest prefix";

const REGEX_UNFOLLOWED: &str =
    "the regex has a look-around, a backreference or other syntax that only PCRE has";

pub(crate) struct Translation {
    pub(crate) json: String,
    /// For each resource.
    pub(crate) blocks: Vec<Span>,
    pub(crate) gaps: Vec<Gap>,
    /// A policy with a resource for each gap.
    pub(crate) probe: Option<String>,
    /// Whether a key depends on `$server_port`.
    pub(crate) needs_port: bool,
}

/// A resource of the policy.
struct Route {
    name: String,
    server: usize,
    block: Option<usize>,
    when: Clause,
}

struct Translator<'a> {
    variables: Variables<'a>,
    routes: Vec<Route>,
    route_names: UniqueNames,
    lists: Vec<Entry>,
    /// Those of [`LONGEST_PREFIX`].
    prefix_cases: Vec<Case>,
    uri_copies: usize,
    /// Whether some route would take the empty `$uri` of a request that nginx refuses.
    refuses_early: bool,
    /// Of each zone that a request can meet.
    keys: BTreeMap<usize, Rc<Value>>,
    gaps: Gaps,
}

pub(crate) fn translate<'a>(
    http: &'a Http<'a>,
    all: &'a [Directive],
    remarks: &'a mut Remarks,
) -> Translation {
    let mut translator = Translator {
        variables: Variables::new(http, all, remarks),
        routes: Vec::new(),
        route_names: UniqueNames::default(),
        lists: Vec::new(),
        prefix_cases: Vec::new(),
        uri_copies: 0,
        refuses_early: false,
        keys: BTreeMap::new(),
        gaps: Gaps::default(),
    };
    if http.servers.iter().any(|it| it.is_limited()) {
        translator.choose_servers();
        (0..http.servers.len()).for_each(|server| translator.add_routes(server));
    }
    translator.finish()
}

impl<'a> Translator<'a> {
    fn finish(mut self) -> Translation {
        if self.refuses_early {
            let (name, when) =
                (self.route_names.take("bad request"), vec![json::entry("$uri", r#""""#)]);
            self.routes.insert(0, Route { name, server: 0, block: None, when });
        }
        if !self.prefix_cases.is_empty() {
            self.variables.define(LONGEST_PREFIX, &self.prefix_cases);
        }
        let rules = self.rules();
        let resources: Vec<_> =
            self.routes.iter().map(|it| (it.name.clone(), self.resource(it))).collect();
        let json = self.policy(&rules, &resources);
        let servers = &self.variables.http.servers;
        let blocks = self
            .routes
            .iter()
            .map(|it| servers[it.server].blocks[it.block.unwrap_or(0)].span)
            .collect();
        let needs_port = self.keys.values().any(|key| key.inputs.contains("server_port"));

        self.find_gaps();
        let (gaps, resources) = std::mem::take(&mut self.gaps).into_resources();
        let probe = (!gaps.is_empty()).then(|| {
            let cases: Vec<_> =
                self.routes.iter().map(|it| (it.when.clone(), json::literal(&it.name))).collect();
            self.variables.define(CHOSEN_LOCATION, &cases);
            self.policy(&[], &resources)
        });
        Translation { json, blocks, gaps, probe, needs_port }
    }

    fn policy(&self, rules: &[Entry], resources: &[Entry]) -> String {
        let all = [
            ("lists", &*self.lists),
            ("attributes", &self.variables.attributes),
            ("rules", rules),
            ("resources", resources),
        ];
        let sections = all.iter().filter(|it| !it.1.is_empty());
        json::object(
            &Vec::from_iter(sections.map(|it| json::entry(it.0, json::object(it.1, 1)))),
            0,
        ) + "\n"
    }

    fn block(&self, route: &Route) -> Option<&'a Block<'a>> {
        Some(&self.variables.http.servers[route.server].blocks[route.block?])
    }

    /// The limits of requests and of connections that a route's requests meet.
    fn limits(&self, route: &Route) -> [Limits<'a>; 2] {
        self.block(route)
            .filter(|it| it.reaches_limits())
            .map(|it| it.limits().clone())
            .unwrap_or_default()
    }

    fn resource(&self, route: &Route) -> String {
        let fields = |limits: &Limits<'_>| {
            let zones = limits.uses.iter().map(|it| self.variables.http.zones[it.zone].name);
            let is_dry = limits.is_dry && !limits.uses.is_empty();
            format!(
                r#""rules": {}{}"#,
                json::list(zones),
                if is_dry { r#", "dryRun": true"# } else { "" }
            )
        };
        let [requests, connections] = self.limits(route);
        let limits = match (&*requests.uses, &*connections.uses) {
            (_, []) => fields(&requests),
            ([], _) => fields(&connections),
            _ => format!(r#"{}, "then": {{ {} }}"#, fields(&requests), fields(&connections)),
        };
        format!(r#"{{ "group": "location", "match": {}, {limits} }}"#, json::clause(&route.when))
    }
}

/// Tells apart those that would have one name.
#[derive(Default)]
struct UniqueNames(BTreeMap<String, usize>);

impl UniqueNames {
    fn take(&mut self, wanted: &str) -> String {
        let count = self.0.entry(wanted.to_owned()).or_default();
        *count += 1;
        match *count {
            1 => wanted.to_owned(),
            count => self.take(&format!("{wanted} #{count}")),
        }
    }
}
