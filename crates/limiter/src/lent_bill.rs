use std::cell::Cell;

use tokenweir_core::driver::Bill;

thread_local!(static KEPT: Cell<Option<Box<Bill>>> = const { Cell::new(None) });

/// This thread's bill, whose buffers make a decision free of allocation. It goes back on drop.
pub(crate) struct LentBill(Option<Box<Bill>>);

impl LentBill {
    /// A lease may be dropped while its thread ends, when the thread's own bill is gone.
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(KEPT.try_with(Cell::take).ok().flatten())
    }

    /// The bill, which is new if the thread had none to lend.
    #[inline(always)]
    pub(crate) fn get(&mut self) -> &mut Bill {
        self.0.get_or_insert_with(new_bill)
    }
}

#[cold]
fn new_bill() -> Box<Bill> {
    Box::default()
}

impl Drop for LentBill {
    #[inline(always)]
    fn drop(&mut self) {
        _ = KEPT.try_with(|kept| kept.set(self.0.take()));
    }
}
