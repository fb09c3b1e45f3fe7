//! What a log holds, whatever the config, and a policy that would fit it.

mod peaks;

use leptos::prelude::*;
use tokenweir_web_model::protocol::{Draft, Filter, Inspection, Outlier, Request};
use tokenweir_web_model::words::{counted, grouped, percent};
use tokenweir_web_model::work::Work;

use self::peaks::PeakChart;
use crate::inputs::Remedies;
use crate::state::{App, Cause};
use crate::widgets::prose;

#[component]
pub(crate) fn Inspect() -> impl IntoView {
    let app = App::get();
    Effect::new(move || {
        app.results.taken.track();
        app.ask(Request::Inspect);
    });
    let inspection = Memo::new(move |_| app.results.inspection.get());
    let nothing = |words: AnyView| view! { <div class="card empty">{words}</div> }.into_any();
    move || match inspection.get() {
        Some(Ok(inspection)) if inspection.requests > 0 => {
            view! { <Findings inspection /> }.into_any()
        }
        Some(Ok(_)) => nothing(
            view! { <p>"There are no requests to inspect. Drop a log anywhere."</p> }.into_any(),
        ),
        Some(Err(problem)) => nothing(
            view! { <p>{prose(&problem.cause)}</p> <Remedies remedies=problem.remedies /> }
                .into_any(),
        ),
        None if app.results.log_error.read().is_some() || app.results.is_cancelled.get() => {
            nothing(
                view! { <p>"The log has not been read. See what stands under it."</p> }.into_any(),
            )
        }
        None => nothing(view! { <p>"Inspecting…"</p> }.into_any()),
    }
}

#[component]
fn Findings(inspection: Inspection) -> impl IntoView {
    let viewing = App::get().viewing;
    let Inspection {
        requests,
        clients,
        times,
        busiest_second,
        routes,
        agents,
        peaks,
        has_draft_limits,
        outliers,
        draft,
    } = inspection;
    let span = move || {
        let (times, clock) = (times?, viewing.clock_for(times?));
        Some(format!(
            "From {} to {}.",
            clock.date_and_time(times.from),
            clock.date_and_time(times.to)
        ))
    };
    let whose = if has_draft_limits { "the draft" } else { "the config" };
    view! {
        <section class="card inspect" aria-label="Inspection">
            <div class="bar">
                <p>
                    <strong>{counted(requests, "request")} " from " {counted(clients, "client")} "."</strong>
                    " " {span} " The busiest second has " {grouped(busiest_second)} "."
                </p>
                {draft.map(|draft| view! { <DraftButton draft /> })}
            </div>
            <h3>"Each client's peak " <span class="quiet">"with the most that " {whose} " lets one send"</span></h3>
            <div class="peaks">{peaks.into_iter().map(|peaks| view! { <PeakChart peaks /> }).collect_view()}</div>
            <h3>"Who stands apart"</h3>
            <Outliers outliers />
            <div class="shares">
                <Shares title="Route" counts=routes requests />
                <Shares title="User agent" counts=agents requests />
            </div>
        </section>
    }
    .into_any()
}

#[component]
fn DraftButton(draft: Draft) -> impl IntoView {
    let app = App::get();
    let effect = match draft.denied {
        0 => "It denies nothing in this log.".into(),
        denied => format!(
            "It denies {} of {}.",
            counted(denied, "request"),
            counted(draft.clients, "client")
        ),
    };
    let take = move |_| {
        app.replace_work(Cause::Draft, "The config is now the draft.".into(), |mut work| {
            work.view.inspects = false;
            Work { config: draft.policy.clone(), default_plan: String::new(), ..work }
        });
    };
    view! {
        <div class="draft push">
            <button class="primary" on:click=take>"Draft a policy"</button>
            <span class="quiet">{effect}</span>
        </div>
    }
    .into_any()
}

#[component]
fn Outliers(outliers: Option<Vec<Outlier>>) -> impl IntoView {
    let viewing = App::get().viewing;
    let item = |Outlier { client, reason, agent }| {
        let filter = Filter { client: client.clone(), ..Filter::default() };
        view! {
            <li>
                <button class="link" title="List its requests" on:click=move |_| viewing.list(filter.clone())>{client}</button>
                " " {prose(&reason)} " " <span class="quiet">{agent}</span>
            </li>
        }
    };
    match outliers {
        None => view! { <p class="quiet">"There are too few clients to tell who is ordinary."</p> }
            .into_any(),
        Some(none) if none.is_empty() => view! { <p class="quiet">"Nobody does."</p> }.into_any(),
        Some(some) => {
            view! { <ul class="outliers">{some.into_iter().map(item).collect_view()}</ul> }
                .into_any()
        }
    }
}

#[component]
fn Shares(title: &'static str, counts: Vec<(String, u64)>, requests: u64) -> impl IntoView {
    let row = |(name, count): (String, u64)| {
        view! {
            <tr prop:style=format!("--share: {}%", count as f64 / requests as f64 * 100.0)>
                <th scope="row">{name}</th>
                <td>{grouped(count)}</td>
                <td>{percent(count, requests)}</td>
            </tr>
        }
    };
    let has_any = !counts.is_empty();
    has_any
        .then(|| {
            view! {
                <table class="figures">
                    <thead><tr><th>{title}</th><th>"Requests"</th><th>"Share"</th></tr></thead>
                    <tbody>{counts.into_iter().map(row).collect_view()}</tbody>
                </table>
            }
        })
        .into_any()
}
