use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::{Counts, Packed};
use crate::span::Span;

/// Which part of the timeline is on screen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimelineQuery {
    /// The times of the overview.
    pub whole: Span,
    /// The times of the lanes.
    pub visible: Span,
    /// The width of the charts, in pixels.
    pub columns: usize,
    /// Leaves out the lanes whose name does not contain this.
    pub search: String,
    /// The first lane on screen.
    pub first_lane: usize,
    /// How many lanes fit on screen.
    pub lanes: usize,
    /// The lane that the user chose.
    pub chosen: Option<String>,
}

/// The decisions in each pixel column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// What was asked. The view may have moved on since.
    pub query: TimelineQuery,
    /// All clients, over the whole log.
    pub overview: Packed<Counts>,
    /// All clients, over the visible times.
    pub traffic: Packed<Counts>,
    /// The lanes on screen, the most throttled first.
    pub lanes: Vec<Lane>,
    /// How many lanes there are.
    pub lane_count: usize,
    /// Which of them is the chosen one.
    pub chosen_lane: Option<usize>,
}

/// The decisions of one client, or of one value of an attribute.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    /// That id or value.
    pub name: String,
    /// Its decisions in the whole log.
    pub totals: Counts,
    /// For how long it was banned in all.
    pub banned_ms: u64,
    /// Those of the times that are in view.
    pub bans: Vec<Span>,
    /// Its decisions in each column.
    pub columns: Packed<Counts>,
}

/// Whose levels are on screen, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LevelsQuery {
    /// The chosen client. The most throttled one stands in if the log has no such client.
    pub client: Option<String>,
    /// The times on screen.
    pub visible: Span,
    /// The width of the charts, in pixels.
    pub columns: usize,
}

/// The levels of the states that one client meets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Levels {
    /// The client.
    pub client: String,
    /// Its decisions in the whole log.
    pub totals: Counts,
    /// The times that the columns cover.
    pub visible: Span,
    /// One for each rule and key.
    pub tracks: Vec<Track>,
    /// How many more states it meets, which are not drawn.
    pub omitted: usize,
}

/// The level of one rule's state for one key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Track {
    /// Tells its state from others.
    pub state: u32,
    /// The rule, or the plan.
    pub rule: String,
    /// Its kind and its key, in words.
    pub about: String,
    /// Whether the rule only reports.
    pub shadow: bool,
    /// Whether its level is a queue's wait in milliseconds, and its limit the longest wait.
    pub is_wait: bool,
    /// The highest limit or level at any time, so that the scale holds still while panning.
    pub ceiling: f64,
    /// The deepest debt at any time, as a level below zero, or else zero.
    pub floor: f64,
    /// The bans of its key that are in view.
    pub bans: Vec<Span>,
    /// The level in each column.
    pub columns: Packed<LevelColumn>,
}

/// What a level did within one pixel column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct LevelColumn {
    /// The lowest level. Debt is below zero.
    pub low: f64,
    /// The highest level.
    pub high: f64,
    /// The level at the column's end.
    pub last: f64,
    /// The limit in force at the column's end, which is below zero while an override lifts it.
    pub limit: f64,
    /// How many of the client's requests this state denied.
    pub denied: u64,
}
