//! The admin routes that list keys, and reset, credit or ban them.

use std::{collections::BTreeMap, sync::Arc};

use axum::{body::Body, extract::State, http::Uri, response::Response};
use schemars::JsonSchema;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, Error as _},
};
use serde_json::value::RawValue;
use tokenweir::RuleLevel;
use tokenweir_core::{
    OwnedRequest, Quoted,
    driver::{Adjustment, KeyFilter, KeyState},
    limits::{MAX_AMOUNT, MAX_DURATION_MS},
    parse_duration_ms,
};
use utoipa_axum::routes;

use super::{
    ApiRouter, Problem, attributes,
    body::{self, json},
    check_body, parameter, parsed, schemas,
};
use crate::{app::AppState, limits::MAX_BODY_BYTES};

pub(super) fn routes() -> ApiRouter {
    let router = ApiRouter::default().routes(routes!(list)).routes(routes!(reset));
    router.routes(routes!(credit)).routes(routes!(ban))
}

/// A page of live states.
#[derive(Serialize, JsonSchema)]
pub(super) struct Keys {
    /// Their levels. A page may be empty and still not be the last.
    keys: Vec<RuleLevel>,
    /// What to send as `?cursor=` for the next page, or `null` after the last.
    cursor: Option<String>,
}

#[utoipa::path(
    get, path = "/v1/keys", operation_id = "listKeys",
    summary = "List the keys that are in use",
    params(
        ("rule" = Option<String>, Query, description = "Only those of this rule"),
        ("state" = Option<String>, Query, description = "Only those that are `banned`, or `exhausted`"),
        ("attr.NAME" = Option<String>, Query, description = "Only those with this value in their key"),
        ("cursor" = Option<String>, Query, description = "The `cursor` of the page before"),
    ),
    responses((status = 200, description = "A page", body = schemas::Keys)),
)]
async fn list(State(app): State<Arc<AppState>>, uri: Uri) -> Result<Response, Problem> {
    let rule = parameter(&uri, "rule");
    let mut filter = KeyFilter::new(&app.limiter.policy(), rule.as_deref(), &attributes(&uri)?)?;
    let state = parsed(&uri, "state", "`banned` or `exhausted`", |text| match text {
        "banned" => Some(KeyState::Banned),
        "exhausted" => Some(KeyState::Exhausted),
        _ => None,
    })?;
    filter.state = state.unwrap_or(KeyState::Live);
    let (keys, cursor) = app.limiter.list_keys(filter, parameter(&uri, "cursor")).await?;
    Ok(json(&Keys { keys, cursor }))
}

/// Attributes of a key, each with text or a number. An empty value is that of a missing attribute.
#[derive(Default, JsonSchema)]
#[schemars(transparent)]
struct Key(#[schemars(with = "BTreeMap<String, serde_json::Value>")] OwnedRequest);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        let values = BTreeMap::<String, Box<RawValue>>::deserialize(json)?;
        let text = |(name, value): (String, Box<RawValue>)| match check_body::text(value.get()) {
            Some(text) => Ok((name, text.into_owned())),
            None => Err(D::Error::custom(format!("{} must be text or a number", Quoted(&name)))),
        };
        values.into_iter().map(text).collect::<Result<_, _>>().map(Self)
    }
}

/// Which states to reset.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `key`")]
pub(super) struct Reset {
    /// Every state whose key has all of these values.
    #[serde(default)]
    key: Key,
    /// Only those of this rule.
    rule: Option<String>,
    /// Confirms that an empty `key` is meant.
    #[serde(default)]
    all: bool,
}

/// A rise in one key's limit, until its window ends.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `rule`, `key` and `amount`")]
pub(super) struct Credit {
    /// A `fixedWindow` or `calendarWindow` rule.
    rule: String,
    /// A value for each attribute of the rule's key.
    key: Key,
    /// From 1 to 10^12.
    amount: serde_json::Number,
}

/// A ban of one key, in place of any that it has.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `rule`, `key` and `for`")]
pub(super) struct Ban {
    /// A rule that has a `ban`.
    rule: String,
    /// A value for each attribute of the rule's key.
    key: Key,
    /// A duration, such as `15m`.
    r#for: String,
}

/// The answer to a change of keys.
#[derive(Serialize, JsonSchema)]
pub(super) struct Changed {
    /// How many states have changed.
    changed: usize,
}

#[utoipa::path(
    post, path = "/v1/keys/reset", operation_id = "resetKeys",
    summary = "Clear usage, debt, credit and bans",
    request_body = schemas::Reset,
    responses((status = 200, description = "They are cleared", body = schemas::Changed)),
)]
async fn reset(State(app): State<Arc<AppState>>, body: Body) -> Result<Response, Problem> {
    let Reset { key: Key(key), rule, all } = read(body).await?;
    if key.iter().next().is_none() && !all {
        return Err(Problem::bad_request(
            r#"an empty `key` resets everyone, so it needs `"all": true`"#,
        ));
    }
    let filter = KeyFilter::new(&app.limiter.policy(), rule.as_deref(), &key)?;
    Ok(changed("reset", app.limiter.reset_keys(filter).await?))
}

#[utoipa::path(
    post, path = "/v1/keys/credit", operation_id = "creditKey",
    summary = "Raise a key's limit until its window ends",
    request_body = schemas::Credit,
    responses((status = 200, description = "It is raised", body = schemas::Changed)),
)]
async fn credit(State(app): State<Arc<AppState>>, body: Body) -> Result<Response, Problem> {
    let Credit { rule, key, amount } = read(body).await?;
    let amount = amount.as_f64().filter(|it| it.fract() == 0.0).map(|it| it as u64);
    let amount = amount.filter(|it| (1..=MAX_AMOUNT).contains(it));
    let refusal = || Problem::bad_request("`amount` must be a whole number from 1 to 10^12");
    let credit = Adjustment::Credit(amount.ok_or_else(refusal)?);
    Ok(changed("credit", adjust(&app, &rule, key, credit).await?))
}

#[utoipa::path(
    post, path = "/v1/keys/ban", operation_id = "banKey",
    summary = "Ban a key",
    request_body = schemas::Ban,
    responses((status = 200, description = "It is banned", body = schemas::Changed)),
)]
async fn ban(State(app): State<Arc<AppState>>, body: Body) -> Result<Response, Problem> {
    let Ban { rule, key, r#for } = read(body).await?;
    let length_ms = parse_duration_ms(&r#for).filter(|it| (1..=MAX_DURATION_MS).contains(it));
    let refusal =
        || Problem::bad_request("`for` must be a duration from 1ms to 366d, such as `15m`");
    let ban = Adjustment::Ban(length_ms.ok_or_else(refusal)?);
    Ok(changed("ban", adjust(&app, &rule, key, ban).await?))
}

async fn read<T: DeserializeOwned>(body: Body) -> Result<T, Problem> {
    check_body::read(&body::read(body, MAX_BODY_BYTES).await?, |json| T::deserialize(json))
}

async fn adjust(
    app: &AppState,
    rule: &str,
    Key(key): Key,
    adjustment: Adjustment,
) -> Result<usize, Problem> {
    let state = app.limiter.policy().state_key(rule, &key, adjustment)?;
    Ok(app.limiter.adjust(&[state], adjustment).await?)
}

fn changed(change: &str, changed: usize) -> Response {
    tracing::info!(change, changed, "an admin has changed keys");
    json(&Changed { changed })
}
