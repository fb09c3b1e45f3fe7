//! A decision as the headers of an HTTP response.

use alloc::{format, string::String, vec::Vec};
use core::fmt::Write;

use smol_str::SmolStr;

use crate::Decision;

/// The largest integer of a Structured Field.
const MAX_FIELD_INTEGER: u64 = 999_999_999_999_999;

/// What the headers say of the tightest rule, beyond its level.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Quota {
    pub(crate) name: SmolStr,
    /// Rounded up, and 0 for a rule with no window.
    pub(crate) window_s: u32,
    /// What that rounding added. The two take less room in a decision than milliseconds would.
    pub(crate) rounding_ms: u16,
    pub(crate) is_concurrent: bool,
}

impl Quota {
    pub(crate) fn new(name: SmolStr, window_ms: Option<u64>, is_concurrent: bool) -> Self {
        let window_ms = window_ms.filter(|ms| ms / 1000 < u32::MAX.into()).unwrap_or(0);
        let window_s = window_ms.div_ceil(1000);
        let rounding_ms = (window_s * 1000 - window_ms) as u16;
        Self { name, window_s: window_s as u32, rounding_ms, is_concurrent }
    }
}

impl Decision {
    /// `Retry-After`, `RateLimit-Policy` and `RateLimit`, as far as they apply, with their names
    /// in lower case. Times are whole seconds, rounded up, and values are printable ASCII.
    ///
    /// `RateLimit` carries the parameters of drafts 10 and 11 (`r`, `t`) and of draft 12 (`a`, `w`).
    ///
    /// ```
    /// # use tokenweir_core::{Gateway, Policy, Request};
    /// let policy = Policy::parse("plan=pro capacity=10 refill=5\nclient=acme plan=pro")?;
    /// let decision = Gateway::new(policy).handle(&Request::at(0).client("acme"))?;
    /// assert_eq!(decision.headers(), [
    ///     ("ratelimit-policy", r#""pro";q=10;w=2"#.into()),
    ///     ("ratelimit", r#""pro";r=9;t=1;a=9;w=1"#.into()),
    /// ]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn headers(&self) -> Vec<(&'static str, String)> {
        let mut headers = Vec::with_capacity(3);
        if let Some(wait_ms) = self.retry_after_ms() {
            headers.push(("retry-after", format!("{}", wait_ms.div_ceil(1000))));
        }
        let (Some(remaining), Some(limit), Some(reset_after_ms)) =
            (self.remaining(), self.limit(), self.reset_after_ms())
        else {
            return headers;
        };
        let mut policy = quoted(&self.quota.name);
        let mut state = quoted(&self.quota.name);
        push_parameter(&mut policy, ";q=", limit);
        if self.quota.is_concurrent {
            policy.push_str(";qu=\"concurrent-requests\"");
        } else if self.quota.window_s > 0 {
            push_parameter(&mut policy, ";w=", self.quota.window_s.into());
        }
        for (left, seconds) in [(";r=", ";t="), (";a=", ";w=")] {
            push_parameter(&mut state, left, remaining);
            push_parameter(&mut state, seconds, reset_after_ms.div_ceil(1000));
        }
        headers.extend([("ratelimit-policy", policy), ("ratelimit", state)]);
        headers
    }
}

fn push_parameter(field: &mut String, name: &str, value: u64) {
    field.push_str(name);
    field.push_str(itoa::Buffer::new().format(value.min(MAX_FIELD_INTEGER)));
}

/// A Structured Field string, which holds printable ASCII alone. The rest is percent-encoded.
fn quoted(name: &str) -> String {
    let mut field = String::with_capacity(name.len() + 48);
    field.push('"');
    for byte in name.bytes() {
        match byte {
            b'"' | b'\\' => field.extend(['\\', byte.into()]),
            b' '..=b'~' if byte != b'%' => field.push(byte.into()),
            _ => _ = write!(field, "%{byte:02X}"),
        }
    }
    field.push('"');
    field
}
