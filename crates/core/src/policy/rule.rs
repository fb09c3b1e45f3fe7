use alloc::{sync::Arc, vec::Vec};
use core::{fmt, ops::Range};

use smol_str::SmolStr;

use super::{
    Attribute, AttributeTable, Condition, ConfigId, Context, Index, KeyPart, Predicate, Supply,
};
use crate::{
    decision::{Extras, Quota},
    kind::{Fields, KindEntry, RuleKind, SettingValue},
    kinds::{LeakyBucket, NginxBucket},
    state::{Ban, HAND_BACK_WITHIN_MS, Parameters, Penalties},
};

#[derive(Clone, Debug)]
pub(crate) struct Override {
    pub(crate) condition: Condition,
    pub(crate) unlimited: bool,
    /// Where its `when` is written.
    pub(crate) span: Range<usize>,
}

/// A rule that keeps state, which is any but a linked one.
#[derive(Clone)]
pub struct Rule {
    /// The rule's name, or the plan's.
    pub name: SmolStr,
    /// The attributes of its key.
    pub key_names: Vec<SmolStr>,
    /// Whether it only reports.
    pub is_shadow: bool,
    pub(crate) skips_behind_proxy: bool,
    /// How many tokens a node may take ahead from a shared store. It changes no replay.
    pub reserve: u64,
    /// Its own fields, and then those under each override. A charge names one of these variants.
    pub variants: Vec<Fields>,
    /// For how long a finish or a reserve may take back a charge, or 0 if neither can.
    pub(crate) takes_back_within_ms: u64,
    pub(crate) kind: KindEntry,
    /// Of its kind and key, by which it is or is not the rule of that name in another config.
    pub(crate) fingerprint: u32,
    pub(crate) penalties: Penalties,
    pub(crate) key: Vec<KeyPart>,
    /// For each variant, the fields whose values requests may supply.
    pub(crate) supplies: Vec<Vec<Supply>>,
    pub(crate) overrides: Vec<Override>,
    pub(crate) overrides_index: Index,
    /// Whether it has overrides or supplied fields.
    pub(crate) amounts_vary: bool,
    pub(crate) parameters: Arc<dyn Parameters>,
    /// For each variant, what headers say of it.
    pub(crate) quotas: Vec<Quota>,
    /// What a decision adds if this rule alone objects, as a shadow. Sharing it saves an allocation.
    pub(crate) sole_objection: Option<Arc<Extras>>,
}

/// An amount that is written in a config, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Amount {
    /// The field, such as `capacity`.
    pub field: &'static str,
    /// The override that it stands in, if it is not the rule's own.
    pub override_index: Option<usize>,
    /// Its value.
    pub value: u64,
    /// Whether it is the `default` of a field that comes from an attribute.
    pub is_default: bool,
    /// The bytes of the config's text that spell it.
    pub span: Range<usize>,
}

impl Rule {
    /// Works out what depends on the rest of the policy.
    pub(super) fn link(&mut self, attributes: &AttributeTable, config: ConfigId) {
        self.fingerprint =
            self.key_names.iter().fold(ConfigId::of(self.kind()), |id, name| id.with(name)).0;
        let conditions = self.overrides.iter().map(|each| &each.condition);
        self.overrides_index = Index::new(conditions, attributes, |_, _| true);
        self.takes_back_within_ms = if self.reserve > 0 { HAND_BACK_WITHIN_MS } else { 0 };
        self.amounts_vary = !self.overrides.is_empty() || self.has_supplied_fields();

        let shares_states = self.predicates().any(|it| !self.follows_from_key(it, attributes));
        Fields::set_ceilings(&mut self.variants, shares_states);
        let keys_change_variant = shares_states || self.follows_time_of_day();
        // The reader has already had the kind accept these fields.
        if let Ok(parameters) =
            (self.kind.parse)(&self.variants, config, keys_change_variant, &self.penalties)
        {
            self.parameters = parameters;
        }
    }

    fn predicates(&self) -> impl Iterator<Item = &Predicate> {
        self.overrides.iter().flat_map(|each| each.condition.predicates())
    }

    /// Whether all requests on one key at one instant get the same answer from `predicate`.
    fn follows_from_key(&self, predicate: &Predicate, attributes: &AttributeTable) -> bool {
        let Some(attribute) = predicate.reads else { return true };
        let tells_apart = |attribute| self.key.contains(&KeyPart::plain(attribute));
        let key_gives_profile =
            tells_apart(Attribute::CLIENT) && !attributes.is_read_from_path(Attribute::CLIENT);
        key_gives_profile && attributes.is_set_by_profiles(attribute)
            || tells_apart(attribute) && !predicate.is_finer_than_keys()
    }

