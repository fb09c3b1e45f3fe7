//! A rule's `ban`, and the bans that a key has had.

use serde_json::Value;

use super::{Unspecified, milliseconds, one_or_more};

const DAY_MS: u64 = 86_400_000;

/// A key's latest ban.
#[derive(Clone)]
pub(super) struct Ban {
    pub(super) ends: u64,
    /// How many came before it in a row.
    earlier: usize,
    fields: Value,
}

impl Ban {
    /// The ban that begins at `now`, under a rule's `ban`.
    pub(super) fn after(
        last: Option<&Self>,
        fields: &Value,
        now: u64,
    ) -> Result<Self, Unspecified> {
        let lengths = one_or_more(&fields["for"]);
        let forget_after = milliseconds(&fields["forgetAfter"]).unwrap_or(DAY_MS);
        let earlier = match last.filter(|last| now - last.ends < forget_after) {
            // It is left open whether bans count that were given under other fields.
            Some(last) if last.fields != *fields && lengths.len() > 1 => return Err(Unspecified),
            Some(last) => last.earlier + 1,
            None => 0,
        };
        let length = milliseconds(&lengths[earlier.min(lengths.len() - 1)]).unwrap();
        Ok(Self { ends: now + length, earlier, fields: fields.clone() })
    }
}
