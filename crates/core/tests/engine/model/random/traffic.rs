//! Random steps, with many spellings of the same few paths and addresses.

use std::collections::BTreeMap;

use super::{
    super::{
        Ask, Step, Surface,
        calendar::{DAY_MS, HOUR_MS, Period, Zone},
    },
    Dice,
    outcomes::outcome,
};

/// How many steps a case has, unless it ends early.
const STEPS: usize = 60;

/// Cases start in the hours before one of these.
const OCCASIONS_MS: [u64; 5] = [
    // 29 March and 25 October 2026 at 01:00 UTC, when Berlin's clocks change.
    1_774_746_000_000,
    1_792_890_000_000,
    // 1 January 2027, 28 February 2027 and 29 February 2028.
    1_798_761_600_000,
    1_803_772_800_000,
    1_835_395_200_000,
];

const CLIENTS: &[&str] = &[
    "",
    "",
    "",
    "a",
    "A",
    "b",
    "vip",
    "vip",
    "a-guest-with-a-name-too-long-to-be-kept-inline",
    "192.0.2.9",
    "::ffff:192.0.2.9",
    "2001:db8::1",
    "2001:db8::2",
    "2001:db8::3",
];
const METHODS: &[&str] =
    &["GET", "GET", "get", "HEAD", "head", "POST", "Post", "PURGE", "purge", ""];
const IPS: &[&str] = &[
    "",
    "192.0.2.8",
    "192.0.2.8:5001",
    "192.0.2.9:5002",
    "::ffff:192.0.2.8",
    "[::ffff:c000:209]:443",
    "192.0.2.77",
    "198.51.100.1",
    "2001:db8::1",
    "2001:DB8:0::1",
    "[2001:db8::1]",
    "[2001:db8::2]:443",
    "2001:db8::ffff:0:0:1",
    "2001:db8:0:1::1",
    "proxy.example",
    "Proxy.example",
    "proxy.example:8080",
];
const PATHS: &[&str] = &[
    "/",
    "/x",
    "/login",
    "/files",
    "/files/x",
    "/files/7",
    "/files/a.css",
    "/login;x.css",
    "/files/a/b",
    "/files/a%2Fb",
    "/files/a%252fb",
    "/files/café",
    "/files/CAFÉ",
    "/files/%ff%C3",
    "/users/Kim/export",
    "/users/kim@example.com/export",
    "/users/../export",
];

const AGENTS: &[&str] = &["", "curl/8", "CURL/8", "Googlebot/2.1", "Bot", "bot", "Ärger", "ärger"];
const SIZES: &[&str] =
    &["", "0", "2", "5", "7", "007", "10", "-1", "+2", "2.0", "7kb", "99999999999999999999999"];

/// Returns when the steps start, and the steps. The edits switch between the two configs.
pub(super) fn steps(
    dice: &mut Dice,
    surface: Surface,
    configs: &[String; 2],
    has_outcomes: bool,
) -> (u64, Vec<Step>) {
    // Schedules and calendar windows change on the hour, so traffic runs across one.
    let before_hour = |dice: &mut Dice, hour: u64| hour * HOUR_MS - dice.roll(1..30);
    let earliest = dice.pick(&OCCASIONS_MS) - dice.roll(0..40) * HOUR_MS;
    let first_hour = later_hour(dice, earliest);
    let start_ms = before_hour(dice, first_hour);
    let (cast, mut now, mut edits) = (Cast::new(dice), start_ms, 0);
    let mut requests = vec![0];
    let step = |index: usize| {
        now += dice.pick(&[0, 0, 1, 2]);
        if dice.one_in(25) {
            let days = dice.pick(&[0, 0, 0, 0, 0, 0, 6, 29]);
            let hour = later_hour(dice, now + days * DAY_MS);
            now = before_hour(dice, hour);
        }
        let lateness = if dice.one_in(8) { dice.roll(1..15) } else { 0 };
        let mut ask = Ask { time: now, attributes: cast.attributes(dice) };
        match surface {
            Surface::Gateway => ask.time -= lateness,
            Surface::StoppedClock => ask.time = start_ms,
            Surface::Live | Surface::Redis | Surface::Log => {}
        }
        if !matches!(surface, Surface::Gateway | Surface::Log) {
            ask.attributes.remove("durationMs");
        }
        // A row is its own outcome, and a live request at times has a guess at one.
        if has_outcomes && dice.one_in(if surface == Surface::Log { 1 } else { 4 }) {
            ask.attributes.extend(outcome(dice));
        }
        match dice.roll(0..if has_outcomes { 36 } else { 24 }) {
            0 => {
                edits += 1;
                Step::Edit(configs[edits % 2].clone())
            }
            1 | 2 => Step::GiveBack(ask),
            back @ 3..6 => Step::Release(index.saturating_sub(back as usize - 2)),
            24.. => {
                let back = dice.pick(&[0, 0, 0, 1, 1, 2, 3, 5]).min(requests.len() - 1);
                let at = requests.len() - 1 - back;
                // One that stays in the list may be finished again.
                let of = if at == 0 || dice.one_in(4) { requests[at] } else { requests.remove(at) };
                Step::Finish(of, Ask { attributes: outcome(dice), ..ask })
            }
            _ => {
                requests.push(index);
                Step::Handle(ask)
            }
        }
    };
    (start_ms, (0..STEPS).map(step).collect())
}

