//! The pieces of JSON that the builder puts together.

use alloc::{borrow::ToOwned, format, string::String, vec::Vec};
use core::time::Duration;

use crate::config::json::{self, Member, Node, Value};

/// An object's members. A name that is added twice is an error, as it is in JSON.
#[derive(Clone, Debug, Default)]
pub(super) struct Object(Vec<Member<'static>>);

impl Object {
    pub(super) fn add(&mut self, name: impl Into<String>, node: Node<'static>) {
        self.0.push(Member::new(name.into(), node));
    }

    /// Replaces any earlier value, as a setter should.
    pub(super) fn with(mut self, name: &str, node: Node<'static>) -> Self {
        self.0.retain(|member| member.name != name);
        self.add(name, node);
        self
    }

    pub(super) fn add_unless_empty(&mut self, name: &str, inner: Self) {
        if !inner.0.is_empty() {
            self.add(name, inner.into());
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|member| member.name == name)
    }
}

impl From<Object> for Node<'static> {
    fn from(object: Object) -> Self {
        Node::new(Value::Object(object.0))
    }
}

pub(super) fn text(text: impl Into<String>) -> Node<'static> {
    Node::text(text.into())
}

pub(super) fn texts(texts: impl IntoIterator<Item: Into<String>>) -> Node<'static> {
    Node::list(texts.into_iter().map(text))
}

/// Text that is not JSON goes into the policy as it is, so that `build` points at the fault.
pub(super) fn json(written: &str) -> Node<'static> {
    let as_it_is = |_| Node::new(Value::Number(written.to_owned().into()));
    json::parse(written).map_or_else(as_it_is, Node::into_owned)
}

pub(super) fn yes() -> Node<'static> {
    Node::new(Value::Bool(true))
}

/// Spells a duration in its largest whole unit. A part of a millisecond is left to be refused.
pub(super) fn duration(duration: Duration) -> Node<'static> {
    let units = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
    let nanos = duration.as_nanos();
    let whole = units.iter().find(|(_, ms)| nanos.is_multiple_of(ms * 1_000_000));
    text(
        whole
            .map_or(format!("{nanos}ns"), |(unit, ms)| format!("{}{unit}", nanos / 1_000_000 / ms)),
    )
}
