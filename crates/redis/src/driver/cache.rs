use ahash::AHashMap;

use crate::{
    key_name::{Fingerprint, KeyName},
    value::Stored,
};

const MAX_BYTES: usize = 64 << 20;

/// About what an entry costs in a table, beyond any value that it points to.
const ENTRY_BYTES: usize = 96;

/// The values last seen. While Redis answers they are guesses that save a round trip, and when it
/// fails they are what the node goes on from.
///
/// It forgets a whole generation at once, which spares each look-up the upkeep of an order.
#[derive(Default)]
pub(super) struct Cache {
    recent: AHashMap<Fingerprint, Stored>,
    recent_bytes: usize,
    older: AHashMap<Fingerprint, Stored>,
    /// A bit for each of the latest keys that were not known to be shared, which is set if another
    /// node had written it after all.
    surprises: u128,
}

impl Cache {
    /// Whether even a key that is not known to be shared is worth reading before a commit. A read
    /// costs Redis about a quarter of what a lost commit does.
    pub(super) fn is_often_wrong(&self) -> bool {
        self.surprises.count_ones() > u128::BITS / 4
    }

    /// Notes what became of the guess at a key that was not known to be shared.
    pub(super) fn note_guess(&mut self, was_wrong: bool) {
        self.surprises = self.surprises << 1 | u128::from(was_wrong);
    }

    pub(super) fn get(&self, name: &KeyName) -> Option<Stored> {
        let key = name.fingerprint();
        self.recent.get(&key).or_else(|| self.older.get(&key)).cloned()
    }

    pub(super) fn set(&mut self, name: &KeyName, value: Option<Stored>, now: u64) {
        let key = name.fingerprint();
        self.recent_bytes += value.as_ref().map_or(0, weight);
        let replaced = match value {
            Some(value) => self.recent.insert(key, value),
            None => {
                self.older.remove(&key);
                self.recent.remove(&key)
            }
        };
        self.recent_bytes -= replaced.as_ref().map_or(0, weight);
        if self.recent_bytes > MAX_BYTES / 2 {
            self.make_room(now);
        }
    }

    /// Values that have run out go first, so that short limits do not push out a day's quotas.
    fn make_room(&mut self, now: u64) {
        self.recent.retain(|key, value| {
            let has_run_out = value.fresh_at <= now;
            if has_run_out {
                self.older.remove(key);
                self.recent_bytes -= weight(value);
            }
            !has_run_out
        });
        if self.recent_bytes > MAX_BYTES / 8 * 3 {
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
            self.recent_bytes = 0;
        }
    }
}

fn weight(value: &Stored) -> usize {
    ENTRY_BYTES + value.bytes().len()
}

#[cfg(test)]
mod tests {
    use tokenweir_core::Policy;

    use super::*;

    #[test]
    fn a_key_in_use_outlasts_a_stream_of_others_and_a_deleted_one_stays_gone() {
        let policy = Policy::parse("plan=p capacity=1 refill=1").unwrap();
        let name = |client: u8| KeyName::new("", &policy.rules()[0], &[client]);
        let large = Stored::new(&vec![1; MAX_BYTES / 10], 1);
        let mut cache = Cache::default();
        for client in 0..=22 {
            cache.set(&name(client), Some(large.clone()), 0);
            cache.set(&name(0), cache.get(&name(0)), 0);
        }
        let kept = |cache: &Cache| (0..=22).filter(|&it| cache.get(&name(it)).is_some()).count();
        assert!(cache.get(&name(0)).is_some() && (5..=10).contains(&kept(&cache)));

        (0..=22).for_each(|client| cache.set(&name(client), None, 0));
        assert_eq!((kept(&cache), cache.recent_bytes), (0, 0));

        cache.set(&name(0), Some(Stored::new(&[1; 20], 2)), 1);
        (1..=22).for_each(|client| cache.set(&name(client), Some(large.clone()), 1));
        assert!(cache.get(&name(0)).is_some(), "values that have run out push out no other");
    }
}
