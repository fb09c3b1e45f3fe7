//! Going through the states in memory, a short step at a time.

use std::{fmt, str::FromStr};

use tokenweir_core::driver::{KeyFilter, States, Time};

use super::{
    Memory,
    shards::{SHARD_COUNT, shard_of},
};
use crate::Error;

/// How many states a step looks at, which bounds the time for which their shard is locked.
const SLOTS_IN_A_STEP: usize = 256;

/// How far a scan has come. It stays good while keys come and go, and under a new config.
#[derive(Default)]
struct Place {
    /// Rules are scanned in the order of their names.
    rule: String,
    /// The next slots end here. All shards have a turn before the scan goes on to earlier slots,
    /// since a lock that is taken again at once may pass over a waiter.
    end: Option<usize>,
    shard: usize,
}

impl Memory {
    /// Shows `visit` the live states of one step that `filter` admits, and returns where to go on.
    pub(crate) fn scan(
        &self,
        filter: &KeyFilter,
        cursor: Option<&str>,
        mut visit: impl FnMut(&States, (u32, &[u8]), Time),
    ) -> Result<Option<String>, Error> {
        let place: Place = cursor.map(str::parse).transpose()?.unwrap_or_default();
        let (policy, time) = (filter.policy(), self.timeline.now());
        let lock = |shard| {
            let shard = self.shards.lock_one(shard);
            // Under another policy, the caller tries the step again.
            (shard.states.policy().instance() == policy.instance()).then_some(shard)
        };
        if let Some(keys) = filter.whole_keys() {
            for (rule, key) in keys {
                let Some(shard) = lock(shard_of(policy.key_hash(&key))) else {
                    return Ok(Some(place.to_string()));
                };
                if shard.states.is_live((rule, &key), time) {
                    visit(&shard.states, (rule, &key), time);
                }
            }
            return Ok(None);
        }

        let name = |rule| policy.rule(rule).name.as_str();
        let mut rules = filter.rules().enumerate().skip_while(|it| name(it.1) < &*place.rule);
        let Some((number, rule)) = rules.next() else { return Ok(None) };
        let Some(end) = place.end.filter(|_| name(rule) == place.rule) else {
            let counts = (0..SHARD_COUNT).map(|shard| Some(lock(shard)?.states.slot_count(rule)));
            let end = counts.into_iter().try_fold(0, |most, count| Some(count?.max(most)));
            return Ok(Some(Place { rule: name(rule).into(), end, shard: 0 }.to_string()));
        };
        if end == 0 {
            let next = |(_, rule)| Place { rule: name(rule).into(), ..Place::default() };
            return Ok(rules.next().map(|it| next(it).to_string()));
        }
        let Some(shard) = lock(place.shard) else { return Ok(Some(place.to_string())) };
        let start = end.saturating_sub(SLOTS_IN_A_STEP);
        shard.states.scan(rule, start..end, time, |key| {
            if filter.admits(number, key) {
                visit(&shard.states, (rule, key), time);
            }
        });
        let shard = (place.shard + 1) % SHARD_COUNT;
        let end = Some(if shard == 0 { start } else { end });
        Ok(Some(Place { end, shard, ..place }.to_string()))
    }
}

/// The text is safe in a URL as it is.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "m{}-{}-", self.shard, self.end.map_or(0, |end| end + 1))?;
        self.rule.bytes().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl FromStr for Place {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let read = || {
            let (shard, rest) = text.strip_prefix('m')?.split_once('-')?;
            let (end, rule) = rest.split_once('-')?;
            let byte = |at| u8::from_str_radix(rule.get(at..at + 2)?, 16).ok();
            let rule = (0..rule.len()).step_by(2).map(byte).collect::<Option<_>>()?;
            Some(Self {
                rule: String::from_utf8(rule).ok()?,
                end: (end.parse::<u32>().ok()? as usize).checked_sub(1),
                shard: shard.parse().ok().filter(|&shard| shard < SHARD_COUNT)?,
            })
        };
        read().ok_or(Error::BadCursor)
    }
}
