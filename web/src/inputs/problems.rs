use leptos::prelude::*;
use tokenweir_web_model::protocol::{Place, Problem};
use tokenweir_web_model::words::grouped;

/// How many problems are listed. All are marked in the editor.
const MAX_LISTED: usize = 200;

/// The errors and warnings of a text. A click on one goes to its place.
#[component]
pub(super) fn Problems(
    problems: Signal<Vec<Problem>>,
    go_to: RwSignal<Option<Place>>,
) -> impl IntoView {
    let item = move |Problem { severity, place, cause, fix, excerpt }| {
        let at = place.as_ref().map(|at| format!(" at line {}:{}", at.line, at.columns.start + 1));
        view! {
            <li>
                <button class=severity.name() on:click=move |_| go_to.set(place.clone())>
                    <strong>{severity.name()} {at}</strong>
                    " "
                    {cause}
                    {excerpt.map(|line| view! { " " <code>{line}</code> })}
                    {fix.map(|fix| view! { " " <span class="fix">{fix}</span> })}
                </button>
            </li>
        }
    };
    let listed = move || problems.read().iter().take(MAX_LISTED).cloned().map(item).collect_view();
    let more = move || {
        let more = problems.read().len().checked_sub(MAX_LISTED + 1)? + 1;
        Some(view! { <li class="more">"and " {grouped(more as u64)} " more"</li> })
    };
    view! { <ul class="problems" aria-live="polite">{listed} {more}</ul> }.into_any()
}
