use leptos::prelude::*;

use super::storage;
use crate::browser::watch_media;

/// How the page looks on this screen. Light or dark is the system's choice, until the user makes one.
#[derive(Clone, Copy)]
pub(crate) struct Theme {
    dark: RwSignal<bool>,
    density: Memo<f64>,
    low: RwSignal<bool>,
}

impl Theme {
    pub(super) fn new() -> Self {
        // Zooming the page, or moving it to another screen, changes the density.
        let changed = Trigger::new();
        let density = Memo::new(move |_| {
            changed.track();
            let density = window().device_pixel_ratio();
            watch_media(&format!("(resolution: {density}dppx)"), move |_| changed.notify());
            density
        });
        let low = RwSignal::new(false);
        low.set(watch_media("(height < 820px) and (width >= 960px)", move |is| low.set(is)));
        let theme = Self { dark: RwSignal::default(), density, low };
        let chosen = || storage::load::<bool>(storage::DARK).ok().flatten();
        let system = watch_media("(prefers-color-scheme: dark)", move |dark| {
            theme.apply(chosen().unwrap_or(dark));
        });
        theme.apply(chosen().unwrap_or(system));
        theme
    }

    pub(crate) fn is_dark(self) -> bool {
        self.dark.get()
    }

    /// Returns how many of the screen's pixels make a CSS pixel.
    pub(crate) fn density(self) -> f64 {
        self.density.get()
    }

    /// Returns whether the window is a laptop's, where the charts must leave room for the panels.
    pub(crate) fn is_low(self) -> bool {
        self.low.get()
    }

    pub(crate) fn toggle(self) {
        let dark = !self.dark.get_untracked();
        self.apply(dark);
        // Without storage the choice lasts until the reload, and saving the work reports the fault.
        _ = storage::save(storage::DARK, &dark);
    }

    /// Restyles the page first, since the charts read their colours from it.
    fn apply(self, dark: bool) {
        if let Some(root) = document().document_element() {
            _ = root.set_attribute("data-theme", if dark { "dark" } else { "light" });
        }
        self.dark.set(dark);
    }
}
