//! Telling the worker of each change to the inputs, and taking in its answers.

use leptos::prelude::*;
use leptos::task::spawn_local;
use tokenweir_web_model::log::{Log, Part};
use tokenweir_web_model::protocol::{
    ExportFormat, Pick, Problem, Progress, Request, Response, Setting, Spread,
};
use tokenweir_web_model::work::{Tab, Work};
use web_sys::Blob;

use super::connection::Reading;
use super::{App, Cause};
use crate::browser::{download, message_of, text_blob};

impl App {
    pub(super) fn keep_worker_in_step(self) {
        let setting = Memo::new(move |_| self.setting());
        let wanted = Memo::new(move |_| self.wanted());
        // One effect, since a log is read for the attributes of the setting that comes before it.
        Effect::new(move |last: Option<(Setting, Reading)>| {
            self.connection.started.track();
            let last = last.filter(|_| self.connection.is_told());
            let now = (setting.get(), wanted.get());
            if last.as_ref().is_none_or(|last| last.0 != now.0) {
                self.ask(Request::Configure(now.0.clone()));
            }
            if last.is_none_or(|last| last.1 != now.1) {
                untrack(|| self.open_log());
            }
            now
        });
        self.keep_asking(move || {
            self.viewing.row.get().map(|row| Request::Explain(Pick::Row(row)))
        });
    }

    fn setting(self) -> Setting {
        let inputs = self.inputs;
        Setting {
            config: inputs.config.get(),
            default_plan: inputs.default_plan.get(),
            pinned: inputs.pinned.get().map(|config| (config, inputs.pinned_plan.get())),
            scenario: inputs.scenario.get(),
            lanes: self.viewing.lanes.get(),
            inspects: self.viewing.inspects.get(),
            is_own_config: inputs.has_own_config(),
        }
    }

    /// Returns the text for the log's editor: the log itself, or the first lines of its file.
    pub(crate) fn log_text(self) -> String {
        match &*self.inputs.log.read() {
            Log::Text(text) => text.clone(),
            Log::File(file) => {
                let preview = || self.files.previews.read().get(&file.key).cloned();
                file.edited_start.clone().or_else(preview).unwrap_or_default()
            }
        }
    }

    /// Stops reading a file. One that was just opened makes way for the log before it, and any other stays.
    pub(crate) fn cancel_reading(self) {
        let opened = self.connection.opened.get_value();
        let was_read = opened.is_some_and(|it| it.log == *self.inputs.log.read_untracked());
        self.interrupt_reading();
        self.results.progress.set(None);
        self.connection.export.set_value(None);
        if was_read || !self.give_up_opening() {
            self.results.is_cancelled.set(true);
        }
    }

    /// Asks for a file, which is then offered to the user.
    pub(crate) fn export(self, format: ExportFormat) {
        self.connection.export.set_value(Some(format));
        self.ask(Request::Export(format));
    }

    /// Offers a file under a name that says what it is of.
    pub(crate) fn offer_file(self, file: Option<&Blob>, ending: &str) {
        let (subject, is_stale) = untrack(|| (self.results.subject.get(), self.is_stale()));
        let log = subject.map(|(name, _)| name.stem() + "-").unwrap_or_default();
        let name = format!("{}{log}{ending}", if is_stale { "stale-" } else { "" });
        if file.is_none_or(|file| download(file, &name).is_err()) {
            self.toaster.warn(format!("The browser has no room for {name}."));
        } else if is_stale {
            self.toaster.warn(format!(
                "{name} has the last good result, and not that of the texts as they are now."
            ));
        }
    }

    /// Returns whether what is on screen was made from other texts than those in the editors.
    pub(crate) fn is_stale(self) -> bool {
        if self.viewing.inspects.get() {
            self.results.is_log_stale()
        } else {
            self.results.is_stale()
        }
    }

    fn wanted(self) -> Reading {
        let inputs = self.inputs;
        Reading {
            log: inputs.log.get(),
            name: inputs.log_name.get(),
            options: inputs.options.get(),
        }
    }

    fn open_log(self) {
        let wanted = self.wanted();
        if wanted.log.file().is_some()
            && self.connection.opened.read_value().as_ref() == Some(&wanted)
        {
            self.interrupt_reading();
            self.results.progress.set(None);
            self.results.log_error.set(None);
            self.results.is_cancelled.set(false);
            self.ask(Request::Replay);
        } else {
            self.read_log();
        }
    }

    /// Has the worker read the log, even if it holds it.
    pub(crate) fn read_log(self) {
        let reading = self.wanted();
        self.interrupt_reading();
        self.results.is_cancelled.set(false);
        self.results.progress.set(reading.log.file().map(|_| Progress::default()));
        let send = move |blob: Blob, parts, edited_start, reading: Reading| {
            let options = reading.options.clone();
            self.ask_with(Request::Open { options, parts, edited_start }, Some((blob, reading)));
        };
        let fail = move |cause| {
            self.results.log_error.set(Some(Problem::error(cause)));
            self.results.progress.set(None);
        };
        match reading.log.clone() {
            Log::Text(text) => match text_blob(&text) {
                Ok(blob) => {
                    let part = Part { name: reading.name.to_string(), size: text.len() as f64 };
                    send(blob, vec![part], None, reading);
                }
                Err(error) => fail(message_of(&error)),
            },
            Log::File(mut file) => spawn_local(async move {
                let blob = self.files.blob(&file).await;
                match blob {
                    _ if untrack(|| {
                        self.wanted() != reading || self.results.is_cancelled.get()
                    }) => {}
                    Ok(blob) => {
                        self.results.log_error.set(None);
                        file.parts[0].name += if reading.name.is_edited { ", edited" } else { "" };
                        send(blob, file.parts, file.edited_start, reading);
                    }
                    Err(_) => {
                        fail(format!("this browser did not keep {}: open it again", file.name()))
                    }
                }
            }),
        }
    }

