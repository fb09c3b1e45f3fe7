//! The one spelling of a path, and the patterns that match it.

use alloc::{format, string::String, vec::Vec};

use smol_str::SmolStr;

use super::{Attribute, AttributeTable};
use crate::{limits::MAX_PATTERN_SEGMENTS, text::Quoted};

/// Writes `path` without its query, with unreserved escapes decoded and others in upper case, dot
/// segments resolved, and doubled and trailing slashes dropped. No path stays no path.
pub(super) fn clean_path(path: &str, clean: &mut String) {
    clean.clear();
    if path.is_empty() {
        return;
    }
    let end = path.bytes().position(|byte| byte == b'?' || byte == b'#').unwrap_or(path.len());
    for segment in Segments(without_origin(&path[..end])) {
        let start = clean.len();
        clean.push('/');
        push_unescaped(segment, clean);
        match &clean[start..] {
            "/." => clean.truncate(start),
            "/.." => clean.truncate(clean[..start].rfind('/').unwrap_or(0)),
            _ => {}
        }
    }
    if clean.is_empty() {
        clean.push('/');
    }
}

/// A request to a proxy may name the whole URL.
fn without_origin(path: &str) -> &str {
    if path.starts_with('/') {
        return path;
    }
    match path.split_once("://") {
        Some((scheme, rest)) if !scheme.contains('/') => {
            rest.find('/').map_or("", |at| &rest[at..])
        }
        _ => path,
    }
}

fn push_unescaped(mut segment: &str, clean: &mut String) {
    while let Some(at) = segment.bytes().position(|byte| byte == b'%') {
        clean.push_str(&segment[..at]);
        segment = &segment[at + 1..];
        let digits = segment.get(..2).filter(|two| two.bytes().all(|b| b.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                clean.push(byte.into());
            }
            _ => {
                clean.push('%');
                clean.extend(digits.unwrap_or_default().chars().map(|c| c.to_ascii_uppercase()));
            }
        }
        segment = &segment[digits.map_or(0, str::len)..];
    }
    clean.push_str(segment);
}

/// The segments of a path that are not empty. They are too short for `str::split` to pay.
#[derive(Clone, Copy)]
pub(super) struct Segments<'a>(pub(super) &'a str);

impl<'a> Iterator for Segments<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let rest = &self.0[self.0.bytes().position(|byte| byte != b'/')?..];
        let end = rest.bytes().position(|byte| byte == b'/').unwrap_or(rest.len());
        self.0 = &rest[end..];
        Some(&rest[..end])
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Segment {
    Literal(SmolStr),
    Parameter(Attribute),
}

impl Segment {
    #[inline]
    fn fits(&self, given: &str) -> bool {
        match self {
            Self::Literal(literal) => literal == given,
            Self::Parameter(_) => true,
        }
    }
}

/// `head`, and then perhaps `{*rest}` and `tail`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub(super) head: Vec<Segment>,
    pub(super) rest: Option<Attribute>,
    tail: Vec<Segment>,
}

impl Pattern {
    /// The error is the cause.
    pub(crate) fn parse(text: &str, attributes: &mut AttributeTable) -> Result<Self, String> {
        if !text.starts_with('/') {
            return Err(format!("the path {} does not begin with `/`", Quoted(text)));
        }
        let mut clean = String::new();
        clean_path(text, &mut clean);
        if Segments(&clean).count() > MAX_PATTERN_SEGMENTS {
            return Err(format!("a path pattern has at most {MAX_PATTERN_SEGMENTS} segments"));
        }
        let mut pattern = Self::default();
        Segments(&clean).try_for_each(|segment| pattern.push(segment, attributes))?;
        Ok(pattern)
    }

    fn push(&mut self, text: &str, attributes: &mut AttributeTable) -> Result<(), String> {
        let braced = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let name = braced.map(|inner| inner.strip_prefix('*').unwrap_or(inner));
        if name == Some("") || name.unwrap_or(text).contains(['{', '}']) {
            let form = "a parameter is a whole segment, `{name}` or `{*name}`";
            return Err(format!("{form}, and {} is not", Quoted(text)));
        }
        let segment = match name {
            None => Segment::Literal(text.into()),
            Some(name) => {
                let attribute = attributes.captured(name);
                if self.captures(attribute) {
                    return Err(format!("the parameter {} is given twice", Quoted(name)));
                }
                if braced != Some(name) {
                    let is_first = self.rest.replace(attribute).is_none();
                    return is_first.then_some(()).ok_or("a path has at most one `{*name}`".into());
                }
                Segment::Parameter(attribute)
            }
        };
        if self.rest.is_some() { &mut self.tail } else { &mut self.head }.push(segment);
        Ok(())
    }

