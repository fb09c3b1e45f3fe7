use std::io::{Read, Write};
use std::rc::Rc;

use tokenweir_analysis::{InspectReport, ReplayOptions, Selection, add_inspect_needs, add_needs};
use tokenweir_logs::{Needs, Table};
use tokenweir_nginx::{NginxConfig, is_nginx};
use tokenweir_web_model::log::LogOptions;
use tokenweir_web_model::protocol::{ExportFormat, Problem, Request, Response, Setting};

use crate::comparison::Baseline;
use crate::config::{self, Config};
use crate::counter::Lanes;
use crate::loading::Loading;
use crate::log::Log;
use crate::run::Run;
use crate::{explain, problems, report};

/// The last good config and log, and the last replay.
pub struct Session {
    extras: Option<Extras>,
    pub(crate) setting: Setting,
    pub(crate) config: Option<Rc<Config>>,
    pub(crate) baseline: Option<Baseline>,
    pub(crate) log: Option<Rc<Log>>,
    pub(crate) run: Option<Run>,
    /// What the log holds among some rows.
    pub(crate) inspected: Option<(Selection, InspectReport)>,
    /// Whether a report has been asked for, which names each client's user agent.
    has_reports: bool,
}

/// What most visits never need. Only the program that names it has its code.
#[derive(Clone, Copy)]
struct Extras {
    reader: config::Reader,
    analyse: fn(&mut Session, Request) -> Option<Response>,
    report: fn(&mut Session, ExportFormat) -> Result<String, String>,
}

impl Session {
    /// A session that does not read nginx configs or time zones, tune, inspect or write reports.
    pub fn light() -> Self {
        let (setting, config, baseline, log, run, inspected) = Default::default();
        Self { extras: None, setting, config, baseline, log, run, inspected, has_reports: false }
    }

    /// A session that does everything.
    pub fn full() -> Self {
        let analyse = |session: &mut Self, request| match request {
            Request::Tune(query) => session.tune(&query).map(Response::Tuned),
            Request::Apply(point) => session.apply(point).map(Response::Applied),
            _ => session.inspect().map(Response::Inspected),
        };
        let extras = Extras { reader: config::ANY_FORM, analyse, report: Self::report };
        Self { extras: Some(extras), ..Self::light() }
    }

    /// Checks a config and, if it is good, keeps it for the next replay.
    pub fn configure(&mut self, setting: Setting) -> Response {
        let pinned = setting.pinned.as_ref().map_or("", |(text, _)| text);
        let has_nginx = [&setting.config, pinned].iter().any(|text| is_nginx(text.as_bytes()));
        let reader = match self.extras {
            Some(extras) => extras.reader,
            None if setting.inspects || has_nginx => return Response::NeedsFullWorker,
            None => config::OWN_FORMS,
        };
        let (check, config) = config::check(reader, &setting.config, &setting.default_plan);
        let is_pin_new = setting.pinned != self.setting.pinned;
        let new_pin = (setting.pinned.as_ref().filter(|_| is_pin_new))
            .map(|(text, default_plan)| config::check(reader, text, default_plan));
        if config::lacks_zones(&check) || new_pin.iter().any(|it| config::lacks_zones(&it.0)) {
            return Response::NeedsFullWorker;
        }
        self.config = config.map(Rc::new).or(self.config.take());
        if is_pin_new {
            self.baseline = new_pin.map(Baseline::new);
        }
        self.setting = setting;
        Response::Configured(check)
    }

    /// Returns whether it has all that reading a log under `options` may take.
    pub fn can_read(&self, options: &LogOptions) -> bool {
        self.extras.is_some() || options.time_zone.is_empty()
    }

