use std::fmt;

/// What a figure should reach. A miss is reported, and does not fail the run.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// The figure is only reported.
    None,
    /// Higher is better.
    AtLeast(f64),
    /// Lower is better.
    AtMost(f64),
}

impl Target {
    pub(crate) fn verdict(self, value: f64) -> String {
        let (bound, limit, met) = match self {
            Self::None => return String::new(),
            Self::AtLeast(limit) => ("at least", limit, value >= limit),
            Self::AtMost(limit) => ("at most", limit, value <= limit),
        };
        format!("  [{bound} {}: {}]", Rounded(limit), if met { "met" } else { "MISSED" })
    }
}

/// Prints a figure that is not a race, such as bytes for each key.
pub fn figure(title: &str, value: f64, unit: &str, target: Target) {
    println!("  {title}: {} {unit}{}", Rounded(value), target.verdict(value));
}

/// Shows a number with about three digits, which is all that a benchmark can claim.
pub(crate) struct Rounded(pub(crate) f64);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = match self.0.abs() {
            100.0.. => 0,
            10.0.. => 1,
            _ => 2,
        };
        write!(f, "{:.decimals$}", self.0)
    }
}
