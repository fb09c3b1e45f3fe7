use alloc::{sync::Arc, vec::Vec};
use core::{fmt, ops::Range};

use smol_str::SmolStr;

use super::{Attribute, Condition, Facts, Place, Schedule};
use crate::{
    decision::{Extras, Quota},
    kind::{Fields, KindEntry, SettingValue},
    state::Parameters,
};

#[derive(Clone, Debug)]
pub(crate) struct Override {
    pub(crate) condition: Condition,
    pub(crate) schedule: Option<Schedule>,
    pub(crate) unlimited: bool,
    /// Where its `when` is written.
    pub(crate) span: Range<usize>,
}

/// A rule that keeps state, which is any but a linked one.
#[derive(Clone)]
pub struct Rule {
    pub(crate) name: SmolStr,
    pub(crate) kind: KindEntry,
    pub(crate) key: Vec<Attribute>,
    pub(crate) key_names: Vec<SmolStr>,
    pub(crate) is_keyed_by_client: bool,
    pub(crate) shadow: bool,
    pub(crate) overrides: Vec<Override>,
    /// The rule's own fields, and then those under each override.
    pub(crate) variants: Vec<Fields>,
    pub(crate) parameters: Arc<dyn Parameters>,
    /// For each variant, what headers say of it.
    pub(crate) quotas: Vec<Quota>,
    /// What an allowed decision adds if this rule alone objects, as a shadow. Sharing it saves an allocation.
    pub(crate) lone_objection: Option<Arc<Extras>>,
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
    /// The bytes of the config's text that spell it.
    pub span: Range<usize>,
}

impl Rule {
    /// 0 for the rule's own amounts, else one more than the index of the first override that holds.
    #[inline]
    pub(crate) fn variant_in_force<'a>(&self, facts: &Facts<'a>, place: &Place<'a>) -> usize {
        if self.overrides.is_empty() { 0 } else { self.search_overrides(facts, place) }
    }

    fn search_overrides<'a>(&self, facts: &Facts<'a>, place: &Place<'a>) -> usize {
        let holds = |o: &Override| {
            o.condition.holds(facts, place)
                && o.schedule.as_ref().is_none_or(|s| s.holds(facts.wall_ms))
        };
        self.overrides.iter().position(holds).map_or(0, |index| index + 1)
    }

    #[inline]
    pub(crate) fn is_lifted(&self, variant: usize) -> bool {
        variant > 0 && self.overrides[variant - 1].unlimited
    }

    pub(crate) fn can_be_lifted(&self) -> bool {
        self.overrides.iter().any(|o| o.unlimited)
    }

    /// The rule's name, or the plan's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The kind's name.
    pub fn kind(&self) -> &'static str {
        self.kind.name
    }

    /// The attributes of its key.
    pub fn key_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.key_names.iter().map(SmolStr::as_str)
    }

    /// Whether it only reports.
    pub fn is_shadow(&self) -> bool {
        self.shadow
    }

    /// Whether its kind holds leases.
    #[inline]
    pub fn holds_leases(&self) -> bool {
        self.kind.holds_leases
    }

    /// How many overrides it has.
    pub fn override_count(&self) -> usize {
        self.overrides.len()
    }

    /// Whether the time of day has a say in its amounts.
    pub fn follows_time_of_day(&self) -> bool {
        self.overrides.iter().any(|o| o.schedule.is_some())
    }

    /// Its fields, under an override or none.
    pub fn fields(&self, override_index: Option<usize>) -> &Fields {
        &self.variants[override_index.map_or(0, |index| index + 1)]
    }

    /// Where a field is written in the rule itself or in an override, unless it is only inherited.
    pub fn span(&self, field: &str, override_index: Option<usize>) -> Option<Range<usize>> {
        let span_under = |index| self.fields(index).setting(field)?.span.clone();
        let inherited = override_index.and_then(|_| span_under(None));
        span_under(override_index).filter(|span| Some(span) != inherited.as_ref())
    }

    /// Where an override's `when` is written.
    pub fn when_span(&self, override_index: usize) -> Range<usize> {
        self.overrides[override_index].span.clone()
    }

    /// Whether an override is `unlimited`.
    pub fn is_lifted_by(&self, override_index: usize) -> bool {
        self.is_lifted(override_index + 1)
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
                Some(Amount { field: setting.field.name, override_index, value, span })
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
