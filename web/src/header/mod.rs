//! The bar at the top: samples, earlier work, export, sharing and the theme.

mod share;

use leptos::prelude::*;
use tokenweir_web_model::protocol::ExportFormat;
use tokenweir_web_model::samples::{SAMPLES, Sample};
use wasm_bindgen::JsValue;

use self::share::Share;
use crate::charts::save_png;
use crate::live::SaveConfig;
use crate::state::{App, Cause, Entry, Whereabouts, is_launched};
use crate::subject::Subject;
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
            <Subject />
            <SampleMenu />
            <EarlierMenu />
            <ExportMenu />
            {if is_launched() { view! { <SaveConfig /> }.into_any() } else { view! { <Share /> }.into_any() }}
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
        let action =
            move || app.replace_work(Cause::Sample, sample.lesson.into(), |_| sample.work());
        view! { <MenuItem title=sample.title detail=sample.lesson action /> }
    };
    view! { <Menu label="Samples">{SAMPLES.iter().map(sample).collect_view()}</Menu> }
}

#[component]
fn EarlierMenu() -> impl IntoView {
    let app = App::get();
    let entry = move |Entry { earlier, whereabouts }| {
        let date = js_sys::Date::new(&earlier.replaced_at.into());
        let date = date.to_locale_string("default", &JsValue::UNDEFINED);
        let title = match (whereabouts, earlier.replaced_by.as_str()) {
            (Whereabouts::OtherTab, _) => format!("In another tab, {date}"),
            (_, "") => format!("Until {date}"),
            (_, cause) => format!("Before {cause}, {date}"),
        };
        let mut detail = earlier.description(&untrack(|| app.work()));
        if whereabouts == Whereabouts::Unsaved {
            detail += ". Storage has no room for it, so a reload loses it";
        }
        let action =
            move || app.replace_work(Cause::Restore, "Restored.".into(), |_| earlier.work.clone());
        view! { <MenuItem title detail action /> }
    };
    let undo = move || {
        let (id, cause) = untrack(|| app.last_act())?;
        let title = format!("Take back {}", cause.words());
        Some(
            view! { <MenuItem title detail="Only what it changed goes back." action=move || app.undo(id) /> },
        )
    };
    view! {
        <Show when=move || app.has_entries() || app.last_act().is_some()>
            <Menu label="Earlier work">{undo()} {app.entries().into_iter().map(entry).collect_view()}</Menu>
        </Show>
    }
    .into_any()
}

#[component]
fn ExportMenu() -> impl IntoView {
    let app = App::get();
    let export = move |format| move || app.export(format);
    let items = move || {
        let (inspects, is_stale) = (app.viewing.inspects.get(), app.is_stale());
        let has_no_replay = inspects || !app.results.has_rows();
        let has_no_report = is_stale || has_no_replay && !inspects;
        let subject = match () {
            () if is_stale => "The result is stale, so there is none now",
            () if inspects => "What the log holds",
            () if app.inputs.pinned.read().is_some() => {
                "Whom the change from the pinned config hurts"
            }
            () => "Who is throttled",
        };
        let about = |detail: &str| {
            if is_stale { "Stale: of the last good result.".to_owned() } else { detail.into() }
        };
        let report = |form: &str| format!("{subject}{}.", if is_stale { "" } else { form });
        view! {
            <MenuItem title="Report as HTML" detail=report(", as one file with charts") action=export(ExportFormat::Html) disabled=has_no_report />
            <MenuItem title="Report as Markdown" detail=report(", for a pull request") action=export(ExportFormat::Markdown) disabled=has_no_report />
            <MenuItem title="Decisions as CSV" detail=about("A row for each request, for a spreadsheet.") action=export(ExportFormat::Csv) disabled=has_no_replay />
            <MenuItem title="Decisions as JSON Lines" detail=about("The same rows, for a script.") action=export(ExportFormat::JsonLines) disabled=has_no_replay />
            <MenuItem title="Charts as PNG" detail=about("The timeline and the levels, as on screen.") action=move || save_png(app) disabled=has_no_replay />
        }
    };
    view! { <Menu label="Export">{untrack(items)}</Menu> }.into_any()
}
