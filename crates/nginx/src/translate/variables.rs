//! From nginx's variables to a policy's attributes.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use tokenweir_core::Quoted;

use super::{
    CHOSEN_SERVER,
    json::{self, Case, Clause, Entry},
};
use crate::{
    model::Http,
    read::{Directive, Remarks, Span},
};

/// How many variables may lead from one to the next.
const MAX_DEPTH: usize = 32;

/// The directives that give a variable a value which cannot be followed.
const SETTERS: [&str; 10] = [
    "set",
    "set_by_lua",
    "set_by_lua_block",
    "set_by_lua_file",
    "js_set",
    "js_var",
    "perl_set",
    "auth_request_set",
    "split_clients",
    "keyval",
];

/// A log has these as they were at the end of the request, and not as a limit saw them.
const LATE: [&str; 7] =
    ["status", "upstream_", "sent_", "bytes_sent", "body_bytes_sent", "request_time", "limit_"];

/// A variable, or text with variables in it.
#[derive(Clone, Default)]
pub(super) struct Value {
    /// The attribute that has it.
    pub(super) attribute: String,
    pub(super) is_never_empty: bool,
    /// The attributes of a request that it follows from.
    pub(super) inputs: BTreeSet<String>,
    /// By the place of what cannot be followed: why, and for which requests.
    pub(super) doubts: BTreeMap<Span, (String, Clause)>,
}

impl Value {
    pub(super) fn depend_on(&mut self, other: &Self) {
        self.inputs.extend(other.inputs.iter().cloned());
        self.doubts.extend(other.doubts.clone());
    }

    fn of_request(attribute: &str) -> Self {
        Self { attribute: attribute.into(), inputs: [attribute.into()].into(), ..Self::default() }
    }
}

pub(super) struct Variables<'a> {
    pub(super) http: &'a Http<'a>,
    pub(super) remarks: &'a mut Remarks,
    /// The policy's `attributes` so far.
    pub(super) attributes: Vec<Entry>,
    /// `None` while a variable is being worked out.
    known: BTreeMap<String, Option<Rc<Value>>>,
    depth: usize,
    setters: BTreeMap<String, &'a Directive>,
    /// What makes an address in binary differ from one in text, where one key may be either.
    binary_mark: &'static str,
    /// Each server's label, and its first name.
    pub(super) server_names: Vec<(String, &'a str)>,
}

impl<'a> Variables<'a> {
    pub(super) fn new(http: &'a Http<'a>, all: &'a [Directive], remarks: &'a mut Remarks) -> Self {
        let mut setters = BTreeMap::new();
        Directive::walk(all, &mut |directive| {
            let words = directive.arguments.iter().map(|it| &it.text).chain([&directive.name]);
            for name in words
                .flat_map(|it| captures(it))
                .map(str::to_ascii_lowercase)
                .chain(variable_set_by(directive))
            {
                setters.entry(name).or_insert(directive);
            }
        });
        let values = || http.tables.values().flat_map(|it| &it.block).map(|it| it.word(0));
        let has_both = ["$remote_addr", "$binary_remote_addr"]
            .iter()
            .all(|name| values().any(|it| it.contains(name)));
        Self {
            binary_mark: if has_both { "#" } else { "" },
            attributes: Vec::new(),
            known: BTreeMap::new(),
            depth: 0,
            server_names: Vec::new(),
            http,
            remarks,
            setters,
        }
    }

    pub(super) fn define(&mut self, attribute: &str, cases: &[Case]) {
        self.attributes.push(json::entry(attribute, json::cases(cases)));
    }

    /// The value of text that is written at `span`.
    pub(super) fn value(&mut self, text: &str, span: Span) -> Rc<Value> {
        if let [Ok(name)] = &parts(text)[..] {
            return self.variable(name, span);
        }
        // With a `$` it is no request's attribute, and with brackets no variable's.
        let attribute = format!("$({text})");
        if let Some(Some(known)) = self.known.get(&attribute) {
            return known.clone();
        }
        let (template, value) = self.template(text, span);
        self.define(&attribute, &[(Vec::new(), template)]);
        let value = Rc::new(Value { attribute: attribute.clone(), ..value });
        self.known.insert(attribute, Some(value.clone()));
        value
    }

    /// Text as a policy writes it, and what is known of its value.
    pub(super) fn template(&mut self, text: &str, span: Span) -> (String, Value) {
        let (mut template, mut whole) = (String::new(), Value::default());
        for part in parts(text) {
            match part {
                Ok(name) => {
                    let value = self.variable(&name, span);
                    let mark = if name == "binary_remote_addr" { self.binary_mark } else { "" };
                    template.extend([mark, "{", &value.attribute, "}"]);
                    whole.is_never_empty |= value.is_never_empty;
                    whole.depend_on(&value);
                }
                Err(text) => {
                    template.push_str(&json::literal(text));
                    whole.is_never_empty = true;
                }
            }
        }
        (template, whole)
    }

