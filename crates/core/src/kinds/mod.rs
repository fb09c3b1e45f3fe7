//! The built-in kinds of rule.

mod calendar_window;
mod concurrency;
mod fixed_window;
mod history;
mod leaky_bucket;
mod lease_pools;
mod leases;
mod nginx_bucket;
mod quota;
mod sliding_window;
mod token_bucket;

use alloc::vec::Vec;

pub use calendar_window::CalendarWindow;
pub use concurrency::Concurrency;
pub use fixed_window::FixedWindow;
pub(crate) use leaky_bucket::LeakyBucket;
pub use nginx_bucket::NginxBucket;
use quota::Quota;
use serde::{Serialize, de::DeserializeOwned};
pub use sliding_window::SlidingWindow;
pub use token_bucket::TokenBucketRule;

/// Appends numbers, or lists of them, in postcard's stable format.
pub(crate) fn write(value: &impl Serialize, bytes: &mut Vec<u8>) {
    // Extending a vector cannot fail, and neither can serialising plain numbers.
    *bytes = postcard::to_extend(value, core::mem::take(bytes)).unwrap_or_default();
}

/// Reads what [`write`] wrote, with no bytes left over.
pub(crate) fn read<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    rest.is_empty().then_some(value)
}

/// Like [`read`], for bytes that have had only one version.
pub(crate) fn read_v1<T: DeserializeOwned>(version: u8, bytes: &[u8]) -> Option<T> {
    read(bytes).filter(|_| version == 1)
}

/// Converts `units`, of which `from` make a token, to units of which `to` do.
///
/// Rounding up changes no verdict, since everything that it is compared with is whole.
fn rescale(units: u128, from: u64, to: u64) -> Option<u128> {
    let (from, to) = (u128::from(from), u128::from(to));
    let whole = units.checked_div(from)?.saturating_mul(to);
    Some(whole.saturating_add((units % from * to).div_ceil(from)))
}

fn saturate(wide: u128) -> u64 {
    u64::try_from(wide).unwrap_or(u64::MAX)
}
