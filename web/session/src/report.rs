//! The files that the page exports. They are the command line's.

use std::io::Write;

use tokenweir_analysis::{DecisionFormat, DecisionWriter, diff_with, replay_with, write_decisions};
use tokenweir_logs::{LogError, Needs};
use tokenweir_report::{DEFAULT_TOP, Document};
use tokenweir_web_model::protocol::ExportFormat;

use crate::comparison::Baseline;
use crate::problems::in_page_terms;
use crate::run::Run;
use crate::session::Session;

const NOTHING: &str = "nothing has been replayed";

/// Writes every decision of a run, as `tokenweir replay --decisions` does.
pub(crate) fn decisions(
    run: Option<&Run>,
    format: ExportFormat,
    out: impl Write,
) -> Result<(), String> {
    let Run { config, options, source, .. } = run.ok_or(NOTHING)?;
    let format =
        if format == ExportFormat::Csv { DecisionFormat::Csv } else { DecisionFormat::JsonLines };
    let write = || {
        let mut writer = DecisionWriter::new(out, format).map_err(LogError::Write)?;
        let (policy, rows) = (&config.policy, &mut &source.table);
        let setup = options.setup(&[policy], Needs::new().optional("path"), rows)?;
        write_decisions(policy, &setup, rows, &mut writer)?;
        writer.finish().map(drop).map_err(LogError::Write)
    };
    write().map_err(|error| error.to_string())
}

impl Session {
    pub(crate) fn report(&mut self, format: ExportFormat) -> Result<String, String> {
        let document = self.document().ok_or(NOTHING)?;
        let mut document = document.map_err(|error| in_page_terms(&error.to_string()))?;
        let scenario = self.setting.scenario.changed();
        if !scenario.is_empty() {
            document = document.introduced_by(format!("Options: {}", scenario.join("; ")));
        }
        Ok(if format == ExportFormat::Html { document.to_html() } else { document.to_markdown() })
    }

    fn document(&mut self) -> Option<Result<Document, LogError>> {
        if self.setting.inspects {
            return Some(
                self.inspect_report()?.map(|it| tokenweir_report::inspect(it, DEFAULT_TOP)),
            );
        }
        let (policy, rows) = (&self.config.as_ref()?.policy, &mut &self.log.as_ref()?.table);
        let mut options = self.options();
        options.user_agents = true;
        Some(match self.baseline.as_ref().and_then(Baseline::policy) {
            Some(pinned) => diff_with(pinned, policy, &options, rows)
                .map(|report| tokenweir_report::diff(&report, DEFAULT_TOP)),
            None => replay_with(policy, &options, rows)
                .map(|report| tokenweir_report::replay(&report, policy, DEFAULT_TOP)),
        })
    }
}
