//! The admin routes that read and edit the config.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{Path, State, rejection::PathRejection},
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get},
};
use schemars::JsonSchema;
use serde::Serialize;
use tokenweir_core::{Quoted, config_text, driver::json::is_json, limits::MAX_CONFIG_BYTES};

use super::{
    Problem,
    body::{self, json, typed},
    parameter,
    problem::Remark,
};
use crate::{
    config::{Change, EditError, Edited, Entry, Precondition},
    node::Node,
};

pub(super) const SECTIONS: [&str; 3] = ["rules", "resources", "clients"];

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

pub(super) fn routes() -> Router<Arc<Node>> {
    let router = Router::new()
        .route("/v1/config", get(show).put(replace))
        .route("/v1/config/versions", get(versions))
        .route("/v1/config/versions/{n}", get(version));
    SECTIONS.into_iter().fold(router, |router, section| {
        router.route(&format!("/v1/config/{section}/{{name}}"), entry_routes(section))
    })
}

fn entry_routes(section: &'static str) -> MethodRouter<Arc<Node>> {
    let entry = move |name: Name| name.map(|Path(name)| Entry { section, name });
    get(move |State(node), name| async move { show_entry(node, entry(name)?).await })
        .put(move |State(node), name, headers, body| async move {
            let change = Change::Put(entry(name)?, text_of(body).await?);
            Ok::<_, Problem>(saved(edit(node, change, &headers).await?))
        })
        .delete(move |State(node), name, headers| async move {
            let edited = edit(node, Change::Delete(entry(name)?), &headers).await?;
            Ok::<_, Problem>(tagged(StatusCode::NO_CONTENT.into_response(), &edited.etag))
        })
}

async fn show(State(node): State<Arc<Node>>) -> Response {
    let live = node.config.latest().await;
    tagged(config_response(live.text.clone()), &live.etag)
}

async fn replace(
    State(node): State<Arc<Node>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Problem> {
    Ok(saved(edit(node, Change::Replace(text_of(body).await?), &headers).await?))
}

async fn show_entry(node: Arc<Node>, entry: Entry) -> Result<Response, Problem> {
    let live = node.config.latest().await;
    Ok(tagged(config_response(live.entry(entry).await?), &live.etag))
}

async fn versions(State(node): State<Arc<Node>>, uri: Uri) -> Result<Response, Problem> {
    let before = parameter(&uri, "before").map_or(Ok(i64::MAX), |before| number(&before))?;
    Ok(json(&node.config.versions(before).await?))
}

async fn version(State(node): State<Arc<Node>>, n: Name) -> Result<Response, Problem> {
    Ok(config_response(node.config.version(number(&n?)?).await?))
}

fn number(text: &str) -> Result<i64, Problem> {
    text.parse()
        .map_err(|_| Problem::bad_request(format!("{} is not a version number", Quoted(text))))
}

async fn text_of(body: Body) -> Result<String, Problem> {
    let bytes = body::read(body, MAX_CONFIG_BYTES).await?;
    Ok(config_text(&bytes).map_err(EditError::Invalid)?.to_owned())
}

async fn edit(node: Arc<Node>, change: Change, headers: &HeaderMap) -> Result<Edited, Problem> {
    let if_match = headers.get_all(header::IF_MATCH).iter();
    let precondition = Precondition::new(if_match.map(|tags| tags.to_str().unwrap_or_default()));
    Ok(node.config.edit(change, precondition).await?)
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
            EditError::Unreachable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        let EditError::Invalid(invalid) = &error else { return Self::new(status, error) };
        let errors = invalid.errors().iter().map(|error| Remark::from(&**error)).collect();
        Self::new(status, error).with_errors(errors)
    }
}
