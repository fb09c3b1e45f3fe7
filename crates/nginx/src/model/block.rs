//! A `server`, and its locations.

use std::{collections::BTreeMap, rc::Rc};

use super::{Http, Limits, Pcre};
use crate::read::{Directive, Remarks, Span};

/// With one of these, nginx redirects `/app` to a `location /app/`.
pub(crate) const PASSES: [&str; 6] =
    ["proxy_pass", "fastcgi_pass", "uwsgi_pass", "scgi_pass", "grpc_pass", "memcached_pass"];

/// A block takes each of these from its parent, unless it has its own.
const INHERITED: [&str; 7] = [
    "index",
    "error_page",
    "auth_request",
    "mirror",
    "merge_slashes",
    "rewrite_by_lua",
    "server_rewrite_by_lua",
];

#[derive(Clone, Default)]
pub(crate) struct Inherited<'a> {
    /// Of requests, and of connections.
    pub(super) limits: [Limits<'a>; 2],
    others: [Rc<[&'a Directive]>; INHERITED.len()],
}

impl<'a> Inherited<'a> {
    pub(super) fn within(
        &self,
        block: &'a [Directive],
        http: &mut Http<'a>,
        remarks: &mut Remarks,
    ) -> Self {
        let limits = [(0, "limit_req"), (1, "limit_conn")]
            .map(|(at, name)| self.limits[at].within(name, block, http, remarks));
        let mut others = self.others.clone();
        for (name, list) in INHERITED.iter().zip(&mut others) {
            let is_it = |it: &&Directive| {
                matches!(it.name.strip_prefix(name), Some("" | "_block" | "_file"))
            };
            if block.iter().any(|it| is_it(&it)) {
                *list = block.iter().filter(is_it).collect();
            }
        }
        Self { limits, others }
    }
}

pub(crate) enum Kind {
    Server,
    Exact,
    Prefix { stops_regexes: bool },
    Regex(Pcre),
    Named,
}

/// A `location`, or a `server` for the requests that fit none.
pub(crate) struct Block<'a> {
    pub(crate) kind: Kind,
    /// Its path, its regex or its name, and what stands before that.
    pub(crate) text: &'a str,
    pub(crate) modifier: &'a str,
    pub(crate) span: Span,
    pub(crate) directives: &'a [Directive],
    pub(crate) parent: usize,
    pub(crate) children: Vec<usize>,
    /// The children that are `=`, and those that are prefixes.
    pub(crate) exact: BTreeMap<&'a str, usize>,
    pub(crate) prefixes: BTreeMap<&'a str, usize>,
    /// The `return`, here or in the server, that answers before any limit is asked.
    pub(crate) answer: Option<&'a Directive>,
    pub(crate) is_internal: bool,
    inherited: Inherited<'a>,
}

impl<'a> Block<'a> {
    /// The limits of requests and of connections that it has or inherits.
    pub(crate) fn limits(&self) -> &[Limits<'a>; 2] {
        &self.inherited.limits
    }

    /// Whether a request that comes from outside gets as far as its limits.
    pub(crate) fn reaches_limits(&self) -> bool {
        self.answer.is_none() && !self.is_internal
    }

    /// Whether any request, even a redirected one, is limited here.
    pub(crate) fn is_limited(&self) -> bool {
        self.answer.is_none() && self.limits().iter().any(|it| !it.uses.is_empty())
    }

    pub(crate) fn own(&self, name: &str) -> Option<&'a Directive> {
        self.directives.iter().find(|it| it.name == name)
    }

    /// The directives in force with one of the [`INHERITED`] names.
    pub(crate) fn in_force(&self, name: &str) -> &[&'a Directive] {
        INHERITED.iter().position(|it| *it == name).map_or(&[], |at| &self.inherited.others[at])
    }

    pub(crate) fn pass(&self) -> Option<&'a Directive> {
        self.directives.iter().find(|it| PASSES.contains(&&*it.name))
    }
}

pub(crate) struct Server<'a> {
    /// The server's own, and then each location before those inside it.
    pub(crate) blocks: Vec<Block<'a>>,
}

