//! The command line's options for reading logs.

use leptos::prelude::*;
use tokenweir_web_model::log::{LogOptions, control};
use web_sys::HtmlDetailsElement;

use super::Controls;
use crate::state::App;
use crate::widgets::{Select, choices};

const FORMATS: &[&str] =
    &["gateway", "csv", "clf", "jsonl", "elb", "w3c", "envoy", "haproxy", "logfmt"];
const TIME_UNITS: &[&str] = &["s", "ms", "us", "ns", "excel"];
const DATE_ORDERS: &[&str] = &["dmy", "mdy", "ymd"];

/// Picks one field of the options.
type Field<T> = fn(&mut LogOptions) -> &mut T;

#[component]
pub(super) fn ReadingOptions() -> impl IntoView {
    let (options, controls) = (App::get().inputs.options, expect_context::<Controls>());
    let changed = move || (*options.read() != LogOptions::default()).then_some(" (changed)");
    let entry = move |flag, example, field: Field<String>| {
        let value = Signal::derive(move || field(&mut options.get()).clone());
        view! { <Entry flag example value on_change=move |text| *field(&mut options.write()) = text /> }
    };
    view! {
        <Fold open=controls.options>
            <summary>"Reading options" {changed}</summary>
            <div class="option-grid">
                <Choice flag="--log-format" names=FORMATS field=|o| &mut o.format />
                <button on:click=move |_| controls.columns.set(true)>"Columns…"</button>
                <Choice flag="--date-order" names=DATE_ORDERS field=|o| &mut o.date_order />
                {entry("--time-zone", "UTC", |o| &mut o.time_zone)}
                <Choice flag="--time-unit" names=TIME_UNITS field=|o| &mut o.time_unit />
                <Choice flag="--duration-unit" names=TIME_UNITS field=|o| &mut o.duration_unit />
                {entry("--set", "org=acme", |o| &mut o.set)}
                {entry("--trusted-proxies", "198.51.100.0/24, or none", |o| &mut o.trusted_proxies)}
                {entry("--log-pattern", "$remote_addr [$time_local] ...", |o| &mut o.log_pattern)}
                <Switch flag="--skip-bad-rows" field=|o| &mut o.skip_bad_rows />
                <Switch flag="--sort" field=|o| &mut o.sort />
                <Switch flag="--file-order" field=|o| &mut o.file_order />
            </div>
        </Fold>
    }
    .into_any()
}

/// Options under a summary. They come into view as they are opened.
#[component]
pub(super) fn Fold(open: RwSignal<bool>, children: Children) -> impl IntoView {
    let on_toggle = move |event: web_sys::Event| {
        let details: HtmlDetailsElement = event_target(&event);
        open.set(details.open());
        if details.open() {
            crate::browser::reveal(&details);
        }
    };
    view! { <details class="options" prop:open=open on:toggle=on_toggle>{children()}</details> }
        .into_any()
}

#[component]
fn Choice(
    flag: &'static str,
    names: &'static [&'static str],
    field: Field<String>,
) -> impl IntoView {
    let (options, label) = (App::get().inputs.options, control(flag).unwrap_or(flag));
    view! {
        <label title=flag>
            <span aria-hidden="true">{label}</span>
            <Select
                label
                choices=choices("auto", names.iter().copied())
                chosen=Signal::derive(move || field(&mut options.get()).clone())
                on_choice=move |name| *field(&mut options.write()) = name
            />
        </label>
    }
    .into_any()
}

/// A text that stands for the value of a flag, and counts once it is entered.
#[component]
pub(super) fn Entry(
    flag: &'static str,
    example: &'static str,
    value: Signal<String>,
    #[prop(into)] on_change: Callback<(String,)>,
) -> impl IntoView {
    // A memo, so that a change to another option leaves what is being typed alone.
    let value = Memo::new(move |_| value.get());
    view! {
        <label title=flag>
            {control(flag)}
            <input
                type="text"
                placeholder=example
                spellcheck="false"
                on:change=move |event| on_change.run((event_target_value(&event).trim().into(),))
                prop:value=value
            />
        </label>
    }
    .into_any()
}

#[component]
fn Switch(flag: &'static str, field: Field<bool>) -> impl IntoView {
    let options = App::get().inputs.options;
    view! {
        <label class="check" title=flag>
            <input
                type="checkbox"
                on:change=move |event| *field(&mut options.write()) = event_target_checked(&event)
                prop:checked=move || *field(&mut options.get())
            />
            {control(flag)}
        </label>
    }
    .into_any()
}
