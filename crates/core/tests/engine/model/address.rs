//! Addresses, as keys and in conditions.

use std::net::{IpAddr, Ipv6Addr};

pub(super) fn without_port(ip: &str) -> &str {
    match (ip.strip_prefix('['), ip.split_once(':')) {
        (Some(bracketed), _) => bracketed.split(']').next().unwrap(),
        (None, Some((host, port))) if !port.contains(':') => host,
        _ => ip,
    }
}

pub(super) fn is_v6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

pub(super) fn canonical(text: &str) -> String {
    text.parse().map_or(text.into(), |address: IpAddr| address.to_canonical().to_string())
}

/// The address as 32 or 128 binary digits, or `None` for a host name.
fn bits(ip: &str) -> Option<String> {
    Some(match ip.parse::<IpAddr>().ok()?.to_canonical() {
        IpAddr::V4(address) => format!("{:032b}", address.to_bits()),
        IpAddr::V6(address) => format!("{:0128b}", address.to_bits()),
    })
}

/// The network that an address is in, or a host name as it is.
pub(super) fn key(ip: &str, v4: u64, v6: u64) -> String {
    let Some(bits) = bits(ip) else { return ip.into() };
    let length = if bits.len() == 32 { v4 } else { v6 };
    format!("{} of {}", &bits[..length as usize], bits.len())
}

/// `wanted` is a host name, an address or a CIDR block.
pub(super) fn matches(wanted: &str, ip: &str) -> bool {
    let (network, length) = wanted.split_once('/').unwrap_or((wanted, ""));
    let (Some(network), Some(address)) = (bits(network), bits(ip)) else { return wanted == ip };
    let length = length.parse().unwrap_or(network.len());
    network.len() == address.len() && network[..length] == address[..length]
}
