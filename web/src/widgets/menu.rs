use leptos::html::Button;
use leptos::prelude::*;

use super::Icon;

/// A button that shows more buttons. Choosing one, Escape or a click elsewhere hides them.
#[component]
pub(crate) fn Menu(label: &'static str, children: ChildrenFn) -> impl IntoView {
    let open = RwSignal::new(false);
    let button = NodeRef::<Button>::new();
    let close = move || {
        open.set(false);
        if let Some(button) = button.get_untracked() {
            _ = button.focus();
        }
    };
    let items = move || {
        open.get().then(|| {
            view! {
                <div class="backdrop" on:click=move |_| close() />
                <div class="menu-items" on:click=move |_| close()>{children()}</div>
            }
        })
    };
    view! {
        <div class="menu" on:keydown=move |event| if event.key() == "Escape" { close() }>
            <button
                node_ref=button
                aria-expanded=move || open.get().to_string()
                on:click=move |_| open.update(|open| *open = !*open)
            >
                {label}
                <Icon path="M4.5 6.5L8 10l3.5-3.5" />
            </button>
            {items}
        </div>
    }
    .into_any()
}

#[component]
pub(crate) fn MenuItem(
    #[prop(into)] title: String,
    #[prop(into)] detail: String,
    #[prop(into)] action: Callback<()>,
    #[prop(optional)] disabled: bool,
) -> impl IntoView {
    view! {
        <button disabled=disabled on:click=move |_| action.run(())>
            <strong>{title}</strong>
            " "
            <span>{detail}</span>
        </button>
    }
    .into_any()
}
