//! The admin routes that read and edit the config.

use std::sync::Arc;

use axum::{
    Extension,
    body::Body,
    extract::{Path, State, rejection::PathRejection},
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;
use tokenweir_core::{Quoted, config_text, driver::json::is_json, limits::MAX_CONFIG_BYTES};
use utoipa_axum::routes;

use super::{
    ApiRouter, Problem,
    body::{self, json, typed},
    openapi, parameter,
    problem::Remark,
    schemas,
};
use crate::{
    app::AppState,
    config::{Change, EditError, Edited, Entry, NO_CONFIG, Precondition},
    limits::MAX_MESSAGE_CHARS,
};

const SECTIONS: [&str; 3] = ["rules", "resources", "clients"];

/// One of [`SECTIONS`].
type Section = Extension<&'static str>;

type Name = Result<Path<String>, PathRejection>;

/// An edit that was stored, and is in force on this node.
#[derive(Serialize, JsonSchema)]
pub(super) struct Saved {
    /// The number of the version, if the config is in a database.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<i64>,
    /// What `tokenweir check` would warn of.
    warnings: Vec<Remark>,
}

pub(super) fn routes() -> ApiRouter {
    let router = ApiRouter::default()
        .routes(routes!(show, replace))
        .routes(routes!(versions))
        .routes(routes!(version));
    SECTIONS.into_iter().fold(router, |router, section| {
        router.nest(&format!("/v1/config/{section}"), entry_routes(section))
    })
}

fn entry_routes(section: &'static str) -> ApiRouter {
    let mut router = ApiRouter::default().routes(routes!(show_entry, put_entry, delete_entry));
    // Ids must differ between sections, so `getEntry` becomes `getRulesEntry`.
    let noun = format!("{}{}Entry", section[..1].to_uppercase(), &section[1..]);
    for operation in openapi::operations(router.get_openapi_mut()) {
        operation.operation_id = operation.operation_id.take().map(|id| id.replace("Entry", &noun));
    }
    router.route_layer(Extension(section))
}

#[utoipa::path(
    get, path = "/v1/config", operation_id = "getConfig",
    summary = "The config in force",
    responses(
        (status = 200, description = "Its text, with an `ETag`",
            content((String = "text/plain"), ("application/json"))),
    ),
)]
async fn show(State(app): State<Arc<AppState>>) -> Response {
    let live = app.config.latest().await;
    let response = match live.is_stored() {
        true => config_response(live.text.clone()),
        false => Problem::not_found(NO_CONFIG).into_response(),
    };
    tagged(response, &live.etag)
}

#[utoipa::path(
    put, path = "/v1/config", operation_id = "putConfig",
    summary = "Replace the config",
    params(
        ("If-Match" = String, Header,
            description = "The `ETag` that was edited, or `*` to overwrite"),
        ("message" = Option<String>, Query, description = "The `summary` of the new version"),
    ),
    request_body(content((String = "text/plain"), ("application/json"))),
    responses(
        (status = 200, body = schemas::Saved,
            description = "The edit is stored and in force. `ETag` is the new tag"),
    ),
)]
async fn replace(
    State(app): State<Arc<AppState>>,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let text = text_of(body).await?;
    let message = parameter(&uri, "message").filter(|it| !it.trim().is_empty());
    let is_unfit = |it: &String| it.chars().count() > MAX_MESSAGE_CHARS || it.contains('\0');
    if message.as_ref().is_some_and(is_unfit) {
        let cause = format!("`message` may have up to {MAX_MESSAGE_CHARS} characters, and no NUL");
        return Err(Problem::bad_request(cause));
    }
    Ok(saved(edit(app, Change::Replace { text, message }, &headers).await?))
}

#[utoipa::path(
    get, path = "/{name}", operation_id = "getEntry",
    summary = "One entry of a JSON policy",
    params(("name" = String, Path, description = "The entry's name")),
    responses((status = 200, description = "Its text, with the config's `ETag`", body = Object)),
)]
async fn show_entry(
    State(app): State<Arc<AppState>>,
    section: Section,
    name: Name,
) -> Result<Response, Problem> {
    let entry = entry(section, name)?;
    let live = app.config.latest().await;
    Ok(tagged(config_response(live.entry(entry).await?), &live.etag))
}

