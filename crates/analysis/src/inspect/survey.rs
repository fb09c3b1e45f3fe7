//! The pass of `inspect`, which keeps counts for each client and route, and nothing of a row.

use std::rc::Rc;

use tokenweir_core::driver::Outcome;

use super::{class::Class, frequent::Frequent, peaks::Peaks, routes::Routes};
use crate::{
    Observer, Origin,
    timeline::{Busiest, Series},
};

/// An address with this many user agents has several people or programs behind it.
const AGENTS_OF_A_CROWD: usize = 4;

#[derive(Clone, Default)]
pub(super) struct Survey {
    pub(super) requests: u64,
    /// The earliest time and the latest.
    pub(super) times: Option<(u64, u64)>,
    pub(super) busiest_second: Busiest<1000>,
    pub(super) busiest_minute: Busiest<60_000>,
    pub(super) timeline: Series<1>,
    /// By the number of their key. One whose rows were all left out has no request.
    clients: Vec<Client>,
    pub(super) routes: Routes,
    pub(super) login_routes: Routes,
    /// The patterns of the logins that are not named like one.
    pub(super) unusual_logins: Vec<String>,
    pub(super) agents: Frequent,
    pub(super) statuses: Frequent,
}

#[derive(Clone, Default)]
pub(super) struct Client {
    pub(super) id: String,
    /// The first few that it has sent.
    pub(super) agents: Vec<Rc<str>>,
    pub(super) all: Usage,
    classes: [Option<Box<Usage>>; Class::ALL.len()],
}

#[derive(Clone, Default)]
pub(super) struct Usage {
    pub(super) requests: u64,
    /// Those that were answered with 401 or 403.
    pub(super) refused: u64,
    pub(super) peaks: Peaks,
}

impl Client {
    pub(super) fn usage(&self, class: Class) -> Option<&Usage> {
        self.classes[class as usize].as_deref()
    }

    pub(super) fn requests(&self, class: Class) -> u64 {
        self.usage(class).map_or(0, |usage| usage.requests)
    }

    /// Whether it loads static files along with its pages, as a browser does.
    pub(super) fn loads_files(&self) -> bool {
        10 * self.requests(Class::File) > self.requests(Class::Page)
    }

    pub(super) fn mostly_fails_to_log_in(&self) -> bool {
        self.usage(Class::Login).is_some_and(|it| 4 * it.refused > 3 * it.requests)
    }

    pub(super) fn looks_like_many_browsers(&self) -> bool {
        let others = self.requests(Class::Page) + self.requests(Class::Login);
        self.agents.len() >= AGENTS_OF_A_CROWD
            && self.requests(Class::File) >= others
            && !self.mostly_fails_to_log_in()
    }
}

impl Survey {
    pub(super) fn clients(&self) -> impl Iterator<Item = &Client> + Clone {
        self.clients.iter().filter(|client| client.all.requests > 0)
    }

    pub(super) fn span_ms(&self) -> u64 {
        self.times.map_or(0, |(first, last)| last - first)
    }
}

impl Observer for Survey {
    const WANTS_SPREAD: bool = false;

    fn decided(&mut self, _config: usize, outcome: &Outcome<'_>, origin: Origin<'_>) {
        let ([answer], [class, ..], time) =
            (outcome.answers, outcome.bill.resources, outcome.now_ms)
        else {
            return;
        };
        self.requests += 1;
        self.times = Some(
            self.times.map_or((time, time), |(first, last)| (first.min(time), last.max(time))),
        );
        self.busiest_second.count(time);
        self.busiest_minute.count(time);
        self.timeline.count(time, 0);

        let (number, class) = (answer.slot as usize, Class::ALL[*class as usize]);
        if number >= self.clients.len() {
            self.clients.resize_with(number + 1, Client::default);
        }
        let client = &mut self.clients[number];
        if client.all.requests == 0 {
            client.id = outcome.bill.client.text();
        }
        origin.with_request(|request| {
            let status = request.get("status");
            let is_refused = matches!(status, Some("401" | "403"));
            for usage in [&mut client.all, client.classes[class as usize].get_or_insert_default()] {
                usage.requests += 1;
                usage.refused += u64::from(is_refused);
                usage.peaks.count(time);
            }
            status.inspect(|status| self.statuses.count(status, |_| {}));
            if let Some(agent) = request.get("userAgent") {
                self.agents.count(agent, |kept| {
                    let is_new =
                        || client.agents.iter().all(|it| !Rc::ptr_eq(it, kept) && it != kept);
                    if client.agents.len() < AGENTS_OF_A_CROWD && is_new() {
                        client.agents.push(kept.clone());
                    }
                });
            }
            if let Some(path) = request.get("path") {
                let is_post =
                    request.get("method").is_some_and(|it| it.eq_ignore_ascii_case("POST"));
                self.routes.count(path, (is_post && class != Class::Login).then_some(is_refused));
                if class == Class::Login {
                    self.login_routes.count(path, None);
                }
            }
        });
    }
}
