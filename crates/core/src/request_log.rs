//! The gateway's own log: `timestampMs,clientId,method,path`.

use alloc::{format, vec::Vec};

use crate::{
    ParseError, Request,
    limits::MAX_LINE_BYTES,
    request::MethodClass,
    text::{
        LONE_CR_CAUSE, LONE_CR_FIX, LONG_LINE_CAUSE, Quoted, lone_carriage_return, span_of,
        whole_number, without_bom,
    },
};

/// A whole gateway log, parsed. Its requests borrow from the text.
///
/// ```
/// use tokenweir_core::RequestLog;
///
/// let log = RequestLog::parse("timestampMs,clientId,method,path\n1000,acme,GET,/v1/items")?;
/// assert_eq!(log.requests()[0].get("client"), Some("acme"));
/// # Ok::<(), tokenweir_core::ParseError>(())
/// ```
#[derive(Clone, Debug)]
pub struct RequestLog<'a> {
    requests: Vec<Request<'a>>,
}

impl<'a> RequestLog<'a> {
    /// Parses every row, and stops at the first bad one.
    pub fn parse(text: &'a str) -> Result<Self, ParseError> {
        let mut parser = RowParser::new();
        let rows = text.lines().zip(1..).map(|(line, number)| parser.parse_line(number, line));
        Ok(Self { requests: rows.filter_map(Result::transpose).collect::<Result<_, _>>()? })
    }

    /// The requests, in file order.
    pub fn requests(&self) -> &[Request<'a>] {
        &self.requests
    }
}

impl<'log, 'a> IntoIterator for &'log RequestLog<'a> {
    type Item = &'log Request<'a>;
    type IntoIter = core::slice::Iter<'log, Request<'a>>;

    fn into_iter(self) -> Self::IntoIter {
        self.requests.iter()
    }
}

/// Parses a gateway log a line at a time, for a log that is streamed.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct RowParser {
    past_header: bool,
}

impl RowParser {
    /// A parser at the start of a log.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether no further line can be the header.
    #[doc(hidden)]
    pub fn is_past_header(&self) -> bool {
        self.past_header
    }

    /// Parses line number `number`, which is given without its line feed.
    /// A blank line, a comment and the header are `None`.
    #[inline]
    pub fn parse_line<'a>(
        &mut self,
        number: usize,
        line: &'a str,
    ) -> Result<Option<Request<'a>>, ParseError> {
        let line = if number == 1 { without_bom(line) } else { line };
        let line = Line { number, text: line.strip_suffix('\r').unwrap_or(line) };
        if line.text.len() > MAX_LINE_BYTES {
            return Err(line.too_long());
        }
        let content = line.text.trim();
        if content.is_empty() {
            return Ok(None);
        }
        let is_comment = content.starts_with('#');
        let may_be_header = !is_comment && !core::mem::replace(&mut self.past_header, true);
        if is_comment || (may_be_header && is_header(content)) {
            // Passing over such a line would pass over all the rows that hide in it.
            return line.lone_carriage_return().map_or(Ok(None), Err);
        }
        line.request().map(Some).map_err(|error| line.lone_carriage_return().unwrap_or(error))
    }
}

fn is_header(content: &str) -> bool {
    content.get(.."timestamp".len()).is_some_and(|start| start.eq_ignore_ascii_case("timestamp"))
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

impl<'a> Line<'a> {
    #[inline]
    fn request(self) -> Result<Request<'a>, ParseError> {
        let mut fields = self.text.split(',');
        let [Some(time), Some(untrimmed_client), Some(method), Some(path), None] =
            core::array::from_fn(|_| fields.next())
        else {
            return Err(self.wrong_field_count());
        };
        let [time, client, method, path] = [time, untrimmed_client, method, path].map(str::trim);

        let Some(timestamp_ms) = whole_number(time).filter(|_| time.len() <= 15) else {
            return Err(self.bad_time(time));
        };
        if client.is_empty() {
            return Err(self.error(untrimmed_client, "the client id is empty"));
        }
        let request = Request::at(timestamp_ms).client(client).method(method).path(path);
        if matches!(request.method_class, MethodClass::Missing | MethodClass::Other) {
            let cause = format!("{} is not a method of a gateway log", Quoted(method));
            return Err(self.error(method, &cause).with_hint("use GET, HEAD, POST, PUT or DELETE"));
        }
        if !path.starts_with('/') {
            let cause = format!("the path {} does not begin with `/`", Quoted(path));
            let fix = format!("write {}", Quoted(&format!("/{path}")));
            let error = self.error(path, &cause);
            return Err(if path.contains([':', '"']) { error } else { error.with_hint(fix) });
        }
        Ok(request)
    }

    #[cold]
    fn error(self, part: &str, cause: &str) -> ParseError {
        ParseError::new(self.number, self.text, span_of(part, self.text), cause)
    }

    #[cold]
    fn too_long(self) -> ParseError {
        self.lone_carriage_return().unwrap_or_else(|| self.error(self.text, LONG_LINE_CAUSE))
    }

    #[cold]
    fn lone_carriage_return(self) -> Option<ParseError> {
        let at = lone_carriage_return(self.text)?;
        Some(self.error(&self.text[at..=at], LONE_CR_CAUSE).with_hint(LONE_CR_FIX))
    }

    #[cold]
    fn wrong_field_count(self) -> ParseError {
        let count = self.text.split(',').count();
        let cause = format!("a row has 4 fields, and this one has {count}");
        let extra = self.text.match_indices(',').nth(3).map(|(at, _)| &self.text[at..]);
        let fix = match extra {
            Some(_) => "remove the extra fields, or write a comma in a path as `%2C`",
            None if count == 1 && self.text.contains([';', '\t']) => "separate fields with commas",
            None => "write timestampMs,clientId,method,path",
        };
        self.error(extra.unwrap_or(self.text), &cause).with_hint(fix)
    }

    #[cold]
    fn bad_time(self, time: &str) -> ParseError {
        let cause = format!("the time {} is not 1 to 15 digits of milliseconds", Quoted(time));
        let fix = if is_header(without_bom(time)) {
            "only the first line of a log may be a header"
        } else if time.starts_with('"') {
            "remove the quotes"
        } else {
            "write whole milliseconds, such as 1700000000000"
        };
        self.error(time, &cause).with_hint(fix)
    }
}
