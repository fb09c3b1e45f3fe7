//! From the text of a file of tests to its steps, or to all that is wrong with it.

use std::{mem, ops::Range, rc::Rc};

use hashbrown::HashSet;
use jiff::{Timestamp, civil::DateTime, tz::Offset};
use tokenweir_core::{
    OwnedRequest, ParseError, Policy, Quoted, Request, did_you_mean,
    driver::{
        Input,
        json::{self, Member, Node, Value},
    },
    limits::MAX_TIMESTAMP_MS,
};

use super::expectation::Expectation;
use crate::amounts::duration_ms;

pub(super) const MOST_REPEATS: u64 = 1_000_000;
const MOST_REQUESTS: u64 = 10_000_000;
const MOST_ERRORS: usize = 100;

/// 2024-01-01T00:00:00Z, which is a Monday.
const START_MS: u64 = 1_704_067_200_000;

const STEP_FIELDS: [&str; 7] = ["request", "at", "after", "repeat", "every", "outcome", "expect"];
const EXAMPLE: &str =
    r#"{"tests": {"its name": [{"request": {"client": "kim"}, "expect": {"allowed": true}}]}}"#;

pub(super) struct Test {
    pub(super) name: String,
    pub(super) warnings: Vec<ParseError>,
    pub(super) steps: Vec<Step>,
}

pub(super) struct Step {
    pub(super) span: Range<usize>,
    pub(super) request: Rc<OwnedRequest>,
    /// The time of its first request.
    pub(super) time: u64,
    pub(super) repeat: u64,
    pub(super) every_ms: u64,
    pub(super) outcome: Option<OwnedRequest>,
    pub(super) expectations: Vec<Expectation>,
}

/// A text in which places are found quickly.
pub(super) struct Source<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Source<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let later = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { text, line_starts: [0].into_iter().chain(later).collect() }
    }

    pub(super) fn error(&self, span: &Range<usize>, message: impl Into<String>) -> ParseError {
        let number = self.line_starts.partition_point(|&start| start <= span.start);
        let start = self.line_starts[number - 1];
        let line = self.text[start..].lines().next().unwrap_or_default();
        ParseError::new(number, line, span.start - start..span.end - start, message)
    }
}

pub(super) fn tests(source: &Source<'_>, policy: &Policy) -> Result<Vec<Test>, Vec<ParseError>> {
    let root = json::parse(source.text).map_err(|error| error.errors().to_vec())?;
    let mut reader = Reader {
        source,
        policy,
        errors: Vec::new(),
        warnings: Vec::new(),
        doubted: HashSet::new(),
        inputs: policy.inputs(),
        requests: 0,
    };
    let tests = reader.file(&root);
    if reader.errors.is_empty()
        && tests.iter().flat_map(|test| &test.steps).all(|it| it.expectations.is_empty())
    {
        let hint = r#"give a step an `expect`, such as {"allowed": false}"#;
        reader.fail(
            &root.span,
            "nothing is expected in this file, so no config could fail it",
            hint,
        );
    }
    if reader.errors.is_empty() { Ok(tests) } else { Err(reader.errors) }
}

pub(super) struct Reader<'a> {
    source: &'a Source<'a>,
    pub(super) policy: &'a Policy,
    errors: Vec<ParseError>,
    /// Those of the test in hand.
    warnings: Vec<ParseError>,
    inputs: Vec<Input<'a>>,
    /// The attributes that have been looked at for a warning, each with where it stood.
    doubted: HashSet<(String, &'static str)>,
    requests: u64,
}

