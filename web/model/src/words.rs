//! Numbers and durations as people read them.

/// Splits a number's digits into thousands: 1234567 is `["1", "234", "567"]`.
pub fn thousands(number: u64) -> Vec<String> {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev();
    groups.map(|group| String::from_utf8_lossy(group).into_owned()).collect()
}

/// Writes a number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    thousands(number).join(",")
}

/// Writes a count and its noun: `1 client`, `2,000 clients`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Writes a level to the thousandth, rounded down so that it never seems to cover a cost that it
/// does not.
pub fn tokens(level: f64) -> String {
    if level < 0.0 {
        return format!("−{}", tokens(-level));
    }
    // The nudge keeps 1.1, which as a float is a little less, from reading as 1.099.
    let thousandths = (level * 1000.0 + 1e-6) as u64;
    let fraction = format!(".{:03}", thousandths % 1000);
    grouped(thousandths / 1000) + fraction.trim_end_matches(['0', '.'])
}

/// Writes a duration to the millisecond: `1 min 59.9 s`.
pub fn duration(ms: u64) -> String {
    if ms < 1000 {
        return format!("{ms} ms");
    }
    let units = [(ms / 86_400_000, "d"), (ms / 3_600_000 % 24, "h"), (ms / 60_000 % 60, "min")];
    let whole = units.into_iter().filter(|unit| unit.0 > 0);
    let seconds = Some(ms % 60_000).filter(|&ms| ms > 0);
    let parts = whole.map(|(count, unit)| format!("{} {unit}", grouped(count)));
    let seconds = seconds.map(|ms| format!("{} s", tokens(ms as f64 / 1000.0)));
    parts.chain(seconds).collect::<Vec<_>>().join(" ")
}

/// Writes a duration in at most two units, rounded up so that waiting so long is always enough.
pub fn short_duration(ms: u64) -> String {
    let grain = match ms {
        ..60_000 => 1,
        60_000..3_600_000 => 1000,
        3_600_000..86_400_000 => 60_000,
        _ => 3_600_000,
    };
    duration(ms.checked_next_multiple_of(grain).unwrap_or(ms))
}

/// Writes a share: `2.5%`, or `under 0.1%`.
pub fn percent(part: u64, whole: u64) -> String {
    match part as f64 / whole.max(1) as f64 * 100.0 {
        share if part > 0 && share < 0.1 => "under 0.1%".into(),
        share => format!("{}%", tokens((share * 10.0).round() / 10.0)),
    }
}

/// Writes a size in bytes: `48.2 MB`.
pub fn size(bytes: f64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (scale, unit) = units.into_iter().find(|unit| bytes >= unit.0).unwrap_or((1.0, "B"));
    format!("{} {unit}", tokens((bytes / scale * 10.0).round() / 10.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers() {
        assert_eq!([0, 999, 1000, 1_234_567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([0, 1, 125].map(|part| percent(part, 5000)), ["0%", "under 0.1%", "2.5%"]);
        assert_eq!([512.0, 48_240_000.0].map(size), ["512 B", "48.2 MB"]);
    }

    #[test]
    fn a_level_is_never_rounded_up_to_a_whole_token() {
        let levels = [0.0, 1.1, 1.9999, 0.05, 10.0, 1e12];
        assert_eq!(levels.map(tokens), ["0", "1.1", "1.999", "0.05", "10", "1,000,000,000,000"]);
    }

    #[test]
    fn durations() {
        let durations = [900, 1250, 60_000, 90_000, 5_400_000, 694_800_000];
        assert_eq!(
            durations.map(duration),
            ["900 ms", "1.25 s", "1 min", "1 min 30 s", "1 h 30 min", "8 d 1 h"]
        );
        assert_eq!([duration(119_900), short_duration(119_900)], ["1 min 59.9 s", "2 min"]);
    }
}
