//! One condition on rows. It becomes a policy of one resource, so the engine tests it.

use std::net::IpAddr;

use serde_json::json;
use tokenweir_core::{
    Attributes, ConfigReader, Policy, Quoted, Request,
    driver::{Op, Task, json},
};

/// In a `match`, `resource` is the resource that is being tried. So it is tested under this name.
const RESOURCE_ALIAS: &str = "resourceGot";

pub(super) struct Condition {
    pub(super) policy: Policy,
    /// An attribute of the row that is tested under another name: that name, and its own.
    alias: (&'static str, String),
    /// What `check` would warn of.
    pub(super) warnings: Vec<String>,
}

impl Condition {
    pub(super) fn parse(flag: &str, text: &str) -> Result<Self, String> {
        let about = |cause: &str, hint: Option<&str>| {
            let hint = hint.map(|it| format!(" ({it})")).unwrap_or_default();
            format!("`{flag}` is {}: {cause}{hint}", Quoted(text))
        };
        let (json, alias) = as_match(text.trim()).map_err(|cause| about(&cause, None))?;
        let config = |field| {
            format!("{{\"resources\": {{\"it\": {{\"rules\": [], \"{field}\": {json}\n}}}}}}")
        };
        let policy = Policy::parse(&config("match"))
            .map_err(|error| about(error.first().message(), error.first().hint()))?;
        // Like a `countIf`, and unlike a `match`, it may read how a request ended.
        let checked = ConfigReader::new().check(&config("countIf"));
        let warnings = checked.warnings().iter().map(|it| about(it.message(), it.hint())).collect();
        Ok(Self { policy, alias, warnings })
    }

    /// The attributes that it needs of a row.
    pub(super) fn reads(&self) -> impl Iterator<Item = &str> {
        let inputs = self.policy.inputs().into_iter().filter(|input| !input.is_optional);
        inputs.map(|input| if input.name == self.alias.0 { &self.alias.1 } else { input.name })
    }

    /// `op` is under its policy.
    pub(super) fn holds(&self, op: &mut Op, row: &dyn Attributes) -> bool {
        let aliased = Aliased(self, row);
        op.prepare(Task::Read(&Request::new().attributes(&aliased)), 0).is_ok()
            && !op.first_bill().resources.is_empty()
    }
}

struct Aliased<'a>(&'a Condition, &'a dyn Attributes);

impl Attributes for Aliased<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        match name {
            "resource" => None,
            _ if name == self.0.alias.0 => self.1.attribute(&self.0.alias.1),
            _ => self.1.attribute(name),
        }
    }
}

fn as_match(text: &str) -> Result<(String, (&'static str, String)), String> {
    let of_resource = (RESOURCE_ALIAS, "resource".to_owned());
    if text.starts_with(['{', '[']) {
        let tree = json::parse(text).map_err(|error| error.first().message().to_owned())?;
        let clauses = match &tree.value {
            json::Value::List(items) => &items[..],
            _ => std::slice::from_ref(&tree),
        };
        let mut renamed = text.to_owned();
        for member in clauses.iter().rev().filter_map(|clause| clause.member("resource")) {
            renamed.replace_range(member.name_span.clone(), &json!(RESOURCE_ALIAS).to_string());
        }
        return Ok((renamed, of_resource));
    }
    let forms = "write NAME=VALUE, NAME~REGEX, or a `match` in JSON";
    let at = text.find(['=', '~']).filter(|&at| at > 0).ok_or(forms)?;
    let (name, value) = (text[..at].trim(), text[at + 1..].trim());
    if name.ends_with('!') {
        return Err("to leave rows out, use `--exclude` without the `!`".to_owned());
    } else if name.ends_with(['<', '>']) {
        return Err(r#"write a range in JSON, as in {"status": {"min": 400}}"#.to_owned());
    }
    let is_regex = text[at..].starts_with('~');
    let is_block = value.split_once('/').is_some_and(|(it, _)| it.parse::<IpAddr>().is_ok());
    let (name, alias) = match name {
        "resource" => (RESOURCE_ALIAS, of_resource),
        // Only `ip` takes CIDR blocks, and a client is often an address.
        _ if is_block && !is_regex => ("ip", ("ip", name.to_owned())),
        _ => (name, of_resource),
    };
    let test = if is_regex { json!({ "regex": value }) } else { json!(value) };
    Ok((json!({ name: test }).to_string(), alias))
}
