//! Single values. Each function reports what is wrong with the field `name`, and then gives `None`.

use alloc::{format, string::String, vec::Vec};
use core::ops::RangeInclusive;

use smol_str::{SmolStr, ToSmolStr};

use super::Reader;
use crate::{
    config::{
        findings::Added,
        json::{Member, Node, Value},
    },
    limits::{MAX_AMOUNT, MAX_DURATION_MS},
    text::{Quoted, did_you_mean, one_of, parse_duration_ms, whole_number},
};

impl Reader<'_> {
    fn expected(&mut self, node: &Node<'_>, name: &str, what: &str) -> Added<'_> {
        let found = match &node.value {
            Value::Text(text) => format!("the text {}", Quoted(text)),
            Value::Number(digits) => format!("{}", Quoted(digits)),
            _ => node.sort().into(),
        };
        self.findings
            .error(node.span.clone(), format!("{} must be {what}, not {found}", Quoted(name)))
    }

    pub(super) fn object<'n, 'a>(
        &mut self,
        node: &'n Node<'a>,
        name: &str,
    ) -> Option<&'n [Member<'a>]> {
        if node.members().is_none() {
            self.expected(node, name, "an object");
        }
        node.members()
    }

    pub(super) fn list<'n, 'a>(
        &mut self,
        node: &'n Node<'a>,
        name: &str,
    ) -> Option<&'n [Node<'a>]> {
        if let Value::List(items) = &node.value {
            return Some(items);
        }
        let is_one_item = matches!(node.value, Value::Text(_) | Value::Object(_));
        self.expected(node, name, "a list")
            .hint_with(|| is_one_item.then(|| "put it in `[ ]`".into()));
        None
    }

    pub(super) fn text<'n>(&mut self, node: &'n Node<'_>, name: &str) -> Option<&'n str> {
        if let Value::Text(text) = &node.value {
            return Some(text);
        }
        self.expected(node, name, "text");
        None
    }

    /// A list of names, each with its node.
    pub(super) fn names<'n, 'a>(
        &mut self,
        node: &'n Node<'a>,
        name: &str,
    ) -> Vec<(&'n str, &'n Node<'a>)> {
        let items = self.list(node, name).unwrap_or_default();
        items.iter().filter_map(|it| Some((self.name(it, name, "a list of names")?, it))).collect()
    }

    /// Text that is not empty. `what` is what the field `field` must be.
    pub(super) fn name<'n>(
        &mut self,
        node: &'n Node<'_>,
        field: &str,
        what: &str,
    ) -> Option<&'n str> {
        match &node.value {
            Value::Text(text) if !text.is_empty() => Some(text),
            _ => {
                self.expected(node, field, what);
                None
            }
        }
    }

    pub(super) fn flag(&mut self, parent: &Node<'_>, name: &str) -> bool {
        let Some(node) = parent.get(name) else { return false };
        if !matches!(node.value, Value::Bool(_)) {
            self.expected(node, name, "`true` or `false`");
        }
        matches!(node.value, Value::Bool(true))
    }

    /// An attribute's value. Attributes are text, so a number or a boolean stands for its spelling.
    pub(super) fn scalar(&mut self, node: &Node<'_>, name: &str) -> Option<SmolStr> {
        match &node.value {
            Value::Text(text) | Value::Number(text) => Some(SmolStr::new(text)),
            Value::Bool(value) => Some(value.to_smolstr()),
            _ => {
                self.expected(node, name, "text or a number");
                None
            }
        }
    }

    pub(super) fn choice(
        &mut self,
        node: &Node<'_>,
        name: &str,
        words: &'static [&'static str],
    ) -> Option<&'static str> {
        let given = if let Value::Text(text) = &node.value { &**text } else { "" };
        let found = words.iter().copied().find(|word| *word == given);
        if found.is_none() {
            let added = self.expected(node, name, &one_of(words.iter().copied()));
            added.hint_with(|| did_you_mean(given, words.iter().copied()));
        }
        found
    }

    /// A capacity, a limit or a rate.
    pub(super) fn amount(&mut self, node: &Node<'_>, name: &str) -> Option<u64> {
        self.number_within(node, name, 1..=MAX_AMOUNT)
    }

    /// A whole number from 0 to 10^12.
    pub(super) fn whole_number(&mut self, node: &Node<'_>, name: &str) -> Option<u64> {
        self.number_within(node, name, 0..=MAX_AMOUNT)
    }

    pub(super) fn number_within(
        &mut self,
        node: &Node<'_>,
        name: &str,
        bounds: RangeInclusive<u64>,
    ) -> Option<u64> {
        let number = if let Value::Number(spelt) = &node.value { exact_whole(spelt) } else { None };
        if number.is_some_and(|number| bounds.contains(&number)) {
            return number;
        }
        let (least, most) = bounds.into_inner();
        let is_amount = most == MAX_AMOUNT;
        let most = if is_amount { "10^12".into() } else { most.to_smolstr() };
        let added = self.expected(node, name, &format!("a whole number from {least} to {most}"));
        let hint = match &node.value {
            Value::Text(text) if whole_number(text).is_some() => "remove the quotes",
            Value::Number(spelt) if spelt.contains('.') && matches!(name, "refill" | "rate") => {
                "for a fraction, use a longer `per`: 30 each `1m` is half a token a second"
            }
            Value::Number(spelt) if spelt.contains('.') && is_amount && name != "version" => {
                "for a fraction, count costs and limits in a smaller unit, such as thousandths"
            }
            _ if number == Some(0) => {
                "to deny every request, give a resource `\"action\": \"block\"`"
            }
            _ => return None,
        };
        added.hint(hint);
        None
    }

    pub(super) fn duration_ms(
        &mut self,
        node: &Node<'_>,
        name: &str,
        least_ms: u64,
    ) -> Option<u64> {
        let given = if let Value::Text(text) = &node.value { &**text } else { "" };
        let Some(duration) = parse_duration_ms(given) else {
            let added = self.expected(node, name, "a whole number and `ms`, `s`, `m`, `h` or `d`");
            added.hint(duration_hint(node, name));
            return None;
        };
        if !(least_ms..=MAX_DURATION_MS).contains(&duration) {
            self.expected(node, name, &format!("from {least_ms} ms to 366 days"));
            return None;
        }
        Some(duration)
    }
}

