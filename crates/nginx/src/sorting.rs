//! Tells a config from a log, by the start of a file.

/// How many lines are looked at.
const LINES: usize = 40;

/// What a file is, as far as its start tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// A plan file, a policy or an nginx config, though perhaps with errors.
    Config,
    /// Rows of requests, or something that is packed.
    Log,
    /// It could be meant as either.
    Unclear,
}

impl Sort {
    /// Looks at the first few thousand bytes of a file.
    pub fn of(start: &[u8]) -> Self {
        let text = String::from_utf8_lossy(start);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let is_comment = |line: &str| ["#", "//", "/*", "*"].iter().any(|it| line.starts_with(it));
        let lines: Vec<_> =
            lines.filter(|it| !it.is_empty() && !is_comment(it)).take(LINES).collect();
        let is_plan = |line: &&str| line.contains("plan=") && line.contains("capacity=");
        let is_object = |line: &&&str| line.starts_with('{') && line.ends_with('}');
        let is_policy = lines.first().is_some_and(|first| first.starts_with('{'))
            && !(lines.len() > 1 && lines.iter().take(2).filter(is_object).count() == 2)
            && ["\"rules\"", "\"resources\"", "\"clients\""].iter().any(|it| text.contains(it));
        let has_time = |line: &&&str| line.bytes().filter(u8::is_ascii_digit).count() >= 6;
        let is_row = |line: &&&str| has_time(line) || line.matches(',').count() >= 3;
        if start.contains(&0) {
            Self::Log
        } else if is_policy || lines.iter().any(is_plan) || crate::is_nginx(start) {
            Self::Config
        } else if 2 * lines.iter().filter(is_row).count() > lines.len() {
            Self::Log
        } else {
            Self::Unclear
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_lines_are_a_log_whatever_their_fields() {
        let line = "{\"timestampMs\":1772409600000,\"rules\":[\"a\"]}\n";
        assert_eq!(Sort::of(line.repeat(2).as_bytes()), Sort::Log);
        assert_eq!(Sort::of(br#"{"rules": {}, "resources": {}}"#), Sort::Config);
    }
}
