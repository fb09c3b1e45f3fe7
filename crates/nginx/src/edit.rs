//! Writes other numbers into a config's own lines.

use std::{collections::BTreeMap, ops::Range};

use crate::{
    NginxConfig, Place,
    model::{Http, Use},
    read::Span,
};

/// Where the numbers of a zone and of its uses are written.
#[derive(Debug)]
pub(crate) struct ZoneText {
    pub(crate) name: String,
    pub(crate) span: Span,
    /// The word `rate=…`, or the place for it. A zone of connections has none.
    rate: Option<Span>,
    /// Each word `burst=…` or the place for it, or each number of connections. With it, whether a
    /// burst would have requests held that never were.
    amounts: BTreeMap<Span, bool>,
}

/// New numbers for a zone and all of its uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amounts {
    /// For `limit_req`.
    Requests {
        /// The requests in each `per_ms`.
        rate: u64,
        /// A second or a minute.
        per_ms: u64,
        /// The `burst`.
        burst: u64,
    },
    /// For `limit_conn`.
    Connections(u64),
}

/// A line of the config, with new numbers in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChangedLine {
    /// Where it is.
    pub place: Place,
    /// What it should be.
    pub text: String,
}

/// A number in a config, for an editor to change.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Number<'a> {
    /// The zone that it is of.
    pub zone: &'a str,
    /// `rate`, `burst` or `connections`.
    pub field: &'static str,
    /// Its line, in its own file.
    pub line: usize,
    /// Its digits. They are none for a `burst` that is not written.
    pub bytes: Range<usize>,
    /// What must then be written before the digits, and after them.
    pub around: [&'static str; 2],
}

impl ZoneText {
    pub(crate) fn all(http: &Http<'_>) -> Vec<Self> {
        let mut zones: Vec<_> = (http.zones.iter())
            .map(|zone| Self {
                name: zone.name.to_owned(),
                span: zone.directive.span,
                rate: zone.rate.map(|_| zone.directive.span_or_place_of("rate=")),
                amounts: BTreeMap::new(),
            })
            .collect();
        for Use { zone, directive, amount, .. } in &http.uses {
            let zone = &mut zones[*zone];
            let span = match zone.rate {
                Some(_) => directive.span_or_place_of("burst="),
                None => directive.arguments[1].span,
            };
            let says_delay =
                directive.words().iter().any(|it| *it == "nodelay" || it.starts_with("delay="));
            zone.amounts.insert(span, *amount == 0 && !says_delay);
        }
        zones
    }
}

impl NginxConfig {
    /// The lines that change if the zones of these names get these numbers.
    pub fn changed_lines(&self, zones: &[(&str, Amounts)]) -> Vec<ChangedLine> {
        let mut lines = BTreeMap::<Span, Vec<_>>::new();
        for (span, word) in self.edits(zones) {
            lines.entry(self.sources.line_around(span)).or_default().push((span, word));
        }
        let changed = lines.into_iter().filter_map(|(line, edits)| {
            let text = self.spliced(line, edits);
            let place = self.sources.place(line);
            (text != self.sources.text(line)).then_some(ChangedLine { place, text })
        });
        changed.collect()
    }

    /// The numbers of each zone in `config`, which is the text that this was read from.
    pub fn numbers(&self, config: &str) -> Vec<Number<'_>> {
        let (mut numbers, mut starts) = (Vec::new(), BTreeMap::new());
        for zone in &self.zones {
            let rate = zone.rate.filter(|it| it.start < it.end).map(|span| ("rate", span, false));
            let field = if zone.rate.is_some() { "burst" } else { "connections" };
            let amounts = zone.amounts.iter().map(|(&span, &would_hold)| (field, span, would_hold));
            for (field, span, would_hold) in rate.into_iter().chain(amounts) {
                let start = starts
                    .entry(span.source)
                    .or_insert_with(|| self.sources.start_in(config, span.source));
                let (Some(start), word) = (*start, self.sources.text(span)) else { continue };
                let digits = word.trim_start_matches(|it: char| !it.is_ascii_digit());
                let first = start + span.end - digits.len();
                numbers.push(Number {
                    zone: &zone.name,
                    field,
                    line: self.sources.place(span).line,
                    bytes: first..first + digits.bytes().take_while(u8::is_ascii_digit).count(),
                    around: [" burst=", if would_hold { " nodelay" } else { "" }],
                });
            }
        }
        numbers
    }

    fn edits(&self, zones: &[(&str, Amounts)]) -> BTreeMap<Span, String> {
        let (mut edits, wanted) = (BTreeMap::new(), BTreeMap::from_iter(zones.iter().copied()));
        for zone in &self.zones {
            match (wanted.get(&*zone.name), zone.rate) {
                (Some(&Amounts::Requests { rate, per_ms, burst }), Some(span)) => {
                    let unit = if per_ms == 1000 { 's' } else { 'm' };
                    edits.insert(span, format!("rate={rate}r/{unit}"));
                    // nginx takes no `burst=0`.
                    edits.extend(zone.amounts.iter().map(|(&span, &would_hold)| match burst {
                        0 => (span, String::new()),
                        _ => (
                            span,
                            format!("burst={burst}{}", if would_hold { " nodelay" } else { "" }),
                        ),
                    }));
                }
                (Some(Amounts::Connections(limit)), None) => {
                    edits.extend(zone.amounts.keys().map(|&span| (span, limit.to_string())));
                }
                _ => {}
            }
        }
        edits
    }

    fn spliced(&self, whole: Span, edits: Vec<(Span, String)>) -> String {
        let (mut text, mut rest) = (String::new(), whole);
        for (span, word) in edits {
            text.push_str(self.sources.text(Span { end: span.start, ..rest }));
            match (span.start == span.end, word.is_empty()) {
                (true, false) => text.push(' '),
                (false, true) => _ = text.ends_with(' ').then(|| text.pop()),
                _ => {}
            }
            text.push_str(&word);
            rest.start = span.end;
        }
        text + self.sources.text(rest)
    }
}
