//! Saving the user's work, and the work that it replaced.

use std::time::Duration;

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use tokenweir_web_model::history::{Earlier, History};
use tokenweir_web_model::link::Link;
use tokenweir_web_model::log::{Log, LogFile};
use tokenweir_web_model::samples::SAMPLES;
use tokenweir_web_model::work::Work;
use wasm_bindgen::JsValue;

use super::storage::{self, NotSaved};
use super::{App, Cause, files, is_launched, tabs};

/// How long after a change the work is saved.
const SAVE_DELAY: Duration = Duration::from_millis(300);

/// How many files of work that is not on screen stay in storage.
const MAX_KEPT_FILES: usize = 10;

/// Work that is not on screen.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) earlier: Earlier,
    pub(crate) whereabouts: Whereabouts,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Whereabouts {
    History,
    OtherTab,
    /// Storage has no room for it, so it lasts only this visit.
    Unsaved,
}

#[derive(Clone, Copy)]
pub(super) struct Keeper {
    key: StoredValue<String>,
    unsaved: StoredValue<History>,
    /// Whether there is any work that is not on screen.
    has_entries: RwSignal<bool>,
    /// Why the last attempt to save failed. The user is told once.
    fault: StoredValue<Option<NotSaved>>,
    /// The key of the file that was last copied to storage.
    kept_file: StoredValue<Option<String>>,
}

impl Keeper {
    pub(super) fn new() -> Self {
        let (unsaved, has_entries, fault, kept_file) = Default::default();
        Self { key: StoredValue::new(tabs::own_key()), unsaved, has_entries, fault, kept_file }
    }
}

impl App {
    /// Opens the saved work and any link, and from then on saves each change.
    pub(super) fn restore_and_keep(self) {
        self.restore();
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
        window_event_listener(ev::storage, move |event| {
            if event.key().is_some_and(|key| key == *self.keeper.key.read_value()) {
                // A tab that was duplicated from this one has its key, and may keep it.
                if event.new_value().is_some() {
                    self.keeper.key.set_value(tabs::new_key());
                }
                save();
            } else if event.new_value().is_some() && !self.keeper.has_entries.get_untracked() {
                self.look_for_entries();
            }
        });
    }

    /// A tab has its own work after a reload, and a new tab begins with the newest of any.
    fn restore(self) {
        let warn = |error| self.toaster.warn(format!("{error} It was set aside."));
        let (key, tabs) = (self.keeper.key.get_value(), tabs::all(warn));
        let saved =
            tabs.into_iter().min_by_key(|(other, _)| *other != key).map(|(_, tab)| tab.work);
        let shared: Option<Work> = storage::load(tabs::SHARED_KEY).map_err(warn).ok().flatten();
        let (work, shared) = match saved {
            // No file was kept, and the command has its own to give again.
            _ if is_launched() => {
                let work = saved.unwrap_or_default();
                let log = if work.log.file().is_some() { Log::default() } else { work.log };
                (Work { log, ..work }, None)
            }
            Some(saved) if shared.is_none() || !saved.is_sample() => (saved, shared),
            _ => (shared.unwrap_or_else(|| SAMPLES[0].work()), None),
        };
        self.set_work(work);
        // It goes first, since storage may not have room for it twice.
        storage::remove(tabs::SHARED_KEY);
        shared.into_iter().for_each(|work| self.remember(work, Cause::Restore));
        self.save();
        tabs::tidy(&key);
        self.look_for_entries();
    }

    /// Returns whether there is work that is not on screen.
    pub(crate) fn has_entries(self) -> bool {
        self.keeper.has_entries.get()
    }

    /// Returns that work, the newest first.
    pub(crate) fn entries(self) -> Vec<Entry> {
        let (present, key) = (untrack(|| self.work()), self.keeper.key.get_value());
        let others = tabs::all(drop).into_iter().filter(|(other, tab)| {
            *other != key && !tab.work.is_sample() && !tab.work.has_same_inputs(&present)
        });
        let lists = [
            (self.history().entries().to_vec(), Whereabouts::History),
            (others.map(|(_, tab)| tab).collect(), Whereabouts::OtherTab),
            (self.keeper.unsaved.read_value().entries().to_vec(), Whereabouts::Unsaved),
        ];
        let mut entries = Vec::new();
        for (list, whereabouts) in lists {
            entries.extend(list.into_iter().map(|earlier| Entry { earlier, whereabouts }));
        }
        entries.sort_unstable_by(|a, b| b.earlier.replaced_at.total_cmp(&a.earlier.replaced_at));
        entries
    }

