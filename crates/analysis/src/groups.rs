//! Counts by the attributes of `--by`.

use std::{cmp::Reverse, collections::BTreeMap};

use hashbrown::HashMap;
use tokenweir_core::driver::CompactSort;
use tokenweir_core::driver::Key;

use crate::selection::Share;

#[derive(Clone, Debug, Default)]
pub(crate) struct Groups<T>(HashMap<Vec<u8>, T>);

impl<T: Default> Groups<T> {
    pub(crate) fn of(&mut self, share: &Share) -> &mut T {
        self.0.entry_ref(&share.group[..]).or_default()
    }

    /// Each group with the values of `names`, those of the greatest `measure` first.
    pub(crate) fn into_report<M: Ord>(
        self,
        names: &[String],
        measure: impl Fn(&T) -> M,
    ) -> impl Iterator<Item = (BTreeMap<String, String>, T)> {
        let mut all: Vec<_> = self.0.into_iter().collect();
        all.compact_sort_by(|a, b| {
            (Reverse(measure(&a.1)), &a.0).cmp(&(Reverse(measure(&b.1)), &b.0))
        });
        all.into_iter().map(move |(group, counts)| {
            let values = group.split(|&byte| byte == Key::SEPARATOR);
            let values = values.map(|value| String::from_utf8_lossy(value).into_owned());
            (names.iter().cloned().zip(values).collect(), counts)
        })
    }
}