    pub(super) fn variable(&mut self, name: &str, span: Span) -> Rc<Value> {
        let cause = match self.known.get(name) {
            Some(Some(known)) => return known.clone(),
            Some(None) => "depends on itself",
            None if self.depth >= MAX_DEPTH => {
                "depends on more variables in a row than the limit of 32"
            }
            None => {
                self.known.insert(name.into(), None);
                self.depth += 1;
                let value = Rc::new(self.work_out(name, span));
                self.depth -= 1;
                self.known.insert(name.into(), Some(value.clone()));
                return value;
            }
        };
        self.remarks.error(span, format!("{} {cause}", Quoted(&format!("${name}"))));
        Rc::default()
    }

    fn work_out(&mut self, name: &str, span: Span) -> Value {
        let attribute = format!("${name}");
        let filtered = |input: &str, filter: &str, is_never_empty| {
            let cases = vec![(Vec::new(), format!("{{{input}:{filter}}}"))];
            (cases, Value { is_never_empty, ..Value::of_request(input) })
        };
        let unknown = |span, cause: &str| {
            let doubts = [(span, (format!("{} {cause}", Quoted(&attribute)), Vec::new()))].into();
            (vec![(Vec::new(), String::new())], Value { doubts, ..Value::default() })
        };
        let set = if name.starts_with("arg_") || name == "query_string" { "args" } else { name };
        let (cases, value) = match name {
            _ if let Some(setter) = self.setters.get(name).or(self.setters.get(set)) => {
                unknown(setter.span, "gets a value here, and a limit depends on it")
            }
            _ if let Some(table) = self.http.tables.get(name) => self.table(table),
            "remote_addr" | "binary_remote_addr" => {
                return Value { is_never_empty: true, ..Value::of_request("ip") };
            }
            "request_method" => {
                return Value { is_never_empty: true, ..Value::of_request("method") };
            }
            "http_user_agent" => return Value::of_request("userAgent"),
            "http_referer" => return Value::of_request("referer"),
            "http_host" => return Value::of_request("host"),
            "host" => filtered("host", "host", false),
            "uri" | "document_uri" => filtered("path", "uri", true),
            "request_uri" => filtered("path", "raw", true),
            "args" | "query_string" => filtered("path", "query", false),
            _ if let Some(argument) = name.strip_prefix("arg_").filter(|it| !it.is_empty()) => {
                filtered("path", &format!("query.{argument}"), false)
            }
            "server_name" => self.server_name(),
            _ if name.starts_with(|it: char| it.is_ascii_digit()) => {
                unknown(span, "is a part of what a regex matched")
            }
            _ if LATE.iter().any(|it| name.starts_with(it)) => {
                unknown(span, "is not yet set when a limit is asked, or not here")
            }
            _ => return Value::of_request(name),
        };
        self.define(&attribute, &cases);
        Value { attribute, ..value }
    }

    fn server_name(&self) -> (Vec<Case>, Value) {
        let case = |(label, name): &(String, &str)| {
            let when = (self.server_names.len() > 1)
                .then(|| json::entry(CHOSEN_SERVER, json::quoted(label)));
            (
                Vec::from_iter(when),
                json::literal(&name.trim_start_matches('.').to_ascii_lowercase()),
            )
        };
        let is_never_empty = self.server_names.iter().all(|it| !it.1.is_empty());
        (self.server_names.iter().map(case).collect(), Value { is_never_empty, ..Value::default() })
    }
}

/// The names of the variables in some text, and as errors the text between them.
pub(super) fn parts(mut text: &str) -> Vec<Result<String, &str>> {
    let mut parts = Vec::new();
    while let Some((before, after)) = text.split_once('$') {
        parts.extend((!before.is_empty()).then_some(Err(before)));
        let inner = after.strip_prefix('{').unwrap_or(after);
        let length = match inner.starts_with(|it: char| it.is_ascii_digit()) {
            true => 1,
            false => {
                inner.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count()
            }
        };
        let (name, rest) = inner.split_at(length);
        parts.push(if name.is_empty() { Err("$") } else { Ok(name.to_ascii_lowercase()) });
        text =
            if inner.len() < after.len() { rest.strip_prefix('}').unwrap_or(rest) } else { rest };
    }
    parts.extend((!text.is_empty()).then_some(Err(text)));
    parts
}

/// The names of a regex's groups, each of which sets a variable.
pub(super) fn captures(regex: &str) -> impl Iterator<Item = &str> {
    regex.split("(?").skip(1).filter_map(|group| {
        let name =
            group.trim_start_matches('P').strip_prefix(['<', '\''])?.split(['>', '\'']).next()?;
        (!name.starts_with(['=', '!'])).then_some(name)
    })
}

pub(crate) fn variables_in(text: &str) -> impl Iterator<Item = String> {
    parts(text).into_iter().flatten()
}

/// The variable to which a directive gives a value that cannot be followed.
pub(crate) fn variable_set_by(directive: &Directive) -> Option<String> {
    let at = usize::from(matches!(&*directive.name, "split_clients" | "keyval"));
    let name = directive.word(at).strip_prefix('$').filter(|_| SETTERS.contains(&&*directive.name));
    name.map(str::to_ascii_lowercase)
}
