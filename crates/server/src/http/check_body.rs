//! The JSON of a request to decide. It is read by hand, to borrow its text and to name each fault.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{error::Category, value::RawValue};
use tokenweir_core::{Quoted, did_you_mean, limits::MAX_AMOUNT};

use super::Problem;
use crate::{
    limits::{MAX_ATTRIBUTES, MAX_BATCH_REQUESTS},
    question::Question,
};

/// The fields beside `attributes`, for the reader and for the schema.
const FIELDS: [(&str, &str); 7] = [
    ("client", "Who is asking."),
    ("method", "The HTTP method, in any case."),
    ("path", "The path, as it was sent. It may have a query."),
    ("ip", "The caller's address or host name."),
    ("target", "What the request acts on."),
    ("resource", "The one resource that the request gets, in place of those that match it."),
    ("cost", "A whole number: the cost, for resources that have none of their own."),
];

/// The JSON types that an attribute may have.
const SCALAR: [&str; 3] = ["string", "number", "null"];

/// Reads one request.
pub(super) fn one(body: &[u8]) -> Result<Question<'_>, Problem> {
    let mut question = Question::default();
    read(body, |json| Fields(&mut question).deserialize(json))?;
    Ok(question)
}

/// Reads a body that holds one value.
pub(super) fn read<'a, T>(
    body: &'a [u8],
    value: impl FnOnce(&mut Reader<'a>) -> serde_json::Result<T>,
) -> Result<T, Problem> {
    let mut json = reader(body)?;
    let read = value(&mut json).and_then(|value| json.end().map(|()| value));
    read.map_err(|error| problem(&error, None))
}

/// Reads an array of requests, and hands each to `take`.
pub(super) fn batch<'a>(body: &'a [u8], take: impl FnMut(Question<'a>)) -> Result<(), Problem> {
    let (mut json, mut place) = (reader(body)?, None);
    let read = json.deserialize_seq(Batch { take, place: &mut place }).and_then(|()| json.end());
    read.map_err(|error| problem(&error, place))
}

/// Says which request of a batch is at fault.
pub(super) fn in_batch(index: usize, cause: impl fmt::Display) -> Problem {
    Problem::bad_request(format!("the request at index {index}: {cause}"))
}

type Reader<'a> = serde_json::Deserializer<serde_json::de::StrRead<'a>>;

fn reader(body: &[u8]) -> Result<Reader<'_>, Problem> {
    let text = str::from_utf8(body)
        .map_err(|error| Problem::bad_request(format!("the body is not UTF-8: {error}")))?;
    Ok(serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')))
}

#[cold]
fn problem(error: &serde_json::Error, place: Option<usize>) -> Problem {
    // The message may repeat a text of the body, which can be megabytes long.
    let cause = format!("{:.400}", error.to_string());
    match (error.classify(), place) {
        (Category::Data, Some(index)) => in_batch(index, cause),
        (Category::Data, None) => Problem::bad_request(cause),
        _ => Problem::bad_request(format!("the body is not valid JSON: {cause}")),
    }
}

struct Batch<'q, F> {
    take: F,
    /// The index of the request that is being read.
    place: &'q mut Option<usize>,
}

impl<'a, F: FnMut(Question<'a>)> Visitor<'a> for Batch<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array of requests")
    }

    fn visit_seq<S: SeqAccess<'a>>(mut self, mut items: S) -> Result<(), S::Error> {
        for index in 0..MAX_BATCH_REQUESTS {
            *self.place = Some(index);
            let mut question = Question::default();
            if items.next_element_seed(Fields(&mut question))?.is_none() {
                return Ok(());
            }
            (self.take)(question);
        }
        *self.place = None;
        match items.next_element::<IgnoredAny>()? {
            None => Ok(()),
            Some(_) => Err(Error::custom(format!(
                "the batch has more than the limit of {MAX_BATCH_REQUESTS} requests"
            ))),
        }
    }
}

