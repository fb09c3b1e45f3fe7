//! Cleans the values that have a meaning: addresses, paths, request lines and amounts.

use crate::{
    batch::Value,
    decimal::{Decimal, without_thousands_marks},
    lines::trim,
};

/// Logs write `-` for what they do not know.
#[inline]
pub(crate) fn is_blank(value: &str) -> bool {
    value.is_empty() || value == "-"
}

/// Whether a path has a segment such as `{userId}` or `{proxy+}`.
pub(super) fn is_template(path: &str) -> bool {
    let is_name =
        |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-+".contains(&it));
    path.split('/')
        .any(|it| it.strip_prefix('{').and_then(|it| it.strip_suffix('}')).is_some_and(is_name))
}

/// Whether a spreadsheet has saved an id as a number with few digits, such as `4.10023E+14`.
#[inline]
pub(super) fn is_rounded_number(value: &str) -> bool {
    let [first, rest @ .., b'E', b'+', b'1'..=b'9', b'0'..=b'9'] = value.as_bytes() else {
        return false;
    };
    let is_fraction = |digits: &[u8]| digits.iter().all(u8::is_ascii_digit);
    first.is_ascii_digit()
        && (rest.is_empty() || b".,".contains(&rest[0]) && is_fraction(&rest[1..]))
}

/// A status without the `.0` that pandas and spreadsheets add to the whole numbers of a column with gaps.
#[inline]
pub(super) fn status(text: &str) -> &str {
    let whole = text.split_once('.').filter(|(_, zeros)| zeros.bytes().all(|byte| byte == b'0'));
    whole.map(|it| it.0).filter(|it| it.parse::<i16>().is_ok()).unwrap_or(text)
}

/// The address of `value`, which is sure to end in a port, even after an IPv6 address.
pub(crate) fn without_port(value: &str) -> &str {
    let host = value.rsplit_once(':').map_or(value, |(host, _)| host);
    if host.ends_with(':') && !host.ends_with("::") { value } else { host }
}

/// A date without the midnight that spreadsheets and databases add when they export one.
pub(super) fn day(date: &str) -> &str {
    let Some(colon) = date.find(':') else { return date };
    let (day, clock) = date.split_at(date[..colon].rfind([' ', 'T']).unwrap_or(colon));
    let is_midnight = clock[1..].bytes().all(|byte| b"0:.".contains(&byte));
    if is_midnight || clock == " 12:00:00 AM" { day } else { date }
}

/// The path and query of a request target, which may be an absolute URL.
#[inline]
pub(super) fn path(target: &str) -> &str {
    match after_scheme(target) {
        Some(rest) => match rest.find(['/', '?', '#']).map(|at| &rest[at..]) {
            Some(path) if path.starts_with('/') => path,
            _ => "/",
        },
        None => target,
    }
}

#[inline]
fn after_scheme(target: &str) -> Option<&str> {
    let length = target.bytes().take_while(u8::is_ascii_alphanumeric).count();
    target[length..].strip_prefix("://").filter(|_| length > 0)
}

/// The method and path of a line such as `GET /items HTTP/1.1`. Junk has neither.
pub(super) fn request_line(line: &str) -> (&str, &str) {
    let is_path = |target: &str| target.starts_with('/') || after_scheme(target).is_some();
    let length =
        line.bytes().take_while(|it| it.is_ascii_alphabetic() || b"-_".contains(it)).count();
    let Some((method, rest)) = line[length..].strip_prefix(' ').map(|rest| (&line[..length], rest))
    else {
        return ("", if is_path(line) { path(line) } else { "" });
    };
    let (target, has_protocol) = match protocol_start(rest) {
        Some(end) => (trim(&rest[..end]), true),
        None => (trim(rest), false),
    };
    let is_method = method.bytes().next().is_some_and(|byte| byte.is_ascii_alphabetic());
    match (is_method, is_path(target)) {
        (true, true) => (method, path(target)),
        // `OPTIONS *` and `CONNECT host:443` are requests, though not for a path.
        (true, false) if has_protocol => (method, ""),
        _ => ("", ""),
    }
}

#[inline]
fn protocol_start(text: &str) -> Option<usize> {
    let mut lengths = [" HTTP/1.1", " HTTP/2"].into_iter().map(str::len);
    lengths.find_map(|length| {
        let start = text.len().checked_sub(length)?;
        text.as_bytes()[start..].starts_with(b" HTTP/").then_some(start)
    })
}

/// An amount in plain digits, if it is a whole number in some other spelling. Anything else stays,
/// for the engine to refuse: `1.000` too, which is one or a thousand.
pub(super) fn amount(text: &str) -> Value<'_> {
    let has_three_decimals = text.rsplit_once(['.', ',']).is_some_and(|(whole, decimals)| {
        whole.len() <= 3 && decimals.len() == 3 && decimals.bytes().all(|it| it.is_ascii_digit())
    });
    if has_three_decimals || text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Value::Text(text);
    }
    let number = Decimal::parse(text).or_else(|| Decimal::parse(&without_thousands_marks(text)?));
    number.and_then(Decimal::whole).map_or(Value::Text(text), Value::Number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn request_lines_give_a_method_and_a_path_or_nothing() {
        for (line, want) in [
            ("GET /a?b=c HTTP/1.1", ("GET", "/a?b=c")),
            ("GET /a b HTTP/1.1", ("GET", "/a b")),
            ("GET /old", ("GET", "/old")),
            ("GET /go?to=http://example.com/x HTTP/2.0", ("GET", "/go?to=http://example.com/x")),
            ("POST https://example.com:443/a HTTP/1.1", ("POST", "/a")),
            ("GET http://example.com?next=/a HTTP/1.1", ("GET", "/")),
            ("OPTIONS * HTTP/1.0", ("OPTIONS", "")),
            ("CONNECT example.com:443 HTTP/1.1", ("CONNECT", "")),
            ("-", ("", "")),
            ("- - - ", ("", "")),
            ("\\x16\\x03\\x01 /x", ("", "")),
            ("HELP me", ("", "")),
        ] {
            assert_eq!(request_line(line), want, "{line}");
        }
    }
}
