//! Adds a kind of rule from outside: `cargo run -p tokenweir-core --example minimum_gap`.

mod kind;

use kind::MinimumGap;
use tokenweir_core::{ConfigReader, Gateway, Request, kind::Registry};

const POLICY: &str = r#"{
    "rules": { "resend": { "kind": "minimumGap", "gap": "30s", "key": ["target"] } },
    "resources": { "sendCode": { "rules": ["resend"] } }
}"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let reader = ConfigReader::new().registry(Registry::new().with::<MinimumGap>());
    let mut gateway = Gateway::new(reader.parse(POLICY)?);

    for time in [0, 10_000, 30_000] {
        let decision = gateway.handle(&Request::at(time).target("phone-1"))?;
        println!(
            "at {time} ms: {}, retry after {:?}",
            decision.reason(),
            decision.retry_after_ms()
        );
    }
    Ok(())
}
