//! Servers disagree on what a path means, so a rule must hold for each of its readings.

use alloc::{string::String, vec::Vec};
use core::slice;

use wide::i8x16;

use super::{
    Path,
    spelling::{ESCAPED_SLASH, path_of, unescape},
};
use crate::words::are_in;

/// `%2F` becomes a slash, as in Flask and nginx.
const SLASHES: u8 = 0b100;
/// A segment ends at its first `;`, as in Tomcat.
const SEMICOLONS: u8 = 0b010;
/// `.` and `..` are resolved, which Express does not do.
const DOTS: u8 = 0b001;
/// One for each choice of those steps.
const MOST_READINGS: usize = (SLASHES | SEMICOLONS | DOTS) as usize + 1;

/// The readings of one request's path, in buffers that the next request reuses.
#[derive(Clone, Debug, Default)]
pub(crate) struct Readings {
    /// The first `count` are in use.
    list: Vec<Reading>,
    count: usize,
    decoded: String,
    bytes: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
struct Reading {
    /// Empty where the request's own path is clean, and is borrowed.
    text: String,
    /// Empty where the text needs no folding.
    folded: String,
    ends: Vec<usize>,
}

/// Holds the paths that [`Readings::of`] lends. One alone, as is usual, fills no array.
#[derive(Default)]
pub(crate) struct Room<'a>(Option<Path<'a>>, Option<[Path<'a>; MOST_READINGS]>);

impl Readings {
    /// Finds the readings of `target`, which may be a whole URL.
    #[inline]
    pub(crate) fn fill(&mut self, target: &str, ignores_case: bool) {
        self.count = 0;
        let only = self.next();
        match split_if_clean(target.as_bytes(), &mut only.ends) {
            Some(has_upper_case) => {
                if has_upper_case && ignores_case {
                    only.folded.push_str(only.borrowed_from(target));
                    only.folded.make_ascii_lowercase();
                }
                self.count = 1;
            }
            None => self.clean(target, ignores_case),
        }
    }

    /// The readings that [`Self::fill`] found in `target`. There is always one, even of no path.
    #[inline(always)]
    pub(crate) fn of<'a, 'r>(&'a self, target: &'a str, room: &'r mut Room<'a>) -> &'r [Path<'a>] {
        match &self.list[..self.count] {
            [only] => slice::from_ref(room.0.insert(only.path(target))),
            several => {
                let paths = room.1.insert(Default::default());
                paths.iter_mut().zip(several).for_each(|(path, it)| *path = it.path(target));
                &paths[..several.len()]
            }
        }
    }

    /// The first reading that is not in use, emptied.
    #[inline(always)]
    fn next(&mut self) -> &mut Reading {
        if self.list.len() == self.count {
            self.list.push(Reading::default());
        }
        let reading = &mut self.list[self.count];
        reading.text.clear();
        reading.folded.clear();
        reading.ends.clear();
        reading
    }

    #[inline(never)]
    fn clean(&mut self, target: &str, ignores_case: bool) {
        let mut decoded = core::mem::take(&mut self.decoded);
        decoded.clear();
        unescape(path_of(target), &mut self.bytes, &mut decoded);
        let possible = steps_that_may_change(&decoded);
        // Counting down puts the readings that take more steps, and earlier ones, first.
        for steps in (0..=possible).rev().filter(|steps| steps & !possible == 0) {
            self.next().write(&decoded, steps, ignores_case);
            let (earlier, new) = self.list.split_at(self.count);
            self.count += usize::from(earlier.iter().all(|other| other.text != new[0].text));
        }
        self.decoded = decoded;
    }
}

impl Reading {
    #[inline(always)]
    fn path<'a>(&'a self, target: &'a str) -> Path<'a> {
        let Self { text, folded, ends } = self;
        let text = if text.is_empty() { self.borrowed_from(target) } else { text };
        Path { text, folded: if folded.is_empty() { text } else { folded }, ends }
    }

    #[inline]
    fn borrowed_from<'a>(&self, target: &'a str) -> &'a str {
        // With no segment, the path is `/` or missing.
        &target[..self.ends.last().map_or(target.len().min(1), |&end| end)]
    }

    fn write(&mut self, decoded: &str, steps: u8, ignores_case: bool) {
        for segment in decoded.split('/') {
            if steps & SLASHES == 0 {
                self.push(segment, steps);
            } else {
                segment.split(ESCAPED_SLASH).for_each(|part| self.push(part, steps));
            }
        }
        if self.text.is_empty() {
            self.text.push('/');
        }
        if ignores_case {
            self.folded.push_str(&self.text);
            self.folded.make_ascii_lowercase();
        }
    }

    fn push(&mut self, segment: &str, steps: u8) {
        let cut = segment.split_once(';').filter(|_| steps & SEMICOLONS != 0);
        match (cut.map_or(segment, |(before, _)| before), steps & DOTS != 0) {
            ("", _) | (".", true) => {}
            ("..", true) => {
                self.ends.pop();
                self.text.truncate(self.ends.last().copied().unwrap_or(0));
            }
            (segment, _) => {
                self.text.extend(["/", segment]);
                self.ends.push(self.text.len());
            }
        }
    }
}

fn steps_that_may_change(decoded: &str) -> u8 {
    let if_it_has = |text, step| if decoded.contains(text) { step } else { 0 };
    if_it_has(ESCAPED_SLASH, SLASHES) | if_it_has(";", SEMICOLONS) | if_it_has(".", DOTS)
}

