//! The `path` of a condition, such as `/users/{id}/files/{*rest}`.

use alloc::{boxed::Box, format, string::String, vec::Vec};

use super::{
    Path,
    spelling::{as_read, path_of},
};
use crate::{
    limits::MAX_PATTERN_SEGMENTS,
    policy::{Attribute, AttributeTable},
    text::Quoted,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Segment {
    /// Folded as the paths that it is compared with are.
    Literal(Box<str>),
    Any,
}

/// Where in a path a parameter stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Position {
    Head(usize),
    Rest,
    Tail(usize),
}

/// `head`, and then perhaps `{*rest}` and `tail`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pattern {
    pub(in crate::policy) head: Vec<Segment>,
    pub(in crate::policy) has_rest: bool,
    pub(in crate::policy) tail: Vec<Segment>,
    pub(in crate::policy) parameters: Vec<(Attribute, Position)>,
}

impl Pattern {
    /// The error is the cause.
    pub(crate) fn parse(
        text: &str,
        ignores_case: bool,
        attributes: &mut AttributeTable,
    ) -> Result<Self, String> {
        if !text.starts_with('/') {
            return Err(format!("the path {} does not begin with `/`", Quoted(text)));
        }
        let mut segments = Vec::new();
        for written in path_of(text).split('/') {
            let literal = as_read(written, ignores_case);
            match &*literal {
                "" | "." => {}
                ".." => _ = segments.pop(),
                _ => segments.push((written, literal)),
            }
        }
        if segments.len() > MAX_PATTERN_SEGMENTS {
            return Err(format!("a path pattern has at most {MAX_PATTERN_SEGMENTS} segments"));
        }
        let mut pattern = Self::default();
        for (written, literal) in segments {
            pattern.push(written, literal, attributes)?;
        }
        Ok(pattern)
    }

    fn push(
        &mut self,
        written: &str,
        literal: String,
        attributes: &mut AttributeTable,
    ) -> Result<(), String> {
        let braced = written.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
        let name = braced.map(|inner| inner.strip_prefix('*').unwrap_or(inner));
        if name == Some("") || name.unwrap_or(written).contains(['{', '}']) {
            let form = "a parameter is a whole segment, `{name}` or `{*name}`";
            return Err(format!("{form}, and {} is not", Quoted(written)));
        }
        let Some(name) = name else {
            self.append(Segment::Literal(literal.into()));
            return Ok(());
        };
        let attribute = attributes.captured(name);
        if self.captures(attribute) {
            return Err(format!("the parameter {} is given twice", Quoted(name)));
        }
        let position = match braced == Some(name) {
            true => self.append(Segment::Any),
            false if self.has_rest => return Err("a path has at most one `{*name}`".into()),
            false => Position::Rest,
        };
        self.has_rest |= position == Position::Rest;
        self.parameters.push((attribute, position));
        Ok(())
    }

    fn append(&mut self, segment: Segment) -> Position {
        if self.has_rest {
            self.tail.push(segment);
            Position::Tail(self.tail.len() - 1)
        } else {
            self.head.push(segment);
            Position::Head(self.head.len() - 1)
        }
    }

    /// The same pattern, whose parameters give no attributes.
    pub(crate) fn without_parameters(self) -> Self {
        Self { parameters: Vec::new(), ..self }
    }

    /// Whether a request will be asked for any of its parameters.
    pub(in crate::policy) fn gives_any_read(&self, attributes: &AttributeTable) -> bool {
        self.parameters.iter().any(|&(attribute, _)| attributes.is_read_from_path(attribute))
    }

    #[inline]
    pub(in crate::policy) fn captures(&self, attribute: Attribute) -> bool {
        self.parameters.iter().any(|&(captured, _)| captured == attribute)
    }

    pub(in crate::policy) fn has_tail(&self) -> bool {
        !self.tail.is_empty()
    }

    /// A request with no path fits nothing.
    #[inline]
    pub(in crate::policy) fn fits(&self, path: &Path<'_>) -> bool {
        let fit_from = |first: usize, segments: &[Segment]| {
            segments.iter().zip(first..).all(|(segment, index)| match segment {
                Segment::Literal(literal) => literal.as_bytes() == path.folded_segment(index),
                Segment::Any => true,
            })
        };
        let (count, least) = (path.segment_count(), self.head.len() + self.tail.len());
        (count == least || self.has_rest && count > least)
            && !path.is_missing()
            && fit_from(0, &self.head)
            && fit_from(count - self.tail.len(), &self.tail)
    }

    /// A parameter's value in a path that fits.
    #[inline]
    pub(in crate::policy) fn capture<'a>(
        &self,
        attribute: Attribute,
        path: &Path<'a>,
    ) -> Option<&'a str> {
        let &(_, position) = self.parameters.iter().find(|&&(own, _)| own == attribute)?;
        let tail = path.segment_count() - self.tail.len();
        Some(match position {
            Position::Head(index) => path.segments(index, index + 1),
            Position::Rest => path.segments(self.head.len(), tail),
            Position::Tail(index) => path.segments(tail + index, tail + index + 1),
        })
    }

    /// Whether every path that fits `other` fits this too. It may miss a case, but is never wrong.
    pub(in crate::policy) fn covers(&self, other: &Self) -> bool {
        let covers = |(mine, theirs): (&Segment, &Segment)| *mine == Segment::Any || mine == theirs;
        let has_room = match (self.has_rest, other.has_rest) {
            (true, _) if self.tail.is_empty() => self.head.len() <= other.head.len(),
            (mine, theirs) => {
                mine == theirs && self.head.len() == other.head.len() && self.tail == other.tail
            }
        };
        has_room && self.head.iter().zip(&other.head).all(covers)
    }

    /// Like [`Self::covers`], for all paths that begin with some text.
    pub(super) fn covers_all_starting_with(&self, start: &str) -> bool {
        let whole_segments = start.rsplit_once('/').map(|(before, _)| before.split('/').skip(1));
        let head = whole_segments.map(|all| all.map(|it| Segment::Literal(it.into())).collect());
        head.is_some_and(|head| self.covers(&Self { head, has_rest: true, ..Self::default() }))
    }

    /// Text that every fitting path begins with.
    pub(in crate::policy) fn literal_start(&self) -> String {
        let mut start = String::new();
        for segment in &self.head {
            start.push('/');
            let Segment::Literal(literal) = segment else { break };
            start.push_str(literal);
        }
        if start.is_empty() { "/".into() } else { start }
    }

    /// Text that every fitting path ends with.
    pub(in crate::policy) fn literal_end(&self) -> String {
        match if self.has_rest { &self.tail } else { &self.head }.last() {
            Some(Segment::Literal(literal)) => format!("/{literal}"),
            _ => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::path::Readings;

    #[test]
    fn parameters_take_their_segments() {
        for (pattern, target, want) in [
            ("/a/{x}", "/A/Bc", Some("Bc")),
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
            ("/%7By%7D/Caf%C3%A9/{x}", "/{y}/café/1", Some("1")),
            ("/b/../a//{x}/?q", "/a/1", Some("1")),
        ] {
            let (mut attributes, mut readings) = (AttributeTable::default(), Readings::default());
            let parsed = Pattern::parse(pattern, true, &mut attributes).unwrap();
            readings.fill(target, true);
            let (x, path) =
                (attributes.find("x").unwrap(), readings.of(target, &mut Default::default())[0]);
            let captured = parsed.fits(&path).then(|| parsed.capture(x, &path).unwrap());
            assert_eq!(captured, want, "{pattern} on {target}");
        }
    }
}
