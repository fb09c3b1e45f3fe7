//! The tabs under the charts.

mod comparison;
mod curve;
mod decisions;
mod explanation;
mod filters;
mod sliders;
mod tune;

use leptos::html::{Button, Section};
use leptos::prelude::*;
use tokenweir_web_model::work::Tab;
use web_sys::KeyboardEvent;

use self::comparison::Comparison;
use self::decisions::Decisions;
use self::explanation::Explanation;
use self::filters::Filters;
use self::sliders::Sliders;
use self::tune::Tune;
use crate::browser::reveal;
use crate::state::App;

const TABS: [(Tab, &str); 3] =
    [(Tab::Decisions, "Decisions"), (Tab::WhatIf, "What if"), (Tab::Tune, "Tune")];

#[component]
pub(crate) fn Panels() -> impl IntoView {
    let chosen = App::get().viewing.tab;
    let open = Memo::new(move |_| chosen.get());
    let section = NodeRef::<Section>::new();
    let buttons = TABS.map(|_| NodeRef::<Button>::new());
    let tab = move |index: usize| {
        let (tab, title) = TABS[index];
        let on_key = move |event: KeyboardEvent| {
            let next = match event.key().as_str() {
                "ArrowRight" => (index + 1) % TABS.len(),
                "ArrowLeft" => (index + TABS.len() - 1) % TABS.len(),
                _ => return,
            };
            chosen.set(TABS[next].0);
            _ = buttons[next].get().map(|button| button.focus());
        };
        view! {
            <button
                role="tab"
                node_ref=buttons[index]
                aria-selected=move || (open.get() == tab).to_string()
                tabindex=move || if open.get() == tab { "0" } else { "-1" }
                on:click=move |_| {
                    chosen.set(tab);
                    request_animation_frame(move || section.get_untracked().iter().for_each(|it| reveal(it)));
                }
                on:keydown=on_key
            >
                {title}
            </button>
        }
    };
    let panel = move || match open.get() {
        Tab::Decisions => view! { <Decisions /> <Explanation /> }.into_any(),
        Tab::WhatIf => view! { <Sliders /> <Comparison /> }.into_any(),
        Tab::Tune => view! { <Tune /> }.into_any(),
    };
    let title = move || TABS.iter().find(|(tab, _)| *tab == open.get()).map(|(_, title)| *title);
    view! {
        <section class="card panels" node_ref=section>
            <div class="bar">
                <div role="tablist">{(0..TABS.len()).map(tab).collect_view()}</div>
                <Show when=move || open.get() == Tab::Decisions>
                    <Filters />
                </Show>
            </div>
            <div class="panel" role="tabpanel" aria-label=title>{panel}</div>
        </section>
    }
    .into_any()
}