    #[inline]
    pub(super) fn captures(&self, attribute: Attribute) -> bool {
        let parameter = Segment::Parameter(attribute);
        self.rest == Some(attribute) || self.head.iter().chain(&self.tail).any(|s| *s == parameter)
    }

    /// Whether a clean path fits. A request with no path fits nothing.
    pub(super) fn fits(&self, path: &str) -> bool {
        let mut given = Segments(path);
        if path.is_empty() || !self.head.iter().all(|s| given.next().is_some_and(|g| s.fits(g))) {
            return false;
        }
        if self.rest.is_none() {
            return given.next().is_none();
        }
        let mut from_end = given.0.rsplit_terminator('/').filter(|segment| !segment.is_empty());
        self.tail.iter().rev().all(|s| from_end.next().is_some_and(|g| s.fits(g)))
    }

    /// A parameter's value in a clean path that fits.
    pub(super) fn capture<'a>(&self, attribute: Attribute, path: &'a str) -> Option<&'a str> {
        let parameter = Segment::Parameter(attribute);
        if let Some(index) = self.head.iter().position(|segment| *segment == parameter) {
            return Segments(path).nth(index);
        }
        if let Some(index) = self.tail.iter().rev().position(|segment| *segment == parameter) {
            return path.rsplit('/').nth(index);
        }
        if self.rest != Some(attribute) {
            return None;
        }
        let mut after_head = Segments(path);
        after_head.by_ref().take(self.head.len()).for_each(drop);
        let middle = after_head.0.rsplitn(self.tail.len() + 1, '/').last();
        middle.map(|middle| middle.trim_start_matches('/'))
    }

    /// Whether every path that fits `other` fits this too. It may miss a case, but is never wrong.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let covers = |(mine, theirs): (&Segment, &Segment)| match mine {
            Segment::Literal(_) => mine == theirs,
            Segment::Parameter(_) => true,
        };
        let is_long_enough = match self.rest {
            Some(_) => self.tail.is_empty() && self.head.len() <= other.head.len(),
            None => other.rest.is_none() && self.head.len() == other.head.len(),
        };
        self == other || (is_long_enough && self.head.iter().zip(&other.head).all(covers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(path: &str) -> String {
        let mut clean = String::new();
        clean_path(path, &mut clean);
        clean
    }

    #[test]
    fn every_spelling_of_a_path_is_one() {
        for (given, want) in [
            ("", ""),
            ("/", "/"),
            ("?x=/a", "/"),
            ("//a///b/", "/a/b"),
            ("/a/./b/../c", "/a/c"),
            ("/../../a", "/a"),
            ("/a/%2e%2E/b", "/b"),
            ("/%6Frders%7e", "/orders~"),
            ("/a%2fb%c3%a9", "/a%2Fb%C3%A9"),
            ("/%252e", "/%252e"),
            ("/100%/%zz/%4/%é", "/100%/%zz/%4/%é"),
            ("/a?b/../c#d", "/a"),
            ("https://example.com:443/a/?b", "/a"),
            ("http://example.com", "/"),
            ("a/b", "/a/b"),
        ] {
            assert_eq!(cleaned(given), want, "{given}");
        }
    }

    #[test]
    fn parameters_take_their_segments() {
        for (pattern, path, want) in [
            ("/a/{x}", "/a/1", Some("1")),
            ("/a/{x}", "/a", None),
            ("/a/{x}", "/a/1/2", None),
            ("/a/{*x}", "/a", Some("")),
            ("/{*x}", "/", Some("")),
            ("/{*x}", "", None),
            ("/a/{*x}", "/a/1/2", Some("1/2")),
            ("/a/{*x}/z", "/a/1/2/z", Some("1/2")),
            ("/a/{*x}/z", "/a/z", Some("")),
            ("/a/{*x}/a", "/a", None),
            ("/{*rest}/{x}/z", "/1/2/3/z", Some("3")),
        ] {
            let mut attributes = AttributeTable::default();
            let parsed = Pattern::parse(pattern, &mut attributes).unwrap();
            let x = attributes.find("x").unwrap();
            let captured = parsed.fits(path).then(|| parsed.capture(x, path).unwrap());
            assert_eq!(captured, want, "{pattern} on {path}");
        }
    }
}
