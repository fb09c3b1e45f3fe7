//! The two editors, and the other ways in for a config or a log.

mod config;
mod editor;
mod log;
mod opening;
mod options;
mod problems;

pub(crate) use config::ConfigPane;
pub(crate) use log::LogPane;
pub(crate) use opening::DropZone;
