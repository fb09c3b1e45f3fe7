//! The totals, and what the user should know before trusting them.

use leptos::prelude::*;
use tokenweir_web_model::protocol::{
    BanSummary, Counts, Filter, Outcome, Reason, Retries, Spread, Summary,
};
use tokenweir_web_model::words::{counted, duration, grouped, percent, short_duration, thousands};

use crate::live::History;
use crate::state::App;
use crate::widgets::{BanMark, Mark};

#[component]
pub(crate) fn Totals() -> impl IntoView {
    let results = App::get().results;
    let totals = Memo::new(move |_| results.summary.read().as_ref().map(|summary| summary.totals));
    let has_blocked = move || totals.get().is_some_and(|totals| totals[Outcome::Blocked] > 0);
    view! {
        <div class="card totals">
            <div role="status" aria-busy=move || results.busy.get().to_string()>
                <Total totals outcome=Outcome::Allowed />
                <span class="unseen">", "</span>
                <Total totals outcome=Outcome::RateLimited />
                <span class="unseen">", "</span>
                <Total totals outcome=Outcome::Unknown />
                <Show when=has_blocked>
                    <span class="unseen">", "</span>
                    <Total totals outcome=Outcome::Blocked />
                </Show>
            </div>
            <p class="gist">{move || results.of_summary(|it| gist(it, results.spread.get()))}</p>
            <Reactions />
            <Bans />
            <History />
        </div>
        <Failure />
        <UnlistedClients />
    }
    .into_any()
}

#[component]
fn Total(totals: Memo<Option<Counts>>, outcome: Outcome) -> impl IntoView {
    // The thousands are set apart by margins, so that the number is copied and read out whole.
    let digits = move || {
        let count =
            |totals: Counts| if outcome.passed() { totals.passed() } else { totals[outcome] };
        let groups =
            totals.get().map_or(vec!["–".into()], |totals| thousands(count(totals).into()));
        groups.into_iter().map(|group| view! { <span>{group}</span> }).collect_view()
    };
    view! {
        <span class="total">
            <Mark outcome />
            <strong>{digits}</strong>
            " "
            {outcome.name()}
        </span>
    }
    .into_any()
}

/// Says how many requests were held, and what retries did. A click lists those decisions.
#[component]
fn Reactions() -> impl IntoView {
    let App { viewing, results, .. } = App::get();
    let line = move |outcome: Outcome, reason, count: String, more: String| {
        let list = move |_| viewing.list(Filter { reason: Some(reason), ..Filter::default() });
        view! {
            <p class=format!("reaction {}", outcome.name())>
                <Mark outcome />
                <button class="link" on:click=list>{count}</button>
                <span class="quiet">{more}</span>
            </p>
        }
    };
    move || {
        let (held, retries) = results.of_summary(|summary| (summary.held, summary.retries));
        let held = (held.count > 0).then(|| {
            let count = format!("{} held", counted(held.count.into(), "request"));
            line(
                Outcome::Held,
                Reason::Held,
                count,
                format!("for up to {}", duration(held.longest_ms)),
            )
        });
        let retries = retries.map(|Retries { sent, rescued, busiest_second }| {
            let [without, with] = busiest_second.map(grouped);
            let count = format!("{} {}", grouped(sent), if sent == 1 { "retry" } else { "retries" });
            let more = format!("get {} through. The busiest second has {with} requests, and {without} without them.", grouped(rescued));
            line(Outcome::Retried, Reason::Retry, count, more)
        });
        (held, retries).into_any()
    }
}

/// Says who was banned and for how long. A click lists the decisions under those bans.
#[component]
fn Bans() -> impl IntoView {
    let App { viewing, results, .. } = App::get();
    let bans = Memo::new(move |_| results.of_summary(|summary| summary.bans.clone()));
    let button = move |(client, label): (String, String)| {
        let filter = Filter { client, reason: Some(Reason::Banned), ..Filter::default() };
        let list = move |_| viewing.list(filter.clone());
        view! { <button class="link name" on:click=list>{label}</button> }
    };
    move || {
        let BanSummary { count, clients, longest } =
            Some(bans.get()).filter(|bans| bans.count > 0)?;
        let all = format!("{} of {}", counted(count, "ban"), counted(clients as u64, "client"));
        let named = longest.into_iter().map(|(client, ms)| {
            let label = format!("{client} for {}", short_duration(ms));
            (client, label)
        });
        let buttons = [(String::new(), all)].into_iter().chain(named).map(button).collect_view();
        Some(view! { <p class="bans banned"><BanMark /> {buttons}</p> }.into_any())
    }
}

fn gist(summary: &Summary, spread: Spread) -> String {
    let (totals, clients) = (summary.totals, counted(summary.clients as u64, "client"));
    let share = percent(totals[Outcome::RateLimited].into(), totals.requests().into());
    let throttled = match summary.throttled_clients {
        _ if totals.total() == 0 => return String::new(),
        _ if summary.clients == 0 => return "The config lists none of the log's clients.".into(),
        0 => format!("{clients}, none throttled."),
        some => format!("{} of {clients} throttled, {share} of requests.", grouped(some as u64)),
    };
    let if_spread = match spread {
        Spread::None => String::new(),
        Spread::Pending => " Times are whole seconds: a second total is being worked out…".into(),
        Spread::RateLimited(limited) => format!(
            " Times are whole seconds: spread evenly over them, {} would be rate-limited.",
            grouped(limited)
        ),
    };
    let throttled = throttled + &if_spread;
    match totals[Outcome::ShadowDenied] {
        0 => throttled,
        more => format!("{throttled} Shadow rules would deny {} more.", grouped(more.into())),
    }
}

#[component]
fn Failure() -> impl IntoView {
    let app = App::get();
    move || {
        let cause = app.results.failure.get()?;
        Some(view! {
            <div class="banner error" role="alert">
                <p>"The worker that replays has failed: " {cause} ". Your texts are kept."</p>
                <button on:click=move |_| app.start_worker()>"Restart"</button>
            </div>
        })
    }
}

/// Offers a plan for unlisted clients when they are most of the log, as with one just dropped in.
#[component]
fn UnlistedClients() -> impl IntoView {
    let App { inputs, results, viewing, .. } = App::get();
    let offered = Memo::new(move |_| {
        let mostly = results.of_summary(|s| s.totals[Outcome::Unknown] > s.totals.total() / 2);
        if mostly { results.plans.read().iter().take(3).cloned().collect() } else { Vec::new() }
    });
    let button = move |plan: String| {
        let label = format!("Put them on {plan}");
        let choose = move |_| {
            inputs.default_plan.set(plan.clone());
            viewing.inspects.set(false);
        };
        view! { <button on:click=choose>{label}</button> }
    };
    view! {
        <Show when=move || !offered.read().is_empty()>
            <div class="banner">
                <p>"Most requests come from clients that the plan file does not list."</p>
                {move || offered.get().into_iter().map(button).collect_view()}
            </div>
        </Show>
    }
    .into_any()
}
