use leptos::prelude::*;

/// Shows a message, with what stands between backticks as code.
pub(crate) fn prose(text: &str) -> AnyView {
    let part = |(place, part): (usize, &str)| match place % 2 {
        0 => part.to_owned().into_any(),
        _ => view! { <code>{part.to_owned()}</code> }.into_any(),
    };
    text.split('`').enumerate().map(part).collect_view().into_any()
}
