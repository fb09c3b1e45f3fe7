//! The listed clients and their profiles.

use alloc::{boxed::Box, vec, vec::Vec};

use hashbrown::HashMap;
use smol_str::SmolStr;

use super::{Attribute, AttributeTable, Cleaned, Facts, Place, Resource, Router};
use crate::{
    Request,
    state::{Key, KeyHasher, KeyIndex},
};

/// Routes are worked out ahead only while they take about as much room as the config.
const MOST_FIXED_ROUTE_ENTRIES: usize = 4_000_000;

type Values = Vec<(Attribute, SmolStr)>;

/// The attributes that the config gives a client. Clients with equal ones share a profile.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    values: Values,
    /// The resources that its requests get, where nothing in a request has a say in that.
    pub(crate) route: Option<Box<[u32]>>,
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

#[derive(Clone, Debug)]
pub(crate) struct Clients {
    ids: KeyIndex,
    profile_indices: Vec<u32>,
    /// The first is that of the clients that are not listed.
    profiles: Vec<Profile>,
}

impl Clients {
    pub(crate) fn len(&self) -> usize {
        self.ids.len()
    }

    #[inline]
    pub(crate) fn find(&self, client: Key<'_>) -> Option<usize> {
        if self.ids.len() == 0 { None } else { self.ids.find(client) }
    }

    pub(crate) fn key(&self, index: usize) -> Key<'_> {
        self.ids.key(index)
    }

    #[inline]
    pub(crate) fn profile(&self, listed: Option<usize>) -> &Profile {
        &self.profiles[listed.map_or(0, |index| self.profile_indices[index] as usize)]
    }

    pub(crate) fn profiles(&self) -> &[Profile] {
        &self.profiles
    }

    pub(super) fn set_unlisted_profile(&mut self, values: Values) {
        self.profiles[0].values = values;
    }

    /// Routes each profile once and for all, if resources match on profiles alone.
    pub(super) fn fix_routes(&mut self, attributes: &AttributeTable, resources: &[Resource]) {
        self.profiles.iter_mut().for_each(|profile| profile.route = None);
        if !resources.iter().all(|resource| resource.condition.reads_only_profiles(attributes)) {
            return;
        }
        let (router, request, cleaned) =
            (Router::new(resources), Request::new(), Cleaned::default());
        let mut route = Vec::new();
        let mut entries = 0;
        for profile in &mut self.profiles {
            let facts =
                Facts { attributes, request: &request, profile, cleaned: &cleaned, wall_ms: 0 };
            router.candidates(&facts, &mut route);
            entries += route.len();
            if entries > MOST_FIXED_ROUTE_ENTRIES {
                return;
            }
            let place = |index: u32| Place { resource: &resources[index as usize], pattern: None };
            route.retain(|&index| place(index).if_matched(&facts).is_some());
            profile.route = Some(route.as_slice().into());
        }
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
        let clients = Clients { ids: KeyIndex::default(), profile_indices: Vec::new(), profiles };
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
            profiles.push(Profile { values: values.to_vec(), route: None });
            profiles.len() as u32 - 1
        });
        self.clients.ids.push(key);
        self.clients.profile_indices.push(profile);
    }

    pub(crate) fn finish(self) -> Clients {
        self.clients
    }
}
