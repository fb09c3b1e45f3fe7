//! The W3C extended format of IIS and CloudFront, whose `#Fields` line may change along the way.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::{Context, Format};
use crate::{LogFormat, error::Fault, fields::Role, lines::Line};

#[derive(Clone, Default)]
pub(super) struct W3c {
    /// How many fields the last `#Fields` named.
    width: usize,
    /// Whether rows have no date of their own, and take that of the last `#Date`.
    is_date_implied: bool,
    date: String,
    /// The path's column, unless `#Fields` has tabs, which CloudFront's never has.
    encoded_path: Option<usize>,
    /// The column of `X-Forwarded-For`, whose spaces are encoded.
    forwarded: Option<usize>,
    /// The column of `User-Agent`, whose spaces are too.
    user_agent: Option<usize>,
}

impl W3c {
    pub(super) fn recognises(line: Line<'_>) -> bool {
        directive(line, "#Fields:").is_some()
    }
}

fn directive<'a>(line: Line<'a>, name: &str) -> Option<&'a str> {
    let (start, value) = line.content().split_at_checked(name.len())?;
    start.eq_ignore_ascii_case(name).then_some(value)
}

impl Format for W3c {
    fn name(&self) -> LogFormat {
        LogFormat::W3c
    }

    fn read<'a>(&mut self, line: Line<'a>, context: &mut Context<'a>) -> Result<(), Fault> {
        let columns = &mut context.mapper.columns;
        if let Some(names) = directive(line, "#Fields:") {
            self.width = names.split_whitespace().count();
            let has =
                |name| names.split_whitespace().any(|it| it.trim_end_matches("-local") == name);
            self.is_date_implied = has("time") && !has("date");
            let path = names.split_whitespace().position(|it| it == "cs-uri-stem");
            self.forwarded =
                names.split_whitespace().position(|it| Role::Forwarded.rank(it).is_some());
            self.user_agent =
                names.split_whitespace().position(|it| it.eq_ignore_ascii_case("cs(User-Agent)"));
            self.encoded_path = path.filter(|_| !names.trim().contains('\t'));
            columns.set(names.split_whitespace().chain(self.is_date_implied.then_some("#Date")));
            return context.mapper.check_header(line);
        }
        if let Some(date) = directive(line, "#Date:").and_then(|it| it.split_whitespace().next()) {
            self.date = date.to_owned();
        }
        if line.is_blank_or_comment() {
            return Ok(());
        }
        if self.width == 0 {
            return Err(line.error(line.text, "no `#Fields` line stands before this row").into());
        }

        // Only tabs leave no doubt that a surplus is at the end, and not a space inside a field.
        let has_tabs = line.content().contains('\t');
        let mut fields: SmallVec<[Cow<'_, str>; 36]> = if has_tabs {
            line.text.split('\t').map(str::trim).take(self.width).map(unquote).collect()
        } else if line.content().split(' ').count() == self.width {
            // IIS writes `+` for a space and quotes nothing, so a quote of its own opens no field.
            line.content().split(' ').map(unquote).collect()
        } else {
            quoted_fields(line.content()).map(unquote).collect()
        };
        if fields.len() != self.width {
            let cause = format!("`#Fields` names {}, and the row has {}", self.width, fields.len());
            return Err(line.error(line.text, cause).into());
        }
        // CloudFront, whose rows have tabs, encodes `%` a second time.
        if let Some(path) = self.encoded_path.filter(|&it| has_tabs && fields[it].contains("%25")) {
            fields[path] = fields[path].replace("%25", "%").into();
        }
        if let Some(list) = self.forwarded.filter(|&it| fields[it].contains(['+', '%'])) {
            fields[list] = fields[list].replace('+', " ").replace("%20", " ").into();
        }
        // A value that has a space of its own was not encoded.
        if let Some(agent) =
            self.user_agent.filter(|&it| columns.is_used(it) && !fields[it].contains(' '))
        {
            fields[agent] = with_spaces(&fields[agent], has_tabs).into();
        }
        fields.extend(self.is_date_implied.then_some(self.date.as_str().into()));
        context.mapper.write(line, &fields[..], &mut context.rows)
    }
}

/// A user agent as it was sent. CloudFront, whose rows have tabs, writes `%20` or `%2520` for a space.
/// IIS writes `+`, and leaves as it is the `+` that crawlers put before their address.
fn with_spaces(user_agent: &str, has_tabs: bool) -> String {
    if has_tabs {
        return user_agent.replace("%2520", " ").replace("%20", " ");
    }
    user_agent.replace('+', " ").replace("  http", " +http").replace("( http", "(+http")
}

/// Splits `rest` at the spaces outside quotes. A quote within them is doubled, or follows a `\`.
fn quoted_fields(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let text = rest.trim_ascii_start();
        let (has_quotes, mut is_inside, mut last) = (text.starts_with('"'), false, b' ');
        let end = text.bytes().position(|byte| {
            is_inside ^= has_quotes && byte == b'"' && last != b'\\';
            last = byte;
            byte == b' ' && !is_inside
        });
        let field;
        (field, rest) = text.split_at(end.unwrap_or(text.len()));
        Some(field).filter(|field| !field.is_empty())
    })
}

fn unquote(field: &str) -> Cow<'_, str> {
    match field.strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
        Some(inside) if inside.contains("\"\"") => inside.replace("\"\"", "\"").into(),
        inside => inside.unwrap_or(field).into(),
    }
}
