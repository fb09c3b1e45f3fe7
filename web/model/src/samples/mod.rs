//! Samples that each teach one thing.

mod traffic;

use crate::log::{Log, LogName};
use crate::work::Work;
use traffic::{Call, HOUR, MINUTE, SECOND, Traffic};

/// A config, and traffic that shows what it does.
#[derive(Debug)]
pub struct Sample {
    /// Its name in the menu.
    pub title: &'static str,
    /// What it teaches.
    pub lesson: &'static str,
    /// Its config.
    pub config: &'static str,
    log: fn() -> String,
}

impl Sample {
    /// Generates its traffic, which is the same each time.
    pub fn work(&self) -> Work {
        let log_name = LogName { title: self.title.into(), is_sample: true, is_edited: false };
        let log = Log::Text((self.log)());
        Work { config: self.config.into(), log, log_name, ..Work::default() }
    }
}

/// The samples. The page opens on the first.
pub const SAMPLES: &[Sample] = &[
    Sample {
        title: "A flooding partner",
        lesson: "Each client has a bucket of its own, so a flood hurts only its sender.",
        config: include_str!("flood.conf"),
        log: flood,
    },
    Sample {
        title: "A fixed window's double burst",
        lesson: "Twice the limit gets through where two fixed windows meet.",
        config: include_str!("double-burst.jsonc"),
        log: double_burst,
    },
    Sample {
        title: "A shared organisation quota",
        lesson: "One busy client uses up the quota of its whole organisation.",
        config: include_str!("org-quota.jsonc"),
        log: org_quota,
    },
    Sample {
        title: "Leases",
        lesson: "Slow requests hold their slots, so the same rate starts to fail.",
        config: include_str!("leases.jsonc"),
        log: leases,
    },
    Sample {
        title: "Peak hours",
        lesson: "An override tightens the limit during the working day in Berlin.",
        config: include_str!("peak-hours.jsonc"),
        log: peak_hours,
    },
    Sample {
        title: "A shadow rollout",
        lesson: "A shadow rule shows whom it would hurt, and denies nothing.",
        config: include_str!("shadow.jsonc"),
        log: shadow,
    },
    Sample {
        title: "Crawlers, an allow list and a block list",
        lesson: "The office is exempt, one network is blocked, and crawlers share a bucket.",
        config: include_str!("crawlers.jsonc"),
        log: crawlers,
    },
    Sample {
        title: "A password guesser",
        lesson: "Only failed logins count, and each ban is longer than the last.",
        config: include_str!("guesser.jsonc"),
        log: guesser,
    },
    Sample {
        title: "An LLM budget",
        lesson: "A long answer is charged when it ends, and leaves the bucket in debt.",
        config: include_str!("llm-budget.jsonc"),
        log: llm_budget,
    },
    Sample {
        title: "An nginx config",
        lesson: "A page loads its files at once, so a small burst hurts every visitor.",
        config: include_str!("nginx.conf"),
        log: nginx,
    },
];

const READ: Call = Call::new("GET", "/v1/items");
const STOCK: Call = Call::new("PUT", "/v1/inventory");
const ORDER: Call = Call::new("POST", "/v1/orders");

/// Monday 2 March 2026, at midnight UTC.
const MONDAY: u64 = 1_772_409_600_000;

fn flood() -> String {
    let mut traffic = Traffic::starting_at(0);
    traffic.steady("bulk-sync", &[READ], 0..MINUTE, 1800);
    traffic.steady("bulk-sync", &[READ, STOCK], 18 * SECOND..31 * SECOND, 110);
    traffic.steady("bulk-sync", &[READ, STOCK], 46 * SECOND..50 * SECOND, 130);
    traffic.steady("acme-shop", &[READ, READ, ORDER], 0..MINUTE, 700);
    traffic.steady("acme-shop", &[ORDER], 38 * SECOND..39 * SECOND, 90);
    traffic.steady("corner-books", &[READ, READ, ORDER], 0..MINUTE, 2600);
    traffic.steady("nordic-toys", &[READ, STOCK], 0..MINUTE, 1100);
    traffic.steady("tea-house", &[READ], 4 * SECOND..MINUTE, 4200);
    traffic.steady("price-crawler", &[READ], 6 * SECOND..15 * SECOND, 800);
    traffic.into_log()
}

fn double_burst() -> String {
    let mut traffic = Traffic::starting_at(0);
    for client in ["on-fixed", "on-sliding"] {
        traffic.even(client, READ, 0..40 * SECOND, 8 * SECOND);
        traffic.even(client, READ, 18 * SECOND..22 * SECOND, 80);
    }
    traffic.into_log()
}

fn org_quota() -> String {
    let mut traffic = Traffic::starting_at(MONDAY + 9 * HOUR);
    traffic.steady("acme-web", &[READ, ORDER], 0..5 * MINUTE, 2500);
    traffic.steady("acme-mobile", &[READ], 0..5 * MINUTE, 4000);
    traffic.steady("acme-batch", &[STOCK], 2 * MINUTE..3 * MINUTE + 20 * SECOND, 400);
    traffic.steady("globex-web", &[READ, ORDER], 0..5 * MINUTE, 2000);
    traffic.into_log()
}

fn leases() -> String {
    let report = Call::new("POST", "/v1/reports");
    let mut traffic = Traffic::starting_at(0);
    traffic.steady("dashboard", &[report.lasting(900)], 0..20 * SECOND, 600);
    traffic.steady("dashboard", &[report.lasting(5000)], 20 * SECOND..36 * SECOND, 600);
    traffic.steady("dashboard", &[report.lasting(900)], 36 * SECOND..MINUTE, 600);
    traffic.steady("nightly-export", &[report.lasting(2500)], 0..MINUTE, 2000);
    traffic.into_log()
}

