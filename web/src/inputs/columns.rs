//! Choosing the column of each attribute, over a preview of the table.

use leptos::prelude::*;

use super::Controls;
use crate::state::App;
use crate::widgets::{Dialog, Select};

/// What any log may have, whatever the config reads.
const USUAL: [&str; 8] =
    ["time", "date", "client", "ip", "method", "path", "durationMs", "userAgent"];

/// Stands before a column's name in a list, where the empty value is the page's own choice.
const CHOSEN: char = '=';

#[component]
pub(super) fn Columns() -> impl IntoView {
    let App { inputs, results, .. } = App::get();
    let open = expect_context::<Controls>().columns;
    let attributes = Memo::new(move |_| {
        let ([reads, _], options) = (results.attributes.get(), inputs.options.read());
        let mut all = Vec::from(USUAL.map(String::from));
        for name in reads.into_iter().chain(options.columns.keys().cloned()) {
            if !all.contains(&name) {
                all.push(name);
            }
        }
        all
    });
    let state = move || match results.log_error.get().or(results.replay_error.get()) {
        Some(problem) => crate::widgets::prose(&problem.cause),
        None => "The log can be read.".into_any(),
    };
    view! {
        <Dialog title="Columns" class="wide" open>
            <PreviewTable />
            <div class="option-grid">
                <For each=move || attributes.get() key=Clone::clone let:attribute>
                    <ColumnChoice attribute />
                </For>
            </div>
            <div class="actions">
                <p aria-live="polite">{state}</p>
                <button class="primary" on:click=move |_| open.set(false)>"Done"</button>
            </div>
        </Dialog>
    }
    .into_any()
}

#[component]
fn ColumnChoice(attribute: String) -> impl IntoView {
    let App { inputs, results, .. } = App::get();
    let name = StoredValue::new(attribute.clone());
    let choices = Memo::new(move |_| {
        let columns =
            results.preview.read().columns.clone().into_iter().filter(|it| !it.is_empty());
        let own = [(String::new(), "auto".into()), (CHOSEN.into(), "leave empty".into())];
        own.into_iter()
            .chain(columns.map(|column| (format!("{CHOSEN}{column}"), column)))
            .collect::<Vec<_>>()
    });
    let chosen = move || {
        let options = inputs.options.read();
        options
            .columns
            .get(&*name.read_value())
            .map(|it| format!("{CHOSEN}{it}"))
            .unwrap_or_default()
    };
    let on_choice = move |value: String| {
        let columns = &mut inputs.options.write().columns;
        match value.strip_prefix(CHOSEN) {
            Some(column) => columns.insert(name.get_value(), column.into()),
            None => columns.remove(&*name.read_value()),
        };
    };
    view! {
        <label>
            <span aria-hidden="true">{attribute.clone()}</span>
            <Select label=format!("Column for {attribute}") choices chosen=Signal::derive(chosen) on_choice />
        </label>
    }
    .into_any()
}

#[component]
fn PreviewTable() -> impl IntoView {
    let App { inputs, results, .. } = App::get();
    move || {
        let (preview, options) = (results.preview.get(), inputs.options.get());
        let heading = |name: &String| {
            let uses = options.columns.iter().filter(|(_, column)| *column == name);
            let uses = Vec::from_iter(uses.map(|(attribute, _)| attribute.as_str())).join(", ");
            view! { <th>{name.clone()} " " <span class="use">{uses}</span></th> }
        };
        let row = |cells: Vec<String>| view! { <tr>{cells.into_iter().map(|it| view! { <td>{it}</td> }).collect_view()}</tr> };
        view! {
            <div class="preview" tabindex="0" role="group" aria-label="The first rows">
                <table>
                    <thead><tr>{preview.columns.iter().map(heading).collect_view()}</tr></thead>
                    <tbody>{preview.rows.into_iter().map(row).collect_view()}</tbody>
                </table>
            </div>
        }
        .into_any()
    }
}
