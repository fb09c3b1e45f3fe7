//! All that can be worked out for a chunk of rows without any state.

use tokenweir_core::{Policy, driver::Batch};
use tokenweir_logs::Chunk;

use crate::{Setup, selection::Marks, spread::SpreadOrder};

/// The rows of a chunk, as each config's batch.
pub(crate) struct Prepared<const N: usize> {
    pub(crate) batches: [Batch; N],
    /// The rows that a batch cannot run: they are at fault, a decision log says more of them, or a
    /// retry may come before them.
    pub(crate) apart: Vec<usize>,
    pub(crate) marks: Marks,
    pub(crate) spread: SpreadOrder,
}

impl<const N: usize> Default for Prepared<N> {
    fn default() -> Self {
        let (apart, marks, spread) = Default::default();
        Self { batches: std::array::from_fn(|_| Batch::default()), apart, marks, spread }
    }
}

impl<const N: usize> Prepared<N> {
    pub(crate) fn fill(&mut self, policies: [&Policy; N], setup: &Setup, chunk: &Chunk<'_>) {
        self.batches.iter_mut().for_each(Batch::clear);
        self.apart.clear();
        self.marks.clear();
        if setup.lens.is_in_use() {
            chunk.for_each_request(|request, _| setup.lens.mark(request, &mut self.marks));
        }
        if !setup.waits.is_empty() {
            return self.apart.extend(0..chunk.row_count());
        }
        let mut index = 0;
        chunk.for_each_request(
            #[inline(always)]
            |request, mut is_apart| {
                for (batch, policy) in self.batches.iter_mut().zip(policies) {
                    is_apart |= batch.push(policy, request).is_err();
                }
                if is_apart {
                    self.apart.push(index);
                }
                index += 1;
            },
        );
    }
}
