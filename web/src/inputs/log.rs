use leptos::prelude::*;
use tokenweir_web_model::Sort;
use tokenweir_web_model::fold::folded;
use tokenweir_web_model::highlight::Syntax;
use tokenweir_web_model::log::{Log, LogName};
use tokenweir_web_model::protocol::{Place, Problem};
use tokenweir_web_model::words::{counted, size};
use tokenweir_web_model::work::as_edited;
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, HtmlInputElement, HtmlTextAreaElement};

use super::columns::Columns;
use super::editor::{Editor, is_all_selected};
use super::opening::{MAX_TYPED_BYTES, files_of, open_files, open_pasted};
use super::options::ReadingOptions;
use super::problems::Problems;
use crate::state::App;
use crate::widgets::prose;

#[component]
pub(crate) fn LogPane() -> impl IntoView {
    let app = App::get();
    let results = app.results;
    let go_to = RwSignal::new(None);
    let text = Memo::new(move |_| app.log_text());
    let problems = Memo::new(move |_| {
        let skipped = || results.of_summary(|summary| summary.log.skipped.clone());
        let mut problems: Vec<Problem> = match results.log_error.get() {
            Some(error) => vec![error],
            None => results.replay_error.get().into_iter().chain(skipped()).collect(),
        };
        let shown_lines = app.inputs.log.read().file().map(|_| text.read().lines().count());
        for problem in &mut problems {
            let is_beyond = |place: &mut Place| shown_lines.is_some_and(|lines| place.line > lines);
            match problem.place.take_if(is_beyond) {
                _ if text.read().is_empty() => {}
                Some(place) => {
                    problem.cause =
                        format!("line {}, past the preview: {}", place.line, problem.cause)
                }
                None if problem.place.is_some() => problem.excerpt = None,
                None => {}
            }
        }
        problems
    });
    let on_input = move |text: String| match text.len() {
        ..=MAX_TYPED_BYTES => app.edit_log(text),
        _ => open_pasted(app, &text),
    };
    // Laying out a long paste would freeze the page before `input` could fold it or make it a file.
    let on_paste = move |event: ClipboardEvent| {
        let area = event.target()?.dyn_into::<HtmlTextAreaElement>().ok()?;
        let pasted = event.clipboard_data()?.get_data("text").ok()?;
        if pasted.len() > MAX_TYPED_BYTES {
            event.prevent_default();
            open_pasted(app, &pasted);
        } else if is_all_selected(&area) && folded(&pasted).is_some() {
            event.prevent_default();
            app.replace_log(Log::Text(as_edited(&pasted)), LogName::default(), "", |work| work);
        }
        Some(())
    };
    let on_pick = move |event| {
        let input: HtmlInputElement = event_target(&event);
        open_files(app, files_of(input.files()), Sort::Log);
        // So that picking the same file again is a change.
        input.set_value("");
    };
    view! {
        <section class="card pane" on:paste=move |event| _ = on_paste(event)>
            <div class="bar">
                <h2><label for="log">"Request log"</label></h2>
                <label class="button push">
                    <input class="file" type="file" multiple on:change=on_pick />
                    "Open log"
                </label>
            </div>
            <FileBar />
            <Editor
                id="log"
                placeholder="timestampMs,clientId,method,path\n1000,acme-shop,GET,/v1/items"
                syntax=Syntax::Log
                text=text.into()
                problems=problems.into()
                go_to
                on_input=Callback::new(on_input)
                folds=true
            />
            <Problems problems=problems.into() go_to />
            <Notices />
            <ReadingOptions />
            <Columns />
        </section>
    }
    .into_any()
}

/// Names the file that the editor previews, and shows how far its reading has come.
#[component]
fn FileBar() -> impl IntoView {
    let app = App::get();
    let progress = app.results.progress;
    let is_reading = Memo::new(move |_| progress.read().is_some());
    let so_far = move || progress.get().unwrap_or_default();
    let state = move || {
        match is_reading.get() {
        true => view! {
            <progress aria-label="Reading" value=move || so_far().fraction />
            <span class="quiet">{move || counted(so_far().rows as u64, "row")}</span>
            <button on:click=move |_| app.cancel_reading()>"Cancel"</button>
        }
        .into_any(),
        false if app.results.is_cancelled.get() => {
            view! { <button class="push" on:click=move |_| app.read_log()>"Read again"</button> }.into_any()
        }
        false => view! {
            <span class="quiet push" title="What you change here is read in place of these lines, and the rest of the file follows.">
                "Preview of the first lines"
            </span>
        }
        .into_any(),
    }
    };
    let file = Memo::new(move |_| app.inputs.log.read().file().map(|it| (it.name(), it.size())));
    move || {
        let (name, bytes) = file.get()?;
        Some(view! {
            <div class="bar file-bar">
                <strong title=name.clone()>{name.clone()}</strong>
                <span class="quiet">{size(bytes)}</span>
                {state}
            </div>
        })
    }
}

/// Says how the log was read, and what bends the result.
#[component]
fn Notices() -> impl IntoView {
    let results = App::get().results;
    let read_as = move || {
        let (rows, log) =
            results.of_summary(|summary| (summary.totals.requests(), summary.log.clone()));
        let columns = (!log.columns.is_empty()).then(|| format!(": {}", log.columns.join(", ")));
        (rows > 0).then(|| view! { <li>{counted(rows.into(), "request")} ", read as " {log.format} {columns}</li> })
    };
    let notices = Memo::new(move |_| results.of_summary(|summary| summary.notices.clone()));
    let notice = |notice: String| view! { <li class="notice">{prose(&notice)}</li> };
    view! {
        <ul class="notices" aria-label="Notices" tabindex="0" class:gone=move || results.log_error.read().is_some() || results.replay_error.read().is_some()>
            {read_as}
            {move || notices.get().into_iter().map(notice).collect_view()}
        </ul>
    }
    .into_any()
}
