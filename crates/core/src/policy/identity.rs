//! Who a request is from, and what the policy makes of them.

use alloc::string::String;
use core::{fmt::Write, net::IpAddr};

use super::{Policy, address};
use crate::{Request, state::Key};

/// What a policy makes of a request's client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    /// The policy lists it, at this index.
    Listed(u32),
    /// The policy does not list it, and applies its rules to it.
    #[default]
    Unlisted,
    /// The policy does not list it, and refuses it.
    Unknown,
}

/// A client, as a table of stats knows it.
#[derive(Clone, Copy, Debug)]
pub struct Client {
    /// The hash of its id, which is also that of a key made of the id alone.
    pub hash: u64,
    /// Whether it is listed.
    pub standing: Standing,
}

/// A request's client.
#[derive(Clone, Copy)]
pub(crate) struct Identity<'a> {
    /// What stats and reports know it by.
    pub(crate) id: Key<'a>,
    pub(crate) standing: Standing,
    /// What conditions test.
    pub(crate) name: &'a str,
    /// What keys hold, where that is not `id`.
    pub(crate) network: Option<&'a str>,
}

/// The other spellings of a client that is an IPv6 address, in reused buffers.
#[derive(Clone, Debug, Default)]
pub(crate) struct AddressSpellings {
    canonical: String,
    network: String,
}

impl<'a> Request<'a> {
    /// Who asks: the `client`, or with none the `ip`.
    #[inline]
    pub(crate) fn asker(&self) -> &'a str {
        if self.client.is_empty() { address::without_port(self.ip) } else { self.client }
    }
}

impl Policy {
    /// What the policy makes of the client with this id.
    #[doc(hidden)]
    pub fn client(&self, id: &str) -> Client {
        let mut spellings = AddressSpellings::default();
        let Identity { id, standing, .. } = self.identify(id, &mut spellings);
        Client { hash: id.hash, standing }
    }

    #[inline(always)]
    pub(crate) fn identify<'a>(
        &self,
        client: &'a str,
        spellings: &'a mut AddressSpellings,
    ) -> Identity<'a> {
        let as_written = self.identify_as_written(client);
        if !matches!(as_written.standing, Standing::Listed(_))
            && !self.is_plan_file()
            && let Some(address) = address::parse_v6(client)
        {
            return self.identify_address(address, as_written.id, spellings);
        }
        as_written
    }

    /// Whether a client's id surely has no other spelling.
    #[inline(always)]
    pub(crate) fn knows_as_written(&self, client: &str) -> bool {
        self.is_plan_file() || !address::may_be_v6(client)
    }

    #[inline(always)]
    pub(crate) fn standing_of(&self, id: Key<'_>) -> Standing {
        match self.clients().find(id) {
            Some(index) => Standing::Listed(index as u32),
            None if self.denies_unknown_clients() => Standing::Unknown,
            None => Standing::Unlisted,
        }
    }

    #[inline(always)]
    fn identify_as_written<'a>(&self, name: &'a str) -> Identity<'a> {
        let id = self.hasher().key(name.as_bytes());
        Identity { id, standing: self.standing_of(id), name, network: None }
    }

    /// An address has one key in any spelling, so it must also have one profile.
    #[cold]
    fn identify_address<'a>(
        &self,
        address: IpAddr,
        id: Key<'a>,
        AddressSpellings { canonical, network }: &'a mut AddressSpellings,
    ) -> Identity<'a> {
        canonical.clear();
        _ = write!(canonical, "{address}");
        let identity = self.identify_as_written(canonical);
        if let Standing::Listed(_) = identity.standing {
            return identity;
        }
        network.clear();
        address::write_key(address, network);
        Identity { id, network: Some(network), ..identity }
    }
}
