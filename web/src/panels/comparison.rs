use leptos::html::Section;
use leptos::prelude::*;
use tokenweir_web_model::protocol::{self, Change, Filter, Reason};
use tokenweir_web_model::words::{counted, grouped};
use tokenweir_web_model::work::Work;

use crate::state::{App, Cause};
use crate::widgets::prose;

/// Pins a config, and shows who is newly denied or allowed against it.
#[component]
pub(super) fn Comparison() -> impl IntoView {
    let app = App::get();
    let App { inputs, results, .. } = app;
    let is_pinned = Memo::new(move |_| inputs.pinned.read().is_some());
    let section = NodeRef::<Section>::new();
    // The button that was pressed makes way for others.
    let keep_focus = move || _ = section.get_untracked().map(|section| section.focus());
    let pin = move |_| {
        let pinned = |work: Work| Work {
            pinned: Some(work.config.clone()),
            pinned_plan: work.default_plan.clone(),
            ..work
        };
        app.replace_work(Cause::Pin, "Pinned.".into(), pinned);
        keep_focus();
    };
    let unpin = move |_| {
        app.replace_work(Cause::Unpin, "Unpinned.".into(), |mut work| {
            work.view
                .filter
                .reason
                .take_if(|it| matches!(it, Reason::NewlyDenied | Reason::NewlyAllowed));
            Work { pinned: None, pinned_plan: String::new(), ..work }
        });
        keep_focus();
    };
    let go_back = move |_| {
        app.replace_work(Cause::Revert, "The config is the pinned one again.".into(), |work| {
            Work {
                config: work.pinned.clone().unwrap_or_default(),
                default_plan: work.pinned_plan.clone(),
                ..work
            }
        });
    };
    let outcome = move || match results.of_summary(|summary| summary.comparison.clone())? {
        Ok(comparison) => Some(view! { <Changes comparison /> }.into_any()),
        Err(cause) => Some(
            view! { <p>"The pinned config cannot be replayed: " {prose(&cause)}</p> }.into_any(),
        ),
    };
    let content = move || {
        match is_pinned.get() {
        true => view! {
            <h3>"Against the pinned config"</h3>
            <div class="actions">
                <button disabled=move || results.has_config_errors() on:click=pin>"Pin again"</button>
                <button on:click=go_back>"Revert"</button>
                <button on:click=unpin>"Unpin"</button>
            </div>
            {outcome}
        }
        .into_any(),
        false => view! {
            <div class="nothing">
                <p class="quiet">"Pin the config as it is now. Then change it, and see who is newly denied or allowed."</p>
                <button class="primary" disabled=move || results.has_config_errors() on:click=pin>"Pin as baseline"</button>
            </div>
        }
        .into_any(),
    }
    };
    view! { <section class="side" aria-label="Comparison" tabindex="-1" node_ref=section>{content}</section> }.into_any()
}

#[component]
fn Changes(comparison: protocol::Comparison) -> impl IntoView {
    let viewing = App::get().viewing;
    if comparison.affected == 0 {
        return view! { <p class="quiet">"Every request is decided the same."</p> }.into_any();
    }
    let cell = move |client: Option<String>, count: u32, reason: Reason, class: &'static str| {
        let filter = Filter {
            client: client.unwrap_or_default(),
            reason: Some(reason),
            ..Filter::default()
        };
        let list = move |_| viewing.list(filter.clone());
        view! {
            <td>
                <button class=format!("link {class}") title="List these decisions" disabled=count == 0 on:click=list>
                    {grouped(count.into())}
                </button>
            </td>
        }
    };
    let row = move |name: String, client: Option<String>, change: Change| {
        view! {
            <tr>
                <th scope="row">{name}</th>
                {cell(client.clone(), change.newly_denied, Reason::NewlyDenied, "rate-limited")}
                {cell(client, change.newly_allowed, Reason::NewlyAllowed, "allowed")}
            </tr>
        }
    };
    let everyone = row(
        format!("In all, {}", counted(comparison.affected as u64, "client")),
        None,
        comparison.total,
    );
    let clients = comparison
        .clients
        .into_iter()
        .map(|(client, change)| row(client.clone(), Some(client), change));
    view! {
        <table class="figures">
            <thead>
                <tr>
                    <th>"Client"</th>
                    <th>"Newly denied"</th>
                    <th>"Newly allowed"</th>
                </tr>
            </thead>
            <tbody>{everyone} {clients.collect_view()}</tbody>
        </table>
    }
    .into_any()
}
