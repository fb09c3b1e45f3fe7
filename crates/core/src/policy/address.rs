//! IP addresses, as keys and in CIDR blocks.

use alloc::string::String;
use core::{
    fmt::Write,
    net::{IpAddr, Ipv6Addr},
};

use crate::text::whole_number;

/// Where an IPv4 address begins in its IPv4-mapped form.
const V4_PREFIX_BITS: u8 = 96;

/// An address of either family. IPv4 is held in its mapped form, so the two spellings are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address(Ipv6Addr);

impl Address {
    /// Reads an address, which may have brackets or a zone. `None` for a host name.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        let unzoned = text.split_once('%').filter(|(address, _)| address.contains(':'));
        Some(Self(match unzoned.map_or(text, |(address, _)| address).parse().ok()? {
            IpAddr::V4(v4) => v4.to_ipv6_mapped(),
            IpAddr::V6(v6) => v6,
        }))
    }

    fn is_v4(self) -> bool {
        self.0.to_ipv4_mapped().is_some()
    }

    /// One subscriber has a whole /64, so that is what an IPv6 address counts as.
    pub(super) fn write_key(self, key: &mut String) {
        _ = match self.0.to_ipv4_mapped() {
            Some(v4) => write!(key, "{v4}"),
            None => write!(key, "{}/64", Ipv6Addr::from_bits(self.block(64).bits)),
        };
    }

    /// The block with a prefix of `length` of the 128 bits that holds this address.
    pub(super) fn block(self, length: u8) -> Block {
        let mask = !u128::MAX.checked_shr(length.into()).unwrap_or(0);
        Block { bits: self.0.to_bits() & mask, length, is_v4: self.is_v4() }
    }
}

/// A CIDR block. One of IPv6, even `::/0`, holds no IPv4 address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Block {
    bits: u128,
    pub(super) length: u8,
    is_v4: bool,
}

impl Block {
    /// Reads `address/length`, or an address alone as a block of one.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let Some((address, length)) = text.split_once('/') else {
            return Some(Address::parse(text)?.block(128));
        };
        let offset = if address.contains(':') { 0 } else { V4_PREFIX_BITS };
        let length = u8::try_from(whole_number(length)?).ok()?.checked_add(offset)?;
        let mut block = Address::parse(address).filter(|_| length <= 128)?.block(length);
        block.is_v4 &= length >= V4_PREFIX_BITS;
        Some(block)
    }

    pub(super) fn holds(&self, address: Address) -> bool {
        address.block(self.length) == *self
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        self.length <= other.length && self.holds(Address(Ipv6Addr::from_bits(other.bits)))
    }
}
