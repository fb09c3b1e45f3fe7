//! The amounts that states are charged under.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};
use core::any::Any;

use hashbrown::HashMap;

use super::{
    AnyColumn, Column, Parameters, Penalties, envelope::Envelope, page::AnyEnvelope, table::Table,
};
use crate::{
    kind::{Field, FieldError, Fields, Grant, RuleKind, Verdict},
    policy::{ConfigId, Supplied},
};

/// A rule's parameters under one config, and under one of its overrides or none.
pub(super) struct Terms<K> {
    pub(super) kind: K,
    pub(super) config: ConfigId,
    /// The first variant of that config to have them, and how many it has. 0 if that is not known.
    pub(super) place: [u32; 2],
    fields: Fields,
    /// The config and the fields, as a saved state has them. Equal terms have equal bytes.
    pub(super) bytes: Box<[u8]>,
}

impl<K: RuleKind> Terms<K> {
    fn new(fields: Fields, config: ConfigId) -> Result<Self, FieldError> {
        let mut bytes = config.0.to_le_bytes().to_vec();
        fields.encode(&mut bytes);
        Ok(Self { kind: K::parse(&fields)?, config, place: [0; 2], fields, bytes: bytes.into() })
    }

    /// `None` if the kind does not accept them, as when its fields have changed since.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (fields, config) = split_terms(K::FIELDS, bytes)?;
        Self::new(fields, config).ok()
    }

    /// The same amounts, for a state that does not say what it was charged under.
    pub(super) fn of_unknown_config(&self) -> Option<Self> {
        Self::new(self.fields.clone(), ConfigId::UNKNOWN).ok()
    }

    pub(super) fn have_same_amounts(&self, other: &Self) -> bool {
        self.bytes[size_of::<ConfigId>()..] == other.bytes[size_of::<ConfigId>()..]
    }

    /// Brings a state that was charged under `old` into the units of these terms.
    pub(super) fn convert(&self, state: &mut K::State, old: &Self) {
        if self.fields.same_units_as(&old.fields) {
            return;
        }
        let mut bytes = Vec::new();
        old.kind.encode(state, &mut bytes);
        if let Some(converted) = self.kind.decode(K::STATE_VERSION, &bytes) {
            *state = converted;
        }
    }

    /// Lends the kind's parameters for a request, which may supply some of them.
    #[inline(always)]
    pub(super) fn for_request<T>(&self, supplied: &Supplied, act: impl FnOnce(&K) -> T) -> T {
        let own = if Supplied::applies_to::<K>() { supplied.apply(&self.kind) } else { None };
        act(own.as_ref().unwrap_or(&self.kind))
    }

    /// When a state with this clock equals a fresh one, if it is left alone.
    pub(super) fn fresh_at(&self, state: &K::State, clock: u64) -> u64 {
        clock.saturating_add(self.kind.fresh_after_ms(state, clock))
    }

    /// How long it takes for the whole limit to come back. A kind with no window is tried out.
    fn usage_lasts_ms(&self) -> u64 {
        self.kind.window_ms().unwrap_or_else(|| {
            let mut state = K::State::default();
            let cost = self.kind.level(&state, 0).remaining.max(1);
            if self.kind.check(&state, 0, cost).allows() {
                self.kind.take(&mut state, 0, &Grant::plain(cost, 0));
            }
            self.fresh_at(&state, 0)
        })
    }
}

/// Reads [`Terms::bytes`], for a kind with the `declared` fields.
pub(super) fn split_terms(declared: &'static [Field], bytes: &[u8]) -> Option<(Fields, ConfigId)> {
    let (&config, fields) = bytes.split_first_chunk()?;
    Some((Fields::decode(declared, fields)?, ConfigId(u32::from_le_bytes(config))))
}

/// The terms that a charge names.
pub(super) struct Variant<K: RuleKind> {
    pub(super) terms: Arc<Terms<K>>,
    /// The envelope of every state that was last charged under them, and keeps nothing else.
    pub(super) plain: Arc<Envelope<K>>,
}

/// A rule's own terms, as variant 0, and then those of each override.
pub(super) struct Variants<K: RuleKind> {
    pub(super) list: Arc<[Variant<K>]>,
    /// Each of the terms once, since thousands of overrides tend to share a few.
    pub(super) distinct: Arc<[Arc<Terms<K>>]>,
    /// Whether one key can meet more than one variant.
    pub(super) keys_change_variant: bool,
    pub(super) penalties: Option<Arc<Penalties>>,
}

/// Parses the fields of each variant. An error has the index of the fields at fault.
pub(crate) fn parse_parameters<K: RuleKind>(
    variants: &[Fields],
    config: ConfigId,
    keys_change_variant: bool,
    penalties: &Penalties,
) -> Result<Arc<dyn Parameters>, (usize, FieldError)> {
    let (mut list, mut envelopes) = (Vec::new(), HashMap::new());
    for (index, fields) in variants.iter().enumerate() {
        let terms = Terms::<K>::new(fields.clone(), config).map_err(|error| (index, error))?;
        let terms = Terms { place: [index as u32, variants.len() as u32], ..terms };
        let envelope = envelopes.entry(terms.bytes.clone());
        let plain = envelope.or_insert_with(|| Arc::new(Envelope::new(Arc::new(terms)))).clone();
        list.push(Variant { terms: plain.terms.clone(), plain });
    }
    let distinct = envelopes.values().map(|envelope| envelope.terms.clone()).collect();
    let penalties = (!penalties.are_none()).then(|| Arc::new(penalties.clone()));
    Ok(Arc::new(Variants { list: list.into(), distinct, keys_change_variant, penalties }))
}

impl<K: RuleKind> Clone for Variants<K> {
    fn clone(&self) -> Self {
        Self {
            list: self.list.clone(),
            distinct: self.distinct.clone(),
            penalties: self.penalties.clone(),
            ..*self
        }
    }
}

impl<K: RuleKind> Parameters for Variants<K> {
    fn new_column(&self) -> AnyColumn {
        AnyColumn::new(Table::new(self.clone()))
    }

    fn adopt(&self, column: &mut dyn Column) -> bool {
        let table = (column as &mut dyn Any).downcast_mut::<Table<K>>();
        table.map(|table| table.variants = self.clone()).is_some()
    }

    fn never_allows(&self, variant: usize, supplied: &Supplied, cost: u64) -> bool {
        let of_fresh = |kind: &K| kind.check(&K::State::default(), 0, cost);
        cost > 0 && self.list[variant].terms.for_request(supplied, of_fresh) == Verdict::Never
    }

    fn read_supplied(&self, variant: usize, field: &str, text: &str) -> Result<u64, String> {
        self.list[variant].terms.kind.read_supplied(field, text)
    }

    fn window_ms(&self, variant: usize) -> Option<u64> {
        self.list[variant].terms.kind.window_ms()
    }

    fn usage_lasts_ms(&self) -> u64 {
        let of_bans = self.penalties.as_ref().map_or(0, |it| it.last_ms());
        self.distinct.iter().map(|terms| terms.usage_lasts_ms()).fold(of_bans, u64::max)
    }

    fn envelope_for(&self, terms: &[u8]) -> Option<AnyEnvelope> {
        self.envelope(terms)
    }
}