    /// Starts to read named files, in order, as one log.
    pub fn start_loading<'a, R: Read + 'a>(
        &self,
        options: &LogOptions,
        files: Vec<(String, R)>,
    ) -> Result<Loading<'a, R>, Problem> {
        Loading::new(options, &self.needs(), files)
    }

    /// Keeps a log that was read to its end for the next replay.
    pub fn finish_loading<'a, R: Read + 'a>(
        &mut self,
        loading: Loading<'a, R>,
    ) -> Result<(), Problem> {
        (self.log, self.inspected) = (Some(Rc::new(Log::new(loading.finish()?))), None);
        Ok(())
    }

    /// Decides the log under the config, unless the last replay has done just that.
    pub fn replay(&mut self) -> Response {
        let (Some(config), Some(log)) = (&self.config, &self.log) else { return Response::Nothing };
        if self.must_read_again() {
            return Response::ReadAgain;
        }
        let (options, lanes) = (self.options(), &self.setting.lanes);
        let mut run = match self.run.take() {
            Some(run) if run.is_of(log, config, &options, lanes) => run,
            old => {
                // The old run goes first, so that the two are never in memory together.
                let old = old.map(|run| (run.source, run.config, run.options, run.lanes_by));
                match Run::new(log.clone(), config.clone(), options, lanes.clone()) {
                    Ok(run) => run,
                    Err(error) => {
                        self.run = old.and_then(|it| Run::new(it.0, it.1, it.2, it.3).ok());
                        return Response::Replayed(Err(problems::of_log(
                            &error,
                            log.has_one_file(),
                        )));
                    }
                }
            }
        };
        (run.passes_pinned, run.listing) = (None, None);
        let mut summary = Box::new(run.summary());
        summary.comparison = self.baseline.as_mut().map(|baseline| baseline.compare(&mut run));
        self.run = Some(run);
        Response::Replayed(Ok(summary))
    }

    /// Answers a question about the log or the last replay.
    pub fn query(&mut self, request: Request) -> Response {
        let answer = match (request, &mut self.run) {
            (Request::Spread, Some(run)) => {
                run.spread.step(&run.log.table);
                Some(Response::Spread(run.spread.known()))
            }
            (Request::Timeline(query), Some(run)) => Some(Response::Timeline(run.timeline(query))),
            (Request::Levels(query), Some(run)) => run.levels(&query).map(Response::Levels),
            (Request::Rows(query), Some(run)) => Some(Response::Rows(run.rows(&query))),
            (Request::Explain(pick), Some(run)) => {
                explain::explain(run, &pick).map(Response::Explained)
            }
            (request @ (Request::Tune(_) | Request::Apply(_) | Request::Inspect), _) => {
                match self.extras {
                    None => Some(Response::NeedsFullWorker),
                    _ if request == Request::Inspect && self.must_read_again() => {
                        Some(Response::ReadAgain)
                    }
                    Some(extras) => (extras.analyse)(self, request),
                }
            }
            _ => None,
        };
        answer.unwrap_or(Response::Nothing)
    }

    /// Writes a file, as the command line would.
    pub fn export(&mut self, format: ExportFormat, mut out: impl Write) -> Response {
        if matches!(format, ExportFormat::Csv | ExportFormat::JsonLines) {
            return Response::Exported(report::decisions(self.run.as_ref(), format, out));
        }
        let Some(extras) = self.extras else { return Response::NeedsFullWorker };
        self.has_reports = true;
        if self.must_read_again() {
            return Response::ReadAgain;
        }
        let write = |text: String| out.write_all(text.as_bytes()).and_then(|()| out.flush());
        let written = (extras.report)(self, format).map(write);
        Response::Exported(written.and_then(|it| it.map_err(|error| error.to_string())))
    }

    /// Returns the scenario in the terms of the command line.
    pub(crate) fn options(&self) -> ReplayOptions {
        let given = |text: &str| Vec::from_iter((!text.is_empty()).then(|| text.to_owned()));
        let (scenario, mut options) = (&self.setting.scenario, ReplayOptions::default());
        (options.rows.only, options.rows.exclude) =
            (given(&scenario.only), given(&scenario.exclude));
        options.retry = given(&scenario.retry);
        options
    }

    fn must_read_again(&self) -> bool {
        self.log.as_ref().is_some_and(|log| !log.table.serves(&self.needs()))
    }

    fn needs(&self) -> Needs {
        let pinned = self.baseline.as_ref().and_then(Baseline::policy);
        let own = Vec::from_iter(self.config.iter().map(|config| &config.policy));
        let probes = own.iter().filter_map(|policy| NginxConfig::of(policy)?.probe());
        let names = probes.flat_map(|probe| probe.inputs()).map(|input| input.name);
        let names = names.chain(["path"]).chain(self.has_reports.then_some("userAgent"));
        let needs = names.fold(Needs::new(), Needs::optional);
        let needs = if self.setting.inspects { add_inspect_needs(needs) } else { needs };
        let needs = own.iter().copied().chain(pinned).fold(needs, add_needs);
        // An option that is at fault needs nothing, and the replay reports it.
        let options = Lanes::of(&self.setting.lanes).added_to(self.options());
        let setup = options.setup(&own, needs.clone(), &mut &Table::default());
        setup.map_or(needs, |setup| setup.needs)
    }
}
