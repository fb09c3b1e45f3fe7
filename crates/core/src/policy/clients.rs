//! The listed clients and their profiles.

use alloc::{vec, vec::Vec};

use hashbrown::{HashMap, HashTable};
use smol_str::SmolStr;

use super::Attribute;
use crate::state::{Key, KeyHasher, KeyIndex};

type Values = Vec<(Attribute, SmolStr)>;

/// The attributes that the config gives a client. Clients with equal ones share a profile.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    values: Values,
}

impl Profile {
    #[inline]
    pub(crate) fn get(&self, attribute: Attribute) -> &str {
        self.values.iter().find(|(set, _)| *set == attribute).map_or("", |(_, value)| value)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = (Attribute, &str)> {
        self.values.iter().map(|(attribute, value)| (*attribute, value.as_str()))
    }
}

/// A listed client's numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Listed {
    index: u32,
    profile: u32,
}

impl Listed {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.index as usize
    }

    #[inline]
    pub(crate) fn profile(self) -> usize {
        self.profile as usize
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Clients {
    ids: KeyIndex,
    listed: Vec<Listed>,
    /// The short ids again, each beside its numbers: finding one then reads memory once less.
    by_short_id: HashTable<([u64; 2], Listed)>,
    /// The first is that of the clients that are not listed.
    profiles: Vec<Profile>,
}

impl Clients {
    pub(crate) fn len(&self) -> usize {
        self.ids.len()
    }

    #[inline(always)]
    pub(crate) fn find(&self, client: Key<'_>) -> Option<Listed> {
        if self.listed.is_empty() {
            None
        } else if client.digest.is_long() {
            self.ids.find(client).map(|index| self.listed[index])
        } else {
            Some(self.by_short_id.find(client.hash(), |(words, _)| client.digest.is(words))?.1)
        }
    }

    pub(crate) fn key(&self, index: usize) -> Key<'_> {
        self.ids.key(index)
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
        let profiles = vec![Profile::default()];
        let clients = Clients {
            ids: KeyIndex::default(),
            listed: Vec::new(),
            by_short_id: HashTable::new(),
            profiles,
        };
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
        let listed = Listed { index: self.clients.ids.push(key) as u32, profile };
        self.clients.listed.push(listed);
        if !key.digest.is_long() {
            let rehash = |(words, _): &([u64; 2], _)| self.hasher.hash_of(*words);
            self.clients.by_short_id.insert_unique(key.hash(), (key.digest.words, listed), rehash);
        }
    }

    pub(crate) fn finish(self) -> Clients {
        self.clients
    }
}
