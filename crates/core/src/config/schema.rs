//! The JSON Schema, made from the declarations that the reader itself goes by.

use alloc::{format, string::String, vec::Vec};

use serde_json::{Map, Value, json};

use super::vocabulary::{self as words, Property, Type};
use crate::{
    kind::{Field, KindEntry, Registry, Shape},
    limits::MAX_AMOUNT,
};

pub(super) fn generate(registry: &Registry) -> String {
    let mut schema = object(words::POLICY, &[], None);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("tokenweir policy");
    // Not JSON Schema, but what editors go by to accept a policy's comments and commas.
    schema["allowComments"] = json!(true);
    schema["allowTrailingCommas"] = json!(true);
    schema["definitions"] = json!({ "rule": rule(registry), "values": values(), "entry": entry() });
    format!("{schema:#}\n")
}

fn rule(registry: &Registry) -> Value {
    let with_state = registry.kinds().iter();
    let with_state = with_state.map(|kind| (kind.name, rule_of(kind)));
    let kinds = with_state.chain([(words::LINKED, object(words::LINKED_RULE, &[], None))]);
    let (names, branches): (Vec<_>, Vec<_>) = kinds
        .map(|(name, mut schema)| {
            schema["properties"]["kind"] = json!({ "const": name });
            let is_kind =
                json!({ "properties": { "kind": { "const": name } }, "required": ["kind"] });
            (name, json!({ "if": is_kind, "then": schema }))
        })
        .unzip();
    json!({
        "type": "object",
        "properties": { "kind": { "description": "How the rule limits.", "enum": names } },
        "required": ["kind"],
        "allOf": branches,
    })
}

fn rule_of(kind: &KindEntry) -> Value {
    let mut schema = object(words::RULE, kind.fields, Some(kind));
    let properties = &mut schema["properties"];
    properties["ban"]["properties"]["for"]["anyOf"][1]["minItems"] = json!(1);
    if !kind.can_count_denied {
        properties["countDenied"]["const"] = json!(false);
    }
    if !kind.can_reserve {
        properties["reserve"]["const"] = json!(0);
    }
    schema
}

fn object(properties: &[Property], fields: &[Field], kind: Option<&KindEntry>) -> Value {
    let fixed = properties.iter().map(|p| (p.name, described(of_type(p.of, kind), p.description)));
    let all: Map<_, _> = (fixed.chain(fields.iter().map(|field| (field.name, of_field(field)))))
        .map(|(name, schema)| (name.into(), schema))
        .collect();
    let required: Vec<_> = (properties.iter().filter(|p| p.is_required).map(|p| p.name))
        .chain(fields.iter().filter(|field| field.default_json.is_none()).map(|field| field.name))
        .collect();
    json!({ "type": "object", "properties": all, "required": required, "additionalProperties": false })
}

fn described(mut schema: Value, description: &str) -> Value {
    schema["description"] = json!(description);
    schema
}

fn of_field(field: &Field) -> Value {
    let mut schema = match field.shape {
        Shape::Count => of_type(Type::UpTo(MAX_AMOUNT), None),
        Shape::Amount => json!({ "type": "integer", "minimum": 1, "maximum": MAX_AMOUNT }),
        Shape::Duration { .. } => of_type(Type::Duration, None),
        Shape::Choice(words) => json!({ "enum": words }),
        Shape::Text => json!({ "anyOf": [{ "type": "string" }, { "type": "integer" }] }),
        Shape::Json => json!({}),
    };
    if field.suppliable {
        let mut supplied = object(words::SUPPLIED, &[], None);
        supplied["properties"]["default"] = described(schema.clone(), "The value otherwise.");
        if field.default_json.is_none() {
            supplied["required"] = json!(["from", "default"]);
        }
        schema = json!({ "anyOf": [schema, supplied] });
    }
    if let Some(Ok(default)) = field.default_json.map(serde_json::from_str) {
        schema["default"] = default;
    }
    described(schema, field.description)
}

fn values() -> Value {
    let one = of_type(Type::Scalar, None);
    json!({ "anyOf": [one, { "type": "array", "items": one, "minItems": 1 }] })
}

