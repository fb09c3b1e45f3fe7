//! Values from a log, as the page shows them.

use tokenweir_analysis::{Secrets, text::safe};

/// Shortens a secret, and spells out what would reorder or hide text, as the command line does.
pub(crate) fn shown(secrets: &Secrets, attribute: &str, value: &str) -> String {
    safe(&secrets.shown(attribute, value))
}
