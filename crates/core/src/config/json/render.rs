use core::fmt::{self, Formatter};

use super::{Node, Value};

/// A policy reads best with a line for each of its clients, rules and resources.
const LEVELS_ON_OWN_LINES: usize = 2;

/// Writes plain JSON on one line, or with `{:#}` laid out as a policy.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        render(self, f, if f.alternate() { 0 } else { LEVELS_ON_OWN_LINES })
    }
}

fn render(node: &Node<'_>, f: &mut Formatter<'_>, depth: usize) -> fmt::Result {
    match &node.value {
        Value::Null => f.write_str("null"),
        Value::Bool(value) => write!(f, "{value}"),
        Value::Number(digits) => f.write_str(digits),
        Value::Text(text) => quote(text, f),
        Value::List(items) => {
            f.write_str("[")?;
            for (index, item) in items.iter().enumerate() {
                f.write_str(if index == 0 { "" } else { ", " })?;
                render(item, f, LEVELS_ON_OWN_LINES)?;
            }
            f.write_str("]")
        }
        Value::Object(members) if members.is_empty() => f.write_str("{}"),
        Value::Object(members) => {
            let gap = |f: &mut Formatter<'_>, indent: usize| match depth {
                ..LEVELS_ON_OWN_LINES => write!(f, "\n{:1$}", "", 2 * indent),
                _ => f.write_str(" "),
            };
            for (index, member) in members.iter().enumerate() {
                f.write_str(if index == 0 { "{" } else { "," })?;
                gap(f, depth + 1)?;
                quote(&member.name, f)?;
                f.write_str(": ")?;
                render(&member.node, f, depth + 1)?;
            }
            gap(f, depth)?;
            f.write_str("}")
        }
    }
}

fn quote(text: &str, f: &mut Formatter<'_>) -> fmt::Result {
    f.write_str(&serde_json::to_string(text).map_err(|_| fmt::Error)?)
}
