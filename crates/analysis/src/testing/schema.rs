//! The format of a file of tests, for editors.

use serde_json::{Map, Value, json};

use super::{
    expectation::{FIELDS, Form, REASONS},
    read::MOST_REPEATS,
};

/// The JSON Schema of a file of tests.
pub fn tests_schema() -> String {
    let described = |mut schema: Value, description: &str| {
        schema["description"] = description.into();
        schema
    };
    let closed = |properties: Value| json!({ "type": "object", "properties": properties, "additionalProperties": false });
    let duration = json!({ "type": "string", "pattern": "^[0-9]+(ms|s|m|h|d)$" });
    let value = json!({ "type": ["string", "number", "null"] });
    let known: Map<_, _> = tokenweir_core::Request::WELL_KNOWN
        .iter()
        .map(|&name| (name.into(), value.clone()))
        .collect();
    let attributes =
        json!({ "type": "object", "properties": known, "additionalProperties": value });
    let decision =
        FIELDS.iter().map(|&(name, form, about, _)| (name, described(of_form(form), about)));
    let step = closed(json!({
        "request": described(attributes.clone(), "The attributes. Without it, the request is that of the step before."),
        "at": { "type": "string", "description": "An ISO instant. Each test starts at 2024-01-01T00:00:00Z, a Monday." },
        "after": described(duration.clone(), "The time since the last request."),
        "repeat": { "type": "integer", "minimum": 1, "maximum": MOST_REPEATS, "description": "How many times it is sent." },
        "every": described(duration, "The time between repeats."),
        "outcome": described(attributes, "Finishes each allowed request at once, with these attributes."),
        "expect": described(closed(decision.collect()), "Fields of the decision, which each request must get."),
    }));
    let mut file = closed(json!({
        "$schema": { "type": "string" },
        "version": { "const": 1 },
        "tests": {
            "description": "The steps of each test, under its name.",
            "type": "object",
            "additionalProperties": { "type": "array", "minItems": 1, "items": step },
        },
    }));
    file["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    file["title"] = "Tests of a tokenweir config".into();
    file["required"] = json!(["tests"]);
    (file["allowComments"], file["allowTrailingCommas"]) = (true.into(), true.into());
    format!("{file:#}\n")
}

fn of_form(form: Form) -> Value {
    match form {
        Form::Flag => json!({ "type": "boolean" }),
        Form::Number => json!({ "type": ["integer", "null"], "minimum": 0 }),
        Form::Reason => json!({ "enum": REASONS }),
        Form::Name | Form::Text => json!({ "type": ["string", "null"] }),
        Form::Names => json!({ "type": "array", "items": { "type": "string" } }),
        Form::Parts(known) => {
            json!({ "type": "array", "items": { "type": "object", "propertyNames": { "enum": known } } })
        }
    }
}