impl Reader<'_> {
    pub(super) fn fail(
        &mut self,
        span: &Range<usize>,
        cause: impl Into<String>,
        hint: impl Into<String>,
    ) {
        if self.errors.len() < MOST_ERRORS {
            self.errors.push(self.source.error(span, cause).with_hint(hint));
        }
    }

    /// The members of an object, less those that are not `known`.
    pub(super) fn fields<'n>(
        &mut self,
        node: &'n Node<'n>,
        what: &str,
        known: &[&str],
    ) -> Vec<&'n Member<'n>> {
        let list = || format!("its fields are `{}`", known.join("`, `"));
        let Some(members) = node.members() else {
            self.fail(&node.span, format!("{what} must be an object, not {}", node.sort()), list());
            return Vec::new();
        };
        let (fields, unknown): (Vec<_>, Vec<_>) =
            members.iter().partition(|it| known.contains(&&*it.name));
        for Member { name, name_span, .. } in unknown {
            let hint = did_you_mean(name, known.iter().copied()).unwrap_or_else(list);
            self.fail(name_span, format!("{} is not a field of {what}", Quoted(name)), hint);
        }
        fields
    }

    fn file(&mut self, root: &Node<'_>) -> Vec<Test> {
        if root.member("tests").is_none() {
            let is_config = root.member("rules").or(root.member("resources")).is_some();
            let hint = if is_config {
                "this looks like a config: name that first, and then its tests".to_owned()
            } else {
                format!("write it like {EXAMPLE}")
            };
            self.fail(&root.span, "a file of tests must be an object with `tests`", hint);
            return Vec::new();
        }
        let mut tests = Vec::new();
        for Member { name, node, .. } in
            self.fields(root, "a file of tests", &["tests", "version", "$schema"])
        {
            match (&**name, &node.value) {
                ("tests", Value::Object(members)) => {
                    tests.extend(members.iter().map(|it| self.test(it)))
                }
                ("tests", _) => self.fail(
                    &node.span,
                    "`tests` must be an object, with each test under its name",
                    format!("write it like {EXAMPLE}"),
                ),
                ("version", Value::Number(digits)) if digits == "1" => {}
                ("version", _) => self.fail(
                    &node.span,
                    "this release reads only `version` 1",
                    "upgrade tokenweir",
                ),
                _ => {}
            }
        }
        tests
    }

    fn test(&mut self, Member { name, name_span, node }: &Member<'_>) -> Test {
        let mut steps = Vec::new();
        match &node.value {
            Value::List(items) if !items.is_empty() => {
                for item in items {
                    steps.push(self.step(item, steps.last()));
                }
            }
            _ => self.fail(
                &node.span,
                "a test must be a list of one step or more",
                format!("write it like {EXAMPLE}"),
            ),
        }
        if steps.iter().all(|step| step.expectations.is_empty()) {
            let warning =
                self.source.error(name_span, "this test expects nothing, so it cannot fail");
            self.warnings.push(warning.with_hint("give a step an `expect`"));
        }
        Test { name: name.to_string(), steps, warnings: mem::take(&mut self.warnings) }
    }

    fn step(&mut self, node: &Node<'_>, before: Option<&Step>) -> Step {
        let last_ms = before.map_or(START_MS, Step::last_ms);
        let request = before.map(|it| it.request.clone()).unwrap_or_default();
        let mut step = Step {
            span: node.span.clone(),
            request,
            time: last_ms,
            repeat: 1,
            every_ms: 0,
            outcome: None,
            expectations: Vec::new(),
        };
        for Member { name, node, .. } in self.fields(node, "a step", &STEP_FIELDS) {
            match &**name {
                "request" => step.request = self.attributes(node, "request").into(),
                "outcome" => step.outcome = Some(self.attributes(node, "outcome")),
                "at" => step.time = self.instant(node).unwrap_or(last_ms),
                "after" => step.time = last_ms.saturating_add(self.duration(node, name)),
                "every" => step.every_ms = self.duration(node, name),
                "repeat" => step.repeat = self.repeat(node),
                _ => step.expectations = self.expectations(node),
            }
        }
        let has = |name| node.member(name).map(|it| &it.name_span);
        if before.is_none() && node.members().is_some() && has("request").is_none() {
            self.fail(
                &node.span,
                "the first step of a test needs a `request`",
                r#"add one, such as "request": {"client": "kim"}"#,
            );
        }
        if let Some(span) = has("at").and(has("after")) {
            self.fail(span, "a step has `at` or `after`, and not both", "remove one of them");
        }
        if let (Some(span), None) = (has("every"), has("repeat")) {
            self.fail(
                span,
                "`every` is the time between repeats, and this step has no `repeat`",
                "add `repeat`, or use `after` to wait before the step",
            );
        }
        if step.last_ms() > MAX_TIMESTAMP_MS && last_ms <= MAX_TIMESTAMP_MS {
            self.fail(
                &node.span,
                "this step ends more than 30,000 years from now",
                "use shorter waits",
            );
        }
        let was_within = self.requests <= MOST_REQUESTS;
        self.requests += step.repeat;
        if was_within && self.requests > MOST_REQUESTS {
            self.fail(
                &node.span,
                "the file sends more than 10 million requests",
                "to use up a large limit, send one request with a large `cost`",
            );
        }
        step
    }

    fn attributes(&mut self, node: &Node<'_>, field: &'static str) -> OwnedRequest {
        let hint =
            r#"write each attribute under its own name, as in {"client": "kim", "plan": "pro"}"#;
        if node.members().is_none() {
            self.fail(
                &node.span,
                format!("`{field}` must be an object, not {}", node.sort()),
                hint,
            );
        }
        let mut attributes = OwnedRequest::new();
        for Member { name, name_span, node } in node.members().unwrap_or_default() {
            self.doubt(name, name_span, field);
            match &node.value {
                _ if name == "timestampMs" => self.fail(
                    name_span,
                    "a request gets its time from its step",
                    "use `at` or `after`",
                ),
                Value::Text(text) | Value::Number(text) => {
                    attributes = attributes.with(&**name, text)
                }
                Value::Null => {}
                _ => self.fail(
                    &node.span,
                    format!("{} must be text or a number, not {}", Quoted(name), node.sort()),
                    hint,
                ),
            }
        }
        attributes
    }

    /// Warns, once, of an attribute that will not have the effect that was likely meant.
    fn doubt(&mut self, name: &str, span: &Range<usize>, field: &'static str) {
        if !self.doubted.insert((name.to_owned(), field)) {
            return;
        }
        let known =
            || self.inputs.iter().map(|it| it.name).chain(Request::WELL_KNOWN.iter().copied());
        let is_outcome = self.inputs.iter().any(|it| it.name == name && it.is_outcome);
        let (cause, hint) = match known().any(|it| it == name) {
            true if name == "status" && is_outcome && field == "request" => (
                "counts only once a request has finished",
                Some("put it in the step's `outcome`".to_owned()),
            ),
            true => return,
            // A test may well show that a request cannot claim what a profile gives.
            false if self.policy.gives(name) => return,
            false => ("is not read by the config", did_you_mean(name, known())),
        };
        let warning =
            |hint| self.source.error(span, format!("{} {cause}", Quoted(name))).with_hint(hint);
        self.warnings.extend(hint.map(warning));
    }

    fn instant(&mut self, node: &Node<'_>) -> Option<u64> {
        let text = if let Value::Text(text) = &node.value { text } else { "" };
        let in_utc = |_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?);
        let time = text.parse::<Timestamp>().or_else(in_utc).ok();
        time.and_then(|it| it.as_millisecond().try_into().ok()).or_else(|| {
            let hint = r#"write it like "2024-01-01T09:00:00Z", or use `after` for a duration"#;
            self.fail(&node.span, "`at` must be an ISO instant, from 1970 on", hint);
            None
        })
    }

    fn duration(&mut self, node: &Node<'_>, field: &str) -> u64 {
        let read = match &node.value {
            Value::Text(text) => duration_ms(text),
            _ => Err(format!("it must be text with a unit, not {}", node.sort())),
        };
        read.unwrap_or_else(|cause| {
            self.fail(
                &node.span,
                format!("`{field}` is no duration: {cause}"),
                r#"write it in one unit, like "1500ms" or "90m""#,
            );
            0
        })
    }

    fn repeat(&mut self, node: &Node<'_>) -> u64 {
        let count =
            if let Value::Number(digits) = &node.value { digits.parse().ok() } else { None };
        count.filter(|it| (1..=MOST_REPEATS).contains(it)).unwrap_or_else(|| {
            let hint = "write it without quotes. For more, send one request with a large `cost`";
            self.fail(&node.span, "`repeat` must be a whole number from 1 to 1,000,000", hint);
            1
        })
    }
}

impl Step {
    /// The time of its last request.
    fn last_ms(&self) -> u64 {
        self.time.saturating_add(self.every_ms.saturating_mul(self.repeat - 1))
    }
}
