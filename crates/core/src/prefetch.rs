//! A state is seldom in the processor's cache, and waiting for it is a large part of a decision.

/// Has `value` on its way from memory. Several that are asked for in a row arrive together.
#[inline(always)]
pub(crate) fn prefetch<T: Copy>(value: &T) {
    if cfg!(target_family = "wasm") {
        // It has no instruction for this, and a read that nothing waits for comes closest.
        core::hint::black_box(*value);
    } else {
        branches::prefetch_read_data::<T, 0>(value);
    }
}
