//! The bounds of amounts and times. The sizes of input are not public, so that they can grow.

/// The longest line of a log or a plan file, in bytes, without its line end.
#[doc(hidden)]
pub const MAX_LINE_BYTES: usize = 64 * 1024;

/// The largest config, in bytes.
#[doc(hidden)]
pub const MAX_CONFIG_BYTES: usize = 256 * 1024 * 1024;

/// The largest `capacity` or `refill` in a plan file.
pub const MAX_PLAN_AMOUNT: u64 = 1_000_000;

/// The largest amount or cost in a policy.
pub const MAX_AMOUNT: u64 = 1_000_000_000_000;

/// The longest duration in a policy, in milliseconds: 366 days.
pub const MAX_DURATION_MS: u64 = 366 * 24 * 60 * 60 * 1000;

/// The latest time of a request, in milliseconds: fifteen digits.
pub const MAX_TIMESTAMP_MS: u64 = 999_999_999_999_999;

/// The largest wait or count that a decision reports: what a JSON number holds exactly.
pub const MAX_REPORTED: u64 = (1 << 53) - 1;

/// How deep the objects and lists of a JSON policy may nest.
pub(crate) const MAX_JSON_DEPTH: usize = 32;

/// How often one resource or linked rule may mention one rule, through all of its links.
pub(crate) const MAX_MENTIONS: u64 = 1_000_000;

/// How many (resource or linked rule, rule) pairs a policy may flatten to.
pub(crate) const MAX_FLATTENED_LINKS: usize = 10_000_000;

/// How many errors, and how many warnings, are listed for one config. The rest are counted.
pub(crate) const MAX_DIAGNOSTICS: usize = 1000;

/// How many values a JSON policy may hold.
pub(crate) const MAX_JSON_VALUES: usize = 32_000_000;

/// How many segments a path pattern may have.
pub(crate) const MAX_PATTERN_SEGMENTS: usize = 128;

/// The length of one regex, in bytes.
pub(crate) const MAX_REGEX_BYTES: usize = 32 * 1024;

/// The memory that the regexes of one test may compile to, which is what the `regex` crate allows.
pub(crate) const MAX_COMPILED_REGEX_BYTES: usize = 10 << 20;

/// The same, for all the tests of a policy.
pub(crate) const MAX_REGEX_BYTES_OF_A_POLICY: usize = 64 << 20;
