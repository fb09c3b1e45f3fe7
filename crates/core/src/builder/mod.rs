//! A policy written in Rust.
//!
//! The builder writes JSON and has that read, so it is checked exactly as a file is.
//!
//! ```
//! use core::time::Duration;
//! use tokenweir_core::builder::{Override, PolicyBuilder, Resource, Rule};
//!
//! let policy = PolicyBuilder::new()
//!     .client("acme", [("plan", "pro"), ("org", "acme-group")])
//!     .rule(
//!         "burst",
//!         Rule::token_bucket(10, 5)
//!             .with_override(Override::new().when("plan", ["pro"]).amount("capacity", 100)),
//!     )
//!     .rule("daily", Rule::fixed_window(10_000, Duration::from_secs(86_400)).key(["org"]))
//!     .resource("orders", Resource::new(["burst", "daily"]).matching("path", ["/v1/orders"]).cost(2))
//!     .build()?;
//! assert_eq!(policy.rule_names().collect::<Vec<_>>(), ["burst", "daily"]);
//! # Ok::<(), tokenweir_core::ConfigError>(())
//! ```

mod resource;
mod rule;
mod tree;

use alloc::{format, string::String};

pub use resource::Resource;
pub use rule::{Override, Rule};
use tree::{Object, text, texts, yes};

use crate::{ConfigError, ConfigReader, Policy, config::json::Node, kind::Registry};

/// Builds a [`Policy`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PolicyBuilder {
    settings: Object,
    clients: Object,
    lists: Object,
    rules: Object,
    resources: Object,
    registry: Registry,
}

impl PolicyBuilder {
    /// A policy with nothing in it, which allows every request.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets rules be of the kinds of `registry`.
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Lists a client, with the attributes of its profile.
    pub fn client<N: Into<String>, V: Into<String>>(
        mut self,
        id: impl Into<String>,
        profile: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        self.clients.add(id, Node::object(profile.into_iter().map(|(n, v)| (n.into(), text(v)))));
        self
    }

    /// Refuses every client that is not listed.
    pub fn deny_unknown_clients(self) -> Self {
        Self { settings: self.settings.with("unknownClients", text("deny")), ..self }
    }

    /// Has path patterns tell upper case from lower.
    pub fn case_sensitive_paths(self) -> Self {
        let paths = Object::default().with("caseSensitive", yes());
        Self { settings: self.settings.with("paths", paths.into()), ..self }
    }

    /// Defines a list of values, which conditions name as `{"list": NAME}`.
    pub fn list(
        mut self,
        name: impl Into<String>,
        values: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.lists.add(name, texts(values));
        self
    }

    /// Defines a rule.
    pub fn rule(mut self, name: impl Into<String>, rule: Rule) -> Self {
        self.rules.add(name, rule.into_node());
        self
    }

    /// Defines a resource.
    pub fn resource(mut self, name: impl Into<String>, resource: Resource) -> Self {
        self.resources.add(name, resource.into_node());
        self
    }

    /// The policy as JSON, to be saved or tried in the playground.
    pub fn to_json(&self) -> String {
        let mut policy = self.settings.clone();
        policy.add_unless_empty("clients", self.clients.clone());
        policy.add_unless_empty("lists", self.lists.clone());
        policy.add("rules", self.rules.clone().into());
        policy.add("resources", self.resources.clone().into());
        format!("{:#}\n", Node::from(policy))
    }

    /// Checks and compiles the policy. Errors point into [`Self::to_json`].
    pub fn build(&self) -> Result<Policy, ConfigError> {
        ConfigReader::new().registry(self.registry.clone()).parse(&self.to_json())
    }
}
