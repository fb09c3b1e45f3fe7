//! Completes the OpenAPI document, which the routes' own declarations make up.

use utoipa::{
    PartialSchema,
    openapi::{
        Content, Info, OpenApi, ResponseBuilder,
        path::Operation,
        security::{SecurityRequirement, SecurityScheme},
    },
};

use super::schemas;

pub(super) const PATH: &str = "/openapi.json";

#[utoipa::path(
    get, path = PATH, operation_id = "openapi",
    summary = "This document",
    responses((status = 200, description = "This document")),
)]
pub(super) fn document(mut api: OpenApi) -> String {
    api.info = Info::new("tokenweir", env!("CARGO_PKG_VERSION"));
    let refusal = ResponseBuilder::new()
        .description("The call was refused")
        .content("application/problem+json", Content::new(Some(schemas::Problem::schema())))
        .build();
    for operation in operations(&mut api) {
        operation.responses.responses.insert("default".into(), refusal.clone().into());
        operation.security.get_or_insert_default();
        // utoipa tags an operation with the name of its Rust module.
        operation.tags = None;
    }
    let mut document = serde_json::to_value(api).expect("the document has only text for keys");
    document["components"]["schemas"] = schemas::definitions().into();
    document["components"]["schemas"]["Decision"]["properties"]["headers"] = serde_json::json!({
        "description": "With `?headers=true`, the headers for the caller's own response.",
        "type": "object",
        "additionalProperties": { "type": "string" },
    });
    format!("{document:#}")
}

/// Says that each operation of `api` takes the token `name`. Some need it only if it is set.
pub(super) fn add_token(api: &mut OpenApi, name: &str, scheme: SecurityScheme, is_optional: bool) {
    api.components.get_or_insert_default().add_security_scheme(name, scheme);
    let without = is_optional.then(SecurityRequirement::default);
    let choices: Vec<_> =
        without.into_iter().chain([SecurityRequirement::new(name, [""; 0])]).collect();
    operations(api).for_each(|operation| operation.security = Some(choices.clone()));
}

pub(super) fn operations(api: &mut OpenApi) -> impl Iterator<Item = &mut Operation> {
    let paths = api.paths.paths.values_mut();
    paths
        .flat_map(|it| [&mut it.get, &mut it.post, &mut it.put, &mut it.patch, &mut it.delete])
        .flatten()
}