fn peak_hours() -> String {
    let email = Call::new("POST", "/v1/emails");
    let mut traffic = Traffic::starting_at(MONDAY + 7 * HOUR + 30 * MINUTE);
    traffic.steady("newsletter", &[email], 0..HOUR, 10 * SECOND);
    traffic.steady("receipts", &[email], 0..HOUR, 45 * SECOND);
    traffic.into_log()
}

fn shadow() -> String {
    let mut traffic = Traffic::starting_at(MONDAY + 14 * HOUR);
    traffic.steady("acme-shop", &[READ, ORDER], 0..2 * MINUTE, 1200);
    traffic.steady("bulk-sync", &[READ], 0..2 * MINUTE, 3000);
    traffic.steady("bulk-sync", &[STOCK], 30 * SECOND..50 * SECOND, 220);
    traffic.steady("nordic-toys", &[READ], 0..2 * MINUTE, 2000);
    traffic.steady("nordic-toys", &[READ], 85 * SECOND..89 * SECOND, 150);
    traffic.into_log()
}

fn crawlers() -> String {
    let page = Call::new("GET", "/products").by("Firefox/140.0");
    let style = Call::new("GET", "/site.css").by("Firefox/140.0");
    let crawl = page.by("ExampleBot/2.1");
    let guess = Call::new("POST", "/login").by("curl/8.14");
    let mut traffic = Traffic::starting_at(MONDAY + 10 * HOUR);
    traffic.steady("198.51.100.21", &[crawl], 0..MINUTE, 2400);
    traffic.steady("198.51.100.22", &[crawl], 14 * SECOND..42 * SECOND, 500);
    traffic.steady("198.51.100.23", &[crawl], 22 * SECOND..36 * SECOND, 700);
    traffic.steady("203.0.113.66", &[guess], 44 * SECOND..58 * SECOND, 600);
    traffic.steady("192.0.2.10", &[page], 4 * SECOND..14 * SECOND, 90);
    traffic.steady("198.18.4.7", &[page, style, style], 0..MINUTE, 900);
    traffic.steady("198.19.80.3", &[page, style], 8 * SECOND..MINUTE, 1900);
    traffic.into_log()
}

fn guesser() -> String {
    let login = Call::new("POST", "/login").by("Firefox/140.0");
    let (right, wrong) = (login.with("200"), login.with("401"));
    let guess = wrong.by("curl/8.14");
    let mut traffic = Traffic::starting_at(MONDAY + 8 * HOUR).with_columns("status");
    traffic.steady("203.0.113.66", &[guess], 2 * MINUTE..34 * MINUTE, 20 * SECOND);
    traffic.steady("198.51.100.40", &[guess], 27 * MINUTE..28 * MINUTE, 4 * SECOND);
    // A whole office logs in from one address, far more often than the limit.
    traffic.steady("192.0.2.10", &[right], 0..45 * MINUTE, 15 * SECOND);
    traffic.steady("192.0.2.10", &[wrong], 0..45 * MINUTE, 6 * MINUTE);
    traffic.even("198.18.4.7", wrong, 12 * MINUTE..13 * MINUTE, 20 * SECOND);
    traffic.even("198.18.4.7", right, 13 * MINUTE..45 * MINUTE, 25 * MINUTE);
    traffic.into_log()
}

fn llm_budget() -> String {
    let chat = |tokens, ms| Call::new("POST", "/v1/chat").with(tokens).lasting(ms);
    let short = [chat("420,150", 1800), chat("900,310", 3500), chat("650,80", 1100)];
    let long = [chat("1500,9000", 24_000), chat("2200,12500", 31_000)];
    let mut traffic = Traffic::starting_at(MONDAY + 11 * HOUR).with_columns("inTokens,outTokens");
    traffic.steady("code-agent", &short, 0..10 * MINUTE, 7 * SECOND);
    traffic.steady("code-agent", &long, 90 * SECOND..2 * MINUTE, 9 * SECOND);
    traffic.steady("code-agent", &long, 5 * MINUTE..5 * MINUTE + 25 * SECOND, 9 * SECOND);
    traffic.steady("support-bot", &short, 0..10 * MINUTE, 5 * SECOND);
    traffic.steady("search-summary", &short, 0..10 * MINUTE, 14 * SECOND);
    traffic.into_log()
}

fn nginx() -> String {
    let [file, login] = [("GET", "/site.css"), ("POST", "/login")]
        .map(|(method, path)| Call::new(method, path).by("Firefox/140.0"));
    let mut traffic = Traffic::starting_at(MONDAY + 10 * HOUR);
    for (visitor, start) in
        [("198.18.4.7", 2), ("198.19.80.3", 11), ("192.0.2.10", 23), ("198.18.4.7", 40)]
    {
        traffic.steady(visitor, &[file], start * SECOND..start * SECOND + 300, 45);
        traffic.even(visitor, login, (start + 6) * SECOND..MINUTE, MINUTE);
    }
    traffic.steady("203.0.113.66", &[login.by("curl/8.14")], 15 * SECOND..MINUTE, 1500);
    traffic.into_log()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Sort;

    #[test]
    fn each_sample_is_told_from_its_log() {
        for sample in SAMPLES {
            let Log::Text(log) = sample.work().log else { panic!("a sample is text") };
            let sorts = [sample.config, &log].map(|text| Sort::of(text.as_bytes()));
            assert_eq!(sorts, [Sort::Config, Sort::Log], "{}", sample.title);
        }
    }
}
