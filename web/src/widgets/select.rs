use leptos::prelude::*;

/// A list to choose from. A chosen value that it has lost stays in it, so that the choice can be
/// seen and undone.
#[component]
pub(crate) fn Select(
    #[prop(into)] label: String,
    /// Each value with its text.
    #[prop(into)]
    choices: Signal<Vec<(String, String)>>,
    #[prop(into)] chosen: Signal<String>,
    #[prop(into)] on_choice: Callback<(String,)>,
) -> impl IntoView {
    let listed = Memo::new(move |_| {
        let (mut choices, chosen) = (choices.get(), chosen.get());
        if choices.iter().all(|(value, _)| *value != chosen) {
            choices.push((chosen.clone(), chosen));
        }
        choices
    });
    let option = move |(value, text): (String, String)| {
        let own = value.clone();
        view! { <option value=value prop:selected=move || *chosen.read() == own>{text}</option> }
    };
    view! {
        <select aria-label=label on:change=move |event| on_choice.run((event_target_value(&event),))>
            {move || listed.get().into_iter().map(option).collect_view()}
        </select>
    }
    .into_any()
}

/// Lists values that are their own texts after the empty one, which reads as `none`.
pub(crate) fn choices(
    none: &str,
    values: impl IntoIterator<Item: Into<String>>,
) -> Vec<(String, String)> {
    let mut all = vec![(String::new(), none.into())];
    for value in values.into_iter().map(Into::<String>::into) {
        if all.iter().all(|(known, _)| *known != value) {
            all.push((value.clone(), value));
        }
    }
    all
}
