//! A config, compiled: names are indices, links are flat lists and routes are in a tree.

pub(crate) mod address;
mod attribute;
mod clients;
mod condition;
mod config_id;
mod cost;
mod default_plan;
mod derived;
mod difference;
mod facts;
mod finishing;
mod identity;
mod index;
mod inputs;
mod key;
mod key_filter;
pub(crate) mod path;
mod predicate;
mod resource;
mod routing;
mod rule;
mod schedule;
mod search;
mod supply;

use alloc::{sync::Arc, vec::Vec};
use core::{any::Any, fmt};

use hashbrown::{HashMap, HashSet};
use smol_str::SmolStr;

pub(crate) use self::{
    address::Networks,
    attribute::{Attribute, AttributeTable},
    clients::{Clients, ClientsBuilder, Profile},
    condition::{Clause, Condition},
    config_id::ConfigId,
    cost::{Cost, MethodCosts},
    derived::{Derived, Filter, Piece},
    facts::{Context, Facts, View},
    finishing::Finishing,
    identity::{AddressSpellings, Identity},
    index::Index,
    key::KeyPart,
    path::{Path, Pattern, Patterns, as_read},
    predicate::{Predicate, Test},
    resource::{Group, Mention, Resource},
    rule::Override,
    schedule::Schedule,
    search::{Comparison, RegexError, Regexes, Search},
    supply::{Supplied, Supply},
};
pub use self::{
    default_plan::UnknownPlan,
    difference::{ConfigEdit, ConfigPart, Difference, Sign},
    finishing::CostBasis,
    identity::{Client, Standing},
    inputs::Input,
    key_filter::{KeyFilter, KeyState, StateKey},
    rule::{Amount, Rule},
};
use crate::{ConfigError, ConfigReader, engine::StandardBills, state::KeyHasher};

/// A checked and compiled config, of either form. It never changes, and is cheap to clone.
///
/// ```
/// use tokenweir_core::Policy;
///
/// let plans = Policy::parse("plan=pro capacity=10 refill=5\nclient=acme plan=pro")?;
/// let policy = Policy::parse(r#"{
///     "rules": { "burst": { "kind": "tokenBucket", "capacity": 10, "refill": 5 } },
///     "resources": { "api": { "rules": ["burst"] } }
/// }"#)?;
/// assert!(plans.is_plan_file() && !policy.is_plan_file());
/// # Ok::<(), tokenweir_core::ConfigError>(())
/// ```
#[derive(Clone)]
pub struct Policy(Arc<Compiled>);

/// What a config says, checked.
#[derive(Clone)]
pub(crate) struct Parts {
    pub(crate) id: ConfigId,
    pub(crate) is_plan_file: bool,
    pub(crate) ignores_path_case: bool,
    pub(crate) denies_unknown_clients: bool,
    pub(crate) attributes: AttributeTable,
    pub(crate) clients: Clients,
    pub(crate) derived: Vec<Derived>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) resources: Vec<Resource>,
}

/// The parts, and what is worked out from them once.
#[derive(Clone)]
struct Compiled {
    parts: Parts,
    hasher: KeyHasher,
    resources_index: Index,
    standard_bills: StandardBills,
    rule_indices: HashMap<SmolStr, usize>,
    resource_indices: HashMap<SmolStr, u32>,
    routing: routing::Routing,
    has_finishes: bool,
    has_leases: bool,
    has_shadows: bool,
    has_actions: bool,
    follows_time_of_day: bool,
    origin: Option<Arc<dyn Any + Send + Sync>>,
}

impl Policy {
    pub(crate) fn new(mut parts: Parts) -> Self {
        let Parts { id, attributes, rules, resources, .. } = &mut parts;
        rules.iter_mut().for_each(|rule| rule.link(attributes, *id));
        resources.iter().for_each(|resource| resource.note_finishes_in(rules));
        let mut shared_lists = HashSet::new();
        for Resource { mentions, .. } in &mut *resources {
            *mentions = shared_lists.get_or_insert(mentions.clone()).clone();
        }
        let is_known_before_routing = |clause: &Clause, attribute| {
            attribute != Attribute::RESOURCE && !clause.captures(attribute)
        };
        let has_finishes = resources.iter().any(|it| it.finishing.is_some());
        let conditions = resources.iter().map(|resource| &resource.condition);
        let mut policy = Self(Arc::new(Compiled {
            hasher: KeyHasher::default(),
            resources_index: Index::new(conditions, attributes, is_known_before_routing),
            rule_indices: rules.iter().map(|rule| rule.name.clone()).zip(0..).collect(),
            resource_indices: resources.iter().map(|r| (r.name.clone(), r.index)).collect(),
            has_finishes,
            has_leases: has_finishes || rules.iter().any(Rule::holds_leases),
            has_shadows: rules.iter().any(|it| it.is_shadow)
                || resources
                    .iter()
                    .any(|it| it.is_shadow || it.mentions.iter().any(|it| it.step.is_dry)),
            has_actions: resources.iter().any(|resource| resource.action.is_some()),
            follows_time_of_day: rules.iter().any(Rule::follows_time_of_day),
            standard_bills: StandardBills::default(),
            routing: routing::Routing::of(&parts),
            origin: None,
            parts,
        }));
        let standard_bills = StandardBills::of(&policy);
        Arc::get_mut(&mut policy.0).expect("nobody else has it yet").standard_bills =
            standard_bills;
        policy
    }

