//! The `time` of an override.

use serde_json::Value;

use super::{
    calendar::{Date, HOUR_MS, MINUTE_MS, WEEKDAYS, Zone},
    texts,
};

pub(super) fn holds(schedule: &Value, time: u64) -> bool {
    let local = Zone::named(schedule["zone"].as_str()).clock(time);
    let day = WEEKDAYS[Date::of(local).weekday];
    let now = format!("{:02}:{:02}", local / HOUR_MS % 24, local / MINUTE_MS % 60);
    let [now, from, to] =
        [&now, schedule["from"].as_str().unwrap(), schedule["to"].as_str().unwrap()];
    let is_in_span = if from < to { from <= now && now < to } else { from <= now || now < to };
    is_in_span && (schedule["days"].is_null() || texts(&schedule["days"]).contains(&day))
}
