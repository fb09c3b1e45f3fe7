use alloc::{
    collections::BTreeMap,
    string::{String, ToString},
};

use super::Request;
use crate::compact_sort::compact_collect;

/// A request that owns its attributes, to be kept or sent to another task.
///
/// ```
/// use tokenweir_core::OwnedRequest;
///
/// let owned = OwnedRequest::new().with("client", "acme").with("cost", 3);
/// assert_eq!(owned.as_request().get_number("cost"), Some(3));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct OwnedRequest {
    attributes: BTreeMap<String, String>,
}

impl OwnedRequest {
    /// A request with no attributes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets an attribute, well known or not, from text or a number.
    pub fn with(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.attributes.insert(name.into(), value.to_string());
        self
    }

    /// Borrows the request, at time 0.
    pub fn as_request(&self) -> Request<'_> {
        Request::new().attributes(&self.attributes)
    }

    /// The attributes, in the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for OwnedRequest {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(attributes: I) -> Self {
        let attributes = attributes.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { attributes: compact_collect(attributes) }
    }
}
