//! A rule's fields as bytes, so that a stored state can say what it was charged under.

use alloc::{string::String, vec::Vec};

use postcard::take_from_bytes;

use super::{Field, Fields, Setting, SettingValue, Shape};
use crate::{
    kinds::write,
    limits::{MAX_AMOUNT, MAX_DURATION_MS},
};

impl Fields {
    /// Appends the values in the order of the kind's fields. A number that an override may replace
    /// is followed by how far its ceiling is above it.
    pub(crate) fn encode(&self, bytes: &mut Vec<u8>) {
        for Setting { field, value, ceiling, .. } in &self.settings {
            match value {
                SettingValue::Number(number) if field.overridable => {
                    write(&(number, ceiling.map_or(0, |ceiling| ceiling - number)), bytes);
                }
                SettingValue::Number(number) => write(number, bytes),
                SettingValue::Word(word) => {
                    write(
                        &field.shape.words().iter().position(|it| it == word).unwrap_or(0),
                        bytes,
                    );
                }
                SettingValue::Text(text) => write(text, bytes),
                SettingValue::Json(json) => write(json, bytes),
            }
        }
    }

    /// `None` unless the bytes are values that a config could have given these fields.
    pub(crate) fn decode(declared: &'static [Field], mut bytes: &[u8]) -> Option<Self> {
        let mut settings = Vec::with_capacity(declared.len());
        for field in declared {
            let (value, ceiling) = match field.shape {
                Shape::Count => take_number(field, 0, MAX_AMOUNT, &mut bytes)?,
                Shape::Amount => take_number(field, 1, MAX_AMOUNT, &mut bytes)?,
                Shape::Duration { least_ms } => {
                    take_number(field, least_ms, MAX_DURATION_MS, &mut bytes)?
                }
                Shape::Choice(words) => {
                    (SettingValue::Word(words.get(take::<usize>(&mut bytes)?)?), None)
                }
                Shape::Text => (SettingValue::Text(take::<String>(&mut bytes)?.into()), None),
                Shape::Json => (SettingValue::Json(take::<String>(&mut bytes)?), None),
            };
            settings.push(Setting { field, value, source: None, ceiling, span: None });
        }
        bytes.is_empty().then_some(Self { settings })
    }
}

impl Shape {
    fn words(self) -> &'static [&'static str] {
        if let Self::Choice(words) = self { words } else { &[] }
    }
}

fn take_number(
    field: &Field,
    least: u64,
    most: u64,
    bytes: &mut &[u8],
) -> Option<(SettingValue, Option<u64>)> {
    let number: u64 = take(bytes)?;
    let ceiling = number.checked_add(if field.overridable { take(bytes)? } else { 0 })?;
    (least <= number && ceiling <= most).then_some((SettingValue::Number(number), Some(ceiling)))
}

fn take<T: serde::de::DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let value;
    (value, *bytes) = take_from_bytes(bytes).ok()?;
    Some(value)
}
