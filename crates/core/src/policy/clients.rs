//! The listed clients and their profiles.

use alloc::{vec, vec::Vec};

use hashbrown::HashMap;
use smol_str::SmolStr;

use super::{Attribute, Standing};
use crate::state::{Key, KeyHasher, KeyMap, StoredKey};

type Values = Vec<(Attribute, SmolStr)>;

/// The attributes that the config gives a client. Clients with equal ones share a profile.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    values: Values,
}

impl Profile {
    pub(crate) fn new(values: Values) -> Self {
        Self { values }
    }

    #[inline]
    pub(crate) fn get(&self, attribute: Attribute) -> &str {
        self.values.iter().find(|(set, _)| *set == attribute).map_or("", |(_, value)| value)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = (Attribute, &str)> {
        self.values.iter().map(|(attribute, value)| (*attribute, value.as_str()))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Clients {
    /// The index of each client's profile. A client's own index is its slot.
    ids: KeyMap<u32>,
    /// The first is that of the clients that are not listed.
    profiles: Vec<Profile>,
}

impl Clients {
    pub(crate) fn len(&self) -> usize {
        self.ids.len()
    }

    /// The index of a listed client.
    #[inline(always)]
    pub(crate) fn find(&self, client: Key<'_>) -> Option<usize> {
        if self.ids.is_empty() { None } else { self.ids.find(client) }
    }

    /// Has a listed client's entry on its way from memory.
    #[inline(always)]
    pub(crate) fn prefetch(&self, client: &StoredKey) {
        let slot = self.ids.prefetch_key(client);
        self.ids.prefetch(slot as usize);
    }

    /// Each listed client's id and the index of its profile, in the order of their own indices.
    pub(super) fn listed(&self) -> impl Iterator<Item = (Key<'_>, usize)> {
        self.ids.iter().map(|(id, &profile)| (id, profile as usize))
    }

    /// Whether some listed client's id has this hash.
    pub(crate) fn has_hash(&self, hash: u64) -> bool {
        self.ids.has_hash(hash)
    }

    /// The index of a client's profile, unless the client is refused.
    #[inline(always)]
    pub(crate) fn profile_of(&self, standing: Standing) -> Option<usize> {
        match standing {
            Standing::Listed(index) => Some(self.ids[index as usize] as usize),
            Standing::Unlisted => Some(0),
            Standing::Unknown => None,
        }
    }

    pub(crate) fn profiles(&self) -> &[Profile] {
        &self.profiles
    }

    pub(super) fn set_unlisted_profile(&mut self, values: Values) {
        self.profiles[0].values = values;
    }
}

pub(crate) struct ClientsBuilder {
    hasher: KeyHasher,
    clients: Clients,
    known_profiles: HashMap<Values, u32>,
}

impl ClientsBuilder {
    pub(crate) fn new() -> Self {
        let clients = Clients { ids: KeyMap::default(), profiles: vec![Profile::default()] };
        Self { hasher: KeyHasher::default(), clients, known_profiles: HashMap::new() }
    }

    /// Lists a client, unless it is listed already.
    pub(crate) fn add(&mut self, id: &str, values: &[(Attribute, SmolStr)]) {
        let key = self.hasher.key(id.as_bytes());
        if self.clients.ids.find(key).is_some() {
            return;
        }
        let profiles = &mut self.clients.profiles;
        let profile = self.known_profiles.get(values).copied().unwrap_or_else(|| {
            self.known_profiles.insert(values.to_vec(), profiles.len() as u32);
            profiles.push(Profile { values: values.to_vec() });
            profiles.len() as u32 - 1
        });
        self.clients.ids.push(key, profile);
    }

    pub(crate) fn finish(self) -> Clients {
        self.clients
    }
}
