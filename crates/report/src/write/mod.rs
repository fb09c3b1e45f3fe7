//! The forms of a report.

mod html;
mod junit;
mod markdown;
mod terminal;

pub use junit::junit;
pub use terminal::text_table;
use tokenweir_analysis::text;

/// `text` on one line, as the text of an HTML or XML element or attribute.
fn markup_text(text: &str) -> String {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    // XML has no way to write these two.
    let text = text::safe(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    escapes.into_iter().fold(text, |text, (c, entity)| text.replace(c, entity))
}