#[utoipa::path(
    put, path = "/{name}", operation_id = "putEntry",
    summary = "Add or replace one entry",
    params(
        ("name" = String, Path, description = "The entry's name"),
        ("If-Match" = Option<String>, Header, nullable = false,
            description = "The `ETag` that was edited"),
    ),
    request_body = Object,
    responses(
        (status = 200, body = schemas::Saved,
            description = "The edit is stored and in force. `ETag` is the new tag"),
    ),
)]
async fn put_entry(
    State(app): State<Arc<AppState>>,
    section: Section,
    name: Name,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    let change = Change::Put(entry(section, name)?, text_of(body).await?);
    Ok(saved(edit(app, change, &headers).await?))
}

#[utoipa::path(
    delete, path = "/{name}", operation_id = "deleteEntry",
    summary = "Delete one entry",
    params(
        ("name" = String, Path, description = "The entry's name"),
        ("If-Match" = Option<String>, Header, nullable = false,
            description = "The `ETag` that was edited"),
    ),
    responses((status = 204, description = "The edit is stored and in force")),
)]
async fn delete_entry(
    State(app): State<Arc<AppState>>,
    section: Section,
    name: Name,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let edited = edit(app, Change::Delete(entry(section, name)?), &headers).await?;
    Ok(tagged(StatusCode::NO_CONTENT.into_response(), &edited.etag))
}

#[utoipa::path(
    get, path = "/v1/config/versions", operation_id = "listVersions",
    summary = "The stored versions",
    params(("before" = Option<i64>, Query, description = "Only older ones")),
    responses(
        (status = 200, description = "Up to 1,000, the newest first", body = [schemas::Version]),
    ),
)]
async fn versions(State(app): State<Arc<AppState>>, uri: Uri) -> Result<Response, Problem> {
    let before = parameter(&uri, "before").map_or(Ok(i64::MAX), |before| number(&before))?;
    Ok(json(&app.config.versions(before).await?))
}

#[utoipa::path(
    get, path = "/v1/config/versions/{n}", operation_id = "getVersion",
    summary = "One stored version",
    params(("n" = i64, Path, description = "Its number")),
    responses(
        (status = 200, description = "Its text",
            content((String = "text/plain"), ("application/json"))),
    ),
)]
async fn version(State(app): State<Arc<AppState>>, n: Name) -> Result<Response, Problem> {
    Ok(config_response(app.config.version(number(&n?)?).await?))
}

fn entry(Extension(section): Section, name: Name) -> Result<Entry, Problem> {
    Ok(Entry { section, name: name?.0 })
}

fn number(text: &str) -> Result<i64, Problem> {
    text.parse()
        .map_err(|_| Problem::bad_request(format!("{} is not a version number", Quoted(text))))
}

async fn text_of(body: Body) -> Result<String, Problem> {
    let bytes = body::read(body, MAX_CONFIG_BYTES).await?;
    Ok(config_text(&bytes).map_err(EditError::Invalid)?.to_owned())
}

async fn edit(app: Arc<AppState>, change: Change, headers: &HeaderMap) -> Result<Edited, Problem> {
    let if_match = headers.get_all(header::IF_MATCH).iter();
    let precondition = Precondition::new(if_match.map(|tags| tags.to_str().unwrap_or_default()));
    Ok(app.config.edit(change, precondition).await?)
}

fn saved(edited: Edited) -> Response {
    let warnings = edited.warnings.iter().map(Remark::from).collect();
    tagged(json(&Saved { version: edited.version, warnings }), &edited.etag)
}

fn config_response(text: String) -> Response {
    typed(if is_json(&text) { "application/json" } else { "text/plain; charset=utf-8" }, text)
}

fn tagged(mut response: Response, etag: &str) -> Response {
    let etag = HeaderValue::try_from(format!("\"{etag}\"")).expect("a tag is letters and digits");
    response.headers_mut().insert(header::ETAG, etag);
    response
}

impl From<EditError> for Problem {
    fn from(error: EditError) -> Self {
        let status = match &error {
            EditError::Invalid(_) | EditError::Unfit(_) => StatusCode::UNPROCESSABLE_ENTITY,
            EditError::Missing(_) => StatusCode::NOT_FOUND,
            EditError::Conflict(_) => StatusCode::CONFLICT,
            EditError::Outdated => StatusCode::PRECONDITION_FAILED,
            EditError::Unconditional => StatusCode::PRECONDITION_REQUIRED,
            EditError::Unreachable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        let EditError::Invalid(invalid) = &error else { return Self::new(status, error) };
        let errors = invalid.errors().iter().map(|error| Remark::from(&**error)).collect();
        Self::new(status, error).with_errors(errors)
    }
}