fn duration_hint(node: &Node<'_>, name: &str) -> String {
    let (Value::Text(given) | Value::Number(given)) = &node.value else {
        return "write it like `\"30s\"`".into();
    };
    let given = given.trim();
    let unit = given.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = Some(&given[..given.len() - unit.len()]).filter(|n| !n.is_empty()).unwrap_or("1");
    let of_calendar = |period: &str, days: u64| {
        let days = whole_number(number).unwrap_or(1).saturating_mul(days);
        if !matches!(name, "window" | "per") {
            return format!("for {days} days write `\"{days}d\"`");
        }
        let kind = format!("the kind `calendarWindow` with `\"period\": \"{period}\"`");
        format!(
            "for a {period} of the calendar use {kind}, and for {days} days write `\"{days}d\"`"
        )
    };
    let unit = match unit.trim().to_ascii_lowercase().as_str() {
        "m" if unit.trim() == "M" => return of_calendar("month", 30),
        "mo" | "mon" | "mos" | "month" | "months" | "monthly" => return of_calendar("month", 30),
        "w" | "wk" | "week" | "weeks" | "weekly" => return of_calendar("week", 7),
        "y" | "yr" | "year" | "years" | "yearly" => return of_calendar("year", 365),
        "ms" | "msec" | "millisecond" | "milliseconds" => "ms",
        "" | "s" | "sec" | "secs" | "second" | "seconds" => "s",
        "m" | "min" | "mins" | "minute" | "minutes" => "m",
        "h" | "hr" | "hrs" | "hour" | "hours" => "h",
        "d" | "day" | "days" => "d",
        _ => return "write it in one unit, like `\"1500ms\"` or `\"90m\"`".into(),
    };
    format!("did you mean {}?", Quoted(&format!("\"{number}{unit}\"")))
}

/// The value of a JSON number that is whole and not negative, such as `10`, `10.0` or `1e6`.
fn exact_whole(spelt: &str) -> Option<u64> {
    let (mantissa, exponent) = spelt.split_once(['e', 'E']).unwrap_or((spelt, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let digits = whole_number(&[whole, fraction].concat())?;
    let zeros = exponent.parse::<u32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    digits.checked_mul(10u64.checked_pow(zeros)?)
}
