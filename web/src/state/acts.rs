//! Whatever replaces a part of the user's work does so here, and can be undone.

use leptos::prelude::*;
use tokenweir_web_model::log::{Log, LogName, LogOptions, is_another_log};
use tokenweir_web_model::work::Work;

use super::App;

/// How many acts of one visit can be undone one by one.
const MAX_ACTS: usize = 30;

/// What replaced some work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Sample,
    Link,
    Log,
    Config,
    Draft,
    Tune,
    Pin,
    Unpin,
    Revert,
    Reset,
    Cancel,
    Restore,
    Undo,
}

impl Cause {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Sample => "opening a sample",
            Self::Link => "opening a link",
            Self::Log => "opening a log",
            Self::Config => "opening a config",
            Self::Draft => "taking the draft",
            Self::Tune => "tuning",
            Self::Pin => "pinning",
            Self::Unpin => "unpinning",
            Self::Revert => "reverting",
            Self::Reset => "resetting options",
            Self::Cancel => "cancelling",
            Self::Restore => "restoring",
            Self::Undo => "undoing",
        }
    }
}

struct Act {
    id: u32,
    cause: Cause,
    before: Work,
    after: Work,
}

/// This visit's, the newest last.
#[derive(Clone, Copy, Default)]
pub(super) struct Acts {
    list: RwSignal<Vec<Act>>,
    count: StoredValue<u32>,
}

impl App {
    /// Changes the work, says so, and offers the way back.
    pub(crate) fn replace_work(
        self,
        cause: Cause,
        message: String,
        change: impl FnOnce(Work) -> Work,
    ) {
        let before = untrack(|| self.work());
        let after = change(before.clone());
        let id = self.acts.count.get_value();
        self.acts.count.set_value(id + 1);
        // Of a run of clicks on a curve, only the config before the first is the user's own.
        let goes_on = |last: &Act| last.cause == Cause::Tune && last.after.has_same_inputs(&before);
        if cause != Cause::Tune || !self.acts.list.read_untracked().last().is_some_and(goes_on) {
            self.remember(before.clone(), cause);
        }
        self.set_work(after.clone());
        self.acts.list.update(|list| {
            list.drain(..list.len().saturating_sub(MAX_ACTS - 1));
            list.push(Act { id, cause, before, after });
        });
        self.toaster.offer_undo(message, move || self.undo(id));
    }

    /// Returns the latest act that has not been undone.
    pub(crate) fn last_act(self) -> Option<(u32, Cause)> {
        self.acts.list.read().last().map(|act| (act.id, act.cause))
    }

    /// Puts back what one act replaced, and nothing else.
    pub(crate) fn undo(self, id: u32) {
        let act = self.acts.list.write().extract_if(.., |act| act.id == id).next();
        let Some(Act { cause, before, after, .. }) = act else { return };
        let now = untrack(|| self.work());
        if cause != Cause::Tune || !now.has_same_inputs(&after) {
            self.remember(now.clone(), Cause::Undo);
        }
        let undone = now.clone().undone(&before, &after);
        let loses_edits = now.config != after.config && undone.config != now.config
            || now.log != after.log && undone.log != now.log;
        self.set_work(undone);
        self.toaster.tell(match loses_edits {
            true => "Undone. Your later edits to that text are under Earlier work.".into(),
            false => "Undone.".into(),
        });
    }

    /// Takes back the opening of the present log, if that was the last act to bring one.
    pub(super) fn give_up_opening(self) -> bool {
        let (acts, log) = (self.acts.list.read_untracked(), self.inputs.log.get_untracked());
        let last = acts.iter().rfind(|act| act.before.log != act.after.log);
        let opening = last.filter(|act| act.cause == Cause::Log && act.after.log == log);
        let Some((before, after)) = opening.map(|it| (it.before.clone(), it.after.clone())) else {
            return false;
        };
        drop(acts);
        let message = "Reading was cancelled.".into();
        self.replace_work(Cause::Cancel, message, |now| now.undone(&before, &after));
        true
    }

    /// Makes `log` the log. `change` comes first, in the same act.
    pub(crate) fn replace_log(
        self,
        log: Log,
        name: LogName,
        said: &str,
        change: impl FnOnce(Work) -> Work,
    ) {
        let now = untrack(|| self.work());
        let had_options = now.options != LogOptions::default();
        let called = if name.title.is_empty() { "the text in the editor" } else { &name.title };
        let mut message = format!("{said}The log is now {called}.");
        let work = change(now).with_log(log, name);
        if had_options && work.options == LogOptions::default() {
            message += " It is read afresh, without the last one's options.";
        }
        self.replace_work(Cause::Log, message, |_| work);
    }

    /// Takes what the user has made of the text in the log's editor.
    pub(crate) fn edit_log(self, text: String) {
        let (old, log) = untrack(|| (self.log_text(), self.inputs.log.get()));
        let (log, is_edited) = match log {
            _ if is_another_log(&old, &text) || log.file().is_some() && old.is_empty() => {
                return self.replace_log(Log::Text(text), LogName::default(), "", |work| work);
            }
            Log::Text(_) => (Log::Text(text), true),
            Log::File(mut file) => {
                let is_edited = self.files.previews.read_untracked().get(&file.key) != Some(&text);
                file.edited_start = is_edited.then_some(text);
                (Log::File(file), is_edited)
            }
        };
        self.inputs.log_name.update(|name| name.is_edited = is_edited && !name.title.is_empty());
        self.inputs.log.set(log);
    }
}
