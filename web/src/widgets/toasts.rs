use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;

use super::Icon;
use crate::state::App;

/// How long a message that is no warning stays.
const SHOWN_FOR: Duration = Duration::from_secs(10);

/// The messages at the foot of the page: any warnings, and the newest of the others.
#[derive(Clone, Copy)]
pub(crate) struct Toaster {
    toasts: RwSignal<Vec<Toast>>,
    next_id: StoredValue<u32>,
}

#[derive(Clone)]
struct Toast {
    id: u32,
    text: String,
    is_warning: bool,
    undo: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Toaster {
    pub(crate) fn new() -> Self {
        Self { toasts: RwSignal::default(), next_id: StoredValue::new(0) }
    }

    pub(crate) fn tell(self, text: String) {
        self.show(text, false, None);
    }

    pub(crate) fn offer_undo(self, text: String, undo: impl Fn() + Send + Sync + 'static) {
        self.show(text, false, Some(Arc::new(undo)));
    }

    /// Shows a message until the user dismisses it.
    pub(crate) fn warn(self, text: String) {
        self.show(text, true, None);
    }

    fn show(self, text: String, is_warning: bool, undo: Option<Arc<dyn Fn() + Send + Sync>>) {
        let id = self.next_id.get_value();
        self.next_id.set_value(id + 1);
        self.toasts.update(|toasts| {
            toasts.retain(|old| old.text != text && (old.is_warning || is_warning));
            toasts.push(Toast { id, text, is_warning, undo });
        });
        if !is_warning {
            set_timeout(move || self.dismiss(id), SHOWN_FOR);
        }
    }

    fn dismiss(self, id: u32) {
        self.toasts.write().retain(|toast| toast.id != id);
    }
}

#[component]
pub(crate) fn Toasts() -> impl IntoView {
    let toaster = App::get().toaster;
    let toast = move |Toast { id, text, is_warning, undo }| {
        let undo = undo.map(|undo| {
            let on_click = move |_| {
                toaster.dismiss(id);
                undo();
            };
            view! { <button on:click=on_click>"Undo"</button> }
        });
        view! {
            <div class="toast" class:warning=is_warning role=is_warning.then_some("alert")>
                <p>{text}</p>
                {undo}
                <button class="bare" aria-label="Dismiss" on:click=move |_| toaster.dismiss(id)>
                    <Icon path="M4 4l8 8M12 4l-8 8" />
                </button>
            </div>
        }
    };
    view! {
        <aside class="toasts" aria-label="Messages" aria-live="polite">
            <For each=move || toaster.toasts.get() key=|toast| toast.id children=toast />
        </aside>
    }
    .into_any()
}
