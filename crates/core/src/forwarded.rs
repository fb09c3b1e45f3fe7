//! Whose address a request has, when it came through proxies.

use alloc::{format, string::String, vec::Vec};
use core::net::IpAddr;

use ipnet::IpNet;

use crate::{
    policy::address::{parse, parse_network, without_port},
    text::Quoted,
};

/// The proxies whose word on who asked is believed.
#[derive(Clone, Debug, Default)]
pub struct Proxies {
    networks: Vec<IpNet>,
    /// Whether every address that is not public is a proxy's.
    pub include_private: bool,
}

/// The address of a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Picked<'a> {
    /// It has no port. It is empty if the request has none.
    pub address: &'a str,
    /// Whether another public address stands before it, as if it were a CDN's.
    pub follows_public: bool,
}

impl Proxies {
    /// Reads addresses and networks with commas between them. The error is the cause.
    pub fn parse(list: &str) -> Result<Self, String> {
        let network = |text| {
            parse_network(text).ok_or_else(|| {
                format!("{} is not an address or a network such as 198.51.100.0/24", Quoted(text))
            })
        };
        let networks = list.split([',', ' ', '\n']).filter(|it| !it.is_empty()).map(network);
        Ok(Self { networks: networks.collect::<Result<_, _>>()?, include_private: false })
    }

    /// Of a request's `X-Forwarded-For` list and then the address that `connected`, picks the last
    /// that is not a proxy's, or else the first. A client can only add to the front of that list,
    /// and so cannot choose. Where a proxy wrote `unknown`, the list is believed no further.
    pub fn pick<'a>(&self, forwarded: &'a str, connected: &'a str) -> Picked<'a> {
        let entries =
            [forwarded, connected].into_iter().flat_map(|list| list.split([',', ' ', '\t']));
        let entries = entries.rev().filter(|it| !matches!(*it, "" | "-"));
        let mut hosts = entries.take_while(|it| *it != "unknown").map(without_port);
        let mut address = hosts.next().unwrap_or_default();
        while self.has(address)
            && let Some(earlier) = hosts.next()
        {
            address = earlier;
        }
        let is_other_public = |it: IpAddr| !is_private(it) && Some(it) != parse(address);
        Picked { address, follows_public: hosts.filter_map(parse).any(is_other_public) }
    }

    /// Whether an address with no port is a proxy's.
    fn has(&self, host: &str) -> bool {
        let is_among = |address| {
            self.include_private && is_private(address)
                || self.networks.iter().any(|it| it.contains(&address))
        };
        // That is what nginx logs for a proxy on the same machine.
        parse(host).map_or(self.include_private && host == "unix:", is_among)
    }
}

fn is_private(address: IpAddr) -> bool {
    address.is_loopback()
        || match address {
            IpAddr::V4(v4) => {
                let is_carrier_nat = matches!(v4.octets(), [100, 64..128, ..]);
                v4.is_private() || v4.is_link_local() || is_carrier_nat
            }
            IpAddr::V6(v6) => v6.is_unique_local() || v6.is_unicast_link_local(),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_address_that_is_no_proxys_is_picked() {
        let proxies = Proxies {
            include_private: true,
            ..Proxies::parse("198.51.100.0/24, 2001:db8:f::/48").unwrap()
        };
        for (forwarded, connected, address, follows_public) in [
            ("", "203.0.113.9:4711", "203.0.113.9", false),
            ("", "[2001:db8::1]:443", "2001:db8::1", false),
            ("", "2001:db8:0:0:0:0:0:1:443", "2001:db8:0:0:0:0:0:1", false),
            ("-", "crawler.example.net:80", "crawler.example.net", false),
            ("10.9.9.1, 192.0.2.1", "10.0.0.1", "192.0.2.1", false),
            ("203.0.113.9, 192.0.2.1:80,198.51.100.7", "::ffff:172.16.0.1", "192.0.2.1", true),
            ("192.0.2.1", "192.0.2.1", "192.0.2.1", false),
            ("192.0.2.1", "203.0.113.9", "203.0.113.9", true),
            (
                "192.0.2.1, 2001:db8:f::1, fe80::1%2, fd00::1, 100.64.0.1",
                "unix:",
                "192.0.2.1",
                false,
            ),
            ("unknown, 10.1.1.1, 169.254.0.1", "127.0.0.1", "10.1.1.1", false),
            ("192.0.2.1, unknown", "10.0.0.1", "10.0.0.1", false),
            ("", "-", "", false),
        ] {
            assert_eq!(
                proxies.pick(forwarded, connected),
                Picked { address, follows_public },
                "{forwarded}"
            );
        }
        assert_eq!(Proxies::default().pick("192.0.2.1", "10.0.0.1").address, "10.0.0.1");
    }
}
