//! A column of any kind. That of the commonest kind is reached with no dynamic call.

use alloc::boxed::Box;
use core::{
    any::Any,
    ops::{Deref, DerefMut},
};

use super::{Column, Key, Stats, table::Table};
use crate::{
    engine::{Charge, Moment},
    kind::RuleKind,
    kinds::TokenBucketRule,
};

pub(crate) enum AnyColumn {
    Buckets(Box<Table<TokenBucketRule>>),
    Other(Box<dyn Column>),
}

impl AnyColumn {
    pub(super) fn new<K: RuleKind>(table: Table<K>) -> Self {
        match (Box::new(table) as Box<dyn Any>).downcast() {
            Ok(buckets) => Self::Buckets(buckets),
            Err(other) => Self::Other(other.downcast::<Table<K>>().expect("it was made as one")),
        }
    }

    #[inline(always)]
    pub(super) fn find_at(&self, key: Key<'_>, guess: usize) -> Option<usize> {
        match self {
            Self::Buckets(table) => table.find_at(key, guess),
            Self::Other(column) => column.find_at(key, guess),
        }
    }

    /// [`Column::settle_alone`], in a form that lets the compiler keep the charge in registers.
    #[inline(always)]
    pub(super) fn settle_alone(
        &mut self,
        charge: &mut Charge,
        long_key: &[u8],
        moment: &Moment,
        wants_level: bool,
        stats: Stats,
    ) -> bool {
        match self {
            Self::Buckets(table) => {
                table.settle_alone(charge, long_key, moment, wants_level, stats)
            }
            Self::Other(column) => {
                core::hint::cold_path();
                // What a dynamic call may see has to be in memory, so it is given copies.
                let mut copy = *charge;
                let is_new =
                    column.settle_alone(&mut copy, long_key, &{ *moment }, wants_level, stats);
                charge.answer_as(&copy);
                is_new
            }
        }
    }
}

impl Deref for AnyColumn {
    type Target = dyn Column;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        match self {
            Self::Buckets(table) => table.as_ref(),
            Self::Other(column) => column.as_ref(),
        }
    }
}

impl DerefMut for AnyColumn {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        match self {
            Self::Buckets(table) => table.as_mut(),
            Self::Other(column) => column.as_mut(),
        }
    }
}
