//! A column of any kind. That of the commonest kind is reached with no dynamic call.

use alloc::boxed::Box;
use core::{
    any::Any,
    ops::{Deref, DerefMut},
};

use super::{Column, table::Table};
use crate::{kind::RuleKind, kinds::TokenBucketRule};

pub(crate) enum AnyColumn {
    Buckets(Box<Table<TokenBucketRule>>),
    Other(Box<dyn Column>),
}

/// Compiles `$body` once for each variant of an [`AnyColumn`], so that calls on buckets are inlined.
macro_rules! with_column {
    ($any:expr, |$column:ident| $body:expr) => {
        match $any {
            $crate::state::AnyColumn::Buckets($column) => $body,
            $crate::state::AnyColumn::Other($column) => $body,
        }
    };
}
pub(crate) use with_column;

impl AnyColumn {
    pub(super) fn new<K: RuleKind>(table: Table<K>) -> Self {
        match (Box::new(table) as Box<dyn Any>).downcast() {
            Ok(buckets) => Self::Buckets(buckets),
            Err(other) => Self::Other(other.downcast::<Table<K>>().expect("it was made as one")),
        }
    }
}

impl Clone for AnyColumn {
    fn clone(&self) -> Self {
        self.copy()
    }
}

impl Deref for AnyColumn {
    type Target = dyn Column;

    fn deref(&self) -> &Self::Target {
        with_column!(self, |column| column.as_ref())
    }
}

impl DerefMut for AnyColumn {
    fn deref_mut(&mut self) -> &mut Self::Target {
        with_column!(self, |column| column.as_mut())
    }
}
