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

/// Writes a number in at most five characters or so: `950`, `12.5k`, `3M`.
pub fn compact(number: f64) -> String {
    if number < 0.0 {
        return format!("−{}", compact(-number));
    }
    let units = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (scale, unit) = units.into_iter().find(|unit| number >= unit.0).unwrap_or((1.0, ""));
    let scaled = number / scale;
    let precision = if scaled < 100.0 { 10.0 } else { 1.0 };
    format!("{}{unit}", (scaled * precision).round() / precision)
}

/// Writes a level to the thousandth, rounded down so that it never seems to cover a cost that it
/// does not.
pub fn tokens(level: f64) -> String {
    // The nudge keeps 1.1, which as a float is a little less, from reading as 1.099.
    let thousandths = (level * 1000.0 + 1e-6) as u64;
    let fraction = format!(".{:03}", thousandths % 1000);
    grouped(thousandths / 1000) + fraction.trim_end_matches(['0', '.'])
}

/// Writes a duration: exactly below a minute, and in its two largest units above.
pub fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    let pair = |large: u64, large_unit: &str, small: u64, small_unit: &str| match small {
        0 => format!("{} {large_unit}", grouped(large)),
        _ => format!("{} {large_unit} {small} {small_unit}", grouped(large)),
    };
    match seconds {
        0 => format!("{ms} ms"),
        1..60 => format!("{} s", ms as f64 / 1000.0),
        60..3600 => pair(seconds / 60, "min", seconds % 60, "s"),
        3600..86_400 => pair(seconds / 3600, "h", seconds / 60 % 60, "min"),
        _ => pair(seconds / 86_400, "d", seconds / 3600 % 24, "h"),
    }
}

/// Writes a size in bytes: `48.2 MB`.
pub fn size(bytes: f64) -> String {
    let compact = compact(bytes);
    let (number, unit) = compact.split_at(compact.trim_end_matches(char::is_alphabetic).len());
    format!("{number} {unit}B")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers() {
        assert_eq!([0, 999, 1000, 1_234_567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([2.5, 950.0, 12_540.0, 3e6].map(compact), ["2.5", "950", "12.5k", "3M"]);
        assert_eq!(compact(-12_540.0), "−12.5k");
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
    }
}
