//! Attributes that a policy works out from others.

mod filter;

use alloc::{string::String, vec::Vec};

use smol_str::SmolStr;

pub(crate) use self::filter::Filter;
use super::{Attribute, AttributeTable, Condition, Context, Index};

/// An entry of the policy's `attributes`.
#[derive(Clone, Debug)]
pub(crate) struct Derived {
    pub(crate) name: SmolStr,
    /// The first that holds gives the value. With none it is empty.
    pub(crate) cases: Vec<(Condition, Vec<Piece>)>,
    index: Index,
}

/// A part of a value.
#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Text(SmolStr),
    Value(Attribute, Option<Filter>),
}

impl Derived {
    pub(crate) fn new(
        name: &str,
        cases: Vec<(Condition, Vec<Piece>)>,
        attributes: &AttributeTable,
    ) -> Self {
        let index = Index::new(cases.iter().map(|it| &it.0), attributes, |_, _| true);
        Self { name: name.into(), cases, index }
    }

    pub(super) fn reads(&self, attribute: Attribute) -> bool {
        let is_it = |piece: &Piece| matches!(piece, Piece::Value(it, _) if *it == attribute);
        self.cases.iter().any(|(when, value)| when.reads(attribute) || value.iter().any(is_it))
    }

    /// Replaces `value` with a request's. `candidates` is scratch space.
    pub(super) fn work_out(
        &self,
        context: &Context<'_>,
        candidates: &mut Vec<u32>,
        value: &mut String,
    ) {
        value.clear();
        let Some(case) = self.index.first_holding(context, candidates) else { return };
        for piece in &self.cases[case as usize].1 {
            match piece {
                Piece::Text(text) => value.push_str(text),
                Piece::Value(attribute, None) => value.push_str(context.value(*attribute)),
                Piece::Value(Attribute::PATH, Some(it)) => {
                    it.apply(context.facts.request.path, value)
                }
                Piece::Value(attribute, Some(it)) => it.apply(context.value(*attribute), value),
            }
        }
    }
}
