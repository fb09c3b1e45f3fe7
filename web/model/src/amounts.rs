//! The numbers in a config that sliders move.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One number of a plan or a rule, and where it is written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    /// The plan or the rule.
    pub rule: String,
    /// Which of the rule's overrides it belongs to, from 0.
    pub in_override: Option<usize>,
    /// Its name, such as `capacity`.
    pub field: String,
    /// Its value.
    pub value: u64,
    /// Whether it counts only where a request does not supply the field.
    pub is_default: bool,
    /// The largest value that this form of config takes.
    pub most: u64,
    /// The bytes of the config that spell it.
    pub bytes: Range<usize>,
    /// If there are none, what to write before the digits and after them.
    pub around: [String; 2],
    /// Its line, where its rule has several of one name.
    pub line: Option<usize>,
}

/// Writes `value` over amount `index` in `text`, leaving every other byte as it was, and keeps
/// `amounts` true to the new text.
pub fn rewrite(text: &mut String, amounts: &mut [Amount], index: usize, value: u64) {
    let Some(amount) = amounts.get_mut(index) else { return };
    let old = amount.bytes.clone();
    if text.get(old.clone()).is_none() {
        return;
    }
    amount.value = value.clamp(1, amount.most);
    let digits = amount.value.to_string();
    let [before, after] = amount.around.each_ref().map(|it| if old.is_empty() { it } else { "" });
    let written = [before, &digits, after].concat();
    let end = old.start + written.len();
    amount.bytes = old.start + before.len()..end - after.len();
    text.replace_range(old.clone(), &written);
    for later in amounts
        .iter_mut()
        .enumerate()
        .filter(|(at, it)| *at != index && it.bytes.start > old.start)
        .map(|it| it.1)
    {
        later.bytes = later.bytes.start - old.end + end..later.bytes.end - old.end + end;
    }
}

/// The values at which a slider stops: every whole number at first, then round ones ever further
/// apart, so that one slider serves a capacity of 3 and a quota of a million.
fn stops() -> impl Iterator<Item = u64> {
    let decade = || (10..20).chain((20..50).step_by(2)).chain((50..100).step_by(5));
    (1..10).chain((0..12).flat_map(move |power| decade().map(move |n| n * 10_u64.pow(power))))
}

/// Returns the slider position of `value`, or of the next stop above it.
pub fn position_of(value: u64) -> usize {
    stops().take_while(|&stop| stop < value).count()
}

/// Returns the value at a slider position.
pub fn value_at(position: usize) -> u64 {
    stops().nth(position).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(text: &str, field: &str, digits: &str) -> Amount {
        let start = text.find(digits).unwrap();
        Amount {
            rule: "pro".into(),
            in_override: None,
            field: field.into(),
            value: digits.parse().unwrap(),
            is_default: false,
            most: 1_000_000,
            bytes: start..start + digits.len(),
            around: Default::default(),
            line: None,
        }
    }

    #[test]
    fn rewriting_keeps_the_layout_and_follows_the_numbers() {
        let mut text = String::from("# größer\nplan=pro \tcapacity=10   refill=5\n");
        let mut amounts = [amount(&text, "refill", "5"), amount(&text, "capacity", "10")];

        rewrite(&mut text, &mut amounts, 1, 2500);
        rewrite(&mut text, &mut amounts, 0, 40);
        rewrite(&mut text, &mut amounts, 1, 7);
        rewrite(&mut text, &mut amounts, 0, u64::MAX);

        assert_eq!(text, "# größer\nplan=pro \tcapacity=7   refill=1000000\n");
    }

    #[test]
    fn every_step_of_a_slider_changes_the_value() {
        let last = position_of(1_000_000_000_000);
        assert!((0..last).all(|position| value_at(position) < value_at(position + 1)));
        for value in [1, 3, 20, 100, 5500, 1_000_000_000_000] {
            assert_eq!(value_at(position_of(value)), value);
        }
    }
}
