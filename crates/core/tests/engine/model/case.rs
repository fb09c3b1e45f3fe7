//! A case: a config, and steps with the decisions that the model expects.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Unspecified, decide::Model, random};

/// What a test can do to a surface. A seed gives every surface the same case, less what that
/// surface cannot do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Surface {
    /// The caller gives each time, so requests may be late and have a `durationMs`.
    Gateway,
    /// The clock only goes forward.
    Live,
    /// Like `Live`, but a request that takes nothing is seldom written.
    Redis,
    /// Valid requests alone, in order of time. Each is its own outcome.
    Log,
    /// No time passes, and nothing depends on the time of day.
    StoppedClock,
}

/// A request.
#[derive(Clone, Debug)]
pub(crate) struct Ask {
    pub(crate) time: u64,
    pub(crate) attributes: BTreeMap<String, String>,
}

impl Ask {
    /// A missing attribute is empty.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.attributes.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Handle(Ask),
    GiveBack(Ask),
    /// Releases the lease of the step with this index, if it has one.
    Release(usize),
    /// Finishes that lease, at the time and with the attributes of an outcome.
    Finish(usize, Ask),
    Edit(String),
}

impl Step {
    pub(crate) fn time(&self) -> Option<u64> {
        match self {
            Self::Handle(ask) | Self::GiveBack(ask) | Self::Finish(_, ask) => Some(ask.time),
            Self::Release(_) | Self::Edit(_) => None,
        }
    }
}

pub(crate) struct Case {
    pub(crate) seed: u64,
    pub(crate) config: String,
    /// No request is earlier, unless it is late.
    pub(crate) start_ms: u64,
    pub(crate) steps: Vec<Step>,
    /// For a request its decision without `leaseId`, or null if it is an error. For a finish,
    /// whether there was anything to do. Null for any other step.
    pub(crate) answers: Vec<Value>,
    /// For each step that is a request, the `resources` of its explanation.
    pub(crate) resources: Vec<Value>,
}

/// The cases of the first seeds. `MODEL_SEEDS=5000..9000` tries others.
pub(crate) fn cases(surface: Surface, count: u64) -> impl Iterator<Item = Case> {
    let seeds = std::env::var("MODEL_SEEDS").map_or(0..count, |range| {
        let (first, end) = range.split_once("..").expect("MODEL_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    assert!(!seeds.is_empty());
    seeds.map(move |seed| Case::new(seed, surface))
}

impl Case {
    fn new(seed: u64, surface: Surface) -> Self {
        let (config, start_ms, drawn) = random::draw(seed, surface);
        let mut model = Model::new(&config, surface == Surface::Redis);
        let (steps, answers, resources) = Default::default();
        let mut case = Self { seed, config, start_ms, steps, answers, resources };
        for step in drawn {
            let answer = match &step {
                Step::Handle(ask) if surface == Surface::Log && model.is_error(ask) => continue,
                Step::Handle(ask) if surface == Surface::Log => model.replay(ask, case.steps.len()),
                Step::Handle(ask) => model.handle(ask, case.steps.len()),
                _ if surface == Surface::Log => continue,
                Step::GiveBack(ask) if model.is_error(ask) => continue,
                Step::GiveBack(ask) => model.give_back(ask).map(|()| Value::Null),
                Step::Release(index) => model.release(*index).map(|_| Value::Null),
                Step::Finish(index, outcome) => model.finish(*index, outcome).map(Value::Bool),
                Step::Edit(config) => {
                    model.set_config(config);
                    Ok(Value::Null)
                }
            };
            match answer {
                Ok(answer) => case.answers.push(answer),
                // A log has no edits, so the model has not changed and can go on.
                Err(Unspecified) if surface == Surface::Log => continue,
                Err(Unspecified) => break,
            }
            case.resources.push(match &step {
                Step::Handle(ask) => model.resources(ask),
                _ => Value::Null,
            });
            if surface == Surface::Gateway {
                model.latest = model.latest.max(step.time().unwrap_or(0));
            }
            case.steps.push(step);
        }
        case
    }

    /// Holds a surface's answer to a step to the model's. An error is null.
    #[track_caller]
    pub(crate) fn check(&self, index: usize, mut decision: Value) {
        let compare = |got: &Value, answer: &Value| {
            assert!(got == answer, "{}\n  got {got}\nmodel {answer}", self.story(index));
        };
        if let Some(fields) = decision.as_object_mut() {
            fields.retain(|name, _| name != "leaseId" && name != "explanation");
            fields.remove("resources").inspect(|got| compare(got, &self.resources[index]));
        }
        compare(&decision, &self.answers[index]);
    }

    /// All that leads up to a step, for the message of a failure.
    pub(crate) fn story(&self, last: usize) -> String {
        let steps = self.steps[..=last].iter().enumerate();
        let lines: String = steps.map(|(index, step)| format!("\n{index}: {step:?}")).collect();
        format!("seed {}: {}{}", self.seed, self.config, lines.replace('\\', ""))
    }
}