/// The object of one request.
pub(super) struct Fields<'q, 'a>(&'q mut Question<'a>);

/// The object under `attributes`.
pub(super) struct Others<'q, 'a>(pub(super) &'q mut Question<'a>);

impl Others<'_, '_> {
    pub(super) fn schema(about: &str) -> Schema {
        json_schema!({
            "description": about,
            "type": ["object", "null"],
            "additionalProperties": { "type": SCALAR },
            "maxProperties": MAX_ATTRIBUTES,
        })
    }
}

#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

impl<'a> DeserializeSeed<'a> for Fields<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Fields<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a request, which is an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut fields: M) -> Result<(), M::Error> {
        while let Some(Text(name)) = fields.next_key()? {
            if FIELDS.iter().any(|(known, _)| *known == name) {
                add(self.0, name, fields.next_value()?)?;
            } else if name == "attributes" {
                fields.next_value_seed(Others(self.0))?;
            } else {
                return Err(unknown_field(&name));
            }
        }
        Ok(())
    }
}

impl<'a> DeserializeSeed<'a> for Others<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Others<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object for `attributes`")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<M: MapAccess<'a>>(self, mut attributes: M) -> Result<(), M::Error> {
        while let Some((Text(name), value)) = attributes.next_entry()? {
            add(self.0, name, value)?;
        }
        Ok(())
    }
}

#[cold]
fn unknown_field<E: Error>(name: &str) -> E {
    let known = FIELDS.iter().map(|(known, _)| *known).chain(["attributes"]);
    let hint = did_you_mean(name, known);
    let hint = hint.as_deref().unwrap_or("further attributes go under `attributes`");
    E::custom(format!("unknown field {} ({hint})", Quoted(name)))
}

fn add<'a, E: Error>(
    question: &mut Question<'a>,
    name: Cow<'a, str>,
    json: &'a RawValue,
) -> Result<(), E> {
    let wrong = |wanted: &str| {
        E::custom(format!("{} must be {wanted}, and is {}", Quoted(&name), Quoted(json.get())))
    };
    let value = text(json.get());
    let is_cost = |text: &Cow<'_, str>| {
        let is_in_range = || text.parse::<u64>().is_ok_and(|cost| cost <= MAX_AMOUNT);
        text.is_empty() || (!text.starts_with('+') && is_in_range())
    };
    if name == "cost" && !value.as_ref().is_some_and(is_cost) {
        return Err(wrong("a whole number from 0 to 10^12"));
    }
    let value = value.ok_or_else(|| wrong("text or a number"))?;
    question.add(name, value).map_err(E::custom)
}

/// A value as an attribute's text. An integer keeps its digits, however many, and `2.0` is `2`.
pub(super) fn text(json: &str) -> Option<Cow<'_, str>> {
    match json.as_bytes() {
        [b'"', inner @ .., _] if !inner.contains(&b'\\') => Some(json[1..json.len() - 1].into()),
        [b'"', ..] => serde_json::from_str::<String>(json).ok().map(Cow::Owned),
        b"null" => Some("".into()),
        [b'-' | b'0'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => Some(json.into()),
        _ => serde_json::from_str::<f64>(json).ok().map(|number| number.to_string().into()),
    }
}

impl JsonSchema for Fields<'_, '_> {
    fn schema_name() -> Cow<'static, str> {
        "CheckRequest".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let others =
            Others::schema("Any further attributes that the policy matches on or keys by.");
        let fields = FIELDS
            .map(|(name, about)| (name, json_schema!({ "description": about, "type": SCALAR })));
        let properties: std::collections::BTreeMap<_, _> =
            fields.into_iter().chain([("attributes", others)]).collect();
        json_schema!({
            "description": "A request to decide. A missing field and an empty one are the same.",
            "type": "object",
            "properties": properties,
            "additionalProperties": false,
        })
    }
}
