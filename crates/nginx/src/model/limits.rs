//! Zones, and the directives that use them.

use std::rc::Rc;

use tokenweir_core::{Quoted, did_you_mean};

use super::Http;
use crate::read::{Directive, Remarks, Word};

/// The largest `rate`, `burst` or `delay`.
const MAX_NUMBER: u64 = 1_000_000_000;

/// nginx's own bound on `limit_conn`.
const MAX_CONNECTIONS: u64 = 65_535;

/// Each takes a search among all zones.
const MOST_HINTS: usize = 20;

pub(crate) struct Zone<'a> {
    pub(crate) name: &'a str,
    pub(crate) directive: &'a Directive,
    /// Requests, and `1s` or `1m`. A zone of connections has none.
    pub(crate) rate: Option<(u64, &'static str)>,
}

/// A `limit_req` or a `limit_conn`.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    pub(crate) zone: usize,
    pub(crate) directive: &'a Directive,
    /// Its `burst`, or its number of connections.
    pub(crate) amount: u64,
    /// Under `nodelay`, the whole burst.
    pub(crate) delay: u64,
}

/// The `limit_req`s or the `limit_conn`s that are in force in a block.
#[derive(Clone, Default)]
pub(crate) struct Limits<'a> {
    pub(crate) uses: Rc<[Use<'a>]>,
    pub(crate) is_dry: bool,
    pub(crate) has_status: bool,
}

impl<'a> Limits<'a> {
    /// Those of a block inside this one's. `name` is the directive's.
    pub(super) fn within(
        &self,
        name: &str,
        block: &'a [Directive],
        http: &mut Http<'a>,
        remarks: &mut Remarks,
    ) -> Self {
        let (mut limits, mut own) = (self.clone(), Vec::<Use<'a>>::new());
        for directive in block {
            match directive.name.strip_prefix(name) {
                Some("") if let Some(new) = http.read_use(directive, remarks) => {
                    if own.iter().any(|it| it.zone == new.zone) {
                        remarks.error(directive.span, "this block already uses the zone");
                    }
                    own.push(new);
                }
                Some("_dry_run") => match &*directive.word(0).to_ascii_lowercase() {
                    flag @ ("on" | "off") => limits.is_dry = flag == "on",
                    _ => _ = remarks.error(directive.span, "a dry run is `on` or `off`"),
                },
                Some("_status") => limits.has_status = true,
                _ => {}
            }
        }
        http.uses.extend(&own);
        if own.is_empty() { limits } else { Self { uses: own.into(), ..limits } }
    }

    /// All that bears on verdicts.
    pub(crate) fn meaning(&self) -> (Vec<(usize, u64, u64)>, bool) {
        let uses = self.uses.iter().map(|it| (it.zone, it.amount, it.delay));
        (uses.collect(), self.is_dry && !self.uses.is_empty())
    }
}

impl<'a> Http<'a> {
    pub(super) fn add_zone(&mut self, directive: &'a Directive, remarks: &mut Remarks) {
        let mut rate = (directive.name == "limit_req_zone").then_some((1, "1s"));
        let mut name = "";
        for word in directive.arguments.iter().skip(1) {
            match word.text.split_once('=') {
                Some(("zone", zone)) => name = zone.split(':').next().unwrap_or_default(),
                Some(("rate", given)) if rate.is_some() => {
                    let (digits, per) = match given.strip_suffix("r/m") {
                        Some(digits) => (digits, "1m"),
                        None => (given.strip_suffix("r/s").unwrap_or(given), "1s"),
                    };
                    let hint = "write it like `rate=10r/s` or `rate=30r/m`";
                    rate = Some((number(digits, word, MAX_NUMBER, hint, remarks), per));
                }
                // nginx Plus shares such a zone between servers, as one replay of all their logs does.
                None if word.text == "sync" => {}
                _ => unknown(word, directive, remarks),
            }
        }
        if name.is_empty() {
            remarks
                .error(directive.span, "this zone has no name")
                .hint("add `zone=NAME:10m` after its key");
        } else if self.zone_indices.insert(name, self.zones.len()).is_some() {
            remarks.error(directive.span, format!("the zone {} is defined twice", Quoted(name)));
        }
        self.zones.push(Zone { name, directive, rate });
    }

    fn read_use(&self, directive: &'a Directive, remarks: &mut Remarks) -> Option<Use<'a>> {
        let (is_of_requests, mut name) = (directive.name == "limit_req", "");
        let (mut amount, mut delay, mut has_no_delay) = (0, 0, false);
        match &directive.arguments[..] {
            words if is_of_requests => {
                for word in words {
                    let mut read =
                        |it| number(it, word, MAX_NUMBER, "for none, leave it out", remarks);
                    match word.text.split_once('=') {
                        Some(("zone", zone)) => name = zone,
                        Some(("burst", digits)) => amount = read(digits),
                        Some(("delay", digits)) => (delay, has_no_delay) = (read(digits), false),
                        None if word.text == "nodelay" => has_no_delay = true,
                        _ => unknown(word, directive, remarks),
                    }
                }
            }
            [zone, most] => {
                name = &zone.text;
                amount = number(
                    &most.text,
                    most,
                    MAX_CONNECTIONS,
                    "write it like `limit_conn addr 10`",
                    remarks,
                );
            }
            _ => {
                remarks.error(directive.span, "`limit_conn` takes a zone and a number");
                return None;
            }
        }
        let is_its_sort = |zone: &usize| self.zones[*zone].rate.is_some() == is_of_requests;
        let Some(zone) = self.zone_indices.get(name).copied().filter(is_its_sort) else {
            let cause = format!("no `{}_zone` defines the zone {}", directive.name, Quoted(name));
            let others = self.zone_indices.keys().copied().filter(|it| *it != name);
            let near = (remarks.errors.len() < MOST_HINTS).then(|| did_you_mean(name, others));
            let whole =
                "if another file does, give the whole `nginx.conf`, or the output of `nginx -T`";
            remarks.error(directive.span, cause).hint(near.flatten().unwrap_or(whole.into()));
            return None;
        };
        Some(Use {
            zone,
            directive,
            amount,
            delay: if has_no_delay { amount } else { delay.min(amount) },
        })
    }
}

fn number(digits: &str, word: &Word, most: u64, hint: &str, remarks: &mut Remarks) -> u64 {
    let number =
        digits.parse().ok().filter(|it| (1..=most).contains(it) && !digits.starts_with('+'));
    number.unwrap_or_else(|| {
        let cause = format!("{} needs a whole number from 1 to {most}", Quoted(&word.text));
        remarks.error(word.span, cause).hint(hint);
        1
    })
}

fn unknown(word: &Word, directive: &Directive, remarks: &mut Remarks) {
    let cause = format!("{} is not a parameter of `{}`", Quoted(&word.text), directive.name);
    remarks.error(word.span, cause);
}
