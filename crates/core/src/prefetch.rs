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

/// How many values [`prefetch_all`] asks for in one go.
const ASKED_TOGETHER: usize = 64;

/// Has many values on their way from memory, each by its first and its last part.
#[inline(always)]
pub fn prefetch_all<'a, T: Copy + 'a>(mut ends: impl Iterator<Item = [&'a T; 2]>) {
    if !cfg!(target_family = "wasm") {
        return ends.flatten().for_each(prefetch);
    }
    // A processor gets only a few hundred instructions past a read that waits. So that many reads
    // wait together, the work of finding them is done first.
    while let Some(first) = ends.next() {
        let (mut found, mut count) = ([first; ASKED_TOGETHER], 1);
        while count < ASKED_TOGETHER
            && let Some(next) = ends.next()
        {
            found[count] = next;
            count += 1;
        }
        for [first, last] in &found[..count] {
            prefetch(*first);
            prefetch(*last);
        }
    }
}
