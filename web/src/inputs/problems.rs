use leptos::prelude::*;
use tokenweir_web_model::protocol::{Place, Problem, Remedy};
use tokenweir_web_model::words::grouped;

use super::Controls;
use crate::state::App;
use crate::widgets::prose;

/// How many problems are listed. All are marked in the editor.
const MAX_LISTED: usize = 200;

/// The errors and warnings of a text. A click on one goes to its place.
#[component]
pub(super) fn Problems(
    problems: Signal<Vec<Problem>>,
    go_to: RwSignal<Option<Place>>,
) -> impl IntoView {
    let item = move |Problem { severity, place, cause, fix, excerpt, remedies }| {
        let at = place.as_ref().map(|at| format!(" at line {}:{}", at.line, at.columns.start + 1));
        view! {
            <li class=severity.name()>
                <button class="problem" on:click=move |_| go_to.set(place.clone())>
                    <strong>{severity.name()} {at}</strong>
                    " "
                    {prose(&cause)}
                    {excerpt.map(|line| view! { " " <code class="excerpt">{String::from(line)}</code> })}
                    {fix.map(|fix| view! { " " <span class="fix">{prose(&fix)}</span> })}
                </button>
                <Remedies remedies />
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

/// A button for each control that a message points to.
#[component]
pub(crate) fn Remedies(remedies: Vec<Remedy>) -> impl IntoView {
    let (inputs, controls) = (App::get().inputs, expect_context::<Controls>());
    let button = move |remedy| {
        let label = match remedy {
            Remedy::Columns => "Choose the columns",
            Remedy::Options => "Show the options",
            Remedy::SkipBadRows => "Skip such rows",
        };
        let act = move |_| match remedy {
            Remedy::Columns => controls.columns.set(true),
            Remedy::Options => controls.options.set(true),
            Remedy::SkipBadRows => inputs.options.write().skip_bad_rows = true,
        };
        view! { <button on:click=act>{label}</button> }
    };
    let has_any = !remedies.is_empty();
    has_any.then(|| view! { <div class="actions">{remedies.into_iter().map(button).collect_view()}</div> }).into_any()
}
