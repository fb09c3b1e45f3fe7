//! The routes that tell of the end of a request.

use std::{borrow::Cow, fmt, sync::Arc};

use axum::{
    body::Body,
    extract::{Path, State, rejection::PathRejection},
    http::StatusCode,
    response::Response,
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserializer, Serialize,
    de::{Error, MapAccess, Visitor},
};
use tokenweir::LeaseId;
use tokenweir_core::{Quoted, did_you_mean};

use super::{
    Problem,
    body::{self, json},
    check_body::{self, Others, Text},
    schemas,
};
use crate::{
    app::AppState,
    in_flight::{CALL_BYTES, weigh_finish},
    limits::MAX_FINISH_BYTES,
    question::Question,
};

#[utoipa::path(
    delete, path = "/v1/leases/{id}", operation_id = "release",
    summary = "Release a lease",
    params(("id" = String, Path, description = "A decision's `leaseId`")),
    responses((status = 204, description = "The lease holds nothing now")),
)]
pub(super) async fn release(
    State(app): State<Arc<AppState>>,
    id: Result<Path<String>, PathRejection>,
) -> Result<StatusCode, Problem> {
    let lease = parse(&id?.0)?;
    // A lease of the usual size needs no room, so that load never keeps it from being released.
    let _held = app.in_flight.singles.try_take(lease.parts_bytes().saturating_sub(CALL_BYTES))?;
    app.limiter.release(&lease).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[utoipa::path(
    post, path = "/v1/finish", operation_id = "finish",
    summary = "Say how a request ended",
    request_body = schemas::FinishRequest,
    responses(
        (status = 200, description = "Whether there was anything to do", body = schemas::Finished),
    ),
)]
pub(super) async fn finish(
    State(app): State<Arc<AppState>>,
    body: Body,
) -> Result<Response, Problem> {
    let (body, mut held) = body::read_single(body, MAX_FINISH_BYTES, &app.in_flight).await?;
    let Finish { id, outcome } = check_body::read(&body, |json| json.deserialize_map(Fields))?;
    let lease = parse(&id)?;
    let weight = weigh_finish(&id, &outcome) + lease.parts_bytes();
    held.try_grow_to(CALL_BYTES + body.capacity() + weight)?;
    let result = app.limiter.finish(&lease, &outcome.request()).await;
    app.metrics.finished(&result);
    Ok(json(&Finished { finished: result? }))
}

fn parse(id: &str) -> Result<LeaseId, Problem> {
    id.parse().map_err(|_| Problem::not_found(format!("{} is not a lease id", Quoted(id))))
}

/// The answer to a finish.
#[derive(Serialize, JsonSchema)]
pub(super) struct Finished {
    /// `false` if there was nothing to do, as for a lease that has ended already.
    finished: bool,
}

/// The body of a finish.
pub(super) struct Finish<'a> {
    id: Cow<'a, str>,
    outcome: Question<'a>,
}

struct Fields;

impl<'a> Visitor<'a> for Fields {
    type Value = Finish<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with `leaseId` and `attributes`")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut fields: M) -> Result<Finish<'a>, M::Error> {
        let (mut id, mut outcome) = (None, Question::default());
        while let Some(Text(name)) = fields.next_key()? {
            match &*name {
                "leaseId" if id.is_some() => return Err(Error::duplicate_field("leaseId")),
                "leaseId" => id = Some(fields.next_value::<Text<'a>>()?.0),
                "attributes" => fields.next_value_seed(Others(&mut outcome))?,
                _ => {
                    let hint = did_you_mean(&name, ["leaseId", "attributes"]);
                    let hint = hint.as_deref().unwrap_or("the outcome goes under `attributes`");
                    return Err(Error::custom(format!("unknown field {} ({hint})", Quoted(&name))));
                }
            }
        }
        Ok(Finish { id: id.ok_or_else(|| Error::missing_field("leaseId"))?, outcome })
    }
}

impl JsonSchema for Finish<'_> {
    fn schema_name() -> Cow<'static, str> {
        "FinishRequest".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A request that has ended.",
            "type": "object",
            "properties": {
                "leaseId": { "description": "The `leaseId` of its decision.", "type": "string" },
                "attributes": Others::schema("Its outcome, such as `status`."),
            },
            "required": ["leaseId"],
            "additionalProperties": false,
        })
    }
}
