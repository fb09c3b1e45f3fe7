//! The bar at the top: samples, earlier work, export, sharing and the theme.

mod share;

use leptos::prelude::*;
use tokenweir_web_model::protocol::{ExportFormat, Request};
use tokenweir_web_model::samples::{SAMPLES, Sample};
use tokenweir_web_model::stored::Earlier;
use wasm_bindgen::JsValue;

use self::share::Share;
use crate::charts::save_png;
use crate::state::App;
use crate::widgets::{Icon, Menu, MenuItem};

#[component]
pub(crate) fn Header() -> impl IntoView {
    let theme = App::get().theme;
    view! {
        <header class="header">
            <h1>
                <Icon class="logo" path="M1 4h5v4h4v4h5M1 8h1.5M1 12h5.5" />
                "tokenweir"
                <span>" playground"</span>
            </h1>
            <SampleMenu />
            <ExportMenu />
            <Share />
            <button
                class="bare"
                aria-label="Dark theme"
                title="Dark theme"
                aria-pressed=move || theme.is_dark().to_string()
                on:click=move |_| theme.toggle()
            >
                <Icon path="M13.5 9.5A6 6 0 0 1 6.5 2.5a6 6 0 1 0 7 7z" />
            </button>
        </header>
    }
    .into_any()
}

#[component]
fn SampleMenu() -> impl IntoView {
    let app = App::get();
    let sample = move |sample: &'static Sample| {
        let action = move || app.replace_work(sample.lesson.into(), |_| sample.work());
        view! { <MenuItem title=sample.title detail=sample.lesson action /> }
    };
    let earlier = move |earlier: Earlier| {
        let date = js_sys::Date::new(&earlier.replaced_at.into());
        let title = format!("Until {}", date.to_locale_string("default", &JsValue::UNDEFINED));
        let detail = earlier.description();
        let action = move || app.replace_work("Restored.".into(), |_| earlier.work.clone());
        view! { <MenuItem title detail action /> }
    };
    view! {
        <Menu label="Samples">{SAMPLES.iter().map(sample).collect_view()}</Menu>
        <Show when=move || !app.earlier().is_empty()>
            <Menu label="Earlier work">
                {untrack(|| app.earlier()).into_iter().map(earlier).collect_view()}
            </Menu>
        </Show>
    }
    .into_any()
}

#[component]
fn ExportMenu() -> impl IntoView {
    let app = App::get();
    let decisions = move |format| move || app.ask(Request::Export(format));
    let empty = move || !app.results.has_rows.get();
    view! {
        <Menu label="Export">
            <MenuItem
                title="Decisions as CSV"
                detail="A row for each request, for a spreadsheet."
                action=decisions(ExportFormat::Csv)
                disabled=empty()
            />
            <MenuItem
                title="Decisions as JSON Lines"
                detail="The same rows, for a script."
                action=decisions(ExportFormat::JsonLines)
                disabled=empty()
            />
            <MenuItem
                title="Charts as PNG"
                detail="The timeline and the levels, as on screen."
                action=move || save_png(app)
                disabled=empty()
            />
        </Menu>
    }
    .into_any()
}
