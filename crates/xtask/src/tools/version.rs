use std::fmt;

/// The versions of a program that will do.
pub(super) enum Version<'a> {
    Any,
    AtLeast(&'a str),
    Exactly(&'a str),
}

impl Version<'_> {
    /// Judges what a program prints for `--version`, and asks for that only if it matters.
    pub(super) fn fits(&self, printed: impl FnOnce() -> String) -> bool {
        match self {
            Self::Any => true,
            Self::AtLeast(least) => numbers(&printed()) >= numbers(least),
            Self::Exactly(wanted) => numbers(&printed()) == numbers(wanted),
        }
    }
}

impl fmt::Display for Version<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => Ok(()),
            Self::AtLeast(least) => write!(f, " ({least} or later)"),
            Self::Exactly(wanted) => write!(f, " {wanted}"),
        }
    }
}

/// Returns the parts of the first dotted number in `text`.
fn numbers(text: &str) -> Vec<u32> {
    let mut runs = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    let first = runs.find(|run| run.starts_with(|c: char| c.is_ascii_digit()));
    first.unwrap_or_default().split('.').filter_map(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::Version::{AtLeast, Exactly};

    #[test]
    fn versions_compare_as_numbers() {
        for (version, printed, fits) in [
            (AtLeast("20.19"), "v20.20.2", true),
            (AtLeast("20.19"), "v20.9.0", false),
            (AtLeast("7"), "Redis server v=8.8.0 sha=46690297:0", true),
            (AtLeast("121"), "wasm-opt version 108", false),
            (AtLeast("1"), "", false),
            (Exactly("0.2.130"), "wasm-bindgen 0.2.130", true),
            (Exactly("0.2.13"), "wasm-bindgen 0.2.130", false),
        ] {
            assert_eq!(version.fits(|| printed.to_owned()), fits, "{printed:?} for{version}");
        }
    }
}
