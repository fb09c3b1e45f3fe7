//! Saving the user's work, and replacing it only with a way back.

use std::time::Duration;

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use tokenweir_web_model::link::Link;
use tokenweir_web_model::samples::SAMPLES;
use tokenweir_web_model::stored::{Earlier, History};
use tokenweir_web_model::work::{Log, LogFile, Work};
use wasm_bindgen::JsValue;
use web_sys::Blob;

use super::storage::{self, NotSaved};
use super::{App, files};
use crate::browser::message_of;

/// How long after a change the work is saved.
const SAVE_DELAY: Duration = Duration::from_millis(300);

/// The replaced work, which lasts the visit even where it cannot be saved.
#[derive(Clone, Copy)]
pub(super) struct Keeper {
    history: RwSignal<History>,
    /// Why the last attempt to save failed. The user is told once.
    fault: StoredValue<Option<NotSaved>>,
    /// The work that this tab last read from storage or wrote to it.
    stored: StoredValue<Option<Work>>,
    /// The key of the file that was last copied to storage.
    kept_file: StoredValue<Option<String>>,
}

impl Keeper {
    pub(super) fn new() -> Self {
        Self {
            history: RwSignal::default(),
            fault: StoredValue::default(),
            stored: StoredValue::default(),
            kept_file: StoredValue::default(),
        }
    }
}

impl App {
    /// Opens the saved work and any link, and from then on saves each change.
    pub(super) fn restore_and_keep(self) {
        let saved = storage::load(storage::WORK).unwrap_or_else(|error| {
            self.toaster.warn(format!("{error} It was set aside, and a sample is shown."));
            None
        });
        self.keeper.stored.set_value(saved.clone());
        self.set_work(saved.unwrap_or_else(|| SAMPLES[0].work()));
        self.load_history();
        self.open_link();
        window_event_listener(ev::hashchange, move |_| self.open_link());

        let timer = StoredValue::new(None::<TimeoutHandle>);
        let save = move || {
            if let Some(pending) = timer.write_value().take() {
                pending.clear();
            }
            self.save();
        };
        Effect::new(move || {
            self.inputs.track();
            self.viewing.view();
            if timer.read_value().is_none() {
                timer.set_value(set_timeout_with_handle(save, SAVE_DELAY).ok());
            }
        });
        window_event_listener(ev::pagehide, move |_| {
            if timer.read_value().is_some() {
                save();
            }
        });
    }

    /// Returns the work that was replaced, the newest first.
    pub(crate) fn earlier(self) -> Vec<Earlier> {
        self.keeper.history.read().entries().to_vec()
    }

    /// Changes the work wholesale, says so, and offers the way back.
    pub(crate) fn replace_work(self, message: String, change: impl FnOnce(Work) -> Work) {
        let before = untrack(|| self.work());
        self.remember(before.clone());
        self.set_work(change(before.clone()));
        self.toaster.offer_undo(message, move || {
            self.remember(untrack(|| self.work()));
            self.set_work(before.clone());
        });
    }

    /// Makes `log` the log, and keeps the config.
    pub(crate) fn replace_log(self, message: String, log: Log) {
        self.replace_work(message, |mut work| {
            work.view.row = None;
            work.view.filter = Default::default();
            Work { log, ..work }
        });
    }

    /// Makes these blobs the log, without bringing their text into the page.
    pub(crate) fn replace_log_with_files(self, files: Vec<(String, Blob)>) {
        match self.files.add(files) {
            Ok(file) => {
                self.replace_log(format!("The log is now {}.", file.name()), Log::File(file))
            }
            Err(error) => self.toaster.warn(format!("It cannot be read: {}", message_of(&error))),
        }
    }

    /// Copies a file that was read well to storage, and drops the copies that no work refers to.
    pub(super) fn keep_file(self, file: LogFile) {
        if self.keeper.kept_file.write_value().replace(file.key.clone()).as_ref() == Some(&file.key)
        {
            return;
        }
        let earlier = untrack(|| self.earlier());
        let files = earlier.iter().filter_map(|earlier| earlier.work.file()).chain([&file]);
        let keys: Vec<_> = files.map(|file| file.key.clone()).collect();
        spawn_local(async move {
            // A failure here shows again, and is reported, in the next step.
            _ = files::forget_all_but(&keys).await;
            if self.files.keep(&file).await != Ok(true) {
                let name = file.name();
                self.toaster.warn(format!(
                    "There is no room to keep {name}. Open it again after a reload."
                ));
            }
        });
    }

    fn open_link(self) {
        let hash = window().location().hash().unwrap_or_default();
        let Some(fragment) = hash.strip_prefix('#') else { return };
        match Link::decode(fragment) {
            Ok(link) => {
                let message = match link.has_log() {
                    true => "Opened the shared link.",
                    false => {
                        "Opened the shared link. It has no log, so the one that was here stays."
                    }
                };
                self.replace_work(message.into(), |work| link.into_work(work.log));
            }
            Err(error) => self.toaster.warn(format!("{error} Your own work is untouched.")),
        }
        // Left in the address, the link would replace the user's edits at the next reload.
        if let (Ok(history), Ok(path)) = (window().history(), window().location().pathname()) {
            _ = history.replace_state_with_url(&JsValue::NULL, "", Some(&path));
        }
    }

    fn load_history(self) {
        match storage::load(storage::HISTORY) {
            Ok(Some(history)) => self.keeper.history.set(history),
            Ok(None) => {}
            Err(error) => self.toaster.warn(format!("{error} The earlier work was set aside.")),
        }
    }

    fn remember(self, work: Work) {
        // Another tab may have added to it, but storage that fails knows less than this tab does.
        if self.keeper.fault.read_value().is_none() {
            self.load_history();
        }
        self.keeper.history.write().keep(work, js_sys::Date::now());
        let mut history = self.keeper.history.get_untracked();
        let mut saved = storage::save(storage::HISTORY, &history);
        while saved == Err(NotSaved::Full) && history.shrink() {
            saved = storage::save(storage::HISTORY, &history);
        }
        self.report(saved);
    }

    fn save(self) {
        self.remember_other_tab();
        let work = untrack(|| self.work());
        let saved = storage::save(storage::WORK, &work);
        if saved.is_ok() {
            self.keeper.stored.set_value(Some(work));
        }
        self.report(saved);
    }

    /// All tabs save to one place, so what another has left there goes to the earlier work first.
    fn remember_other_tab(self) {
        let Ok(Some(found)) = storage::load::<Work>(storage::WORK) else { return };
        let is_own =
            self.keeper.stored.read_value().as_ref().is_some_and(|own| own.has_same_inputs(&found));
        if !is_own {
            self.remember(found);
        }
    }

    fn report(self, saved: Result<(), NotSaved>) {
        let fault = saved.err();
        let earlier_fault = std::mem::replace(&mut *self.keeper.fault.write_value(), fault);
        let cause = match fault {
            _ if fault == earlier_fault => return,
            None => return,
            Some(NotSaved::Disabled) => "disabled",
            Some(NotSaved::Full) => "full",
        };
        self.toaster.warn(format!(
            "This browser's storage is {cause}, so your work will not survive a reload. \
             Share a link to keep it."
        ));
    }
}
