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
    /// Leaves out the lanes of clients whose id does not contain this.
    pub search: String,
    /// The first lane on screen.
    pub first_lane: usize,
    /// How many lanes fit on screen.
    pub lanes: usize,
    /// The client that the user chose.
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
    /// Which of them is the chosen client's.
    pub chosen_lane: Option<usize>,
}

/// One client's decisions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    /// The client's id.
    pub client: String,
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
    /// The rule, or the plan.
    pub rule: String,
    /// Its kind and its key, in words.
    pub about: String,
    /// Whether the rule only reports.
    pub shadow: bool,
    /// The highest limit or level at any time, so that the scale holds still while panning.
    pub ceiling: f32,
    /// The deepest debt at any time, as a level below zero, or else zero.
    pub floor: f32,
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
    pub low: f32,
    /// The highest level.
    pub high: f32,
    /// The level at the column's end.
    pub last: f32,
    /// The limit in force at the column's end.
    pub limit: f32,
    /// How many of the client's requests this state denied.
    pub denied: u32,
}
