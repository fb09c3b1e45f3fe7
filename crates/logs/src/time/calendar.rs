//! Settles which number of a written date is the day, the month and the year.

use jiff::civil::DateTime;

use super::{TimeFault, spelling::Spelling};
use crate::DateOrder;

/// The local time that `spelling` means. A date that can be read only one way settles `order`.
pub(super) fn date_time(
    spelling: &Spelling<'_>,
    order: &mut Option<DateOrder>,
) -> Result<DateTime, TimeFault> {
    let number = |digits: &str| digits.parse::<i8>().map_err(|_| TimeFault::Unreadable);
    let mut settled = *order;
    let (year, month, day) = match (spelling.named_month, &spelling.numbers[..]) {
        (None, []) if spelling.clock.is_some() => return Err(TimeFault::NoDate),
        (Some(_), [_]) | (None, [_, _]) if spelling.clock.is_some() => {
            return Err(TimeFault::NoYear);
        }
        (Some(month), &[year, day]) if year.len() == 4 => (year, month, number(day)?),
        (Some(month), &[day, year]) => (year, month, number(day)?),
        (None, &[year, month, day]) if year.len() == 4 => (year, number(month)?, number(day)?),
        (None, &[first, second, third]) => {
            let (a, b) = (number(first)?, number(second)?);
            settled = settled.or_else(|| evident_order(a, b, third, spelling.separator));
            match settled {
                Some(DateOrder::DayFirst) => (third, b, a),
                Some(DateOrder::MonthFirst) => (third, a, b),
                Some(DateOrder::YearFirst) => (first, b, number(third)?),
                None if a == b => (third, a, b),
                None => return Err(TimeFault::UnknownOrder),
            }
        }
        _ => return Err(TimeFault::Unreadable),
    };
    let year = match (year.len(), year.parse::<i16>()) {
        (4, Ok(year)) => year,
        (2, Ok(year @ 70..)) => 1900 + year,
        (2, Ok(year)) => 2000 + year,
        _ => return Err(TimeFault::Unreadable),
    };
    let clock = spelling.clock.unwrap_or_default();
    let second = if clock.second == 60 { 59 } else { clock.second };
    let nanosecond = i32::from(clock.millisecond) * 1_000_000;
    let local = DateTime::new(year, month, day, clock.hour, clock.minute, second, nanosecond)
        .map_err(|_| TimeFault::NoSuchDay)?;
    *order = settled;
    Ok(local)
}

fn evident_order(first: i8, second: i8, third: &str, separator: Option<char>) -> Option<DateOrder> {
    match separator {
        // Where dates have dots, the day comes first.
        Some('.') => Some(DateOrder::DayFirst),
        _ if second > 12 => Some(DateOrder::MonthFirst),
        // 26-01-31 may as well begin with the year.
        Some('-') if third.len() < 4 => None,
        _ => (first > 12).then_some(DateOrder::DayFirst),
    }
}
