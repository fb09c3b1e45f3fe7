//! Files that are picked or dropped, and pastes that are as large as files.

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use tokenweir_web_model::Sort;
use tokenweir_web_model::log::{Log, LogName};
use tokenweir_web_model::work::{Work, as_edited, is_own_config};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, DragEvent, File, FileList};

use crate::browser::{message_of, text_blob};
use crate::state::{App, Cause};

/// How much of a file tells a config from a log.
const START_BYTES: i32 = 16 << 10;

/// The largest file that opens in the editor. A text area takes too long to lay out a larger one.
const MAX_OPENED_BYTES: usize = 384 << 10;

/// The largest text that stays in an editor when it is typed or pasted there.
pub(super) const MAX_TYPED_BYTES: usize = 2 << 20;

pub(super) fn files_of(list: Option<FileList>) -> Vec<File> {
    list.map(|list| (0..list.length()).filter_map(|i| list.get(i)).collect()).unwrap_or_default()
}

/// Opens dropped files, unless another part of the page has. `meant` is what is dropped there.
pub(super) fn take_drop(app: App, event: &DragEvent, meant: Sort) {
    let Some(data) = event.data_transfer().filter(|_| !event.default_prevented()) else { return };
    let (files, items) = (files_of(data.files()), data.items());
    if files.is_empty() {
        return;
    }
    event.prevent_default();
    let mut entries =
        (0..items.length()).filter_map(|i| items.get(i)?.webkit_get_as_entry().ok()?);
    match entries.find(web_sys::FileSystemEntry::is_directory) {
        Some(folder) => app
            .toaster
            .warn(format!("{} is a folder. Drop the files that are in it.", folder.name())),
        None => open_files(app, files, meant),
    }
}

/// Opens each file as what it is, in one act. One that could be either is taken as it was `meant`.
pub(super) fn open_files(app: App, files: Vec<File>, meant: Sort) {
    spawn_local(async move {
        if let Err(cause) = open(app, files, meant).await {
            app.toaster.warn(cause);
        }
    });
}

async fn open(app: App, files: Vec<File>, meant: Sort) -> Result<(), String> {
    let (mut configs, mut logs) = (Vec::new(), Vec::new());
    for file in files {
        let start = file.slice_with_i32_and_i32(0, START_BYTES).ok();
        let start = if let Some(start) = start { bytes_of(&start).await } else { None };
        let start =
            start.ok_or_else(|| format!("{} cannot be read. It may be a folder.", file.name()))?;
        let sort = Some(Sort::of(&start)).filter(|&sort| sort != Sort::Unclear).unwrap_or(meant);
        if sort == Sort::Config { &mut configs } else { &mut logs }.push(file);
    }
    let (config, said) = match &configs[..] {
        [] if meant == Sort::Config => (None, "That is a log, so the config stays. ".into()),
        [] => (None, String::new()),
        [file] => (Some(config_text(file).await?), format!("The config is now {}. ", file.name())),
        [one, other, ..] => {
            return Err(format!(
                "{} and {} are both configs. Open one at a time.",
                one.name(),
                other.name()
            ));
        }
    };
    let has_log = !logs.is_empty();
    let change = |mut work: Work| {
        work.config = config.unwrap_or(work.config);
        work.view.inspects = has_log && !is_own_config(&work.config);
        work
    };
    match &logs[..] {
        [] if configs.is_empty() => {}
        [] => app.replace_work(Cause::Config, said, change),
        [file] if let Some(text) = small_text(file, MAX_OPENED_BYTES).await => {
            app.replace_log(Log::Text(text), LogName::own(file.name()), &said, change);
        }
        _ => {
            let file = app.keep_blobs(logs.into_iter().map(|it| (it.name(), it.into())).collect());
            let file =
                file.map_err(|error| format!("It cannot be read: {}", message_of(&error)))?;
            app.replace_log(Log::File(file.clone()), LogName::own(file.name()), &said, change);
        }
    }
    Ok(())
}

pub(super) fn open_pasted(app: App, text: &str) {
    match text_blob(text).and_then(|blob| app.keep_blobs(vec![("the pasted text".into(), blob)])) {
        Ok(file) => {
            app.replace_log(Log::File(file.clone()), LogName::own(file.name()), "", |work| work)
        }
        Err(error) => app.toaster.warn(format!("It cannot be pasted: {}", message_of(&error))),
    }
}

async fn config_text(file: &File) -> Result<String, String> {
    let refusal =
        || format!("{} is not UTF-8 text of up to {} MiB.", file.name(), MAX_TYPED_BYTES >> 20);
    small_text(file, MAX_TYPED_BYTES).await.ok_or_else(refusal)
}

/// Returns a file's text, if an editor can hold it with its meaning unchanged.
async fn small_text(file: &File, max_bytes: usize) -> Option<String> {
    if file.size() > max_bytes as f64 {
        return None;
    }
    let text = String::from_utf8(bytes_of(file).await?).ok()?;
    let has_lone_return = text.matches('\r').count() > text.matches("\r\n").count();
    (!has_lone_return && !text.contains('\0')).then(|| as_edited(&text))
}

async fn bytes_of(blob: &Blob) -> Option<Vec<u8>> {
    Some(js_sys::Uint8Array::new(&JsFuture::from(blob.array_buffer()).await.ok()?).to_vec())
}

/// Takes files that are dropped anywhere on the page, and says so while they are held over it.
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
        take_drop(app, &event, Sort::Log);
    });
    view! {
        <Show when=move || hovering.get()>
            <div class="drop-zone">
                <p>"Drop a log, a config or both"</p>
            </div>
        </Show>
    }
    .into_any()
}