    fn look_for_entries(self) {
        self.keeper.has_entries.set(!self.entries().is_empty());
    }

    /// Copies a file that was read well to storage, and drops the copies that no work refers to.
    pub(super) fn keep_file(self, file: LogFile) {
        if is_launched() {
            return;
        }
        if self.keeper.kept_file.write_value().replace(file.key.clone()).as_ref() == Some(&file.key)
        {
            return;
        }
        // Another tab keeps only the files of work that it finds in storage.
        self.save();
        let key_of = |earlier: &Earlier| Some(earlier.work.log.file()?.key.clone());
        let mut keys = Vec::from_iter(tabs::all(drop).iter().filter_map(|(_, tab)| key_of(tab)));
        keys.extend(self.history().entries().iter().filter_map(key_of).take(MAX_KEPT_FILES));
        keys.push(file.key.clone());
        spawn_local(async move {
            // A failure here shows again, and is reported, in the next step.
            _ = files::forget_all_but(&keys).await;
            if self.files.keep(&file).await != Ok(true) {
                let cause = match window().is_secure_context() {
                    true => "There is no room to keep",
                    false => "Without HTTPS, a browser does not let the page keep",
                };
                let name = file.name();
                self.toaster.warn(format!("{cause} {name}. Open it again after a reload."));
            }
        });
    }

    fn open_link(self) {
        let hash = window().location().hash().unwrap_or_default();
        let Some(fragment) = hash.strip_prefix('#') else { return };
        match Link::decode(fragment) {
            Ok(link) => {
                let about_log = match (link.has_log(), untrack(|| self.work()).has_own_log()) {
                    (true, _) => "",
                    (false, true) => " It has no log, so yours stays.",
                    (false, false) => " It has no log, so open one of yours.",
                };
                let message = format!("Opened the shared link.{about_log}");
                self.replace_work(Cause::Link, message, |work| link.into_work(work));
            }
            Err(error) => self.toaster.warn(format!("{error} Your own work is untouched.")),
        }
        // Left in the address, the link would replace the user's edits at the next reload.
        if let (Ok(history), Ok(path)) = (window().history(), window().location().pathname()) {
            _ = history.replace_state_with_url(&JsValue::NULL, "", Some(&path));
        }
    }

    /// It is read each time, since all tabs add to it.
    fn history(self) -> History {
        let warn = |error| self.toaster.warn(format!("{error} The earlier work was set aside."));
        storage::load(storage::HISTORY).map_err(warn).ok().flatten().unwrap_or_default()
    }

    pub(super) fn remember(self, work: Work, cause: Cause) {
        if work.is_sample() {
            return;
        }
        let entry =
            Earlier { replaced_at: js_sys::Date::now(), replaced_by: cause.words().into(), work };
        let mut history = self.history();
        history.keep(entry.clone());
        let saved = self
            .save_in_place_of_history(history, |history| storage::save(storage::HISTORY, history));
        if saved.is_err() {
            self.keeper.unsaved.write_value().keep(entry);
        }
        self.keeper.has_entries.set(true);
        self.report(saved);
    }

    fn save(self) {
        let (key, work) = (self.keeper.key.get_value(), untrack(|| self.work()));
        let own = Earlier { replaced_at: js_sys::Date::now(), replaced_by: String::new(), work };
        let saved = match storage::save(&key, &own) {
            Err(NotSaved::Full) => self.save_in_place_of_history(self.history(), |history| {
                storage::save(storage::HISTORY, history).and_then(|()| storage::save(&key, &own))
            }),
            saved => saved,
        };
        self.report(saved);
    }

    /// Tries `save` with ever less of the history. If none is little enough, storage stays as it was.
    fn save_in_place_of_history(
        self,
        mut history: History,
        save: impl Fn(&History) -> Result<(), NotSaved>,
    ) -> Result<(), NotSaved> {
        let (stored, mut dropped) = (self.history(), Vec::new());
        let mut saved = save(&history);
        while saved == Err(NotSaved::Full) && history.entries().len() > 1 {
            dropped.extend(history.shrink());
            saved = save(&history);
        }
        if saved.is_err() {
            _ = storage::save(storage::HISTORY, &stored);
        } else if !dropped.is_empty() {
            dropped.into_iter().for_each(|entry| self.keeper.unsaved.write_value().keep(entry));
            self.toaster.warn(
                "This browser's storage is full, so the oldest earlier work will not survive a reload.".into(),
            );
        }
        saved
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
            "This browser's storage is {cause}, so some of your work will not survive a reload. \
             Share a link to keep it."
        ));
    }
}
