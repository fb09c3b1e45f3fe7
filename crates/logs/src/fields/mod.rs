//! From named fields to a row. Every format but the gateway's only splits its lines, and ends here.

mod columns;
mod names;
mod values;

use std::collections::BTreeMap;

use smallvec::SmallVec;
use tokenweir_core::Quoted;

use self::columns::{Pick, Slot};
pub(crate) use self::{
    columns::{Columns, Picks},
    names::{Role, fold},
    values::{address, is_blank, without_port},
};
use crate::{
    Needs, ReadOptions, TimeUnit,
    batch::{RowWriter, Value},
    error::Fault,
    lines::Line,
    notices::Findings,
    time::{self, TimeFault, TimeReader},
};

/// The client of a row that has neither a user nor an address.
const EVERYONE: &str = "all";

/// Turns the fields of one log into rows, and remembers which it used.
#[derive(Clone, Debug)]
pub(crate) struct Mapper {
    pub(crate) columns: Columns,
    pub(crate) times: TimeReader,
    pub(crate) findings: Findings,
    duration_unit: Option<TimeUnit>,
    /// For each slot, the name of the first column that gave it a value.
    used: Vec<Option<String>>,
}

impl Mapper {
    pub(crate) fn new(options: &ReadOptions, needs: &Needs, times: TimeReader) -> Self {
        Self {
            columns: Columns::new(&options.columns, needs),
            times,
            findings: Findings::default(),
            duration_unit: options.duration_unit,
            used: vec![None; Role::ALL.len() + needs.others().count()],
        }
    }

    /// Adds the row that `picks` describes.
    pub(crate) fn write(
        &mut self,
        line: Line<'_>,
        picks: &Picks<'_>,
        rows: &mut RowWriter<'_>,
    ) -> Result<(), Fault> {
        let timestamp_ms = self.time(line, picks)?;
        let ip = address(self.value(picks, Role::Ip));
        let mut method = self.value(picks, Role::Method);
        let mut path = values::path(self.value(picks, Role::Path));
        if method.is_empty() || path.is_empty() {
            let from_line = values::request_line(self.value(picks, Role::RequestLine));
            method = if method.is_empty() { from_line.0 } else { method };
            path = if path.is_empty() { from_line.1 } else { path };
        }
        let client = [self.value(picks, Role::Client), ip].into_iter().find(|it| !it.is_empty());

        let mut others = SmallVec::<[Value<'_>; 8]>::new();
        for (need, slot) in rows.needs.others().zip(Role::ALL.len()..) {
            let text =
                self.note_use(picks, slot, picks.0[slot].as_ref().map_or("", |it| &it.value));
            others.push(match need.name.as_str() {
                "ip" => Value::Text(ip),
                "durationMs" => self.duration(line, picks)?.map_or(Value::Text(""), Value::Number),
                "resource" | "cost" if is_blank(text) => Value::Text(""),
                _ if need.is_number => values::amount(text),
                _ => Value::Text(text),
            });
        }
        rows.push(line, timestamp_ms, [client.unwrap_or(EVERYONE), method, path], &others)?;
        self.findings.rows_without_client += u64::from(client.is_none());
        Ok(())
    }

    #[inline]
    fn value<'p>(&mut self, picks: &'p Picks<'_>, role: Role) -> &'p str {
        self.note_use(picks, role as Slot, picks.value(role))
    }

    /// Passes on `value`, and remembers the column if it is the first to fill its slot.
    #[inline]
    fn note_use<'p>(&mut self, picks: &Picks<'_>, slot: Slot, value: &'p str) -> &'p str {
        if self.used[slot].is_none() && !value.is_empty() {
            let name = |pick: &Pick<'_>| self.columns.get(pick.column).name.clone();
            self.used[slot] = picks.0[slot].as_ref().map(name);
        }
        value
    }

    fn time(&mut self, line: Line<'_>, picks: &Picks<'_>) -> Result<u64, Fault> {
        let Some(pick) = &picks.0[Role::Time as Slot] else {
            return Err(self.no_time_column(line));
        };
        let text = self.value(picks, Role::Time);
        let column = self.columns.get(pick.column);
        if text.is_empty() {
            let cause = format!("the time in {} is empty", Quoted(&column.name));
            return Err(line.error(&pick.value, cause).into());
        }
        let unit = self.times.unit().filter(|_| !column.is_always_ms).or(column.unit);
        match self.times.read(text, unit) {
            Err(TimeFault::NoDate) if !["", text].contains(&picks.value(Role::Date)) => {
                let both = [self.value(picks, Role::Date), text].join(" ");
                let time = self.times.read(&both, None);
                time.map_err(|fault| self.bad_time(line, picks.value(Role::Date), &both, fault))
            }
            time => time.map_err(|fault| self.bad_time(line, text, text, fault)),
        }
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
    pub(crate) fn no_time_column(&self, line: Line<'_>) -> Fault {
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
    pub(crate) fn check_header(&self, line: Line<'_>) -> Result<(), Fault> {
        match self.columns.unknown_choice() {
            Some((cause, fix)) => Err(Fault::Log(line.error(line.text, cause).with_hint(fix))),
            None if self.columns.has_time() => Ok(()),
            None => Err(self.no_time_column(line)),
        }
    }

    fn duration(&mut self, line: Line<'_>, picks: &Picks<'_>) -> Result<Option<u64>, Fault> {
        let column_of = |role: Role| picks.0[role as Slot].as_ref().map(|pick| pick.column);
        let text = picks.value(Role::Duration);
        // nginx's `request_time` is a duration, and API Gateway's `requestTime` a date.
        let is_time = || column_of(Role::Duration) == column_of(Role::Time) || text.contains(':');
        let Some(column) = column_of(Role::Duration).filter(|_| !text.is_empty() && !is_time())
        else {
            return Ok(None);
        };
        self.value(picks, Role::Duration);
        let column = self.columns.get(column);
        let unit = self.duration_unit.or(column.duration_unit);
        let unit = unit.or(self.columns.duration_unit_of_writer()).unwrap_or_else(|| {
            if !text.ends_with('s') {
                self.findings.duration_without_unit.get_or_insert_with(|| column.name.clone());
            }
            TimeUnit::Milliseconds
        });
        time::duration_ms(text, unit).ok_or_else(|| {
            let cause = format!("the duration {} is not a number", Quoted(text));
            line.error(text, cause)
                .with_hint("choose another with `--column durationMs=NAME`")
                .into()
        })
    }

    /// Names the columns of a format that writes its rows itself.
    pub(crate) fn set_used(&mut self, names: [&str; 4]) {
        for (role, name) in [Role::Time, Role::Client, Role::Method, Role::Path].iter().zip(names) {
            self.used[*role as Slot] = Some(name.to_owned());
        }
    }

    /// For each attribute that was read, its column.
    pub(crate) fn used_columns(&self) -> BTreeMap<String, String> {
        let named = |(slot, column): (Slot, &Option<String>)| {
            Some((self.columns.attribute(slot)?.to_owned(), column.clone()?))
        };
        let mut used: BTreeMap<_, _> = self.used.iter().enumerate().filter_map(named).collect();
        if let Some(ip) = used.get("ip").cloned() {
            used.entry("client".to_owned()).or_insert(ip);
        }
        used
    }
}
