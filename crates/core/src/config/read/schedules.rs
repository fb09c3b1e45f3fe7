//! The `time` of an override.

use alloc::format;

use super::Reader;
use crate::{
    config::{json::Node, vocabulary},
    policy::Schedule,
    text::{Quoted, did_you_mean, one_of, whole_number},
    zone::{DAY_NAMES, Zone},
};

impl Reader<'_> {
    pub(super) fn schedule(&mut self, node: &Node<'_>) -> Option<Schedule> {
        self.fields(node, "a `time`", vocabulary::TIME, [])?;
        let days = node.get("days").map_or(Some(0b111_1111), |days| self.days(days));
        let [from, to] = ["from", "to"].map(|name| self.minute_of_day(node.get(name)?, name));
        let zone = node.get("zone").map_or(Some(Zone::UTC), |zone| self.zone(zone));
        let (from, to) = (from? % (24 * 60), to?);
        if from == to {
            let cause = "`from` and `to` are the same, which could mean never or all day";
            let hint = "for the whole day, write from `00:00` to `24:00`";
            self.findings.error(node.get("to")?.span.clone(), cause).hint(hint);
        }
        Some(Schedule { days: days?, from, to, zone: zone? })
    }

    fn days(&mut self, node: &Node<'_>) -> Option<u8> {
        if self.list(node, "days")?.is_empty() {
            self.findings
                .error(node.span.clone(), "`days` is empty")
                .hint("leave it out for every day");
        }
        let mut days = 0;
        for (name, item) in self.names(node, "days") {
            match DAY_NAMES.iter().position(|day| day.eq_ignore_ascii_case(name)) {
                Some(day) => days |= 1 << day,
                None => {
                    let cause = format!("{} is not a day", Quoted(name));
                    let start = name.get(..3).filter(|_| !name.contains('-'));
                    let hint = start.and_then(|start| did_you_mean(start, DAY_NAMES));
                    let all = || format!("list each day as {}", one_of(DAY_NAMES));
                    self.findings.error(item.span.clone(), cause).hint(hint.unwrap_or_else(all));
                }
            }
        }
        Some(days)
    }

    fn minute_of_day(&mut self, node: &Node<'_>, name: &str) -> Option<u16> {
        let text = self.text(node, name)?;
        let parts =
            text.split_once(':').filter(|(hour, minute)| hour.len() <= 2 && minute.len() == 2);
        match parts.map(|(hour, minute)| (whole_number(hour), whole_number(minute))) {
            Some((Some(hour), Some(minute @ ..60))) if hour * 60 + minute <= 24 * 60 => {
                Some((hour * 60 + minute) as u16)
            }
            _ => {
                let cause = format!("{} is not a time of day", Quoted(text));
                self.findings
                    .error(node.span.clone(), cause)
                    .hint("write it like `09:00` or `17:30`");
                None
            }
        }
    }

    fn zone(&mut self, node: &Node<'_>) -> Option<Zone> {
        let name = self.text(node, "zone")?;
        let cause = || format!("{} is not a known time zone", Quoted(name));
        Zone::named(name)
            .map_err(|hint| self.findings.error(node.span.clone(), cause()).hint(hint))
            .ok()
    }
}
