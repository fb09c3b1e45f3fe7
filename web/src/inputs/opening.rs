//! Files that are picked or dropped, and pastes that are as large as files.

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use tokenweir_web_model::work::{Log, Work, as_edited};
use wasm_bindgen_futures::JsFuture;
use web_sys::{DragEvent, File, FileList};

use crate::browser::{message_of, text_blob};
use crate::state::App;

/// The largest file that opens in the editor. A text area takes too long to lay out a larger one.
const MAX_OPENED_BYTES: usize = 384 << 10;

/// The largest text that stays in an editor when it is typed or pasted there.
pub(super) const MAX_TYPED_BYTES: usize = 2 << 20;

pub(super) fn files_of(list: Option<FileList>) -> Vec<File> {
    list.map(|list| (0..list.length()).filter_map(|i| list.get(i)).collect()).unwrap_or_default()
}

pub(super) fn dropped_files(event: &DragEvent) -> Vec<File> {
    files_of(event.data_transfer().and_then(|data| data.files()))
}

/// Makes `files` the log. One small text goes into the editor, and anything else to the worker.
pub(super) fn open_logs(app: App, files: Vec<File>) {
    spawn_local(async move {
        match files.as_slice() {
            [] => {}
            [file] if let Some(text) = small_text(file, MAX_OPENED_BYTES).await => {
                app.replace_log(format!("The log is now {}.", file.name()), Log::Text(text));
            }
            _ => app
                .replace_log_with_files(files.into_iter().map(|f| (f.name(), f.into())).collect()),
        }
    });
}

pub(super) fn open_pasted(app: App, text: &str) {
    match text_blob(text) {
        Ok(blob) => app.replace_log_with_files(vec![("the pasted text".into(), blob)]),
        Err(error) => app.toaster.warn(format!("It cannot be pasted: {}", message_of(&error))),
    }
}

pub(super) fn open_config(app: App, file: File) {
    spawn_local(async move {
        let name = file.name();
        match small_text(&file, MAX_TYPED_BYTES).await {
            Some(config) => app.replace_work(format!("The config is now {name}."), |work| Work { config, ..work }),
            None => app.toaster.warn(format!(
                "{name} is not UTF-8 text of up to {} MiB. A log is dropped anywhere but on the config.",
                MAX_TYPED_BYTES >> 20
            )),
        }
    });
}

/// Returns a file's text, if an editor can hold it with its meaning unchanged.
async fn small_text(file: &File, max_bytes: usize) -> Option<String> {
    if file.size() > max_bytes as f64 {
        return None;
    }
    let bytes = js_sys::Uint8Array::new(&JsFuture::from(file.array_buffer()).await.ok()?);
    let text = String::from_utf8(bytes.to_vec()).ok()?;
    let has_lone_return = text.matches('\r').count() > text.matches("\r\n").count();
    (!has_lone_return).then(|| as_edited(&text))
}

/// Takes a log that is dropped anywhere on the page, and says so while one is held over it.
#[component]
pub(crate) fn DropZone() -> impl IntoView {
    let app = App::get();
    let hovering = RwSignal::new(false);
    window_event_listener(ev::dragover, move |event| {
        if event.data_transfer().is_some_and(|data| data.types().includes(&"Files".into(), 0)) {
            event.prevent_default();
            hovering.set(true);
        }
    });
    window_event_listener(ev::dragleave, move |event| {
        hovering.set(event.related_target().is_some() && hovering.get())
    });
    window_event_listener(ev::drop, move |event| {
        hovering.set(false);
        let files = dropped_files(&event);
        if !files.is_empty() && !event.default_prevented() {
            event.prevent_default();
            open_logs(app, files);
        }
    });
    view! {
        <Show when=move || hovering.get()>
            <div class="drop-zone">
                <p>"Drop a log anywhere, or a config on its editor"</p>
            </div>
        </Show>
    }
    .into_any()
}
