//! The logs that a command reads, and the flags that say how.

use std::{
    io::Read,
    path::{Path, PathBuf},
    str::FromStr,
};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokenweir_logs::{DateOrder, Log, LogError, LogFormat, Logs, ReadOptions, TimeUnit};

use crate::{
    failure::Failure,
    input,
    pipe::Pipe,
    progress::{self, Progress},
};

const HEADING: &str = "Reading logs";

#[derive(clap::Args)]
pub(crate) struct LogArgs {
    /// Logs, in any order. They may be gzipped, and `-` is standard input
    #[arg(value_name = "LOG", required = true)]
    pub(crate) paths: Vec<PathBuf>,

    /// The format of the logs
    #[arg(long, value_name = "FORMAT", default_value = "auto", help_heading = HEADING,
          value_parser = one_of::<LogFormat>(LogFormat::NAMES))]
    log_format: LogFormat,

    /// Read a text log by its nginx `log_format` or Apache `LogFormat` string
    #[arg(long, value_name = "TEXT", conflicts_with = "log_format", allow_hyphen_values = true, help_heading = HEADING)]
    log_pattern: Option<String>,

    /// Take an attribute from a column, as in `client=api_key` or `time=started`. May be repeated
    #[arg(long, value_name = "ATTRIBUTE=NAME", value_parser = pair, help_heading = HEADING)]
    column: Vec<(String, String)>,

    /// Give an attribute one value in all rows, as in `org=acme`. May be repeated
    #[arg(long, value_name = "ATTRIBUTE=VALUE", value_parser = pair, help_heading = HEADING)]
    set: Vec<(String, String)>,

    /// The networks of your proxies or CDN, with commas between them. Private ones are always
    /// trusted. `none` takes the address that connected
    #[arg(long, value_name = "NETWORKS", help_heading = HEADING)]
    trusted_proxies: Vec<String>,

    /// Order the rows of gateway logs and decision logs by time too, as all others are
    #[arg(long, help_heading = HEADING)]
    sort: bool,

    /// Decide the logs in the order given, and their rows as they stand
    #[arg(long, conflicts_with = "sort", help_heading = HEADING)]
    file_order: bool,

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
    let (attribute, name) =
        pair.ok_or("write ATTRIBUTE=NAME or ATTRIBUTE=VALUE, as in `client=api_key`")?;
    Ok((attribute.trim().to_owned(), name.trim().to_owned()))
}

impl LogArgs {
    /// Fails if standard input is named twice among the logs and `configs`.
    pub(crate) fn check_with(&self, configs: &[&Path]) -> Result<(), Failure> {
        input::expect_one_dash(
            self.paths.iter().map(PathBuf::as_path).chain(configs.iter().copied()),
        )
    }

    /// The logs. A progress bar follows them on a terminal, until they are dropped.
    pub(crate) fn open(&self) -> Result<Logs<'_>, Failure> {
        let unreadable =
            |path, cause| Failure::io(format_args!("read {}", input::name(path)), &cause);
        let sizes =
            self.paths.iter().map(|it| input::size(it).map_err(|cause| unreadable(it, cause)));
        let sizes = sizes.collect::<Result<Vec<_>, _>>()?;
        let bar = progress::bar(sizes.iter().copied().sum());

        let mut logs = Vec::new();
        for (path, size) in self.paths.iter().zip(sizes) {
            let pipe = size
                .is_none()
                .then(|| Pipe::open(path))
                .transpose()
                .map_err(|cause| unreadable(path, cause))?;
            let progress = Progress::new(bar.clone());
            logs.push(Log::new(input::name(path), move || {
                let bytes: Box<dyn Read> = match &pipe {
                    Some(pipe) => Box::new(pipe.reader()),
                    None => input::open(path)?,
                };
                Ok(progress.follow(bytes))
            }));
        }
        Ok(Logs::new(logs, self.options()))
    }

    fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.log_format = self.log_format;
        options.columns = self.column.iter().cloned().collect();
        options.set = self.set.iter().cloned().collect();
        options.log_pattern = self.log_pattern.clone();
        options.trusted_proxies = self.trusted_proxies.clone();
        options.sort = self.sort;
        options.file_order = self.file_order;
        options.skip_bad_rows = self.skip_bad_rows;
        options.time_unit = self.time_unit;
        options.date_order = self.date_order;
        options.time_zone = self.time_zone.clone();
        options.duration_unit = self.duration_unit;
        options
    }
}