/// How many bytes of a path are looked at together.
const LANES: usize = 16;

/// Splits a path that is plainly its own only reading, and says whether it may have upper-case
/// letters. Returns `None` for any other.
#[inline(always)]
fn split_if_clean(target: &[u8], ends: &mut Vec<usize>) -> Option<bool> {
    match target.first() {
        None => return Some(false),
        Some(b'/') => {}
        Some(_) => return None,
    }
    let (mut start, mut end, mut upper_case, mut follows_slash) = (0, target.len(), 0, 0);
    while start < end {
        let (bytes, skipped) = lanes_from(target, start);
        // Each of these has a bit for each byte from `start` on.
        let bits = |lanes: i8x16| lanes.to_bitmask() >> skipped;
        let are = |byte: u8| bytes.simd_eq(i8x16::splat(byte.cast_signed()));
        let (mut slashes, mut stops) = (bits(are(b'/')), 0);
        // The two ranges hold `#`, `%`, `;`, `?` and capitals. Most paths have none of them.
        let is_notable = are_in(bytes, b'#'..=b'%') | are_in(bytes, b';'..=b'Z') | are(b'.');
        if bits(is_notable) | (slashes << 1 | follows_slash) & slashes != 0 {
            stops = bits(are(b'?') | are(b'#'));
            let before_stop = (stops & stops.wrapping_neg()).wrapping_sub(1);
            slashes &= before_stop;
            let empty_or_dotted = (slashes << 1 | follows_slash) & (slashes | bits(are(b'.')));
            if (empty_or_dotted | bits(are(b'%') | are(b';'))) & before_stop != 0 {
                return None;
            }
            upper_case |= bits(are_in(bytes, b'A'..=b'Z'));
        }
        follows_slash = slashes >> (LANES - 1);
        // The first slash ends no segment.
        slashes &= !u32::from(start == 0);
        while slashes != 0 {
            ends.push(start + slashes.trailing_zeros() as usize);
            slashes &= slashes - 1;
        }
        if stops != 0 {
            end = start + stops.trailing_zeros() as usize;
        }
        start += LANES;
    }
    if target[end - 1] != b'/' {
        ends.push(end);
    }
    Some(upper_case != 0)
}

/// The bytes from `start` on, and how many lanes before them hold earlier bytes.
#[inline(always)]
fn lanes_from(target: &[u8], start: usize) -> (i8x16, usize) {
    let (bytes, skipped) = match (target[start..].first_chunk(), target.last_chunk()) {
        (Some(&whole), _) => (whole, 0),
        (None, Some(&last)) => (last, start + LANES - target.len()),
        (None, None) => {
            let mut padded = [0; LANES];
            padded[..target.len()].copy_from_slice(target);
            (padded, 0)
        }
    };
    (i8x16::from_array(bytes.map(u8::cast_signed)), skipped)
}

#[cfg(test)]
mod tests {
    use alloc::string::ToString;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn texts(readings: &Readings, target: &str) -> Vec<String> {
        readings.of(target, &mut Room::default()).iter().map(|path| path.text.to_string()).collect()
    }

    #[test]
    fn each_choice_of_steps_gives_a_reading_once() {
        let mut readings = Readings::default();
        for (target, want) in [
            ("", &[""][..]),
            ("/", &["/"]),
            ("?x=/a", &["/"]),
            ("/a/?b/../c#d", &["/a"]),
            ("//a///b/", &["/a/b"]),
            ("/a/./b/../c", &["/a/c", "/a/./b/../c"]),
            ("/a/%2e%2E/b", &["/b", "/a/../b"]),
            ("/../../a", &["/a", "/../../a"]),
            ("/%6Frders%7e/kim%40example.com", &["/orders~/kim@example.com"]),
            ("/a%2fb%c3%a9%ff", &["/a/bé%FF", "/a%2Fbé%FF"]),
            ("/%252e/%252f", &["/%252e/%252f"]),
            ("/100%/%zz/%4/%é", &["/100%/%zz/%4/%é"]),
            ("https://example.com:443/a/?b", &["/a"]),
            ("http://example.com", &["/"]),
            ("a/b", &["/a/b"]),
            ("/a/..;x/b", &["/b", "/a/../b", "/a/..;x/b"]),
            (
                "/a%2Fb;c/./d",
                &[
                    "/a/b/d",
                    "/a/b/./d",
                    "/a/b;c/d",
                    "/a/b;c/./d",
                    "/a%2Fb/d",
                    "/a%2Fb/./d",
                    "/a%2Fb;c/d",
                    "/a%2Fb;c/./d",
                ],
            ),
        ] {
            readings.fill(target, true);
            assert_eq!(texts(&readings, target), want, "{target}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_borrowed_path_is_what_cleaning_would_give(target in "/(a{0,15}[/a.B?#;%é2F]{0,3}){0,4}") {
            let (mut quick, mut cleaned) = (Readings::default(), Readings::default());
            quick.fill(&target, true);
            cleaned.clean(&target, true);
            let [quick, cleaned] = [&quick, &cleaned].map(|readings| {
                readings.of(&target, &mut Room::default()).iter().map(|path| (path.text, path.folded, path.ends)).collect::<Vec<_>>()
            });
            prop_assert_eq!(quick, cleaned);
        }
    }
}
