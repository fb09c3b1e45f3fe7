use leptos::prelude::*;
use leptos::task::spawn_local;
use tokenweir_web_model::link::{Link, MAX_LOG_BYTES};
use wasm_bindgen_futures::JsFuture;
use web_sys::HtmlInputElement;

use crate::state::App;
use crate::widgets::Dialog;

/// The button that makes a link, and its dialog.
#[component]
pub(super) fn Share() -> impl IntoView {
    let open = RwSignal::new(false);
    view! {
        <button class="primary" on:click=move |_| open.set(true)>"Share"</button>
        <Dialog title="Share this view" open>
            <ShareForm open />
        </Dialog>
    }
    .into_any()
}

#[component]
fn ShareForm(open: RwSignal<bool>) -> impl IntoView {
    let app = App::get();
    let with_log = RwSignal::new(false);
    let copied = RwSignal::new("");
    let log_fits = Link::fits(&app.inputs.log.read_untracked());
    let link = Memo::new(move |_| {
        let page = window().location().href().unwrap_or_default();
        let page = page.split('#').next().unwrap_or_default();
        let mut work = app.work();
        if app.results.of_summary(|summary| summary.log.has_secret_ids) {
            let levels = app.results.levels.read();
            work.view.keep_only_id(levels.as_ref().map(|levels| levels.client.clone()));
        }
        Link::new(work, with_log.get()).encode().map(|fragment| format!("{page}#{fragment}"))
    });
    let copy = move |_| {
        let (clipboard, link) = (window().navigator().clipboard(), link.get().unwrap_or_default());
        spawn_local(async move {
            let done = !clipboard.is_undefined()
                && JsFuture::from(clipboard.write_text(&link)).await.is_ok();
            copied.try_set(if done { "Copied." } else { "Select the link and copy it." });
        });
    };
    let select_all = |event: web_sys::FocusEvent| event_target::<HtmlInputElement>(&event).select();
    let too_large = format!(" (it must be text of up to {} KiB)", MAX_LOG_BYTES >> 10);
    view! {
        <p>
            "The link holds the config in its fragment, which no server sees. "
            "Without the log it holds nothing from that, not even the chosen client. "
            "Of an nginx config it holds only what bears on limits. "
            "Whoever has the link can read all that is in it."
        </p>
        <label class="check">
            <input
                type="checkbox"
                disabled=!log_fits
                on:change=move |event| {
                    with_log.set(event_target_checked(&event));
                    copied.set("");
                }
            />
            "Include the log"
            {(!log_fits).then_some(too_large)}
        </label>
        <input
            type="text"
            aria-label="Link"
            readonly
            prop:value=move || link.get().unwrap_or_default()
            on:focus=select_all
        />
        <div class="actions">
            <p aria-live="polite">
                {move || link.get().map_or_else(|error| error.to_string(), |_| copied.get().into())}
            </p>
            <button on:click=move |_| open.set(false)>"Close"</button>
            <button class="primary" disabled=move || link.read().is_err() on:click=copy>
                "Copy link"
            </button>
        </div>
    }
    .into_any()
}
