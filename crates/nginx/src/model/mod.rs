//! The servers, locations and zones of a config, with what each block inherits.

mod block;
mod limits;
mod regex;

use std::collections::BTreeMap;

use tokenweir_core::Quoted;

use self::block::Inherited;
pub(crate) use self::{
    block::{Block, Kind, PASSES, Server},
    limits::{Limits, Use, Zone},
    regex::Pcre,
};
use crate::read::{Directive, Remarks, Span};

#[derive(Default)]
pub(crate) struct Http<'a> {
    pub(crate) zones: Vec<Zone<'a>>,
    zone_indices: BTreeMap<&'a str, usize>,
    /// Every `limit_req` and `limit_conn`.
    pub(crate) uses: Vec<Use<'a>>,
    /// Those that servers inherit.
    pub(crate) limits: [Limits<'a>; 2],
    pub(crate) servers: Vec<Server<'a>>,
    /// Each `map` and `geo`, by the name of its variable.
    pub(crate) tables: BTreeMap<String, &'a Directive>,
    pub(crate) log_formats: Vec<Span>,
}

impl<'a> Http<'a> {
    /// Reads a whole config, or a file that belongs in its `http` or in a `server`.
    pub(crate) fn of(directives: &'a [Directive], remarks: &mut Remarks) -> Self {
        let whole = directives.iter().find(|it| it.name == "http");
        let (mut http, inside) = (Self::default(), whole.map_or(directives, |it| &it.block));
        for directive in inside {
            match (&*directive.name, directive.arguments.last()) {
                ("limit_req_zone" | "limit_conn_zone", _) => http.add_zone(directive, remarks),
                ("map" | "geo", Some(variable)) => {
                    let name = variable.text.trim_start_matches('$').to_ascii_lowercase();
                    http.tables.insert(name, directive);
                }
                ("log_format", _) => http.log_formats.push(directive.span),
                _ => {}
            }
        }
        let outer = Inherited::default().within(inside, &mut http, remarks);
        http.limits = outer.limits.clone();
        for server in inside.iter().filter(|it| it.name == "server" && it.arguments.is_empty()) {
            let inherited = outer.within(&server.block, &mut http, remarks);
            let server = Server::of(server.span, &server.block, inherited, &mut http, remarks);
            http.servers.push(server);
        }
        match inside.iter().find(|it| it.name == "location") {
            Some(stray) if !http.servers.is_empty() => {
                remarks.error(stray.span, "this `location` is in no `server`");
            }
            _ if http.servers.is_empty()
                && let Some(first) = inside.first() =>
            {
                let server = Server::of(first.span, inside, outer, &mut http, remarks);
                http.servers.push(server);
            }
            _ => {}
        }
        find_run_ons(inside, remarks);
        http
    }
}

/// A directive that lacks its `;` would hide a limit on the next line among its arguments.
fn find_run_ons(directives: &[Directive], remarks: &mut Remarks) {
    let is_limit = |it: &[&str]| {
        it[0] == "limit_req" && it[1].contains('=')
            || ["limit_req_zone", "limit_conn_zone"].contains(&it[0]) && it[1].starts_with('$')
            || it[0] == "limit_conn" && it.get(2).is_some_and(|it| it.parse::<u64>().is_ok())
            || it[0] == "location" && it[1].starts_with(['/', '=', '~', '^', '@'])
    };
    Directive::walk(directives, &mut |directive| {
        let words = directive.words();
        let takes_header = directive.name.contains("header");
        if !takes_header && (0..words.len().saturating_sub(1)).any(|at| is_limit(&words[at..])) {
            remarks.error(
                directive.span,
                format!("{} has no `;` at its end", Quoted(&directive.name)),
            );
        }
    });
}
