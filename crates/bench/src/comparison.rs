use std::fmt::Debug;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::figure::Rounded;
use crate::{Settings, Target};

/// One measurement of one side.
#[derive(Clone, Debug, Deserialize)]
pub struct Lap<W> {
    /// How long it took.
    pub seconds: f64,
    /// How many rows, decisions or requests it got through.
    pub operations: u64,
    /// What came of it, such as the totals. Both sides must agree on this.
    pub work: W,
}

impl<W> Lap<W> {
    /// Times `run`, which performs that many `operations` and returns what came of them.
    pub fn time(operations: u64, run: impl FnOnce() -> Result<W>) -> Result<Self> {
        let start = Instant::now();
        let work = run()?;
        Ok(Self { seconds: start.elapsed().as_secs_f64(), operations, work })
    }

    /// Returns the operations a second.
    pub fn rate(&self) -> f64 {
        self.operations as f64 / self.seconds
    }
}

/// A race between two named sides.
#[derive(Clone, Copy, Debug)]
pub struct Comparison<'a> {
    /// The work that both do.
    pub title: &'a str,
    /// The side that is judged.
    pub ours: &'a str,
    /// The side that it is judged against.
    pub peer: &'a str,
    /// For our rate divided by the peer's.
    pub target: Target,
}

impl Comparison<'_> {
    /// Warms both sides up, runs them in turns so that noise falls on both, and reports.
    pub fn run<W: PartialEq + Debug>(
        &self,
        settings: &Settings,
        mut ours: impl FnMut() -> Result<Lap<W>>,
        mut peer: impl FnMut() -> Result<Lap<W>>,
    ) -> Result<()> {
        let mut round = || Ok((ours()?, peer()?));
        round()?;
        let (ours, peer): (Vec<_>, Vec<_>) =
            (0..settings.rounds).map(|_| round()).collect::<Result<_>>()?;
        self.report(&ours, &peer)
    }

    /// Checks that each pair of laps did the same work, and prints the median ratio and its spread.
    pub fn report<W: PartialEq + Debug>(&self, ours: &[Lap<W>], peer: &[Lap<W>]) -> Result<()> {
        ensure!(!ours.is_empty() && ours.len() == peer.len(), "the laps do not pair up");
        for (Lap { work: our_work, .. }, Lap { work: peer_work, .. }) in ours.iter().zip(peer) {
            ensure!(
                our_work == peer_work,
                "the work differs: {} gave {our_work:?}, and {} gave {peer_work:?}",
                self.ours,
                self.peer
            );
        }

        let ratios = sorted(ours.iter().zip(peer).map(|(ours, peer)| ours.rate() / peer.rate()));
        let ratio = median(&ratios);
        println!(
            "  {}: {} times as fast ({} to {} in {} rounds){}",
            self.title,
            Rounded(ratio),
            Rounded(ratios[0]),
            Rounded(ratios[ratios.len() - 1]),
            ratios.len(),
            self.target.verdict(ratio)
        );
        for (name, laps) in [(self.ours, ours), (self.peer, peer)] {
            let rate = median(&sorted(laps.iter().map(Lap::rate)));
            let seconds = median(&sorted(laps.iter().map(|lap| lap.seconds)));
            let each = Rounded(1e9 / rate);
            println!("      {name:<28} {seconds:>8.3} s {rate:>12.0} a second   {each} ns each");
        }
        Ok(())
    }
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn median(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}