    /// Reads a plan file or a JSON policy. [`ConfigReader`] also gives warnings, and takes new kinds.
    pub fn parse(config: &str) -> Result<Self, ConfigError> {
        ConfigReader::new().parse(config)
    }

    /// Whether the config was a plan file, and not JSON.
    #[inline]
    pub fn is_plan_file(&self) -> bool {
        self.0.parts.is_plan_file
    }

    /// How many clients are listed.
    pub fn client_count(&self) -> usize {
        self.clients().len()
    }

    /// The rules, or the plans, in the config's order. Linked rules are not among them.
    pub fn rule_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.rules().iter().map(|rule| rule.name.as_str())
    }

    /// The resources, in the config's order. A plan file has one for each plan.
    pub fn resource_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.resources().iter().map(|resource| resource.name.as_str())
    }

    #[inline]
    pub(crate) fn denies_unknown_clients(&self) -> bool {
        self.0.parts.denies_unknown_clients
    }

    #[inline]
    pub(crate) fn ignores_path_case(&self) -> bool {
        self.0.parts.ignores_path_case
    }

    #[inline]
    pub(crate) fn attributes(&self) -> &AttributeTable {
        &self.0.parts.attributes
    }

    #[inline]
    pub(crate) fn clients(&self) -> &Clients {
        &self.0.parts.clients
    }

    #[inline]
    pub(crate) fn derived(&self) -> &[Derived] {
        &self.0.parts.derived
    }

    #[inline]
    pub(crate) fn resources(&self) -> &[Resource] {
        &self.0.parts.resources
    }

    #[inline]
    pub(crate) fn resource_index(&self, name: &str) -> Option<u32> {
        self.0.resource_indices.get(name).copied()
    }

    #[inline]
    pub(crate) fn resources_index(&self) -> &Index {
        &self.0.resources_index
    }

    #[inline]
    pub(crate) fn standard_bills(&self) -> &StandardBills {
        &self.0.standard_bills
    }

    #[inline]
    pub(crate) fn hasher(&self) -> &KeyHasher {
        &self.0.hasher
    }

    /// Whether any rule or block only reports.
    #[inline]
    pub(crate) fn has_shadows(&self) -> bool {
        self.0.has_shadows
    }

    /// Whether any resource exempts or blocks.
    #[inline]
    pub(crate) fn has_actions(&self) -> bool {
        self.0.has_actions
    }

    /// The index in [`Self::rules`] of the rule with this name.
    #[doc(hidden)]
    #[inline]
    pub fn rule_index(&self, name: &str) -> Option<usize> {
        self.0.rule_indices.get(name).copied()
    }

    pub(crate) fn id(&self) -> ConfigId {
        self.0.parts.id
    }

    /// Whether any resource is to be finished.
    #[inline]
    pub(crate) fn has_finishes(&self) -> bool {
        self.0.has_finishes
    }

    /// Whether any request can get a lease id.
    #[inline]
    pub(crate) fn has_leases(&self) -> bool {
        self.0.has_leases
    }
}

/// For drivers and reports.
#[doc(hidden)]
impl Policy {
    /// The same policy, with what another crate has translated it from.
    #[must_use]
    pub fn with_origin(self, origin: Arc<dyn Any + Send + Sync>) -> Self {
        Self(Arc::new(Compiled { origin: Some(origin), ..Arc::unwrap_or_clone(self.0) }))
    }

    /// What it was translated from, if that is a `T`.
    pub fn origin<T: Any>(&self) -> Option<&T> {
        self.0.origin.as_ref()?.downcast_ref()
    }

    /// The rule of a charge that was prepared under this policy.
    #[inline]
    pub fn rule(&self, index: u32) -> &Rule {
        &self.rules()[index as usize]
    }

    /// The resources that have a `countIf` or a `finalCost`, each with whether proxies go past it.
    pub fn finishing_resources(&self) -> impl Iterator<Item = (&str, bool)> {
        let resources = self.resources().iter();
        resources
            .filter_map(|it| Some((it.name.as_str(), it.finishing.as_ref()?.skips_behind_proxy)))
    }

    /// The rules, by the index that the charges of a bill have.
    #[inline]
    pub fn rules(&self) -> &[Rule] {
        &self.0.parts.rules
    }

    /// Whether a rule's key follows from the client alone, so that each has at most one state in it.
    pub fn key_follows_from_client(&self, rule: u32) -> bool {
        let attributes = self.attributes();
        self.rule(rule).key.iter().all(|&KeyPart { attribute, .. }| match attribute {
            Attribute::CLIENT => !attributes.is_read_from_path(attribute),
            _ => attributes.is_profile_only(attribute),
        })
    }

    /// The first rule in which a key's usage can last longer than `ms`.
    pub fn rule_outlasting(&self, ms: u64) -> Option<&Rule> {
        self.rules().iter().find(|rule| rule.parameters.usage_lasts_ms() > ms)
    }

    /// Whether the time of day has a say in any rule's amounts.
    pub fn follows_time_of_day(&self) -> bool {
        self.0.follows_time_of_day
    }

    /// A number that this policy shares with its clones, and with no other for as long as it lives.
    #[inline]
    pub fn instance(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Policy")
            .field("clients", &self.client_count())
            .field("rules", &self.rules().len())
            .field("resources", &self.resources().len())
            .finish()
    }
}
