//! The values that a request gives a rule's fields, as in `"limit": {"from": "quota"}`.

use alloc::format;

use serde::{Deserialize, Serialize};

use super::{Attribute, Context, Rule};
use crate::{
    RequestError,
    kind::{Field, RuleKind},
    text::Quoted,
};

/// A field that takes its value from an attribute.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Supply {
    pub(crate) field: &'static str,
    /// The field's place among the suppliable ones of its kind.
    pub(crate) place: usize,
    pub(crate) attribute: Attribute,
}

/// A value for each suppliable field of a kind, or 0 where the rule's own stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Supplied([u64; Self::MOST]);

impl Supplied {
    pub(crate) const MOST: usize = 2;
    pub(crate) const NONE: Self = Self([0; Self::MOST]);

    /// The fields of a kind that have a place here.
    pub(crate) fn fields(all: &'static [Field]) -> impl Iterator<Item = &'static Field> {
        all.iter().filter(|field| field.suppliable).take(Self::MOST)
    }

    /// Known when compiling, so that other kinds pay nothing.
    #[inline(always)]
    pub(crate) const fn applies_to<K: RuleKind>() -> bool {
        const {
            let mut index = 0;
            while index < K::FIELDS.len() && !K::FIELDS[index].suppliable {
                index += 1;
            }
            index < K::FIELDS.len()
        }
    }

    /// A kind's parameters with these values, unless there are none.
    #[inline]
    pub(crate) fn apply<K: RuleKind>(&self, kind: &K) -> Option<K> {
        let given = Self::fields(K::FIELDS).zip(self.0).filter(|&(_, value)| value > 0);
        given.fold(None, |own, (it, value)| {
            own.as_ref().unwrap_or(kind).with_supplied(it.name, value)
        })
    }
}

impl Rule {
    /// What a request supplies under the variant in force.
    #[inline(always)]
    pub(crate) fn supplied(
        &self,
        variant: usize,
        context: &Context<'_>,
    ) -> Result<Supplied, RequestError> {
        let mut supplied = Supplied::NONE;
        for supply in self.supplies.get(variant).map_or(&[][..], |it| it) {
            let text = context.value(supply.attribute);
            if !text.is_empty() {
                let name = context.facts.attributes.name(supply.attribute);
                supplied.0[supply.place] = self.read_supplied(variant, supply, name, text)?;
            }
        }
        Ok(supplied)
    }

    /// Those of an earlier request's values that a variant takes from requests.
    pub(crate) fn still_supplied(&self, variant: u32, earlier: Supplied) -> Supplied {
        let mut supplied = Supplied::NONE;
        for supply in self.supplies.get(variant as usize).into_iter().flatten() {
            supplied.0[supply.place] = earlier.0[supply.place];
        }
        supplied
    }

    /// Reads `text`, which is the value of the attribute called `name`.
    pub(crate) fn read_supplied(
        &self,
        variant: usize,
        &Supply { field, .. }: &Supply,
        name: &str,
        text: &str,
    ) -> Result<u64, RequestError> {
        self.parameters.read_supplied(variant, field, text).map_err(|expected| {
            let (rule, value) = (Quoted(&self.name), Quoted(text));
            let message =
                format!("{} is {value}, which cannot be the `{field}` of {rule}", Quoted(name));
            RequestError::new(name, message, Some(expected))
        })
    }
}
