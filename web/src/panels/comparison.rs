use leptos::prelude::*;
use tokenweir_web_model::protocol::{self, Change, Filter, Reason};
use tokenweir_web_model::words::{counted, grouped};
use tokenweir_web_model::work::{Tab, Work};

use crate::state::App;

/// Pins a config, and shows who is newly denied or allowed against it.
#[component]
pub(super) fn Comparison() -> impl IntoView {
    let app = App::get();
    let App { inputs, results, .. } = app;
    let is_pinned = Memo::new(move |_| inputs.pinned.read().is_some());
    let pin = move |_| inputs.pinned.set(Some(inputs.config.get()));
    let go_back = move |_| {
        app.replace_work("The config is the pinned one again.".into(), |work| Work {
            config: work.pinned.clone().unwrap_or_default(),
            ..work
        });
    };
    let outcome = move || match results.of_summary(|summary| summary.comparison.clone())? {
        Ok(comparison) => Some(view! { <Changes comparison /> }.into_any()),
        Err(cause) => {
            Some(view! { <p>"The pinned config cannot be replayed: " {cause}</p> }.into_any())
        }
    };
    let content = move || {
        match is_pinned.get() {
        true => view! {
            <h3>"Against the pinned config"</h3>
            <div class="actions">
                <button disabled=move || results.has_config_errors() on:click=pin>"Pin again"</button>
                <button on:click=go_back>"Revert"</button>
                <button on:click=move |_| inputs.pinned.set(None)>"Unpin"</button>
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
    view! { <section class="side" aria-label="Comparison">{content}</section> }.into_any()
}

#[component]
fn Changes(comparison: protocol::Comparison) -> impl IntoView {
    let viewing = App::get().viewing;
    if comparison.affected == 0 {
        return view! { <p class="quiet">"Every request is decided the same."</p> }.into_any();
    }
    let cell = move |client: Option<String>, count: u32, reason: Reason, class: &'static str| {
        let list = move |_| {
            viewing.row.set(None);
            viewing.filter.set(Filter {
                client: client.clone().unwrap_or_default(),
                reason: Some(reason),
                rule: None,
            });
            viewing.client.update(|chosen| *chosen = client.clone().or(chosen.take()));
            viewing.tab.set(Tab::Decisions);
        };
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
