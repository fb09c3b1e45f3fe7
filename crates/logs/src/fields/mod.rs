//! From named fields to a row. Every format but the gateway's only splits its lines, and ends here.

mod columns;
mod names;
mod values;

use std::borrow::Cow;

use smallvec::SmallVec;
use tokenweir_core::Quoted;

use self::columns::Column;
pub(crate) use self::{
    columns::Columns,
    names::{Role, fold},
    values::{address, is_blank, without_port},
};
use crate::{
    Needs, ReadOptions, TimeUnit,
    batch::{RowWriter, Value},
    error::Fault,
    lines::{Line, trim},
    notices::Findings,
    time::{self, TimeFault, TimeReader},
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

/// Turns the cells of one log into rows.
#[derive(Clone, Debug)]
pub(crate) struct Mapper {
    pub(crate) columns: Columns,
    pub(crate) times: TimeReader,
    pub(crate) findings: Findings,
    duration_unit: Option<TimeUnit>,
    /// The last date and time of day that were joined. It is kept for its allocation.
    joined: String,
}

impl Mapper {
    pub(crate) fn new(options: &ReadOptions, needs: &Needs, times: TimeReader) -> Self {
        Self {
            columns: Columns::new(&options.columns, needs),
            times,
            findings: Findings::default(),
            duration_unit: options.duration_unit,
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
        let timestamp_ms = self.time(line, cells)?;
        let ip = address(self.value(Role::Ip, cells));
        let mut method = self.value(Role::Method, cells);
        let mut path = values::path(self.value(Role::Path, cells));
        if method.is_empty() || path.is_empty() {
            let from_line = values::request_line(self.value(Role::RequestLine, cells));
            method = if method.is_empty() { from_line.0 } else { method };
            path = if path.is_empty() { from_line.1 } else { path };
        }
        let client = match self.as_written(Role::Client as usize, cells) {
            user if !is_blank(trim(user)) => Some(user),
            _ => Some(ip).filter(|ip| !ip.is_empty()),
        };

        let mut others = SmallVec::<[Value<'_>; 8]>::new();
        for (need, slot) in rows.needs.others().zip(Role::ALL.len()..) {
            let text = self.as_written(slot, cells);
            others.push(match need.name.as_str() {
                "ip" => Value::Text(ip),
                "durationMs" => self.duration(line, cells)?.map_or(Value::Text(""), Value::Number),
                "resource" | "cost" if is_blank(text) => Value::Text(""),
                _ if need.is_number => values::amount(text),
                _ => Value::Text(text),
            });
        }
        rows.push(line, timestamp_ms, [client.unwrap_or(EVERYONE), method, path], &others)?;
        self.findings.rows_without_client += u64::from(client.is_none());
        Ok(())
    }

    #[inline(always)]
    fn as_written<'c>(&self, slot: usize, cells: &'c (impl Cells + ?Sized)) -> &'c str {
        self.columns.pick(slot, cells).map_or("", |(_, value)| value)
    }

    /// The value that has `role`, or the empty text.
    #[inline(always)]
    fn value<'c>(&self, role: Role, cells: &'c (impl Cells + ?Sized)) -> &'c str {
        let value = trim(self.as_written(role as usize, cells));
        if is_blank(value) { "" } else { value }
    }

    #[inline]
    fn time(&mut self, line: Line<'_>, cells: &(impl Cells + ?Sized)) -> Result<u64, Fault> {
        let Some((column, text)) = self.columns.pick(Role::Time as usize, cells) else {
            return Err(self.no_time_column(line));
        };
        let text = trim(text);
        if is_blank(text) {
            let cause = format!("the time in {} is empty", Quoted(&column.name));
            return Err(line.error(text, cause).into());
        }
        // Only a time of day alone has a colon so early.
        let may_lack_date = text.bytes().take(3).any(|byte| byte == b':');
        let unit = self.times.unit().filter(|_| !column.is_always_ms).or(column.unit);
        let date = if may_lack_date { self.value(Role::Date, cells) } else { "" };
        if date.is_empty() || date == text {
            return self.times.read(text, unit).map_err(|it| self.bad_time(line, text, text, it));
        }
        self.joined.clear();
        self.joined.extend([values::day(date), " ", text]);
        let time = self.times.read(&self.joined, None);
        time.map_err(|fault| self.bad_time(line, date, &self.joined, fault))
    }

    #[cold]
    fn bad_time(&self, line: Line<'_>, part: &str, time: &str, fault: TimeFault) -> Fault {
        let (cause, fix) = fault.cause_and_fix();
        let error = line.error(part, format!("the time {} {cause}", Quoted(time))).with_hint(fix);
        match fault {
            TimeFault::UnknownOrder | TimeFault::UnknownZone => Fault::Log(error),
            TimeFault::UnknownUnit if !self.times.has_read_any => Fault::Log(error),
            _ => Fault::Row(error),
        }
    }

    /// The fault of a header, or of a row that names its own fields, with no time among them.
    #[cold]
    fn no_time_column(&self, line: Line<'_>) -> Fault {
        if self.columns.has_time() {
            return line.error(line.text, "the row has no time").into();
        }
        let (cause, fix) = self.columns.unknown_choice().unwrap_or_else(|| {
            let fix = format!("choose one of {} with `--column time=NAME`", self.columns.listed());
            ("no column is known to hold the time".to_owned(), fix)
        });
        let error = line.error(line.text, cause).with_hint(fix);
        if self.times.has_read_any { Fault::Row(error) } else { Fault::Log(error) }
    }

    /// Checks the columns of a header, which are all that there will be.
    pub(crate) fn check_header(&mut self, line: Line<'_>) -> Result<(), Fault> {
        self.findings.repeated_columns.extend(self.columns.repeated().map(str::to_owned));
        match self.columns.unknown_choice() {
            Some((cause, fix)) => Err(Fault::Log(line.error(line.text, cause).with_hint(fix))),
            None if self.columns.has_time() => Ok(()),
            None => Err(self.no_time_column(line)),
        }
    }

    fn duration(
        &mut self,
        line: Line<'_>,
        cells: &(impl Cells + ?Sized),
    ) -> Result<Option<u64>, Fault> {
        // nginx's `request_time` is a duration, and API Gateway's `requestTime` a date.
        let picked = self.columns.pick(Role::Duration as usize, cells);
        let is_date = |column: &Column, text| column.may_be_time && time::looks_like_time(text);
        let Some((column, text)) =
            picked.filter(|&(it, text)| !is_blank(text) && !is_date(it, text))
        else {
            return Ok(None);
        };
        let unit = self.duration_unit.or(column.duration_unit);
        let unit = unit.or(self.columns.duration_unit_of_writer()).unwrap_or_else(|| {
            if !text.ends_with('s') {
                self.findings.duration_without_unit.get_or_insert_with(|| column.name.clone());
            }
            TimeUnit::Milliseconds
        });
        time::duration_ms(trim(text), unit).ok_or_else(|| {
            let error = line.error(text, format!("the duration {} is not a number", Quoted(text)));
            error.with_hint("choose another with `--column durationMs=NAME`").into()
        })
    }
}
