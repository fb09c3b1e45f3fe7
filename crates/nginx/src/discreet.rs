//! Cuts a config down to what bears on its limits, since the rest may hold passwords.

use std::collections::BTreeSet;

use crate::{
    model::PASSES,
    read::{self, Directive, NoFiles, Remarks, Sources},
    translate::variables_in,
};

/// These are kept as they are written.
const KEPT: [&str; 11] = [
    "listen",
    "server_name",
    "internal",
    "index",
    "try_files",
    "break",
    "merge_slashes",
    "log_format",
    "auth_request",
    "mirror",
    "empty_gif",
];

struct Cutter<'a> {
    sources: &'a Sources,
    /// The variables that some key depends on.
    needed: BTreeSet<String>,
    text: String,
}

/// The config without its comments, and without whatever has no bearing on a limit. A directive that
/// counts only by being there loses its arguments, and an `if` its condition. Nothing is left of a
/// config that cannot be parsed.
pub fn only_limits(config: &str) -> String {
    let mut sources = Sources::default();
    let directives =
        read::directives(config.as_bytes(), &NoFiles, &mut sources, &mut Remarks::default());
    let (mut open, mut tables, mut needed) = (Vec::new(), Vec::new(), BTreeSet::new());
    Directive::walk(&directives, &mut |it| match &*it.name {
        "limit_req_zone" | "limit_conn_zone" => open.extend(variables_in(it.word(0))),
        "map" => tables.push(it),
        _ => {}
    });
    while let Some(name) = open.pop() {
        if needed.insert(name.clone()) {
            let maps = tables.iter().filter(|it| variables_in(it.word(1)).any(|it| it == name));
            let texts = maps.flat_map(|&it| it.block.iter().chain([it])).map(|it| it.word(0));
            open.extend(texts.flat_map(variables_in));
        }
    }
    let mut cutter = Cutter { sources: &sources, needed, text: String::new() };
    cutter.block(&directives, 0, false);
    cutter.text
}

impl Cutter<'_> {
    fn block(&mut self, directives: &[Directive], depth: usize, keeps_all: bool) {
        let indent = "    ".repeat(depth);
        for directive in directives {
            let (name, written) = (&*directive.name, self.sources.text(directive.span));
            let is_needed = |word: &&&str| {
                word.starts_with('$') && variables_in(word).any(|it| self.needed.contains(&it))
            };
            let (words, is_table) = (directive.words(), matches!(name, "map" | "geo"));
            let is_local = |target: &str| target.starts_with(['/', '@']);
            let line = match name {
                _ if keeps_all || KEPT.contains(&name) => written.to_owned(),
                _ if name.starts_with("limit_req") || name.starts_with("limit_conn") => {
                    written.to_owned()
                }
                "error_page" if words.last().is_some_and(|it| is_local(it)) => written.to_owned(),
                "return" => "return 204".to_owned(),
                "rewrite" if let Some(regex) = directive.arguments.first() => {
                    let flag = if directive.word(1).contains("://") {
                        "redirect"
                    } else {
                        directive.word(2)
                    };
                    format!("rewrite {} /left-out {flag}", self.sources.text(regex.span))
                }
                _ if PASSES.contains(&name) => "proxy_pass http://left-out".to_owned(),
                _ if let Some((phase, _)) = name.split_once("rewrite_by_lua") => {
                    format!("{phase}rewrite_by_lua_file left-out")
                }
                _ if is_table && words.last().filter(is_needed).is_none() => continue,
                "http" | "server" | "location" | "map" | "geo" | "if" => {
                    let head = if name == "if" { "if (-e left-out)" } else { written };
                    self.text += &format!("{indent}{head} {{\n");
                    self.block(&directive.block, depth + 1, is_table);
                    self.text += &format!("{indent}}}\n");
                    continue;
                }
                _ if let Some(variable) = crate::translate::variable_set_by(directive)
                    .filter(|it| self.needed.contains(it)) =>
                {
                    format!("set ${variable} left-out")
                }
                _ => continue,
            };
            self.text += &format!("{indent}{};\n", line.trim_end());
        }
    }
}
