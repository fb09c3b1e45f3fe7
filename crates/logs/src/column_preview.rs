//! The columns of a log with a few of their values, for somebody who is to choose among them.

use crate::{
    LogFormat, Needs, ReadOptions,
    fields::Mapper,
    formats::{self, Header},
    lines::Lines,
    pool::Pool,
    reader::Setup,
};

const ROWS: usize = 5;

/// The start of a log as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ColumnPreview {
    /// The names by which columns are chosen.
    pub names: Vec<String>,
    /// A value for each name. A server's own format has no rows here.
    pub rows: Vec<Vec<String>>,
}

impl ColumnPreview {
    /// Looks at the first lines of a log, which need not be readable under `options` yet.
    pub fn of(text: &str, options: &ReadOptions) -> Self {
        let options = ReadOptions { columns: Default::default(), ..options.clone() };
        let Ok(setup) = Setup::new(&options, &Needs::new()) else { return Self::default() };
        let lines = Lines::new(text, 1, true);
        let read = setup.open(0, "", text.as_bytes()).ok().and_then(|mut reader| {
            reader.next(&Pool::default(), 0).ok()?;
            Some((reader.format()?, reader.column_names()))
        });
        match read {
            Some((LogFormat::Jsonl, names)) => Self::of_json(lines, names),
            None if text.trim_start().starts_with('{') => Self::of_json(lines, Vec::new()),
            Some((LogFormat::Csv | LogFormat::Gateway, _)) | None => Self::of_table(lines, &setup),
            Some((_, names)) => Self { names, rows: Vec::new() },
        }
    }

    fn of_table(lines: Lines<'_>, setup: &Setup) -> Self {
        let Some(header) = Header::of(lines.clone(), &Mapper::new(setup).columns) else {
            return Self::default();
        };
        let first = header.line + usize::from(!header.is_row);
        let records = lines.filter(|line| line.number >= first && !line.is_blank_or_comment());
        let rows = records
            .filter_map(|line| formats::split_record(line.text, header.separator).ok())
            .filter(|(cells, _)| cells.len() == header.names.len())
            .map(|(cells, _)| cells.into_iter().map(String::from).collect());
        Self { rows: rows.take(ROWS).collect(), names: header.names }
    }

    /// Without `names`, every field of the first objects is a column.
    fn of_json(lines: Lines<'_>, mut names: Vec<String>) -> Self {
        let (takes_any, mut rows) = (names.is_empty(), Vec::new());
        for line in lines.filter(|line| line.content().starts_with('{')).take(ROWS) {
            let mut row = vec![String::new(); names.len()];
            // A line that breaks off still shows its first fields.
            _ = formats::each_field(line.content(), &mut |name, json| match names
                .iter()
                .position(|it| it == name)
            {
                Some(at) => row[at] = formats::scalar(json).into(),
                None if takes_any && !json.starts_with('{') => {
                    names.push(name.to_owned());
                    row.push(formats::scalar(json).into());
                }
                None => {}
            });
            rows.push(row);
        }
        rows.iter_mut().for_each(|row| row.resize(names.len(), String::new()));
        Self { names, rows }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_cannot_be_read_yet_shows_its_columns() {
        for log in ["\"day, local\",who\n7,ann\n", r#"{"day, local":7,"who":"ann"}"#] {
            let ColumnPreview { names, rows } = ColumnPreview::of(log, &ReadOptions::default());
            assert_eq!(names, ["day, local", "who"]);
            assert_eq!(rows, [["7", "ann"]]);
        }
    }
}
