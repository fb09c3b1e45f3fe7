//! Telling the worker of each change to the inputs, and taking in its answers.

use leptos::prelude::*;
use leptos::task::spawn_local;
use tokenweir_web_model::protocol::{ExportFormat, Pick, Problem, Progress, Request, Response};
use tokenweir_web_model::work::{Log, Part};
use web_sys::Blob;

use super::App;
use super::connection::Reading;
use crate::browser::{download, message_of, text_blob};

impl App {
    pub(super) fn keep_worker_in_step(self) {
        Effect::new(move || {
            self.connection.started.track();
            self.ask(Request::Configure {
                text: self.inputs.config.get(),
                default_plan: self.inputs.default_plan.get(),
                pinned: self.inputs.pinned.get(),
            });
        });
        Effect::new(move || {
            self.connection.started.track();
            self.open_log();
        });
        self.keep_asking(move || {
            self.viewing.row.get().map(|row| Request::Explain(Pick::Row(row)))
        });
    }

    /// Returns the text for the log's editor: the log itself, or the first lines of its file.
    pub(crate) fn log_text(self) -> String {
        match &*self.inputs.log.read() {
            Log::Text(text) => text.clone(),
            Log::File(file) => {
                self.files.previews.read().get(&file.key).cloned().unwrap_or_default()
            }
        }
    }

    /// Stops reading a file, and goes back to the log that the results are of.
    pub(crate) fn cancel_reading(self) {
        let message = String::from("Reading was cancelled.");
        match self.connection.opened.get_value() {
            Some((log, options)) => {
                self.inputs.log.set(log);
                self.inputs.options.set(options);
                self.toaster.tell(message);
            }
            // After a reload there is none, and the file is the user's saved work.
            None => self.replace_log(message, Log::default()),
        }
    }

    fn wanted(self) -> Reading {
        (self.inputs.log.get(), self.inputs.options.get())
    }

    fn open_log(self) {
        let wanted = self.wanted();
        self.interrupt_reading();
        self.results.progress.set(None);
        if wanted.0.is_file() && self.connection.opened.read_value().as_ref() == Some(&wanted) {
            self.results.log_error.set(None);
        } else {
            self.read(wanted);
        }
    }

    fn read(self, reading: Reading) {
        let send = move |blob: Blob, parts, reading: Reading| {
            let options = reading.1.clone();
            self.ask_with(Request::Open { options, parts }, Some((blob, reading)));
        };
        match reading.0.clone() {
            Log::Text(text) => match text_blob(&text) {
                Ok(blob) => {
                    send(blob, vec![Part { name: "log".into(), size: text.len() as f64 }], reading)
                }
                Err(error) => self.results.log_error.set(Some(Problem::error(message_of(&error)))),
            },
            Log::File(file) => spawn_local(async move {
                let blob = self.files.blob(&file).await;
                match blob {
                    _ if untrack(|| self.wanted()) != reading => {}
                    Ok(blob) => {
                        self.results.log_error.set(None);
                        self.results.progress.set(Some(Progress::default()));
                        send(blob, file.parts, reading);
                    }
                    Err(_) => {
                        let cause =
                            format!("this browser did not keep {}: open it again", file.name());
                        self.results.log_error.set(Some(Problem::error(cause)));
                        self.results.busy.set(false);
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
            (Response::Configured(check), Request::Configure { text, .. }, _) => {
                results.config_problems.set(check.problems);
                if let Some(amounts) = check.amounts {
                    results.plans.set(check.plans);
                    self.inputs.found_amounts(&text, amounts);
                    self.ask(Request::Replay);
                }
            }
            (Response::Preview(text), _, Some((Log::File(file), _))) => {
                self.files.previews.write().insert(file.key, text);
            }
            (Response::Progress(progress), ..) if results.progress.read().is_some() => {
                results.progress.set(Some(progress));
            }
            (Response::Opened(opened), _, Some(reading)) => self.opened(opened, reading),
            (Response::ReadAgain, ..) => self.read_again(),
            (Response::Replayed(Ok(summary)), ..) => {
                results.replay_error.set(None);
                results.summary.set(Some(summary));
                if let Some((Log::File(file), _)) = &*self.connection.opened.read_value() {
                    self.keep_file(file.clone());
                }
            }
            (Response::Replayed(Err(problem)), ..) => results.replay_error.set(Some(problem)),
            (Response::Timeline(timeline), ..) => results.timeline.set(Some(timeline)),
            (Response::Levels(levels), ..) => results.levels.set(Some(levels)),
            (Response::Rows(rows), ..) => results.rows.set(rows),
            (Response::Explained(explanation), Request::Explain(pick), _) => {
                if !matches!(pick, Pick::Row(_)) {
                    self.viewing.choose_row(&explanation.row);
                }
                results.explanation.set(Some(explanation));
            }
            (Response::Nothing, Request::Explain(Pick::Row(_)), _) => results.explanation.set(None),
            (Response::Tuned(curves), ..) => results.curves.set(Some(curves)),
            (Response::Exported(format), ..) => self.save_export(format, file),
            _ => {}
        }
    }

    fn opened(self, opened: Result<(), Problem>, reading: Reading) {
        let is_wanted = reading == self.wanted();
        if is_wanted {
            self.results.progress.set(None);
            self.results.log_error.set(opened.as_ref().err().cloned());
        }
        if opened.is_ok() {
            self.connection.opened.set_value(Some(reading));
            self.ask(Request::Replay);
            // It ended before it could be interrupted, and took the place of the file that is wanted.
            if !is_wanted
                && self.inputs.log.read().is_file()
                && self.results.progress.read().is_none()
            {
                self.open_log();
            }
        }
    }

    /// Reads the log once more, for attributes that the config has begun to use.
    fn read_again(self) {
        if self.results.progress.read().is_none() && self.results.log_error.read().is_none() {
            self.connection.opened.set_value(None);
            self.open_log();
        }
    }

    fn save_export(self, format: ExportFormat, file: Option<Blob>) {
        let name = match format {
            ExportFormat::Csv => "decisions.csv",
            ExportFormat::JsonLines => "decisions.jsonl",
        };
        if file.is_none_or(|file| download(&file, name).is_err()) {
            self.toaster
                .warn(format!("{name} could not be written. Use `tokenweir replay --decisions`."));
        }
    }
}
