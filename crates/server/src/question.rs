//! A request to decide, as any of the service's interfaces received it.

use std::borrow::Cow;

use smallvec::SmallVec;
use tokenweir_core::{Attributes, Quoted, Request};

use crate::limits::{MAX_ATTRIBUTE_BYTES, MAX_ATTRIBUTES};

/// Named attributes, within the limits, and borrowed from the message wherever they can be.
#[derive(Debug, Default)]
pub(crate) struct Question<'a> {
    attributes: SmallVec<[(Cow<'a, str>, Cow<'a, str>); 4]>,
    bytes: usize,
}

/// Why an attribute cannot be added.
#[derive(Debug, thiserror::Error)]
pub(crate) enum BadAttribute {
    #[error("{} is given twice, with different values", Quoted(.0))]
    Repeated(String),
    #[error("the request has more than the limit of {MAX_ATTRIBUTES} attributes")]
    TooMany,
    #[error(
        "with {}, the request's attributes are longer than the limit of {MAX_ATTRIBUTE_BYTES} bytes",
        Quoted(.0)
    )]
    TooLong(String),
}

impl<'a> Question<'a> {
    /// Adds an attribute. An empty one is the same as a missing one.
    pub(crate) fn add(
        &mut self,
        name: impl Into<Cow<'a, str>>,
        value: impl Into<Cow<'a, str>>,
    ) -> Result<(), BadAttribute> {
        let (name, value) = (name.into(), value.into());
        match self.attribute(&name) {
            _ if value.is_empty() => return Ok(()),
            Some(earlier) if earlier == value => return Ok(()),
            Some(_) => return Err(BadAttribute::Repeated(name.into())),
            None => self.bytes += name.len() + value.len(),
        }
        if self.attributes.len() == MAX_ATTRIBUTES {
            return Err(BadAttribute::TooMany);
        }
        if self.bytes > MAX_ATTRIBUTE_BYTES {
            return Err(BadAttribute::TooLong(name.into()));
        }
        self.attributes.push((name, value));
        Ok(())
    }

    /// Adds an attribute, unless the request has one of that name.
    pub(crate) fn add_default(
        &mut self,
        name: impl Into<Cow<'a, str>>,
        value: impl Into<Cow<'a, str>>,
    ) -> Result<(), BadAttribute> {
        let name = name.into();
        if self.attribute(&name).is_some() { Ok(()) } else { self.add(name, value) }
    }

    /// The memory that it has beside itself and the message.
    pub(crate) fn heap_bytes(&self) -> usize {
        let spilled = if self.attributes.spilled() { self.attributes.capacity() } else { 0 };
        let owned = |text: &Cow<'_, str>| match text {
            // The allocator keeps up to 32 bytes more for each.
            Cow::Owned(text) => text.capacity() + 32,
            Cow::Borrowed(_) => 0,
        };
        let texts = self.attributes.iter().map(|(name, value)| owned(name) + owned(value));
        spilled * size_of::<[Cow<'_, str>; 2]>() + texts.sum::<usize>()
    }

    fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.attributes.iter().map(|(name, value)| (&**name, &**value))
    }

    pub(crate) fn request(&self) -> Request<'_> {
        let mut request = Request::new().other_attributes(self);
        self.iter().for_each(|(name, value)| request.set_well_known(name, value));
        request
    }
}

impl Attributes for Question<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.iter().find(|&(own, _)| own == name).map(|(_, value)| value)
    }

    fn visit<'a>(&'a self, visit: &mut dyn FnMut(&'a str, &'a str)) {
        self.iter().for_each(|(name, value)| visit(name, value));
    }
}
