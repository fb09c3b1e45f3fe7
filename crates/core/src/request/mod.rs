//! What is asked: a time and named text attributes.

mod error;
mod method;
mod owned;

use alloc::{collections::BTreeMap, string::String, vec::Vec};
use core::fmt;

pub use self::{error::RequestError, owned::OwnedRequest};
pub use method::MethodClass;

use crate::text::whole_number;

/// A source of a request's further attributes, which is asked only for those that a policy uses.
pub trait Attributes: Sync {
    /// The value of the attribute `name`, if the request has it.
    fn attribute(&self, name: &str) -> Option<&str>;

    /// Shows each name and value to `visit`. Only the service's own source has them all to show.
    #[doc(hidden)]
    fn visit<'a>(&'a self, _visit: &mut dyn FnMut(&'a str, &'a str)) {}
}

impl<K: AsRef<str> + Sync, V: AsRef<str> + Sync> Attributes for [(K, V)] {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.iter().rfind(|(key, _)| key.as_ref() == name).map(|(_, value)| value.as_ref())
    }
}

impl<K: AsRef<str> + Sync, V: AsRef<str> + Sync, const N: usize> Attributes for [(K, V); N] {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.as_slice().attribute(name)
    }
}

impl<K: AsRef<str> + Sync, V: AsRef<str> + Sync> Attributes for Vec<(K, V)> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.as_slice().attribute(name)
    }
}

impl<V: AsRef<str> + Sync> Attributes for BTreeMap<String, V> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.get(name).map(AsRef::as_ref)
    }
}

/// A numeric attribute. Text is read only if a policy needs it, since only then is it an error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Number<'a> {
    #[default]
    Missing,
    Value(u64),
    Text(&'a str),
}

impl<'a> Number<'a> {
    pub(crate) fn from_text(text: &'a str) -> Self {
        if text.is_empty() { Self::Missing } else { Self::Text(text) }
    }

    /// Reads the attribute called `name`.
    #[inline]
    pub(crate) fn read(self, name: &str) -> Result<Option<u64>, RequestError> {
        match self {
            Self::Missing => Ok(None),
            Self::Value(value) => Ok(Some(value)),
            Self::Text(text) => match whole_number(text) {
                None => Err(RequestError::not_whole(name, text)),
                value => Ok(value),
            },
        }
    }
}

/// A request to decide. It borrows its text, so making one allocates nothing.
///
/// An attribute that is missing and one that is empty are the same.
///
/// ```
/// use tokenweir_core::Request;
///
/// let region = [("region", "eu")];
/// let request =
///     Request::at(1_000).client("acme").method("POST").path("/v1/orders").attributes(&region);
/// assert_eq!(request.get("region"), Some("eu"));
/// ```
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct Request<'a> {
    pub(crate) timestamp_ms: u64,
    pub(crate) client: &'a str,
    pub(crate) method: &'a str,
    pub(crate) method_class: MethodClass,
    pub(crate) path: &'a str,
    pub(crate) ip: &'a str,
    pub(crate) target: &'a str,
    pub(crate) resource: &'a str,
    pub(crate) cost: Number<'a>,
    pub(crate) duration_ms: Number<'a>,
    pub(crate) others: Option<&'a dyn Attributes>,
}

