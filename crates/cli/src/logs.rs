//! The logs that a command reads, and the flags that say how.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Seek},
    path::{Path, PathBuf},
    str::FromStr,
};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokenweir_logs::{DateOrder, Log, LogError, LogFormat, Logs, ReadOptions, TimeUnit};

use crate::{failure::Failure, input};

/// Less than this is read before a progress bar could be seen.
const BYTES_WORTH_A_BAR: u64 = 8 << 20;

const HEADING: &str = "Reading logs";

#[derive(clap::Args)]
pub(crate) struct LogArgs {
    /// Logs, read in the order given. They may be gzipped, and `-` is standard input
    #[arg(value_name = "LOG", required = true)]
    pub(crate) paths: Vec<PathBuf>,

    /// The format of the logs
    #[arg(long, value_name = "FORMAT", default_value = "auto", help_heading = HEADING,
          value_parser = one_of::<LogFormat>(LogFormat::NAMES))]
    log_format: LogFormat,

    /// Take an attribute from a column, as in `client=api_key` or `time=started`. May be repeated
    #[arg(long, value_name = "ATTRIBUTE=NAME", value_parser = pair, help_heading = HEADING)]
    column: Vec<(String, String)>,

    /// Order all rows by time, in memory. Ties keep their order
    #[arg(long, help_heading = HEADING)]
    sort: bool,

    /// Count bad rows and go on
    #[arg(long, help_heading = HEADING)]
    skip_bad_rows: bool,

    /// The unit of times that are bare numbers
    #[arg(long, value_name = "UNIT", help_heading = HEADING,
          value_parser = one_of::<TimeUnit>(TimeUnit::NAMES))]
    time_unit: Option<TimeUnit>,

    /// How to read a date such as 01/02/2026
    #[arg(long, value_name = "ORDER", help_heading = HEADING,
          value_parser = one_of::<DateOrder>(DateOrder::NAMES))]
    date_order: Option<DateOrder>,

    /// The zone of times that have none, such as Europe/Berlin or +02:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = HEADING)]
    time_zone: Option<String>,

    /// The unit of durations that are bare numbers
    #[arg(long, value_name = "UNIT", help_heading = HEADING,
          value_parser = one_of::<TimeUnit>(&["s", "ms", "us", "ns"]))]
    duration_unit: Option<TimeUnit>,
}

fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = LogError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(attribute, _)| !attribute.trim().is_empty());
    let (attribute, name) = pair.ok_or("write ATTRIBUTE=NAME, as in `client=api_key`")?;
    Ok((attribute.trim().to_owned(), name.trim().to_owned()))
}

/// How often a command goes through its logs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Passes {
    One,
    Several,
}

impl LogArgs {
    /// Fails if standard input is named twice among the logs and `configs`.
    pub(crate) fn check_with(&self, configs: &[&Path]) -> Result<(), Failure> {
        let all = self.paths.iter().map(PathBuf::as_path).chain(configs.iter().copied());
        match all.filter(|path| input::is_dash(path)).count() {
            0 | 1 => Ok(()),
            _ => Err(Failure::Message("standard input can be read only once".to_owned())),
        }
    }

    /// The logs. A progress bar follows them on a terminal, until they are dropped.
    pub(crate) fn open(&self, passes: Passes) -> Result<Logs<'_>, Failure> {
        let unreadable =
            |path, cause| Failure::io(format_args!("read {}", input::name(path)), &cause);
        let sizes =
            self.paths.iter().map(|it| input::size(it).map_err(|cause| unreadable(it, cause)));
        let sizes = sizes.collect::<Result<Vec<_>, _>>()?;
        let bar = progress_bar(sizes.iter().copied().sum());

        let mut logs = Vec::new();
        for (path, size) in self.paths.iter().zip(sizes) {
            let needs_copy = size.is_none() && passes == Passes::Several && !self.sort;
            let copy = needs_copy.then(|| spool(path)).transpose().map_err(|cause| {
                Failure::io(format_args!("copy {} to a temporary file", input::name(path)), &cause)
            })?;
            let (bar, is_first) = (bar.clone(), logs.is_empty());
            logs.push(Log::new(input::name(path), move || {
                if is_first {
                    bar.reset();
                }
                Ok(bar.wrap_read(copy.as_ref().map_or_else(|| input::open(path), rewound)?))
            }));
        }
        Ok(Logs::new(logs, self.options()))
    }

    fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.log_format = self.log_format;
        options.columns = self.column.iter().cloned().collect();
        options.sort = self.sort;
        options.skip_bad_rows = self.skip_bad_rows;
        options.time_unit = self.time_unit;
        options.date_order = self.date_order;
        options.time_zone = self.time_zone.clone();
        options.duration_unit = self.duration_unit;
        options
    }
}

/// Copies a pipe to a file that has no name, and so is gone however the process ends.
fn spool(path: &Path) -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut input::open(path)?, &mut copy)?;
    Ok(copy)
}

fn rewound(file: &File) -> io::Result<Box<dyn Read>> {
    let mut file = file.try_clone()?;
    file.rewind()?;
    Ok(Box::new(file))
}

fn progress_bar(total_bytes: Option<u64>) -> ProgressBar {
    let (bar, template) = match total_bytes {
        _ if !io::stderr().is_terminal() => return ProgressBar::hidden(),
        Some(..BYTES_WORTH_A_BAR) => return ProgressBar::hidden(),
        Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes} of {total_bytes}, {eta} left"),
        None => (ProgressBar::new_spinner(), "{spinner} {bytes} read"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}
