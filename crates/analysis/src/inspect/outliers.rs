//! Who stands apart from the ordinary clients, and why.

use std::{cmp::Reverse, net::IpAddr};

use super::{
    class::Class,
    peaks::{MINUTE, SPANS_MS},
    survey::{Client, Survey},
};

/// A client stands apart if its peak is this many times that of every client below it.
const GAP: u64 = 3;

/// One that loads no static files does at this many times the busiest browser's.
const GAP_TO_BROWSERS: u64 = 2;

/// Many people behind one address send at most this many times what one may.
const LARGEST_CROWD: u64 = 10;

/// Among fewer clients than this, none can be called ordinary.
pub(super) const LEAST_CLIENTS: usize = 5;

pub(super) struct Judgement<'a> {
    /// The busiest first.
    pub(super) outliers: Vec<Apart<'a>>,
    /// Addresses that stand apart only by having many people behind them.
    pub(super) crowds: Vec<&'a Client>,
    pub(super) ordinary: Vec<&'a Client>,
    /// The spans from a minute on that the logs are long enough for, at least by half.
    pub(super) spans: Vec<usize>,
}

pub(super) struct Apart<'a> {
    pub(super) client: &'a Client,
    pub(super) class: Class,
    pub(super) reason: String,
}

pub(super) fn peak(client: &Client, class: Class, span: usize) -> u64 {
    client.usage(class).map_or(0, |usage| usage.peaks.peak(span))
}

pub(super) fn floor(class: Class, span: usize) -> u64 {
    class.floors()[span - MINUTE]
}

impl<'a> Judgement<'a> {
    pub(super) fn of(survey: &'a Survey) -> Self {
        let is_covered = |&span: &usize| span == MINUTE || SPANS_MS[span] <= 2 * survey.span_ms();
        let spans = (MINUTE..SPANS_MS.len()).filter(is_covered).collect();
        let mut judgement = Self {
            outliers: Vec::new(),
            crowds: Vec::new(),
            ordinary: survey.clients().collect(),
            spans,
        };
        let mut found =
            Vec::from_iter(judgement.take_guessers().into_iter().map(|it| (it, Class::Login)));
        if survey.clients().count() >= LEAST_CLIENTS {
            for class in [Class::Login, Class::Page, Class::File] {
                found.extend(judgement.take_above_gaps(class).into_iter().map(|it| (it, class)));
            }
            found.extend(judgement.take_above_browsers().into_iter().map(|it| (it, Class::Page)));
            found.extend(judgement.take_busy_robots().into_iter().map(|it| (it, Class::Robot)));
        }
        found.sort_by_key(|(client, _)| (Reverse(client.all.requests), &client.id));
        for (client, class) in found {
            match class != Class::Robot && judgement.is_crowd(client) {
                true => judgement.crowds.push(client),
                false => judgement.outliers.push(Apart {
                    client,
                    class,
                    reason: judgement.reason(client, class),
                }),
            }
        }
        judgement
    }

    /// A scraper can look like many browsers too, so a crowd's size is bounded. A draft names it,
    /// which it may do only with an address.
    fn is_crowd(&self, client: &Client) -> bool {
        let is_bounded = |&span: &usize| {
            let usual = self.busiest(Class::Page, span).max(floor(Class::Page, span));
            peak(client, Class::Page, span) <= LARGEST_CROWD * usual
        };
        client.looks_like_many_browsers()
            && self.spans.iter().all(is_bounded)
            && client.id.parse::<IpAddr>().is_ok()
    }

