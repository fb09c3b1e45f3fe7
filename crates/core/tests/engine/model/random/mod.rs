//! Random policies and traffic, small enough that every limit is met.

mod conditions;
mod dice;
mod outcomes;
mod policy;
mod rules;
mod traffic;

use self::{dice::Dice, policy::Author};
use super::{Step, Surface};

/// Returns a config, the time at which its traffic starts, and the steps.
pub(super) fn draw(seed: u64, surface: Surface) -> (String, u64, Vec<Step>) {
    let dice = &mut Dice::new(seed);
    let mut author = Author::new(dice, surface != Surface::StoppedClock);
    let first = author.policy();
    let configs = [first.to_string(), author.edited(&first).to_string()];
    let has_outcomes = author.has_outcomes;
    let (start_ms, steps) = traffic::steps(dice, surface, &configs, has_outcomes);
    (first.to_string(), start_ms, steps)
}