/// The number of an hour that begins within a day or so, which is often a midnight somewhere.
fn later_hour(dice: &mut Dice, time: u64) -> u64 {
    let zone = dice.pick(&[Zone::Utc, Zone::Berlin, Zone::Berlin, Zone::Phoenix]);
    let midnight = zone.next_start(Period::Day, time + HOUR_MS);
    if dice.one_in(3) { time / HOUR_MS + dice.roll(2..14) } else { midnight / HOUR_MS }
}

/// The few values that one case uses, so that its requests meet on the same keys.
struct Cast {
    clients: Vec<&'static str>,
    ips: Vec<&'static str>,
    paths: Vec<&'static str>,
}

impl Cast {
    fn new(dice: &mut Dice) -> Self {
        let (clients, ips) = (dice.picks(2..5, CLIENTS), dice.picks(2..6, IPS));
        Self { clients, ips, paths: dice.picks(2..5, PATHS) }
    }

    fn attributes(&self, dice: &mut Dice) -> BTreeMap<String, String> {
        let path = dice.pick(&self.paths);
        let mut attributes = vec![
            ("client", dice.pick(&self.clients).into()),
            ("ip", dice.pick(&self.ips).into()),
            ("method", dice.pick(METHODS).into()),
            ("path", if dice.one_in(30) { String::new() } else { respelled(dice, path) }),
            ("agent", dice.pick(AGENTS).into()),
            ("size", dice.pick(SIZES).into()),
            ("region", dice.pick(&["eu", "eu", "us", "EU", ""]).into()),
            ("in", dice.roll(0..3).to_string()),
            ("out", dice.pick(&["0", "0", "0", "1", "1", "1", "2", ""]).into()),
        ];
        let mut sometimes = |one_in, name, choices: &[&str]| {
            if dice.one_in(one_in) {
                attributes.push((name, dice.pick(choices).into()));
            }
        };
        sometimes(4, "cost", &["0", "1", "2", "3", "7"]);
        sometimes(2, "durationMs", &["0", "1", "4", "9", "40"]);
        sometimes(12, "resource", &["s0", "s0", "s0", "s1", "s1", "a0"]);
        sometimes(2, "quota", &["1", "3", "12", "05"]);
        sometimes(2, "billingDay", &["1", "2", "26", "29", "30", "31"]);
        sometimes(2, "weekStart", &["sun", "mon", "sat"]);
        // These come later, and so replace the good values.
        sometimes(20, "quota", &["0", "-1", "1.5", "many", "1000000000001"]);
        sometimes(20, "billingDay", &["0", "32", "mon"]);
        sometimes(20, "weekStart", &["1", "monday"]);
        // Profiles set these, so a request's claim must count for nothing.
        sometimes(6, "plan", &["gold"]);
        sometimes(6, "org", &["x"]);
        sometimes(6, "seats", &["9", "many"]);
        attributes.retain(|(_, value)| !value.is_empty());
        attributes.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}

/// A path that some server would route as it does `path`.
fn respelled(dice: &mut Dice, path: &str) -> String {
    if dice.one_in(3) {
        return path.into();
    }
    let mut spelled = String::new();
    for segment in path.split('/').skip(1) {
        spelled += match dice.roll(0..4) {
            0 => dice.pick(&["//", "/./", "/x/../", "/files/%2e%2E/", "/%2f", "/;a/", "/x/..;/"]),
            _ => "/",
        };
        match dice.roll(0..6) {
            0 => spelled += &segment.to_ascii_uppercase(),
            1 if !segment.contains('%') => {
                spelled.extend(segment.bytes().map(|byte| format!("%{byte:02x}")));
            }
            _ => spelled += segment,
        }
        if dice.one_in(8) {
            spelled += dice.pick(&[";v=1", "%3Bv", ";a%2Fx", "%3Fq"]);
        }
    }
    spelled + dice.pick(&["", "", "", "", "/", "?q=/../x", "/.", "/.."])
}
