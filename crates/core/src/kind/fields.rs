//! How a kind declares its fields, and reads their values.

use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::ops::Range;

use serde::de::DeserializeOwned;
use smol_str::SmolStr;

use crate::{limits::MAX_AMOUNT, text::whole_number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Amount,
    Count,
    Duration { least_ms: u64 },
    Choice(&'static [&'static str]),
    Text,
    Json,
}

/// The declaration of one of a kind's fields. It is required unless it has a default.
///
/// ```
/// use tokenweir_core::kind::Field;
///
/// const FIELDS: &[Field] = &[
///     Field::amount("limit", "The most tokens in a window.").overridable(),
///     Field::duration("window", "The length of a window.").or(r#""1m""#),
/// ];
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Field {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) shape: Shape,
    pub(crate) default_json: Option<&'static str>,
    pub(crate) overridable: bool,
    pub(crate) suppliable: bool,
}

impl Field {
    const fn new(name: &'static str, description: &'static str, shape: Shape) -> Self {
        Self { name, description, shape, default_json: None, overridable: false, suppliable: false }
    }

    /// A whole number from 1 to 10^12.
    pub const fn amount(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, Shape::Amount)
    }

    /// A whole number from 0 to 10^12.
    pub const fn count(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, Shape::Count)
    }

    /// A duration from 1 ms to 366 days.
    pub const fn duration(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, Shape::Duration { least_ms: 1 })
    }

    /// A duration that may also be zero.
    pub const fn duration_or_zero(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, Shape::Duration { least_ms: 0 })
    }

    /// One of a few words.
    pub const fn choice(
        name: &'static str,
        description: &'static str,
        words: &'static [&'static str],
    ) -> Self {
        Self::new(name, description, Shape::Choice(words))
    }

    /// Text, or a number that stands for its digits.
    pub const fn text(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, Shape::Text)
    }

    /// Any JSON, which the kind reads with [`Fields::deserialize`].
    pub const fn json(name: &'static str, description: &'static str) -> Self {
        Self::new(name, description, Shape::Json)
    }

    /// Gives the field a default, written as JSON.
    pub const fn or(self, default_json: &'static str) -> Self {
        Self { default_json: Some(default_json), ..self }
    }

    /// Lets an override replace the field. A state's meaning must not depend on such a field.
    pub const fn overridable(self) -> Self {
        Self { overridable: true, ..self }
    }

    /// Lets a policy write `{"from": ATTRIBUTE, "default": VALUE}`, so that each request may supply
    /// the value. A kind has at most two such fields, and implements
    /// [`with_supplied`](super::RuleKind::with_supplied). What a state holds, and how it changes with
    /// time, must not depend on them.
    pub const fn suppliable(self) -> Self {
        Self { suppliable: true, ..self }
    }
}

/// Reads an amount that a request supplies. The error says what it should be.
pub(crate) fn supplied_amount(text: &str) -> Result<u64, String> {
    let amount = whole_number(text).filter(|amount| (1..=MAX_AMOUNT).contains(amount));
    amount.ok_or_else(|| "it must be a whole number from 1 to 10^12".into())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SettingValue {
    Number(u64),
    Word(&'static str),
    Text(SmolStr),
    Json(String),
}

impl SettingValue {
    pub(crate) fn number(&self) -> Option<u64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }
}

/// The value that a config gives a field.
#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub(crate) field: &'static Field,
    pub(crate) value: SettingValue,
    /// The attribute that may supply another value, in which case `value` is the default.
    pub(crate) source: Option<SmolStr>,
    /// The largest value that another request on the same key can get, if that may be more.
    pub(crate) ceiling: Option<u64>,
    /// Where the value is written. `None` for a default.
    pub(crate) span: Option<Range<usize>>,
}

/// The values of a rule's fields, with defaults and an override's amounts filled in.
#[derive(Clone, Debug)]
pub struct Fields {
    pub(crate) settings: Vec<Setting>,
}

impl Fields {
    pub(crate) fn setting(&self, name: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.field.name == name)
    }

    /// An amount, or a duration in milliseconds.
    pub fn number(&self, name: &str) -> Result<u64, FieldError> {
        let number = self.setting(name).and_then(|setting| setting.value.number());
        number.ok_or_else(|| FieldError::undeclared(name, "an amount or a duration"))
    }

    /// The largest value of an amount that a request on the same key can get at the same instant.
    ///
    /// That is the amount itself, unless the rule's overrides go by something that is not in its
    /// key. Usage up to here must not be forgotten, or a request could wipe it by arriving under a
    /// smaller override.
    pub fn ceiling(&self, name: &str) -> Result<u64, FieldError> {
        self.setting(name).and_then(|setting| setting.ceiling).map_or_else(|| self.number(name), Ok)
    }

    /// Gives each amount of a rule's variants its ceiling.
    pub(crate) fn set_ceilings(variants: &mut [Self], share_states: bool) {
        for index in 0..variants[0].settings.len() {
            let largest = variants.iter().filter_map(|it| it.settings[index].value.number()).max();
            let is_supplied = variants.iter().any(|it| it.settings[index].source.is_some());
            let largest = largest.map(|largest| if is_supplied { MAX_AMOUNT } else { largest });
            for variant in &mut *variants {
                variant.settings[index].ceiling = largest.filter(|_| share_states || is_supplied);
            }
        }
    }

    /// The word of a [`Field::choice`].
    pub fn choice(&self, name: &str) -> Result<&'static str, FieldError> {
        match self.setting(name).map(|setting| &setting.value) {
            Some(SettingValue::Word(word)) => Ok(word),
            _ => Err(FieldError::undeclared(name, "a choice")),
        }
    }

    /// The value of a [`Field::text`].
    pub fn text(&self, name: &str) -> Result<&str, FieldError> {
        match self.setting(name).map(|setting| &setting.value) {
            Some(SettingValue::Text(text)) => Ok(text),
            _ => Err(FieldError::undeclared(name, "text")),
        }
    }

    /// Whether the policy has requests supply a field, so that its value here is only the default.
    pub fn is_supplied(&self, name: &str) -> bool {
        self.setting(name).is_some_and(|setting| setting.source.is_some())
    }

    /// The value of a [`Field::json`].
    pub fn deserialize<T: DeserializeOwned>(&self, name: &str) -> Result<T, FieldError> {
        let Some(SettingValue::Json(json)) = self.setting(name).map(|setting| &setting.value)
        else {
            return Err(FieldError::undeclared(name, "JSON"));
        };
        // By way of a value, so that the message holds no position within the extracted text.
        serde_json::from_str(json)
            .and_then(serde_json::from_value)
            .map_err(|error| FieldError::new(name, error.to_string()))
    }

    /// Whether a state means the same under both: they differ at most in what overrides replace.
    pub(crate) fn same_units_as(&self, other: &Self) -> bool {
        let mut pairs = self.settings.iter().zip(&other.settings);
        pairs.all(|(mine, theirs)| mine.field.overridable || mine.value == theirs.value)
    }
}

/// A kind's objection to a field. The engine adds the line and column.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FieldError {
    pub(crate) field: String,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

impl FieldError {
    /// Objects to the field called `field`.
    pub fn new(field: &str, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into(), hint: None }
    }

    /// Adds the fix.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    fn undeclared(name: &str, shape: &str) -> Self {
        Self::new(name, format!("the kind reads `{name}`, but does not declare it as {shape}"))
    }
}
