//! Prints the tests' random cases and the answers to them, as JSON Lines. The tests of the npm
//! package read them.

#[path = "../tests/engine/model/mod.rs"]
mod model;

use model::{Ask, Step, Surface, cases};
use serde_json::{Value, json};

fn main() {
    let request = |ask: &Ask| json!({ "timestampMs": ask.time, "attributes": ask.attributes });
    for case in cases(Surface::Gateway, 250) {
        let steps = case.steps.iter().zip(&case.answers).map(|(step, answer)| match step {
            Step::Handle(ask) => json!({ "handle": request(ask), "answer": answer }),
            Step::GiveBack(ask) => json!({ "giveBack": request(ask) }),
            Step::Release(of) => json!({ "release": of }),
            Step::Finish(of, outcome) => {
                json!({ "finish": of, "outcome": request(outcome), "finished": answer })
            }
            Step::Edit(config) => json!({ "edit": config }),
        });
        let steps: Value = steps.collect();
        println!("{}", json!({ "seed": case.seed, "config": case.config, "steps": steps }));
    }
}
