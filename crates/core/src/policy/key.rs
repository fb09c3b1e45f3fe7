//! One entry of a rule's `key`.

use alloc::vec::Vec;

use smol_str::ToSmolStr;

use super::{Attribute, Context, address, search::lower_case};
use crate::state::append_to_key;

/// An attribute, and which of its values share a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KeyPart {
    pub(crate) attribute: Attribute,
    pub(crate) ignores_case: bool,
    /// If addresses are keyed by their networks.
    pub(crate) networks: Option<address::PrefixLengths>,
}

impl KeyPart {
    pub(crate) const fn plain(attribute: Attribute) -> Self {
        Self { attribute, ignores_case: false, networks: None }
    }

    /// Whether it takes its attribute's value as any key does.
    #[inline(always)]
    pub(crate) fn is_plain(&self) -> bool {
        !self.ignores_case && self.networks.is_none()
    }

    /// Appends a request's value.
    #[inline(always)]
    pub(crate) fn write(&self, context: &Context<'_>, key: &mut Vec<u8>) {
        if self.is_plain() {
            append_to_key(key, context.key_value(self.attribute).as_bytes());
        } else {
            self.write_joined(context, key);
        }
    }

    fn write_joined(&self, context: &Context<'_>, key: &mut Vec<u8>) {
        let address = || address::parse(address::without_port(context.value(self.attribute)));
        let value = context.key_value(self.attribute);
        match self.networks.and_then(|lengths| Some(lengths.key_of(address()?))) {
            Some(network) => key.extend_from_slice(network.to_smolstr().as_bytes()),
            None if self.ignores_case => key.extend_from_slice(lower_case(value).as_bytes()),
            None => key.extend_from_slice(value.as_bytes()),
        }
    }
}