fn entry() -> Value {
    let mut test = object(words::TEST, &[], None);
    let on_text = has_any(&["equals", "prefix", "suffix", "contains", "regex"]);
    let mut tests = on_text["anyOf"].as_array().cloned().unwrap_or_default();
    tests.extend([&["min", "max"][..], &["list"], &["not"]].map(has_any));
    (test["oneOf"], test["dependencies"]["ignoreCase"]) = (json!(tests), on_text);
    json!({ "anyOf": [of_type(Type::Values, None), test] })
}

/// An object of entries, or a list of them.
fn condition(has_time: bool) -> Value {
    let entry = of_type(Type::Entry, None);
    let common = ["client", "method", "path", "ip", "target"].map(|it| (it.into(), entry.clone()));
    let time = has_time.then(|| ("time".into(), object(words::TIME, &[], None)));
    let properties = Map::from_iter(common.into_iter().chain(time));
    let one = json!({ "type": "object", "properties": properties, "additionalProperties": entry });
    json!({ "anyOf": [one, { "type": "array", "items": one, "minItems": 1 }] })
}

fn has_any(names: &[&str]) -> Value {
    json!({ "anyOf": Vec::from_iter(names.iter().map(|name| json!({ "required": [name] }))) })
}

fn resource() -> Value {
    let mut schema = object(words::RESOURCE, &[], None);
    let blocks =
        json!({ "required": ["action"], "properties": { "action": { "const": "block" } } });
    let is_enforced = json!({ "properties": { "shadow": { "const": false } } });
    schema["dependencies"]["shadow"] = json!({ "anyOf": [blocks, is_enforced] });
    for name in ["finishWithin", "skipBehindProxy"] {
        schema["dependencies"][name] = has_any(&["countIf", "finalCost"]);
    }
    schema["if"] = json!({ "required": ["action"] });
    schema["then"] = json!({ "required": ["match"], "not": has_any(&words::NOT_WITH_AN_ACTION) });
    schema["else"] = json!({ "required": ["rules"] });
    schema
}

fn of_type(of: Type, kind: Option<&KindEntry>) -> Value {
    let plain = |properties| object(properties, &[], None);
    match of {
        Type::Text => json!({ "type": "string" }),
        Type::Flag => json!({ "type": "boolean" }),
        Type::Version => json!({ "const": 1 }),
        Type::Choice(words) => json!({ "enum": words }),
        Type::Names => of_type(Type::ListOf(&Type::Text), None),
        Type::UpTo(most) => json!({ "type": "integer", "minimum": 0, "maximum": most }),
        Type::Cost => {
            let number = of_type(words::COST_NUMBER, None);
            json!({ "anyOf": [number, plain(words::METHOD_COST), plain(words::SUM_COST)] })
        }
        Type::Duration => json!({ "type": "string", "pattern": "^[0-9]+(ms|s|m|h|d)$" }),
        Type::TimeOfDay => {
            json!({ "type": "string", "pattern": "^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$" })
        }
        Type::Scalar => {
            json!({ "anyOf": [{ "type": "string" }, { "type": "number" }, { "type": "boolean" }] })
        }
        Type::Values => json!({ "$ref": "#/definitions/values" }),
        Type::Entry => json!({ "$ref": "#/definitions/entry" }),
        Type::Match => condition(false),
        Type::When => condition(true),
        Type::Resource => resource(),
        Type::List => {
            json!({ "anyOf": [of_type(Type::Entry, None), { "type": "array", "maxItems": 0 }] })
        }
        Type::AnyOf(types) => {
            json!({ "anyOf": Vec::from_iter(types.iter().map(|it| of_type(*it, kind))) })
        }
        Type::Rule => json!({ "$ref": "#/definitions/rule" }),
        Type::Overrides => {
            let mut each = plain(words::OVERRIDE);
            for field in kind.iter().flat_map(|kind| kind.fields).filter(|field| field.overridable)
            {
                each["properties"][field.name] = of_field(field);
            }
            json!({ "type": "array", "items": each })
        }
        Type::ListOf(item) => json!({ "type": "array", "items": of_type(*item, kind) }),
        Type::MapOf(each) => {
            json!({ "type": "object", "additionalProperties": of_type(*each, kind) })
        }
        Type::Object(properties) => plain(properties),
    }
}