impl<'a> Request<'a> {
    /// The attributes that have a meaning of their own.
    #[doc(hidden)]
    pub const WELL_KNOWN: &'static [&'static str] =
        &["client", "method", "path", "ip", "target", "resource", "cost", "durationMs"];

    /// A request with no attributes, for a driver that has its own clock.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// A request with no attributes, at a time in milliseconds since the Unix epoch.
    #[inline]
    pub fn at(timestamp_ms: u64) -> Self {
        Self { timestamp_ms, ..Self::default() }
    }

    /// Moves the request to another time.
    #[inline]
    pub fn time(self, timestamp_ms: u64) -> Self {
        Self { timestamp_ms, ..self }
    }

    /// Sets who is asking. A request with no client has its `ip` as its client.
    #[inline]
    pub fn client(self, client: &'a str) -> Self {
        Self { client, ..self }
    }

    /// Sets the HTTP method, in any case.
    #[inline(always)]
    pub fn method(self, method: &'a str) -> Self {
        Self { method, method_class: MethodClass::of(method.as_bytes()), ..self }
    }

    /// Sets the path, as it was sent. It may have a query.
    #[inline]
    pub fn path(self, path: &'a str) -> Self {
        Self { path, ..self }
    }

    /// Sets the caller's address or host name. A port is ignored.
    #[inline]
    pub fn ip(self, ip: &'a str) -> Self {
        Self { ip, ..self }
    }

    /// Sets what the request acts on, such as an account or a mailbox.
    #[inline]
    pub fn target(self, target: &'a str) -> Self {
        Self { target, ..self }
    }

    /// Names the one resource that the request gets, in place of those that match it.
    #[inline]
    pub fn resource(self, resource: &'a str) -> Self {
        Self { resource, ..self }
    }

    /// Sets the cost, for resources that have none of their own.
    #[inline]
    pub fn cost(self, cost: u64) -> Self {
        Self { cost: Number::Value(cost), ..self }
    }

    /// Sets how long the request took, after which a replay releases its lease.
    #[inline]
    pub fn duration_ms(self, duration_ms: u64) -> Self {
        Self { duration_ms: Number::Value(duration_ms), ..self }
    }

    /// Sets where any other attribute is found. Those that have a method of their own, such as
    /// `client`, are taken from there too, if they are not set yet.
    pub fn attributes(mut self, source: &'a dyn Attributes) -> Self {
        for name in Self::WELL_KNOWN {
            if !self.has(name)
                && let Some(value) = source.attribute(name)
            {
                self.set_well_known(name, value);
            }
        }
        self.other_attributes(source)
    }

    /// Whether it has a value for an attribute, as text or as a number.
    #[inline]
    pub(crate) fn has(&self, name: &str) -> bool {
        match name {
            "cost" => self.cost != Number::Missing,
            "durationMs" => self.duration_ms != Number::Missing,
            _ => self.get(name).is_some(),
        }
    }

    /// Like [`Self::attributes`], for a reader that has set the well-known ones itself.
    #[doc(hidden)]
    #[inline]
    pub fn other_attributes(self, source: &'a dyn Attributes) -> Self {
        Self { others: Some(source), ..self }
    }

    /// Sets one of [`Self::WELL_KNOWN`] by its name, and ignores any other.
    #[doc(hidden)]
    #[inline]
    pub fn set_well_known(&mut self, name: &str, value: &'a str) {
        match name {
            "client" => self.client = value,
            "method" => *self = self.method(value),
            "path" => self.path = value,
            "ip" => self.ip = value,
            "target" => self.target = value,
            "resource" => self.resource = value,
            "cost" => self.cost = Number::from_text(value),
            "durationMs" => self.duration_ms = Number::from_text(value),
            _ => {}
        }
    }

    /// The request's time, in milliseconds.
    #[inline]
    pub fn timestamp_ms(&self) -> u64 {
        self.timestamp_ms
    }

    /// The attribute `name`, if it was given as text and is not empty.
    #[inline]
    pub fn get(&self, name: &str) -> Option<&'a str> {
        let text_of = |number| if let Number::Text(text) = number { text } else { "" };
        let value = match name {
            "client" => self.client,
            "method" => self.method,
            "path" => self.path,
            "ip" => self.ip,
            "target" => self.target,
            "resource" => self.resource,
            "cost" => text_of(self.cost),
            "durationMs" => text_of(self.duration_ms),
            _ => self.others?.attribute(name)?,
        };
        Some(value).filter(|value| !value.is_empty())
    }

    /// The attribute `name` as a whole number, if it was given as one or as digits.
    pub fn get_number(&self, name: &str) -> Option<u64> {
        match name {
            "cost" => self.cost.read(name).ok()?,
            "durationMs" => self.duration_ms.read(name).ok()?,
            _ => whole_number(self.get(name)?),
        }
    }

    /// `durationMs`, with any fraction of a millisecond cut off.
    pub(crate) fn whole_duration_ms(&self) -> Result<Option<u64>, RequestError> {
        if let Number::Text(text) = self.duration_ms
            && let Some((whole, fraction)) = text.split_once('.')
            && fraction.bytes().all(|byte| byte.is_ascii_digit())
        {
            return Number::Text(whole).read("durationMs");
        }
        self.duration_ms.read("durationMs")
    }
}

impl fmt::Debug for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Request");
        fields.field("timestampMs", &self.timestamp_ms);
        for name in Self::WELL_KNOWN {
            match (self.get(name), self.get_number(name)) {
                (Some(text), _) => fields.field(name, &text),
                (None, Some(number)) => fields.field(name, &number),
                (None, None) => &mut fields,
            };
        }
        fields.finish_non_exhaustive()
    }
}
