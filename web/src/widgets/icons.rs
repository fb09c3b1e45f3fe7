use leptos::prelude::*;
use tokenweir_web_model::protocol::Outcome;

/// A line drawing on a grid of 16. It is decoration, so whatever holds it needs a name.
#[component]
pub(crate) fn Icon(path: &'static str, #[prop(default = "")] class: &'static str) -> impl IntoView {
    view! {
        <svg class=format!("icon {class}") viewBox="0 0 16 16" aria-hidden="true">
            <path d=path />
        </svg>
    }
    .into_any()
}

/// The shape that stands for an outcome, as in the charts.
#[component]
pub(crate) fn Mark(outcome: Outcome) -> impl IntoView {
    let path = match outcome {
        Outcome::Allowed => "M8 5a3 3 0 1 0 0 6a3 3 0 1 0 0-6",
        Outcome::Held => "M8 4.5a3.5 3.5 0 1 0 0 7a3.5 3.5 0 1 0 0-7",
        Outcome::Retried => "M5 4l5 4l-5 4",
        Outcome::ShadowDenied => "M8 4l4.5 8h-9z",
        Outcome::RateLimited => "M4 4l8 8M12 4l-8 8",
        Outcome::Unknown => "M8 3.5L12.5 8L8 12.5L3.5 8z",
        Outcome::Blocked => "M4.5 4.5h7v7h-7z",
    };
    view! { <Icon path class=outcome.name() /> }
}

/// The bracket that stands for a ban, as in the charts.
#[component]
pub(crate) fn BanMark() -> impl IntoView {
    view! { <Icon path="M2.5 11V5.5h11V11" class="banned" /> }
}
