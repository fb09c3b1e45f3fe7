//! The common and combined formats of nginx and Apache, and layouts near them:
//! `[vhost] address ident user [time] "request" status bytes ["referer" "agent" ...]`.

mod head;
mod parts;
mod request;
mod tail;

use std::borrow::Cow;

use memchr::memchr2;
use tokenweir_core::{ParseError, driver::are_in};
use wide::i8x16;

use self::{head::Head, request::Request};
use super::{
    Context, Format, PATTERN_HINT, messages,
    words::{Words, check_spaces, unescape},
};
use crate::{LogFormat, error::Fault, fields::Mapper, lines::Line, time::looks_like_time};

const COLUMNS: [&str; 18] = [
    "host",
    "address",
    "user",
    "time",
    "request",
    "status",
    "x_forwarded_for",
    // nginx's, which ends at the row's time.
    "request_time",
    // Traefik's, which starts at it.
    "durationMs",
    // From here on they go by their position.
    "bytes",
    "referer",
    "userAgent",
    "extra1",
    "extra2",
    "extra3",
    "extra4",
    "extra5",
    "extra6",
];
const BYTES: usize = 9;

#[derive(Clone)]
pub(super) struct Clf {
    /// Most of a line comes after the status, and most configs need none of that.
    reads_tail: bool,
}

impl Clf {
    pub(super) fn new(mapper: &mut Mapper) -> Self {
        mapper.columns.set(COLUMNS);
        Self { reads_tail: (BYTES..COLUMNS.len()).any(|it| mapper.columns.is_used(it)) }
    }

    pub(super) fn recognises(line: Line<'_>) -> bool {
        split(line).is_ok_and(|(_, time, _)| looks_like_time(time))
    }

    /// Adds a row that has more than the usual fields, or has them in other places.
    fn write<'a>(
        &self,
        line: Line<'a>,
        (head, time, request): (Head<'a>, &'a str, Request<'a>),
        context: &mut Context<'a>,
    ) -> Result<(), Fault> {
        let tail = tail::read(request.tail);
        let forwarded = if head.forwarded.is_empty() { tail.forwarded } else { head.forwarded };
        let (host, user, target) =
            (unescape(head.host), unescape(head.user), unescape(&request.line));
        let Head { address, .. } = head;
        let (status, tail::Tail { request_time, duration, .. }) = (request.status, tail);
        let known =
            [&*host, address, &user, time, &target, status, forwarded, request_time, duration];
        if !self.reads_tail {
            return context.mapper.write(line, &known[..], &mut context.rows);
        }
        let mut cells = Vec::from(known.map(Cow::Borrowed));
        cells.extend(tail::by_position(&request).take(COLUMNS.len() - BYTES).map(unescape));
        context.mapper.write(line, &cells[..], &mut context.rows)
    }
}

impl Format for Clf {
    fn name(&self) -> LogFormat {
        LogFormat::Clf
    }

    fn has_independent_blocks(&self) -> bool {
        true
    }

    fn read<'a>(&mut self, line: Line<'a>, context: &mut Context<'a>) -> Result<(), Fault> {
        let parts = match usual_head(line.text) {
            Some((cells, tail)) if !self.reads_tail && tail::is_usual(tail) => {
                return context.mapper.write(line, &cells[..], &mut context.rows);
            }
            Some(([_, address, user, time, request, status], tail)) => {
                let request = Request { line: request.into(), status, tail, ..Request::default() };
                (Head { address, user, ..Head::default() }, time, request)
            }
            None if line.is_blank_or_comment() => return Ok(()),
            None => split(line)?,
        };
        self.write(line, parts, context)
    }
}

/// The fields up to the status and what follows it, if they stand as the servers write them by
/// default and nothing in them is escaped. Nearly every row is like that, and needs none of the
/// searching that [`split`] does.
#[inline]
fn usual_head(text: &str) -> Option<([&str; 6], &str)> {
    let are_of_ip = |bytes| {
        are_in(bytes, b'0'..=b':') | are_in(bytes, b'a'..=b'f') | are_in(bytes, b'.'..=b'.')
    };
    let are_of_user = |bytes| {
        let ranges = [b'0'..=b'9', b'a'..=b'z', b'@'..=b'Z', b'-'..=b'.', b'_'..=b'_'];
        ranges.into_iter().fold(i8x16::ZERO, |any, range| any | are_in(bytes, range))
    };
    let (address, rest) = split_after(text, are_of_ip)?;
    let (user, rest) = split_after(rest.strip_prefix(" - ")?, are_of_user)?;
    let (time, rest) =
        rest.strip_prefix(" [")?.split_at_checked("31/Jan/2026:10:00:00 +0000".len())?;
    let rest = rest.strip_prefix("] \"")?;
    let (request, rest) = rest.split_at(memchr2(b'"', b'\\', rest.as_bytes())?);
    let (status, tail) = rest.strip_prefix("\" ")?.split_at_checked(3)?;
    let is_usual = matches!(status.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'])
        && tail.starts_with(' ')
        && matches!(request.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z', ..])
        && !address.is_empty();
    is_usual.then_some((["", address, user, time, request, status], tail))
}

/// Splits `text` after the bytes that `are_wanted` marks. Near the end of the text it may fail.
#[inline(always)]
fn split_after(text: &str, are_wanted: impl Fn(i8x16) -> i8x16) -> Option<(&str, &str)> {
    let mut length = 0;
    for bytes in text.as_bytes().as_chunks::<16>().0 {
        let wanted = are_wanted(i8x16::from_array(bytes.map(u8::cast_signed))).to_bitmask();
        length += wanted.trailing_ones() as usize;
        if wanted != 0xFFFF {
            return text.split_at_checked(length);
        }
    }
    None
}

fn split(line: Line<'_>) -> Result<(Head<'_>, &str, Request<'_>), ParseError> {
    let text = line.content();
    let Some((before, time, after)) = split_at_time(text) else {
        let example = r#"203.0.113.9 - - [31/Jan/2026:10:00:00 +0000] "GET / HTTP/1.1" ..."#;
        let fix =
            format!("a row is like `{example}`. If the log has another layout, {PATTERN_HINT}");
        return Err(line.error(text, "the row has no time in square brackets").with_hint(fix));
    };
    check_spaces(line, Words(before).next().unwrap_or_default())?;
    // An error log has times, clients and requests too.
    if before.is_empty() && messages::is_known(text) {
        return Err(line.error(text, "the line is a message, and no request"));
    }
    let request = request::find(line, after)?;
    Ok((head::read(line, before, after, &request)?, time, request))
}

/// Finds the time among the bracketed parts, which may also be addresses or part of a user's name.
fn split_at_time(text: &str) -> Option<(&str, &str, &str)> {
    memchr::memchr_iter(b'[', text.as_bytes()).take(8).find_map(|open| {
        let (inside, after) = text[open + 1..].split_once(']')?;
        let is_last = after.trim_ascii_start().starts_with('"');
        let is_time = (is_last || looks_like_time(inside)) && !inside.contains('[');
        is_time.then_some((&text[..open], inside, after))
    })
}
