//! Parts that know nothing of rate limits, or next to nothing.

mod dialog;
mod icons;
mod menu;
mod prose;
mod scroller;
mod select;
mod toasts;

pub(crate) use dialog::Dialog;
pub(crate) use icons::{BanMark, Icon, Mark};
pub(crate) use menu::{Menu, MenuItem};
pub(crate) use prose::prose;
pub(crate) use scroller::{ROW_HEIGHT, Scroll, Scroller};
pub(crate) use select::{Select, choices};
pub(crate) use toasts::{Toaster, Toasts};
