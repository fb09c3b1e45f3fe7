//! Reading a log in steps, between which the worker reports progress and looks for a cancellation.

use std::collections::BTreeMap;
use std::io::Read;
use std::str::FromStr;
use std::vec;

use tokenweir_core::Quoted;
use tokenweir_logs::{LogError, Needs, ReadOptions, Table, TableBuilder};
use tokenweir_web_model::log::LogOptions;
use tokenweir_web_model::protocol::Problem;
use tokenweir_web_model::words::grouped;

use crate::problems;

/// The most requests that the page takes. Two logs of this size fit in a worker's memory.
pub const MAX_ROWS: usize = 20_000_000;

/// The most bytes of files that the page takes.
pub const MAX_FILE_BYTES: u64 = 4 << 30;

/// A log that is being read.
pub struct Loading<'a, R> {
    builder: TableBuilder<'a>,
    unopened: vec::IntoIter<(String, R)>,
    is_one_file: bool,
    is_between_files: bool,
    max_rows: usize,
}

impl<'a, R: Read + 'a> Loading<'a, R> {
    pub(crate) fn new(
        options: &LogOptions,
        needs: &Needs,
        files: Vec<(String, R)>,
    ) -> Result<Self, Problem> {
        let builder = read_options(options)
            .and_then(|options| TableBuilder::new(&options, needs, files.len()));
        Ok(Self {
            builder: builder.map_err(|error| problems::of_log(&error, true))?,
            is_one_file: files.len() == 1,
            unopened: files.into_iter(),
            is_between_files: true,
            max_rows: MAX_ROWS,
        })
    }

    /// Reads a few thousand rows. Returns whether there may be more.
    pub fn step(&mut self) -> Result<bool, Problem> {
        let is_more = self.read().map_err(|error| match error {
            LogError::TooLarge(_) => too_large("1 GiB of distinct ids, paths and other values"),
            error => problems::of_log(&error, self.is_one_file),
        })?;
        if self.rows() > self.max_rows {
            return Err(too_large(&format!("{} requests", grouped(self.max_rows as u64))));
        }
        Ok(is_more)
    }

    /// Returns how many rows have been read.
    pub fn rows(&self) -> usize {
        self.builder.rows()
    }

    pub(crate) fn finish(self) -> Result<Table, Problem> {
        self.builder.finish().map_err(|error| problems::of_log(&error, self.is_one_file))
    }

    fn read(&mut self) -> Result<bool, LogError> {
        if self.is_between_files {
            let Some((name, file)) = self.unopened.next() else { return Ok(false) };
            self.builder.open(&name, file)?;
        }
        self.is_between_files = !self.builder.step()?;
        Ok(true)
    }
}

/// Returns the refusal of a log that is past `limit`, which points to the command line.
pub fn too_large(limit: &str) -> Problem {
    Problem {
        fix: Some("the command line takes a log of any size: `tokenweir replay CONFIG LOG`".into()),
        ..Problem::error(format!("this log is too large for the page, which takes up to {limit}"))
    }
}

pub(crate) fn read_options(typed: &LogOptions) -> Result<ReadOptions, LogError> {
    fn chosen<T: FromStr>(name: &str) -> Result<Option<T>, T::Err> {
        Some(name).filter(|name| !name.is_empty()).map(str::parse).transpose()
    }
    let mut options = ReadOptions::default();
    options.log_format = chosen(&typed.format)?.unwrap_or_default();
    options.time_unit = chosen(&typed.time_unit)?;
    options.duration_unit = chosen(&typed.duration_unit)?;
    options.date_order = chosen(&typed.date_order)?;
    let filled = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    options.time_zone = filled(&typed.time_zone);
    options.log_pattern = filled(&typed.log_pattern);
    options.trusted_proxies.extend(filled(&typed.trusted_proxies));
    options.sort = typed.sort;
    options.file_order = typed.file_order;
    options.skip_bad_rows = typed.skip_bad_rows;
    options.columns.clone_from(&typed.columns);
    options.set = pairs(&typed.set)?;
    Ok(options)
}

fn pairs(typed: &str) -> Result<BTreeMap<String, String>, LogError> {
    let mut pairs = BTreeMap::new();
    for pair in typed.split(',').map(str::trim).filter(|pair| !pair.is_empty()) {
        let Some((attribute, value)) = pair.split_once('=') else {
            let cause = format!("`--set` takes ATTRIBUTE=VALUE, and {} has no `=`", Quoted(pair));
            return Err(LogError::Options(cause));
        };
        pairs.insert(attribute.trim().into(), value.trim().into());
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_it_points_to_the_command_line() {
        let files = vec![("log".into(), "1,a,GET,/\n2,a,GET,/\n3,a,GET,/\n".as_bytes())];
        let mut loading = Loading::new(&LogOptions::default(), &Needs::new(), files).unwrap();
        loading.max_rows = 2;

        let refusal = loading.step().unwrap_err();
        assert_eq!(
            refusal.cause,
            "this log is too large for the page, which takes up to 2 requests"
        );
        assert!(refusal.fix.unwrap().contains("tokenweir replay"));
    }
}
