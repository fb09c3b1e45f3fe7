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
    schema["definitions"] = json!({ "rule": rule(registry), "values": values() });
    format!("{schema:#}\n")
}

fn rule(registry: &Registry) -> Value {
    let with_state = registry.kinds().iter();
    let with_state =
        with_state.map(|kind| (kind.name, object(words::RULE, kind.fields, Some(kind))));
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
        Shape::Amount => json!({ "type": "integer", "minimum": 1, "maximum": MAX_AMOUNT }),
        Shape::Duration { .. } => json!({ "type": "string", "pattern": "^[0-9]+(ms|s|m|h|d)$" }),
        Shape::Choice(words) => json!({ "enum": words }),
        Shape::Json => json!({}),
    };
    if let Some(Ok(default)) = field.default_json.map(serde_json::from_str) {
        schema["default"] = default;
    }
    described(schema, field.description)
}

fn values() -> Value {
    let one = of_type(Type::Scalar, None);
    json!({ "anyOf": [one, { "type": "array", "items": one, "minItems": 1 }] })
}

fn of_type(of: Type, kind: Option<&KindEntry>) -> Value {
    let values = json!({ "$ref": "#/definitions/values" });
    let plain = |properties| object(properties, &[], None);
    match of {
        Type::Text => json!({ "type": "string" }),
        Type::Flag => json!({ "type": "boolean" }),
        Type::Version => json!({ "const": 1 }),
        Type::Choice(words) => json!({ "enum": words }),
        Type::Names => of_type(Type::ListOf(&Type::Text), None),
        Type::CostNumber => json!({ "type": "integer", "minimum": 0, "maximum": MAX_AMOUNT }),
        Type::Cost => {
            let number = of_type(Type::CostNumber, None);
            json!({ "anyOf": [number, plain(words::METHOD_COST), plain(words::SUM_COST)] })
        }
        Type::TimeOfDay => {
            json!({ "type": "string", "pattern": "^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)$" })
        }
        Type::Scalar => {
            json!({ "anyOf": [{ "type": "string" }, { "type": "number" }, { "type": "boolean" }] })
        }
        Type::Match => {
            let common =
                ["client", "method", "path", "ip", "target"].map(|n| (n.into(), values.clone()));
            json!({ "type": "object", "properties": Map::from_iter(common), "additionalProperties": values })
        }
        Type::When => {
            let mut schema = of_type(Type::Match, None);
            schema["properties"]["time"] = plain(words::TIME);
            schema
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
