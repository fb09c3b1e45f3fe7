use fastrand::Rng;
use jiff::Timestamp;

use crate::{failure::Failure, print};

/// Print a made-up access log: a shop's day, with a scraper, a robot and a password guesser
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tokenweir sample > access.log")]
pub(crate) struct Args {
    /// Another number gives another day
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

/// 2026-03-02T00:00:00Z.
const START_MS: u64 = 1_772_409_600_000;
const HOUR_MS: u64 = 3_600_000;
const VISITORS: u32 = 3000;

const BROWSERS: [&str; 4] = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/141.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) Safari/604.1",
    "Mozilla/5.0 (Linux; Android 15) Chrome/141.0 Mobile Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:144.0) Firefox/144.0",
];
const COLOURS: [&str; 8] = ["red", "blue", "green", "black", "white", "grey", "olive", "navy"];
const FABRICS: [&str; 5] = ["wool", "linen", "cotton", "silk", "denim"];
const GOODS: [&str; 6] = ["coat", "shirt", "scarf", "hat", "socks", "jacket"];

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let mut day = Day { dice: Rng::with_seed(args.seed), lines: Vec::new() };
    (0..VISITORS).for_each(|number| day.visit(number));
    let product = |day: &mut Day| (format!("GET {}", day.product()), 200);
    day.steadily(("203.0.113.7", BROWSERS[0]), 9 * HOUR_MS, 9000, 400, product);
    day.steadily(
        ("203.0.113.80", "ExampleBot/2.1 (+https://bot.example)"),
        2 * HOUR_MS,
        6000,
        3000,
        product,
    );
    day.steadily(("198.51.100.23", "python-requests/2.32"), 21 * HOUR_MS, 1200, 1500, |_| {
        ("POST /login".into(), 401)
    });
    day.steadily(("198.51.100.90", "PoliteBot/1.0"), HOUR_MS, 80, 900_000, product);
    day.lines.sort();
    print::result(&day.lines.into_iter().map(|(_, line)| line).collect::<String>())
}

/// An address and a user agent.
type Caller<'a> = (&'a str, &'a str);

struct Day {
    dice: Rng,
    lines: Vec<(u64, String)>,
}

impl Day {
    /// One person reads some pages. The first loads 20 files at once, and each later one a few.
    fn visit(&mut self, number: u32) {
        // These addresses are set aside for tests.
        let address = format!("198.18.{}.{}", number / 250, number % 250 + 1);
        let caller = (address.as_str(), BROWSERS[self.dice.usize(..BROWSERS.len())]);
        let mut time = self.dice.u64(..12 * HOUR_MS) + self.dice.u64(..11 * HOUR_MS);
        for page in 0..1 + self.dice.u32(..5) * self.dice.u32(..6) {
            let path = match self.dice.u32(..10) {
                0 => "/".to_owned(),
                1 => "/cart".to_owned(),
                2 => format!("/search?q={}", GOODS[self.dice.usize(..GOODS.len())]),
                3 => format!("/orders/{}", self.dice.u32(10_000..99_999)),
                _ => self.product(),
            };
            self.add(caller, time, (format!("GET {path}"), 200));
            for file in 0..if page == 0 { 20 } else { 5 } {
                let path = match file {
                    ..5 => format!("/images/{:08x}.jpg", self.dice.u32(..)),
                    _ => format!("/static/part{file}.{}", ["js", "css", "woff2"][file % 3]),
                };
                self.add(caller, time + 40 + 10 * file as u64, (format!("GET {path}"), 200));
            }
            time += self.dice.u64(2000..45_000);
        }
        let statuses: &[u16] = [&[302][..], &[302], &[401, 302], &[401, 401, 302]]
            .get(self.dice.usize(..20))
            .unwrap_or(&&[][..]);
        for (&status, later) in statuses.iter().zip(0..) {
            self.add(caller, time + 8000 * later, ("POST /login".into(), status));
        }
    }

    fn steadily(
        &mut self,
        caller: Caller<'_>,
        start: u64,
        count: u64,
        every_ms: u64,
        ask: impl Fn(&mut Self) -> (String, u16),
    ) {
        for number in 0..count {
            let (time, request) =
                (start + number * every_ms + self.dice.u64(..every_ms), ask(self));
            self.add(caller, time, request);
        }
    }

    fn product(&mut self) -> String {
        let words =
            [&COLOURS[..], &FABRICS, &GOODS].map(|words| words[self.dice.usize(..words.len())]);
        format!("/products/{}", words.join("-"))
    }

    fn add(&mut self, (address, agent): Caller<'_>, time: u64, (request, status): (String, u16)) {
        let at =
            Timestamp::from_millisecond((START_MS + time).cast_signed()).expect("it is in 2026");
        let (stamp, bytes) = (at.strftime("%d/%b/%Y:%H:%M:%S +0000"), self.dice.u32(200..40_000));
        let line = format!(
            "{address} - - [{stamp}] \"{request} HTTP/1.1\" {status} {bytes} \"-\" \"{agent}\"\n"
        );
        self.lines.push((time, line));
    }
}
