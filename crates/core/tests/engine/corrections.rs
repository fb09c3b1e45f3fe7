//! Corrections and bans as a kind meets them: its laws, a kind from outside, and the largest costs.

use serde_json::{Value, json};
use tokenweir_core::{
    ConfigReader, Gateway, Policy, Request,
    kind::{Field, FieldError, Fields, Grant, Level, Registry, RuleKind, Verdict, contract},
};

use crate::minimum_gap::MinimumGap;

/// Each request costs `cost` at first, and its `used` in the end.
fn policy(rule: Value, cost: u64) -> Policy {
    let resource = json!({ "cost": cost, "finalCost": { "sum": ["used"] }, "rules": ["r"] });
    let config = json!({ "rules": { "r": rule }, "resources": { "api": resource } });
    let reader = ConfigReader::new().registry(Registry::new().with::<MinimumGap>());
    reader.parse(&config.to_string()).unwrap()
}

/// Finishes a request at once if it passes, and gives its wait if it does not.
fn wait(gateway: &mut Gateway, time: u64, used: &str) -> Option<u64> {
    let decision = gateway.handle(&Request::at(time)).unwrap();
    if let Some(lease) = decision.lease_id() {
        assert!(gateway.finish(lease, &Request::at(time).attributes(&[("used", used)])));
    }
    decision.retry_after_ms()
}

#[test]
fn a_kind_from_outside_is_corrected_both_ways_with_no_code_of_its_own() {
    for first_cost in [0, 1] {
        let rule = json!({ "kind": "minimumGap", "gap": "30ms" });
        let gateway = &mut Gateway::new(policy(rule, first_cost));
        let calls = [(0, "0"), (1, "0"), (2, "5"), (3, "0"), (32, "0")];
        let waits = calls.map(|(time, used)| wait(gateway, time, used));
        assert_eq!(waits, [None, None, None, Some(29), None], "{first_cost}");
    }
}

#[test]
fn a_kind_from_outside_has_bans_that_grow_and_are_forgotten() {
    let ban = json!({ "for": ["100ms", "500ms"], "forgetAfter": "1s" });
    let rule = json!({ "kind": "minimumGap", "gap": "30ms", "ban": ban });
    let gateway = &mut Gateway::new(policy(rule, 1));
    for (time, want) in [
        (0, None),
        (10, Some(100)),
        (109, Some(1)),
        (110, None),
        (110, Some(500)),
        (1609, None),
        (1609, Some(500)),
        (3109, None),
        (3109, Some(100)),
    ] {
        assert_eq!(wait(gateway, time, "1"), want, "at {time}");
    }
}

#[test]
fn the_largest_final_costs_saturate_and_outlast_an_edit() {
    let rules: [fn(&str) -> Value; 5] = [
        |per| json!({ "kind": "tokenBucket", "capacity": 5, "refill": 5, "per": per }),
        |per| json!({ "kind": "leakyBucket", "rate": 5, "per": per, "maxDelay": "366d" }),
        |window| json!({ "kind": "fixedWindow", "limit": 5, "window": window }),
        |window| json!({ "kind": "slidingWindow", "limit": 5, "window": window }),
        |_| json!({ "kind": "calendarWindow", "limit": 5, "period": "day" }),
    ];
    for rule in rules {
        let gateway = &mut Gateway::new(policy(rule("1h"), 0));
        let open = [0; 4].map(|time| gateway.handle(&Request::at(time)).unwrap());
        let used = [("used", "9007199254740991")];
        for decision in &open {
            assert!(
                gateway.finish(decision.lease_id().unwrap(), &Request::at(1).attributes(&used))
            );
        }
        for span in ["1h", "366d", "7m", "1h"] {
            gateway.set_policy(policy(rule(span), 0));
            let wait = wait(gateway, 2, "0");
            assert!(wait.is_some_and(|ms| (400_000..1 << 53).contains(&ms)), "{}", rule(span));
        }
    }
}

const SOUND: u8 = 0;
const FORGIVES: u8 = 1;
const WRAPS: u8 = 2;
const OVERCHARGES: u8 = 3;
const REFUNDS_TWICE: u8 = 4;
const REFUNDS_BACKWARDS: u8 = 5;
const COUNTS_DENIED: u8 = 6;

/// Holds 10 tokens, and gains one each millisecond.
struct Tally<const FAULT: u8>;

impl<const FAULT: u8> RuleKind for Tally<FAULT> {
    const NAME: &'static str = "tally";
    const FIELDS: &'static [Field] = &[];
    const CAN_COUNT_DENIED: bool = FAULT == COUNTS_DENIED;

    type State = u64;

    fn parse(_fields: &Fields) -> Result<Self, FieldError> {
        Ok(Self)
    }

    fn advance(&self, used: &mut u64, from: u64, now: u64) {
        *used = used.saturating_sub(now - from);
    }

    fn check(&self, used: &u64, _now: u64, cost: u64) -> Verdict {
        match 10u64.checked_sub(cost) {
            None => Verdict::Never,
            Some(most) if *used <= most => Verdict::Allow,
            Some(most) => Verdict::Wait(used - most),
        }
    }

    fn take(&self, used: &mut u64, _now: u64, grant: &Grant) {
        *used += grant.cost();
    }

    fn give_back(&self, used: &mut u64, _now: u64, cost: u64) {
        *used = used.saturating_sub(cost);
    }

    fn overdraw(&self, used: &mut u64, _now: u64, grant: &Grant) {
        *used = match FAULT {
            FORGIVES => *used,
            WRAPS => used.wrapping_add(grant.cost()),
            OVERCHARGES => used.saturating_add(grant.cost()).saturating_add(1),
            _ => used.saturating_add(grant.cost()),
        };
    }

    fn refund(&self, used: &mut u64, _now: u64, cost: u64, _charged_at: u64) {
        *used = match FAULT {
            REFUNDS_TWICE => used.saturating_sub(cost.saturating_mul(2)),
            REFUNDS_BACKWARDS => used.saturating_add(cost),
            _ => used.saturating_sub(cost),
        };
    }

    fn level(&self, used: &u64, _now: u64) -> Level {
        Level::new(10u64.saturating_sub(*used), 10, *used)
    }

    fn encode(&self, used: &u64, bytes: &mut Vec<u8>) {
        bytes.extend(used.to_le_bytes());
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<u64> {
        Some(u64::from_le_bytes(bytes.try_into().ok()?)).filter(|_| version == 1)
    }
}

fn violation<const FAULT: u8>() -> Option<String> {
    let registry = Registry::new().with::<Tally<FAULT>>();
    Some(contract::verify(&registry, r#"{ "kind": "tally" }"#).err()?.to_string())
}

#[test]
fn the_suite_catches_each_wrong_correction() {
    assert_eq!(violation::<SOUND>(), None);
    for (found, law) in [
        (violation::<FORGIVES>(), "overdrawing lowers what is left"),
        (violation::<WRAPS>(), "overdrawing by any cost saturates"),
        (violation::<OVERCHARGES>(), "overdrawing what fits equals taking it"),
        (violation::<REFUNDS_TWICE>(), "a refund returns no more than was taken"),
        (violation::<REFUNDS_BACKWARDS>(), "a refund lowers usage"),
        (violation::<COUNTS_DENIED>(), "no cost lasts longer than the whole limit"),
    ] {
        assert!(found.as_ref().is_some_and(|it| it.contains(law)), "{law}: {found:?}");
    }
}
