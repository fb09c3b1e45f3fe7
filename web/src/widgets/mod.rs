//! Parts that know nothing of rate limits, or next to nothing.

mod icons;
mod menu;
mod scroller;
mod toasts;

pub(crate) use icons::{BanMark, Icon, Mark};
pub(crate) use menu::{Menu, MenuItem};
pub(crate) use scroller::{ROW_HEIGHT, Scroll, Scroller};
pub(crate) use toasts::{Toaster, Toasts};
