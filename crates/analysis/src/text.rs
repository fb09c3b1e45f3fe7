//! Users' text, numbers and times, made fit for people.

use jiff::Timestamp;

/// A log whose times stay below this counts from its own start, and not from 1970.
pub(crate) const FIRST_REAL_MS: u64 = 100_000_000_000;

/// Whether a terminal would obey `c`, or reorder or hide text because of it.
fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with what would steer a terminal spelt out.
pub fn safe(text: &str) -> String {
    replacing(text, |c| steers(c).then(|| c.escape_default().to_string()))
}

/// JSON, or a config, with the same meaning and with nothing in it that would steer a terminal.
pub fn safe_json(json: &str) -> String {
    // A report runs to megabytes. With no early exit, this test is made on many bytes at once.
    if json.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\n')) {
        return json.to_owned();
    }
    let is_layout = |c| matches!(c, '\n' | '\r' | '\t');
    replacing(json, |c| (steers(c) && !is_layout(c)).then(|| format!("\\u{:04x}", u32::from(c))))
}

fn replacing(text: &str, replacement: impl Fn(char) -> Option<String>) -> String {
    let mut result = String::with_capacity(text.len());
    for c in text.chars() {
        match replacement(c) {
            Some(replacement) => result.push_str(&replacement),
            None => result.push(c),
        }
    }
    result
}

/// A count and its noun, as in `2 rules`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A share to a tenth of a percent. It is 0% or 100% only if it is exactly that.
pub fn percent(part: u64, whole: u64) -> String {
    let share = 100.0 * part as f64 / whole.max(1) as f64;
    match share {
        _ if part == 0 => "0%".to_owned(),
        _ if part == whole => "100%".to_owned(),
        ..0.05 => "<0.1%".to_owned(),
        _ => format!("{:.1}%", share.min(99.9)),
    }
}

/// An instant in UTC.
pub fn time(ms: u64) -> String {
    match Timestamp::from_millisecond(ms.cast_signed()) {
        Ok(time) if ms >= FIRST_REAL_MS => format!("{time:.3}").replace(".000Z", "Z"),
        _ => format!("{ms} ms"),
    }
}

/// A length of time, rounded.
pub fn duration(ms: u64) -> String {
    match ms {
        ..1000 => format!("{ms} ms"),
        1000..120_000 => format!("{:.1} s", ms as f64 / 1e3),
        120_000..600_000 if !ms.is_multiple_of(60_000) => format!("{:.1} min", ms as f64 / 6e4),
        120_000..7_200_000 => format!("{} min", ms / 60_000),
        _ => format!("{:.1} h", ms as f64 / 3.6e6),
    }
}

/// A length of time exactly, as a policy writes it.
pub fn policy_duration(ms: u64) -> String {
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| ms.is_multiple_of(*size)).unwrap_or((1, "ms"));
    format!("{}{unit}", ms / size)
}
