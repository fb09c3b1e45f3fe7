//! States as bytes: those that earlier versions wrote, and those with debt and bans.

use serde_json::json;
use tokenweir_core::{
    Decision, Policy, Request,
    driver::{DecideOptions, Detail, Op, Operation, Query, States, Task, Time},
    kind::LeaseToken,
};

/// The time at which each of the samples was saved.
const SAVED_MS: u64 = 1_800_000_000_000;

/// Keeps one key's state only as bytes, as a shared store does.
struct Store {
    op: Op,
    /// They hold the tickets, and never that key's state.
    states: States,
    bytes: Option<Vec<u8>>,
}

impl Store {
    fn new(bytes: Option<&[u8]>) -> Self {
        let ban = json!({ "for": ["1m", "1h"] });
        let rule = json!({ "kind": "tokenBucket", "capacity": 10, "refill": 1, "ban": ban });
        let resource = json!({ "finalCost": { "sum": ["used"] }, "rules": ["r"] });
        let config = json!({ "rules": { "r": rule }, "resources": { "api": resource } });
        let policy = Policy::parse(&config.to_string()).unwrap();
        let (op, states) = (Op::new(policy.clone()), States::new(policy, 1));
        Self { op, states, bytes: bytes.map(Vec::from) }
    }

    /// Returns how long the state must be kept, or `None` if its bytes are refused.
    fn run(&mut self, task: Task<'_>, after_ms: u64) -> Option<u64> {
        let (Self { op, states, bytes }, now) = (self, SAVED_MS + after_ms);
        op.prepare(task, now).unwrap();
        op.name_lease(|| LeaseToken::from_bytes(u128::from(now).to_le_bytes()));
        let charge = *op.charges().iter().find(|charge| charge.rule == 0).unwrap();
        states.load(&charge, op.key(&charge), bytes.as_deref()).ok()?;
        op.run(states, Time::at(now));
        Some(states.save(&charge, op.key(&charge), bytes.insert(Vec::new()))? - now)
    }

    fn decide(&mut self, after_ms: u64, cost: u64) -> Option<(Decision, u64)> {
        let query =
            Query { request: &Request::new().cost(cost), options: DecideOptions::default() };
        let kept_ms = self.run(Task::Decide(&[query], Detail::Levels), after_ms)?;
        Some((self.op.decision(0), kept_ms))
    }

    fn wait(&mut self, after_ms: u64, cost: u64) -> Option<u64> {
        self.decide(after_ms, cost).unwrap().0.retry_after_ms()
    }
}

/// A bucket that is 90 tokens in debt, in its first ban.
const IN_DEBT_AND_BANNED: &[u8] = b"\x02\x01\x02\r\xe0\xf4\xf4\xc2\xb14\x01\xe0\xac\x8e\xec\xb14\x02\x80\xa0\xf1\xc2\xb14\n#\x1c\t~\n\x00\x01\x00\xe8\x07\x90N\xe8\x07\x90\xbf\x05";

#[test]
fn a_bucket_that_was_saved_before_there_was_debt_still_opens() {
    for three_used in [
        &b"\x01\x01\x80\xa0\xf1\xc2\xb14\xb8\x17\xe8\x07"[..],
        b"\x02\x00\x01\x80\xa0\xf1\xc2\xb14\n)\xbc\x071\n\x00\x01\x00\xe8\x07\xb8\x17\xe8\x07",
    ] {
        let (decision, _) = Store::new(Some(three_used)).decide(0, 1).unwrap();
        assert_eq!(decision.remaining(), Some(6));
    }
}

#[test]
fn debt_and_a_ban_are_saved_for_as_long_as_they_matter() {
    let mut store = Store::new(None);
    let (first, _) = store.decide(0, 1).unwrap();
    let outcome = Request::new().attributes(&[("used", "100")]);
    assert_eq!(store.run(Task::Finish(first.lease_id().unwrap(), &outcome), 0), Some(100_000));
    let (second, kept_ms) = store.decide(0, 1).unwrap();
    assert_eq!((second.banned(), kept_ms), (true, 60_000 + 86_400_000));
    let text = |bytes: &[u8]| bytes.escape_ascii().to_string();
    assert_eq!(text(&store.bytes.unwrap()), text(IN_DEBT_AND_BANNED));
}

#[test]
fn a_saved_state_has_its_debt_its_ban_and_its_count_of_bans() {
    let store = || Store::new(Some(IN_DEBT_AND_BANNED));
    assert_eq!(store().wait(1000, 1), Some(90_000));
    assert_eq!(store().wait(90_999, 1), Some(3_600_000));
    assert_eq!(store().wait(91_000, 1), None);
}

#[test]
fn a_saved_state_that_is_cut_short_is_refused_and_no_damage_panics() {
    for at in 0..IN_DEBT_AND_BANNED.len() {
        assert!(Store::new(Some(&IN_DEBT_AND_BANNED[..at])).decide(0, 1).is_none(), "cut at {at}");
        for other in [&[0][..], &[0x7f], &[0xff], b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"] {
            let damaged =
                [&IN_DEBT_AND_BANNED[..at], other, &IN_DEBT_AND_BANNED[at + 1..]].concat();
            let mut store = Store::new(Some(&damaged));
            if store.decide(0, 1).is_some() {
                assert!(store.decide(70_000, 1).is_some(), "what was saved after {at} is refused");
            }
        }
    }
}