    /// Guessers of different speeds leave no gap, but unlike people they mostly fail.
    fn take_guessers(&mut self) -> Vec<&'a Client> {
        let bars = Vec::from_iter(self.spans.iter().map(|&span| floor(Class::Login, span) + 1));
        self.take_reaching(Class::Login, &bars, Client::mostly_fails_to_log_in)
    }

    /// Takes the ordinary clients whose peak reaches, in any span, the bar that is given for it.
    fn take_reaching(
        &mut self,
        class: Class,
        bars: &[u64],
        may_be_taken: fn(&Client) -> bool,
    ) -> Vec<&'a Client> {
        let reaches = |client: &Client| {
            self.spans.iter().zip(bars).any(|(&span, &bar)| peak(client, class, span) >= bar)
        };
        self.ordinary.extract_if(.., |client| may_be_taken(client) && reaches(client)).collect()
    }

    fn take_above_gaps(&mut self, class: Class) -> Vec<&'a Client> {
        let bar = |&span: &usize| {
            let mut peaks: Vec<_> =
                self.ordinary.iter().map(|it| peak(it, class, span)).filter(|&it| it > 0).collect();
            peaks.sort_unstable_by_key(|&it| Reverse(it));
            // Guessers may well outnumber those who log in, but most of a site's visitors are ordinary.
            let most = if class == Class::Login {
                peaks.len()
            } else {
                (peaks.len() / 20).max((peaks.len() / 4).min(10))
            };
            let is_above_gap = |&at: &usize| {
                peaks[at] >= (GAP * peaks.get(at + 1).unwrap_or(&0)).max(2 * floor(class, span))
            };
            (0..most).rfind(is_above_gap).map_or(u64::MAX, |at| peaks[at])
        };
        self.take_reaching(class, &Vec::from_iter(self.spans.iter().map(bar)), |_| true)
    }

    /// Several scrapers of different speeds leave no gap, but unlike people they load no files.
    fn take_above_browsers(&mut self) -> Vec<&'a Client> {
        let visitors = self.ordinary.iter().filter(|it| it.requests(Class::Page) > 0);
        let browsers = visitors.clone().filter(|it| it.loads_files());
        if browsers.clone().count() < (visitors.count() / 2).max(LEAST_CLIENTS) {
            return Vec::new();
        }
        let bar = |&span: &usize| {
            let busiest = browsers.clone().map(|it| peak(it, Class::Page, span)).max().unwrap_or(0);
            GAP_TO_BROWSERS * busiest.max(floor(Class::Page, span))
        };
        self.take_reaching(Class::Page, &Vec::from_iter(self.spans.iter().map(bar)), |it| {
            !it.loads_files()
        })
    }

    /// A robot stands apart if it asks for more than any ordinary client does.
    fn take_busy_robots(&mut self) -> Vec<&'a Client> {
        let bar =
            |&span: &usize| self.busiest(Class::Page, span).max(floor(Class::Robot, span)) + 1;
        self.take_reaching(Class::Robot, &Vec::from_iter(self.spans.iter().map(bar)), |_| true)
    }

    fn busiest(&self, class: Class, span: usize) -> u64 {
        self.ordinary.iter().map(|client| peak(client, class, span)).max().unwrap_or(0)
    }

    fn reason(&self, client: &Client, class: Class) -> String {
        let others =
            |span| self.busiest(if class == Class::Robot { Class::Page } else { class }, span);
        let clearest =
            |&span: &usize| 100 * peak(client, class, span) / others(span).max(floor(class, span));
        let span =
            self.spans.iter().copied().min_by_key(|span| Reverse(clearest(span))).unwrap_or(MINUTE);
        let (count, most) = (peak(client, class, span), others(span));
        let within = ["a minute", "10 minutes", "an hour", "a day"][span - MINUTE];
        let usage = client.usage(class).map_or((0, 0), |it| (it.refused, it.requests));
        match class {
            Class::Login => format!(
                "tried to log in {count} times in {within}, where others tried {most} at most; {} of its {} tries got 401 or 403",
                usage.0, usage.1
            ),
            Class::Robot => format!(
                "calls itself a robot, and sent {count} requests in {within}, where others sent {most} at most"
            ),
            Class::File => format!(
                "loaded {count} static files in {within}, where others loaded {most} at most"
            ),
            Class::Page => {
                let lacks_files =
                    !client.loads_files() && self.ordinary.iter().any(|it| it.loads_files());
                let files = if lacks_files { "; it loads next to no static files" } else { "" };
                format!(
                    "sent {count} requests in {within}, where others sent {most} at most{files}"
                )
            }
        }
    }
}
