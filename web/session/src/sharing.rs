//! Which clients can bear on each other's decisions: those that meet one state, directly or
//! through other clients.

use tokenweir_core::Policy;
use tokenweir_core::driver::{Input, Outcome};

const NOBODY: u32 = u32::MAX;

/// Joins clients into circles as they meet the same states.
#[derive(Clone)]
pub(crate) struct Sharing {
    /// For each rule whose states several clients may meet, the first client of each state's slot.
    first_clients: Vec<Option<Vec<u32>>>,
    /// For each client, an earlier one of its circle, or else itself.
    earlier: Vec<u32>,
}

impl Sharing {
    pub(crate) fn new(policy: &Policy) -> Self {
        let is_from_path = |input: &Input<'_>| input.name == "client" && input.is_optional;
        let has_true_clients = !policy.inputs().iter().any(is_from_path);
        let is_apart = policy.rules().iter().map(|it| has_true_clients && it.tells_clients_apart());
        Self { first_clients: is_apart.map(|it| (!it).then(Vec::new)).collect(), earlier: vec![] }
    }

    /// Notes the states that a request of `client` has met.
    #[inline(always)]
    pub(crate) fn note(&mut self, client: u32, decided: &Outcome<'_>) {
        for (charge, answer) in decided.settled() {
            let first_clients = &self.first_clients[charge.rule as usize];
            if first_clients
                .as_ref()
                .is_some_and(|it| it.get(answer.slot as usize) != Some(&client))
            {
                self.join(client, charge.rule as usize, answer.slot as usize);
            }
        }
    }

    #[inline(never)]
    fn join(&mut self, client: u32, rule: usize, slot: usize) {
        let first_clients = self.first_clients[rule].get_or_insert_default();
        if first_clients.len() <= slot {
            first_clients.resize(slot + 1, NOBODY);
        }
        if first_clients[slot] == NOBODY {
            first_clients[slot] = client;
        }
        let other = first_clients[slot];
        self.earlier.extend(self.earlier.len() as u32..=client.max(other));
        let (one, other) = (self.founder(client), self.founder(other));
        self.earlier[one.max(other) as usize] = one.min(other);
    }

    /// Returns the first client of a client's circle, and shortens the way there.
    fn founder(&mut self, mut client: u32) -> u32 {
        while self.earlier[client as usize] != client {
            let further = self.earlier[self.earlier[client as usize] as usize];
            (self.earlier[client as usize], client) = (further, further);
        }
        client
    }

    /// Returns, for each of so many clients, a number that only those of its circle have.
    pub(crate) fn circles(mut self, clients: usize) -> Vec<u32> {
        self.earlier.extend(self.earlier.len() as u32..clients as u32);
        (0..clients as u32).map(|client| self.founder(client)).collect()
    }
}
