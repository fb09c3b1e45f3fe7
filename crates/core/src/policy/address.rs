//! IP addresses: as they are written, as keys, and in networks.

use alloc::{string::String, vec::Vec};
use core::{
    fmt::{self, Display, Write},
    net::IpAddr,
};

use ipnet::IpNet;

use crate::{compact_sort::CompactSort, text::whole_number, words::Word};

/// Where an IPv4 address begins in its IPv4-mapped form.
const MAPPED_PREFIX_BITS: u8 = 96;

/// The sizes of the networks whose addresses share a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PrefixLengths {
    pub(crate) v4: u8,
    pub(crate) v6: u8,
}

impl PrefixLengths {
    /// What one subscriber has.
    pub(crate) const SUBSCRIBER: Self = Self { v4: 32, v6: 64 };

    /// The key of an address: its network, or a lone IPv4 address as it is.
    pub(super) fn key_of(self, address: IpAddr) -> impl Display {
        fmt::from_fn(move |f| match address {
            IpAddr::V4(_) if self.v4 == 32 => address.fmt(f),
            IpAddr::V4(_) => IpNet::new_assert(address, self.v4).trunc().fmt(f),
            IpAddr::V6(_) => IpNet::new_assert(address, self.v6).trunc().fmt(f),
        })
    }
}

/// Returns the address or host name in `text`, without its port or brackets.
#[inline]
pub fn without_port(text: &str) -> &str {
    if has_colon(text) { host_of(text) } else { text }
}

/// Whether an address has a port, or is IPv6.
#[inline]
pub(super) fn has_colon(text: &str) -> bool {
    let (bytes, last) = (text.as_bytes(), text.len().saturating_sub(Word::BYTES));
    // Two words cover any IPv4 address.
    (Word::at(bytes, 0).marks(b':') | Word::at(bytes, last).marks(b':')) != 0
        || last > Word::BYTES && bytes.contains(&b':')
}

fn host_of(text: &str) -> &str {
    if let Some((inside, _)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        return inside;
    }
    match text.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() && parse(text).is_none() => host,
        _ => text,
    }
}

/// Reads an address, which may have brackets or a zone. An IPv4-mapped one becomes IPv4.
pub(crate) fn parse(text: &str) -> Option<IpAddr> {
    let text = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
    let unzoned = text.split_once('%').filter(|(address, _)| address.contains(':'));
    let address: IpAddr = unzoned.map_or(text, |(address, _)| address).parse().ok()?;
    Some(address.to_canonical())
}

/// Like [`parse`], for an address that is written as IPv6. It dismisses other text quickly.
#[inline(always)]
pub(crate) fn parse_v6(text: &str) -> Option<IpAddr> {
    if may_be_v6(text) { parse(text) } else { None }
}

/// The first colon of an IPv6 address follows at most a bracket and four digits.
#[inline(always)]
pub(super) fn may_be_v6(text: &str) -> bool {
    const FIRST_SIX: u64 = u64::MAX >> 16;
    !text.is_empty() && Word::at(text.as_bytes(), 0).marks(b':') & FIRST_SIX != 0
}

/// Writes the key of an address: itself, or for IPv6 its subscriber's network.
pub(super) fn write_key(address: IpAddr, key: &mut String) {
    _ = write!(key, "{}", PrefixLengths::SUBSCRIBER.key_of(address));
}

/// Reads `address/length`, or an address alone as a network of one.
pub(crate) fn parse_network(text: &str) -> Option<IpNet> {
    let Some((written, length)) = text.split_once('/') else { return parse(text).map(IpNet::from) };
    let length = u8::try_from(whole_number(length)?).ok()?;
    let network = match parse(written)? {
        IpAddr::V4(v4) if written.contains(':') => match length.checked_sub(MAPPED_PREFIX_BITS) {
            Some(length) => IpNet::new(v4.into(), length),
            None => IpNet::new(v4.to_ipv6_mapped().into(), length),
        },
        address => IpNet::new(address, length),
    };
    Some(network.ok()?.trunc())
}

/// A set of networks, searched in logarithmic time. One of IPv6, even `::/0`, holds no IPv4 address.
#[derive(Clone, Debug, Default)]
pub(crate) struct Networks {
    /// Sorted, which puts those of IPv4 first.
    list: Vec<IpNet>,
    /// Where each of those begins. Plain numbers are much quicker to search.
    v4_starts: Vec<u32>,
}

impl Networks {
    pub(crate) fn new(mut list: Vec<IpNet>) -> Self {
        // A network sorts before those inside it, which are then dropped.
        list.compact_sort();
        list.dedup_by(|later, earlier| earlier.contains(&*later));
        let start =
            |it: &IpNet| if let IpNet::V4(it) = it { Some(it.addr().to_bits()) } else { None };
        Self { v4_starts: list.iter().map_while(start).collect(), list }
    }

    pub(crate) fn contain(&self, address: IpAddr) -> bool {
        self.cover(address.into())
    }

    pub(super) fn cover(&self, inner: IpNet) -> bool {
        let after = match inner {
            IpNet::V4(it) => self.v4_starts.partition_point(|&start| start <= it.addr().to_bits()),
            IpNet::V6(_) => self.list.partition_point(|network| *network <= inner),
        };
        after > 0 && self.list[after - 1].contains(&inner)
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = IpNet> {
        self.list.iter().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_its_port() {
        for (written, want) in [
            ("203.0.113.9", "203.0.113.9"),
            ("203.0.113.9:4711", "203.0.113.9"),
            ("2001:db8::1:443", "2001:db8::1:443"),
            ("2001:db8::1:50443", "2001:db8::1"),
            ("[2001:db8::1]:443", "2001:db8::1"),
            ("[2001:db8::1]", "2001:db8::1"),
            ("2001:db8:0:0:0:0:0:1:443", "2001:db8:0:0:0:0:0:1"),
            ("::ffff:203.0.113.9", "::ffff:203.0.113.9"),
            ("::ffff:203.0.113.9:80", "::ffff:203.0.113.9"),
            ("fe80::1%12", "fe80::1%12"),
            ("crawler.example.net:80", "crawler.example.net"),
            ("unix:", "unix:"),
        ] {
            assert_eq!(without_port(written), want);
        }
    }

    #[test]
    fn a_set_of_networks_holds_what_any_of_them_does() {
        let written = ["10.1.0.0/16", "10.0.0.0/8", "::ffff:192.0.2.0/120", "::/0", "11.0.0.1"];
        let networks = Networks::new(written.map(|text| parse_network(text).unwrap()).into());
        for (address, is_inside) in [
            ("10.200.0.1", true),
            ("11.0.0.1", true),
            ("11.0.0.2", false),
            ("9.0.0.0", false),
            ("192.0.2.255", true),
            ("::ffff:192.0.3.0", false),
            ("2001:db8::1", true),
        ] {
            assert_eq!(networks.contain(parse(address).unwrap()), is_inside, "{address}");
        }
    }
}
