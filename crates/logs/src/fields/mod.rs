//! From named fields to a row. Every format but the gateway's only splits its lines, and ends here.

mod columns;
mod names;
mod values;
mod when;
mod who;
mod writers;

use std::{borrow::Cow, sync::Arc};

use smallvec::SmallVec;
use tokenweir_core::{Quoted, driver::Proxies};

use self::writers::Meaning;
pub(crate) use self::{
    columns::Columns,
    names::{Role, fold, unit_in_name},
    values::{is_blank, without_port},
    who::proxies,
};
use crate::{
    ReadOptions,
    batch::{RowWriter, Value},
    error::Fault,
    findings::Findings,
    formats::is_method,
    lines::{Line, trim},
    reader::Setup,
    time::TimeReader,
};

/// The client of a row that has neither a user nor an address.
const EVERYONE: &str = "all";

/// The values of one row.
pub(crate) trait Cells {
    /// The value in the column with this number, if the row has that column.
    fn cell(&self, column: usize) -> Option<&str>;
}

impl Cells for [&str] {
    #[inline]
    fn cell(&self, column: usize) -> Option<&str> {
        self.get(column).copied()
    }
}

impl Cells for [Cow<'_, str>] {
    #[inline]
    fn cell(&self, column: usize) -> Option<&str> {
        self.get(column).map(|value| &**value)
    }
}

/// What a further attribute is, as far as reading it goes. Comparing names in each row is slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sort {
    Address,
    Duration,
    Bytes,
    Status,
    ResourceOrCost,
    UserAgent,
    Other,
}

impl Sort {
    fn of(attribute: &str) -> Self {
        match attribute {
            "ip" => Self::Address,
            "durationMs" => Self::Duration,
            "bytes" => Self::Bytes,
            "status" => Self::Status,
            "resource" | "cost" => Self::ResourceOrCost,
            "userAgent" => Self::UserAgent,
            _ => Self::Other,
        }
    }
}

/// Turns the cells of one log into rows.
#[derive(Clone, Debug)]
pub(crate) struct Mapper {
    pub(crate) columns: Columns,
    pub(crate) times: TimeReader,
    pub(crate) findings: Findings,
    pub(crate) options: Arc<ReadOptions>,
    /// Whether a server fills all columns itself, with `-` for what it does not know.
    pub(crate) has_servers_fields: bool,
    proxies: Option<Proxies>,
    /// For each further attribute, also whether it must be a number.
    others: Arc<[(Sort, bool)]>,
    needs_duration: bool,
    /// Whether the user has settled that no address tells clients apart.
    has_one_client: bool,
    /// How many more rows without a method are searched for one.
    method_searches: u8,
    /// The last date and time of day that were joined. It is kept for its allocation.
    joined: String,
}

impl Mapper {
    pub(crate) fn new(setup: &Setup) -> Self {
        Self {
            columns: Columns::new(&setup.options, &setup.needs),
            times: setup.times.clone(),
            findings: Findings::default(),
            options: setup.options.clone(),
            has_servers_fields: false,
            proxies: setup.proxies.clone(),
            others: setup.needs.others().map(|it| (Sort::of(&it.name), it.is_number)).collect(),
            needs_duration: setup.needs.get("durationMs").is_some(),
            has_one_client: setup.options.leaves_empty("client")
                || setup.options.set.contains_key("ip"),
            method_searches: 100,
            joined: String::new(),
        }
    }

    /// Adds the row that has `cells`.
    pub(crate) fn write(
        &mut self,
        line: Line<'_>,
        cells: &(impl Cells + ?Sized),
        rows: &mut RowWriter<'_>,
    ) -> Result<(), Fault> {
        self.check_twins(line, cells)?;
        let (timestamp_ms, duration_ms) =
            self.arrival_and_duration(line, cells, self.needs_duration)?;
        let (ip, user) = (self.address(cells), self.user(cells));
        let client =
            user.or(Some(ip.address).filter(|address| !address.is_empty() && !self.has_one_client));
        check_digits(line, user.unwrap_or_default())?;
        let (method, path) = self.method_and_path(line, cells);

        let mut others = SmallVec::<[Value<'_>; 8]>::new();
        for (&(sort, is_number), slot) in self.others.iter().zip(Role::ALL.len()..) {
            others.push(match sort {
                Sort::Address => Value::Text(ip.address),
                Sort::Duration => duration_ms.map_or(Value::Text(""), Value::Number),
                _ => match self.attribute(sort, slot, cells) {
                    // Apache writes a dash for a response with no body.
                    "" | "-" if sort == Sort::Bytes && is_number && self.is_dash(slot, cells) => {
                        Value::Number(0)
                    }
                    "" => Value::Text(""),
                    // These stand for a response that was never sent.
                    "-" | "0" | "000" | "-1"
                        if sort == Sort::Status && !self.columns.is_chosen(slot) =>
                    {
                        Value::Text("")
                    }
                    "-" if sort == Sort::ResourceOrCost => Value::Text(""),
                    text if is_number => values::amount(text),
                    // Anyone can send one that looks like a rounded number.
                    text if sort == Sort::UserAgent => Value::Text(text),
                    text => check_digits(line, text).map(|()| Value::Text(text))?,
                },
            });
        }
        rows.push(line, timestamp_ms, [client.unwrap_or(EVERYONE), method, path], &others)?;
        self.findings.rows_without_client += u64::from(client.is_none() && !self.has_one_client);
        if ip.follows_public {
            self.findings.behind_public.count(
                line.number,
                ip.address,
                user.is_none() && client.is_some(),
            );
        }
        Ok(())
    }

    #[inline]
    fn method_and_path<'c>(
        &mut self,
        line: Line<'_>,
        cells: &'c (impl Cells + ?Sized),
    ) -> (&'c str, &'c str) {
        let (mut method, (mut meaning, target)) =
            (self.value(Role::Method, cells), self.target(Role::Path, cells));
        let mut path = values::path(target);
        if method.is_empty() || path.is_empty() || meaning != Meaning::Plain {
            let (line_meaning, request_line) = self.target(Role::RequestLine, cells);
            let from_line = values::request_line(request_line);
            method = if method.is_empty() { from_line.0 } else { method };
            let is_truer = meaning != Meaning::Plain
                && line_meaning == Meaning::Plain
                && !from_line.1.is_empty();
            if path.is_empty() || is_truer {
                (meaning, path) = (line_meaning, from_line.1);
            }
        }
        if memchr::memchr(b'{', path.as_bytes()).is_some()
            && values::is_template(path)
            && !self.chooses_path()
        {
            self.findings.templates.count(line.number, path, meaning == Meaning::Template);
        }
        if method.is_empty() && self.method_searches > 0 {
            self.search_for_method(line);
        }
        (method, path)
    }

