use alloc::string::String;

use super::tree::{Object, json, texts};
use crate::config::json::Node;

/// What is limited: which requests, at what cost, by which rules.
#[derive(Clone, Debug)]
#[must_use]
pub struct Resource {
    entries: Object,
    fields: Object,
}

impl Resource {
    /// A resource that every request gets, charged to the rules named.
    pub fn new(rules: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { entries: Object::default(), fields: Object::default().with("rules", texts(rules)) }
    }

    /// A resource that allows every request that it matches, whatever the rules say.
    pub fn exempt() -> Self {
        Self { entries: Object::default(), fields: Object::default() }.json("action", r#""exempt""#)
    }

    /// A resource that denies every request that it matches.
    pub fn block() -> Self {
        Self::exempt().json("action", r#""block""#)
    }

    /// Sets any field, written as in a policy.
    ///
    /// ```
    /// use tokenweir_core::builder::{PolicyBuilder, Resource};
    ///
    /// PolicyBuilder::new()
    ///     .list("abusers", ["203.0.113.0/24"])
    ///     .resource("abuse", Resource::block().json("match", r#"{ "ip": { "list": "abusers" } }"#))
    ///     .build()?;
    /// # Ok::<(), tokenweir_core::ConfigError>(())
    /// ```
    pub fn json(self, field: &str, value: &str) -> Self {
        Self { fields: self.fields.with(field, json(value)), ..self }
    }

    /// Narrows it to requests whose attribute has one of the values: patterns for `path`, and
    /// addresses or CIDR blocks for `ip`.
    pub fn matching(self, attribute: &str, values: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { entries: self.entries.with(attribute, texts(values)), ..self }
    }

    pub(super) fn into_node(mut self) -> Node<'static> {
        self.fields.add_unless_empty("match", self.entries);
        self.fields.into()
    }

    fn with_cost(self, cost: Node<'static>) -> Self {
        Self { fields: self.fields.with("cost", cost), ..self }
    }

    /// Sets one cost for every request.
    pub fn cost(self, cost: u64) -> Self {
        self.with_cost(Node::number(cost))
    }

    /// Sets a cost for each method, and for all others.
    pub fn cost_by_method<M: Into<String>>(
        self,
        costs: impl IntoIterator<Item = (M, u64)>,
        default: u64,
    ) -> Self {
        let methods =
            Node::object(costs.into_iter().map(|(m, cost)| (m.into(), Node::number(cost))));
        self.with_cost(Node::object([("methods", methods), ("default", Node::number(default))]))
    }

    /// Has a request cost the sum of these attributes.
    pub fn cost_sum(self, attributes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with_cost(Node::object([("sum", texts(attributes))]))
    }
}