impl<'a> Server<'a> {
    pub(super) fn of(
        span: Span,
        directives: &'a [Directive],
        inherited: Inherited<'a>,
        http: &mut Http<'a>,
        remarks: &mut Remarks,
    ) -> Self {
        let mut server = Self { blocks: Vec::new() };
        server.add((Kind::Server, "", ""), span, directives, 0, inherited);
        server.add_locations(0, http, remarks);
        server
    }

    fn add(
        &mut self,
        (kind, modifier, text): (Kind, &'a str, &'a str),
        span: Span,
        directives: &'a [Directive],
        parent: usize,
        inherited: Inherited<'a>,
    ) {
        let last_step = directives.iter().find(|it| matches!(&*it.name, "return" | "break"));
        let of_server = self.blocks.first().and_then(|it| it.answer);
        self.blocks.push(Block {
            answer: of_server.or(last_step.filter(|it| it.name == "return")),
            is_internal: directives.iter().any(|it| it.name == "internal")
                || self.blocks.get(parent).is_some_and(|it| it.is_internal),
            children: Vec::new(),
            exact: BTreeMap::new(),
            prefixes: BTreeMap::new(),
            kind,
            text,
            modifier,
            span,
            directives,
            parent,
            inherited,
        });
    }

    fn add_locations(&mut self, parent: usize, http: &mut Http<'a>, remarks: &mut Remarks) {
        for directive in self.blocks[parent].directives {
            let is_limit = |it: &&Directive| matches!(&*it.name, "limit_req" | "limit_conn");
            if directive.name != "location" {
                if let Some(limit) = directive.block.iter().find(is_limit) {
                    remarks.error(
                        limit.span,
                        "nginx takes a limit only in `http`, `server` or `location`",
                    );
                }
                continue;
            }
            let Some(head @ (_, _, text)) = head(directive) else {
                remarks.error(
                    directive.span,
                    "a `location` takes a path, after `=`, `^~`, `~` or `~*` if any",
                );
                continue;
            };
            let (index, outer) = (self.blocks.len(), &mut self.blocks[parent]);
            let (twin, is_static) = match head.0 {
                Kind::Exact => (outer.exact.insert(text, index), true),
                Kind::Prefix { .. } => (outer.prefixes.insert(text, index), true),
                _ => (None, false),
            };
            if twin.is_some() {
                remarks.error(directive.span, "this location is defined twice");
            } else if is_static && !text.starts_with(outer.text)
                || matches!(outer.kind, Kind::Exact | Kind::Named)
            {
                remarks.error(directive.span, "this location cannot be inside the one around it");
            }
            outer.children.push(index);
            let inherited = outer.inherited.within(&directive.block, http, remarks);
            self.add(head, directive.span, &directive.block, parent, inherited);
            self.add_locations(index, http, remarks);
        }
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.blocks.iter().any(Block::is_limited)
    }

    /// Each `server_name`, with its directive.
    pub(crate) fn names(&self) -> impl Iterator<Item = (&'a str, Span)> {
        let directives = self.blocks[0].directives.iter().filter(|it| it.name == "server_name");
        directives.flat_map(|it| &it.arguments).map(|word| (word.text.as_str(), word.span))
    }
}

/// A location's kind, modifier and text.
fn head(location: &Directive) -> Option<(Kind, &str, &str)> {
    let (modifier, text) = match location.words()[..] {
        [modifier, text] => (modifier, text),
        [both] => {
            let joined = ["=", "^~", "~*", "~"].into_iter().find(|it| both.starts_with(it));
            both.split_at(joined.map_or(0, str::len))
        }
        _ => return None,
    };
    let kind = match modifier {
        "" if text.starts_with('@') => Kind::Named,
        "" | "^~" => Kind::Prefix { stops_regexes: modifier == "^~" },
        "=" => Kind::Exact,
        "~" | "~*" => Kind::Regex(Pcre::new(text, modifier == "~*", true)),
        _ => return None,
    };
    Some((kind, modifier, text))
}