    /// Takes in the `response` to `request`. `reading` is the log that an `Open` was for.
    pub(super) fn take(
        self,
        response: Response,
        request: Request,
        reading: Option<Reading>,
        file: Option<Blob>,
    ) {
        let results = self.results;
        match (response, request, reading) {
            (Response::Configured(check), Request::Configure(setting), _) => {
                results.config_problems.set(check.problems);
                if let Some(amounts) = check.amounts {
                    results.plans.set(check.plans);
                    results.attributes.set([check.reads, check.gives]);
                    self.inputs.found_amounts(&setting.config, amounts);
                    self.ask(Request::Replay);
                }
                results.taken.notify();
            }
            (Response::Preview(preview), _, Some(Reading { log, .. })) => {
                if let Some(file) = log.file().filter(|file| file.edited_start.is_none()) {
                    self.files.previews.write().insert(file.key.clone(), preview.text.clone());
                }
                results.preview.set(preview);
            }
            (Response::Progress(progress), ..) if results.progress.read().is_some() => {
                results.progress.set(Some(progress));
            }
            (Response::Opened(opened), _, Some(reading)) => self.opened(opened, reading),
            (Response::ReadAgain, ..) => self.read_again(),
            (Response::Replayed(Ok(summary)), ..) => {
                results.replay_error.set(None);
                self.take_spread(summary.spread);
                results.summary.set(Some(*summary));
                self.result_is_in();
            }
            (Response::Replayed(Err(problem)), ..) => results.replay_error.set(Some(problem)),
            (Response::Spread(spread), ..) => self.take_spread(spread),
            (Response::Timeline(timeline), ..) => results.timeline.set(Some(timeline)),
            (Response::Levels(levels), ..) => results.levels.set(Some(levels)),
            (Response::Nothing, Request::Levels(_), _) => results.levels.set(None),
            (Response::Rows(rows), ..) => results.rows.set(rows),
            (Response::Explained(explanation), Request::Explain(pick), _) => {
                if matches!(pick, Pick::Near { .. } | Pick::FirstDenial(_)) {
                    self.viewing.filter.write().let_through(&explanation.row);
                    self.viewing.tab.set(Tab::Decisions);
                }
                if !matches!(pick, Pick::Row(_)) {
                    self.viewing.choose_row(&explanation.row);
                }
                results.explanation.set(Some(explanation));
            }
            (Response::Nothing, Request::Explain(Pick::Row(_)), _) => results.explanation.set(None),
            (Response::Tuned(tuning), ..) => results.tuning.set(Some(tuning)),
            (Response::Applied(applied), ..) => self.applied(applied),
            (Response::Inspected(inspection), ..) => {
                results.inspection.set(Some(inspection));
                self.result_is_in();
            }
            (Response::Exported(written), Request::Export(format), _) => {
                self.connection.export.set_value(None);
                match written {
                    Ok(()) => self.offer_file(file.as_ref(), format.file_name()),
                    Err(cause) => self.toaster.warn(format!("It cannot be exported: {cause}.")),
                }
            }
            _ => {}
        }
    }

    fn take_spread(self, spread: Spread) {
        self.results.spread.maybe_update(|was| std::mem::replace(was, spread) != spread);
        if spread == Spread::Pending {
            self.ask(Request::Spread);
        }
    }

    fn opened(self, opened: Result<(), Problem>, reading: Reading) {
        let is_wanted = reading == self.wanted();
        if is_wanted {
            self.results.log_error.set(opened.as_ref().err().cloned());
            self.results.progress.set(None);
            self.results.is_cancelled.set(false);
        }
        if opened.is_ok() {
            self.connection.opened.set_value(Some(reading));
            self.results.inspection.set(None);
            self.results.taken.notify();
            self.ask(Request::Replay);
            self.connection.export.get_value().into_iter().for_each(|format| self.export(format));
            // It ended before it could be interrupted, and took the place of the file that is wanted.
            if !is_wanted
                && self.inputs.log.read().file().is_some()
                && self.results.progress.read().is_none()
            {
                self.read_log();
            }
        }
    }

    /// Notes which log a result is of.
    fn result_is_in(self) {
        let Some(opened) = self.connection.opened.get_value() else { return };
        if opened == self.wanted() {
            self.results.is_cancelled.set(false);
        }
        self.results.subject.set(Some((opened.name, opened.options)));
        if let Log::File(file) = opened.log {
            self.keep_file(file);
        }
    }

    /// Reads the log once more, for attributes that are needed now.
    fn read_again(self) {
        if self.results.progress.read().is_none() && self.results.log_error.read().is_none() {
            self.read_log();
        }
    }

    fn applied(self, applied: Result<[String; 2], String>) {
        match applied {
            Ok([before, config]) if before == *self.inputs.config.read() => {
                let message = "The config has the tuned limit.".into();
                self.replace_work(Cause::Tune, message, |work| Work { config, ..work });
            }
            Ok(_) => self.toaster.tell("Mend the config's errors first.".into()),
            Err(cause) => self.toaster.tell(cause),
        }
    }
}