    /// The path or the request line, and what its column means by that.
    #[inline(always)]
    fn target<'c>(&self, role: Role, cells: &'c (impl Cells + ?Sized)) -> (Meaning, &'c str) {
        match self.columns.pick(role as usize, cells).map(|(it, text)| (it.meaning, trim(text))) {
            Some((_, text)) if is_blank(text) => (Meaning::Plain, ""),
            Some((_, text)) if self.columns.is_chosen(role as usize) => (Meaning::Plain, text),
            picked => picked.unwrap_or((Meaning::Plain, "")),
        }
    }

    #[cold]
    fn search_for_method(&mut self, line: Line<'_>) {
        self.method_searches -= 1;
        if line.text.split([',', ';', '|', '\t', '"', '=', ' ']).any(is_method) {
            self.findings.unread_method.get_or_insert(line.number);
        }
    }

    fn chooses_path(&self) -> bool {
        [Role::Path, Role::RequestLine]
            .into_iter()
            .any(|role| self.columns.is_chosen(role as usize))
    }

    /// The value of a further attribute.
    #[inline(always)]
    fn attribute<'c>(&self, sort: Sort, slot: usize, cells: &'c (impl Cells + ?Sized)) -> &'c str {
        match self.columns.pick(slot, cells) {
            Some((column, "-"))
                if (self.has_servers_fields || column.is_servers_own)
                    && !self.columns.is_chosen(slot) =>
            {
                ""
            }
            Some((_, value)) if sort == Sort::Status => values::status(value),
            picked => picked.map_or("", |(_, value)| value),
        }
    }

    fn is_dash(&self, slot: usize, cells: &(impl Cells + ?Sized)) -> bool {
        matches!(self.columns.pick(slot, cells), Some((_, "-")))
    }

    /// The value that has `role`, or the empty text.
    #[inline(always)]
    fn value<'c>(&self, role: Role, cells: &'c (impl Cells + ?Sized)) -> &'c str {
        let value = trim(self.columns.pick(role as usize, cells).map_or("", |(_, value)| value));
        if is_blank(value) { "" } else { value }
    }

    /// Checks the columns of a header, which are all that there will be.
    pub(crate) fn check_header(&mut self, line: Line<'_>) -> Result<(), Fault> {
        self.columns.find_twins();
        match self.columns.unknown_choice() {
            Some((cause, fix)) => Err(Fault::Log(line.error(line.text, cause).with_hint(fix))),
            None if self.columns.has_time() => Ok(()),
            None => Err(self.no_time_column(line)),
        }
    }

    #[inline]
    fn check_twins(&self, line: Line<'_>, cells: &(impl Cells + ?Sized)) -> Result<(), Fault> {
        let differ = |&&[first, second]: &&[usize; 2]| cells.cell(first) != cells.cell(second);
        let Some(&[first, second]) = self.columns.twins.iter().find(differ) else { return Ok(()) };
        let name = Quoted(self.columns.name(first));
        let cause =
            format!("several columns are called {name}, and this row has different values in them");
        let error = line.error(cells.cell(second).unwrap_or_default(), cause);
        Err(Fault::Log(error.with_hint("rename the column that does not count")))
    }
}

/// Rounding has made many ids one, and nothing can tell them apart again.
#[inline]
fn check_digits(line: Line<'_>, id: &str) -> Result<(), Fault> {
    if !values::is_rounded_number(id) {
        return Ok(());
    }
    let error = line.error(id, format!("a spreadsheet has rounded the id {}", Quoted(id)));
    Err(Fault::Log(error.with_hint("export the log again, and import this column as text")))
}
