//! The contract suite, on every built-in kind and on one from outside.

use serde_json::json;
use tokenweir_core::{
    ConfigReader, Gateway, Policy, Request,
    kind::{Field, FieldError, Fields, Grant, Level, Registry, RuleKind, Verdict, contract},
};

use crate::{minimum_gap::MinimumGap, one_rule};

#[test]
fn every_kind_keeps_the_contract() {
    let other =
        |amounts: &str| format!(r#""overrides": [{{ "when": {{ "a": "b" }}, {amounts} }}]"#);
    let registry = Registry::new().with::<MinimumGap>();
    for fields in [
        r#""tokenBucket", "capacity": 1, "refill": 1"#.into(),
        r#""tokenBucket", "capacity": 1e12, "refill": 1e12, "per": "2h""#.into(),
        r#""tokenBucket", "capacity": 290000000, "refill": 1, "per": "366d""#.into(),
        format!(
            r#""tokenBucket", "capacity": 9, "refill": 7, {}"#,
            other(r#""capacity": 2, "refill": 1"#)
        ),
        r#""fixedWindow", "limit": 1e12, "window": "366d""#.into(),
        r#""fixedWindow", "limit": 5, "window": "7s", "align": "clock""#.into(),
        format!(r#""fixedWindow", "limit": 9, "window": "1m", {}"#, other(r#""limit": 2"#)),
        r#""calendarWindow", "limit": 1e12, "period": "year""#.into(),
        r#""calendarWindow", "limit": 1, "period": "day", "zone": "America/Havana""#.into(),
        r#""calendarWindow", "limit": 5, "period": "month", "startDay": 31"#.into(),
        r#""calendarWindow", "limit": { "from": "quota", "default": 3 }, "period": "day""#.into(),
        format!(r#""calendarWindow", "limit": 9, "period": "week", {}"#, other(r#""limit": 2"#)),
        r#""slidingWindow", "limit": 1e12, "window": "1ms""#.into(),
        format!(r#""slidingWindow", "limit": 30, "window": "1m", {}"#, other(r#""limit": 2"#)),
        r#""leakyBucket", "rate": 3, "maxDelay": "0ms""#.into(),
        r#""leakyBucket", "rate": 1e12, "per": "366d", "maxDelay": "366d""#.into(),
        format!(r#""leakyBucket", "rate": 7, "maxDelay": "2s", {}"#, other(r#""rate": 1"#)),
        r#""nginxBucket", "rate": 1, "per": "1m""#.into(),
        r#""nginxBucket", "rate": 1e12, "per": "1ms", "burst": 1e12"#.into(),
        format!(
            r#""nginxBucket", "rate": 7, "per": "1m", "burst": 9, "delay": 3, {}"#,
            other(r#""burst": 0"#)
        ),
        format!(r#""concurrency", "limit": 9, {}"#, other(r#""limit": 2"#)),
        format!(r#""minimumGap", "gap": "30s", {}"#, other(r#""gap": "1s""#)),
    ] {
        let rule = format!(r#"{{ "kind": {fields} }}"#);
        contract::verify(&registry, &rule)
            .unwrap_or_else(|violation| panic!("{rule}: {violation}"));
    }
}

/// A gap whose waits are a millisecond too long.
struct Hasty(MinimumGap);

impl RuleKind for Hasty {
    const NAME: &'static str = "hasty";
    const FIELDS: &'static [Field] =
        &[MinimumGap::FIELDS[0], Field::json("tags", "Any list of text.").or("[]")];

    type State = Option<u64>;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        fields.deserialize::<Vec<String>>("tags")?;
        MinimumGap::parse(fields).map(Self)
    }

    fn advance(&self, state: &mut Self::State, from: u64, now: u64) {
        self.0.advance(state, from, now);
    }

    fn check(&self, state: &Self::State, now: u64, cost: u64) -> Verdict {
        match self.0.check(state, now, cost) {
            Verdict::Wait(wait) => Verdict::Wait(wait + 1),
            verdict => verdict,
        }
    }

    fn take(&self, state: &mut Self::State, now: u64, grant: &Grant) {
        self.0.take(state, now, grant);
    }

    fn give_back(&self, state: &mut Self::State, now: u64, cost: u64) {
        self.0.give_back(state, now, cost);
    }

    fn level(&self, state: &Self::State, now: u64) -> Level {
        self.0.level(state, now)
    }

    fn encode(&self, state: &Self::State, bytes: &mut Vec<u8>) {
        self.0.encode(state, bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Self::State> {
        self.0.decode(version, bytes)
    }
}

#[test]
fn the_suite_catches_a_wait_that_is_a_millisecond_out() {
    let rule = r#"{ "kind": "hasty", "gap": "1s" }"#;
    let violation = contract::verify(&Registry::new().with::<Hasty>(), rule).unwrap_err();
    assert!(violation.to_string().contains("a millisecond before its wait"), "{violation}");
}

#[test]
fn a_kind_validates_its_own_fields_at_their_place() {
    let config =
        "{ \"rules\": { \"r\": { \"kind\": \"hasty\", \"gap\": \"1s\",\n  \"tags\": [1] } } }";
    let error =
        ConfigReader::new().registry(Registry::new().with::<Hasty>()).parse(config).unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 2, column 11: invalid type: integer `1`, expected a string"
    );
}

#[test]
fn a_registered_kind_works_in_a_policy_and_its_schema() {
    let config = one_rule(json!({
        "kind": "minimumGap", "gap": "30s", "overrides": [{ "when": { "client": "vip" }, "gap": "1s" }]
    }));
    assert!(Policy::parse(&config).is_err());
    let reader = ConfigReader::new().registry(Registry::new().with::<MinimumGap>());
    assert!(reader.json_schema().contains("The least time between two calls."));

    let mut gateway = Gateway::new(reader.parse(&config).unwrap());
    let waits =
        [("a", 0), ("a", 10_000), ("a", 30_000), ("vip", 0), ("vip", 1)].map(|(client, time)| {
            gateway.handle(&Request::at(time).client(client)).unwrap().retry_after_ms()
        });
    assert_eq!(waits, [None, Some(20_000), None, None, Some(999)]);
}
