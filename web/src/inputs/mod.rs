//! The two editors, and the other ways in for a config or a log.

mod columns;
mod config;
mod editor;
mod log;
mod opening;
mod options;
mod problems;
mod scenario;

pub(crate) use config::ConfigPane;
use leptos::prelude::RwSignal;
pub(crate) use log::LogPane;
pub(crate) use opening::DropZone;
pub(crate) use problems::Remedies;

/// Which of the controls that a message can point to are open.
#[derive(Clone, Copy, Default)]
pub(crate) struct Controls {
    columns: RwSignal<bool>,
    options: RwSignal<bool>,
}