    /// Whether its key has the client as it is, and not by network or in any case.
    pub fn tells_clients_apart(&self) -> bool {
        self.key.contains(&KeyPart::plain(Attribute::CLIENT))
    }

    /// Whether its key is the client and nothing else.
    #[inline(always)]
    pub(crate) fn is_keyed_by_client(&self) -> bool {
        matches!(self.key[..], [only] if only.attribute == Attribute::CLIENT && only.is_plain())
    }

    /// 0 for the rule's own amounts, else one more than the index of the first override that holds.
    /// `candidates` is scratch space.
    #[inline]
    pub(crate) fn variant_in_force(&self, context: &Context<'_>, candidates: &mut Vec<u32>) -> u32 {
        if self.overrides.is_empty() { 0 } else { self.search_overrides(context, candidates) }
    }

    fn search_overrides(&self, context: &Context<'_>, candidates: &mut Vec<u32>) -> u32 {
        self.overrides_index.first_holding(context, candidates).map_or(0, |index| index + 1)
    }

    /// Whether a variant is that of an `unlimited` override.
    #[inline]
    pub fn is_lifted(&self, variant: usize) -> bool {
        variant > 0 && self.overrides[variant - 1].unlimited
    }

    pub(crate) fn can_be_lifted(&self) -> bool {
        self.overrides.iter().any(|o| o.unlimited)
    }

    /// The kind's name.
    pub fn kind(&self) -> &'static str {
        self.kind.name
    }

    /// Whether its kind holds leases.
    #[inline]
    pub fn holds_leases(&self) -> bool {
        self.kind.holds_leases
    }

    /// Whether requests may supply any of its fields.
    pub fn has_supplied_fields(&self) -> bool {
        self.supplies.iter().any(|fields| !fields.is_empty())
    }

    /// Whether it can hold a request that it allows.
    pub fn can_delay(&self) -> bool {
        let holds_some = |it: &Fields| it.number("delay").ok() < it.number("burst").ok();
        self.kind() == LeakyBucket::NAME
            || self.kind() == NginxBucket::NAME && self.variants.iter().any(holds_some)
    }

    /// Whether it has a `ban`.
    pub fn bans(&self) -> bool {
        !self.penalties.bans_ms.is_empty()
    }

    /// Whether it is charged even for a request that is denied.
    pub fn counts_denied(&self) -> bool {
        self.penalties.counts_denied
    }

    /// The ban that would begin at `now` for a key whose latest was `last`.
    pub fn next_ban(&self, last: Option<Ban>, now: u64) -> Option<Ban> {
        self.penalties.next_ban(last, now)
    }

    /// Whether a proxy's call that meets it cannot be decided, since its lease would never end.
    pub fn refuses_proxies(&self) -> bool {
        self.holds_leases() && !self.is_shadow && !self.skips_behind_proxy
    }

    /// Whether the time of day has a say in its amounts.
    pub fn follows_time_of_day(&self) -> bool {
        self.predicates().any(|predicate| predicate.reads.is_none())
    }

    /// Where a field is written in the rule itself or in an override, unless it is only inherited.
    pub fn span(&self, field: &str, override_index: Option<usize>) -> Option<Range<usize>> {
        let span_under = |index: Option<usize>| {
            self.variants[index.map_or(0, |index| index + 1)].setting(field)?.span.clone()
        };
        let inherited = override_index.and_then(|_| span_under(None));
        span_under(override_index).filter(|span| Some(span) != inherited.as_ref())
    }

    /// Where an override's `when` is written.
    pub fn when_span(&self, override_index: usize) -> Range<usize> {
        self.overrides[override_index].span.clone()
    }

    /// The amounts that the config writes for it and for its overrides.
    pub fn amounts(&self) -> impl Iterator<Item = Amount> {
        self.variants.iter().enumerate().flat_map(move |(variant, fields)| {
            let with_own = fields.settings.iter().zip(&self.variants[0].settings);
            with_own.filter_map(move |(setting, own)| {
                let SettingValue::Number(value) = setting.value else { return None };
                let is_inherited = variant > 0 && setting.span == own.span;
                let span =
                    setting.span.clone().filter(|_| setting.field.overridable && !is_inherited)?;
                let override_index = variant.checked_sub(1);
                let is_default = setting.source.is_some();
                Some(Amount { field: setting.field.name, override_index, value, is_default, span })
            })
        })
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Rule");
        fields.field("name", &self.name).field("kind", &self.kind.name).finish_non_exhaustive()
    }
}
