//! Time zones, as the browser knows them.

use js_sys::{Array, Function, Intl, JSON, Reflect};
use tokenweir_web_model::span::Span;
use tokenweir_web_model::zone::Zone;
use wasm_bindgen::prelude::*;

/// Returns the browser's own zone, and then all the others.
pub(crate) fn names() -> Vec<String> {
    let options = Intl::DateTimeFormat::default().resolved_options();
    let own = Reflect::get(&options, &"timeZone".into()).unwrap_or_default();
    let all = of_intl("supportedValuesOf")
        .and_then(|list| list.call1(&JsValue::NULL, &"timeZone".into()).ok());
    let others =
        all.map(|all| Array::from(&all)).unwrap_or_default().into_iter().filter(|it| *it != own);
    let names = [own.clone()].into_iter().chain(others).filter_map(|name| name.as_string());
    names.filter(|name| name != "UTC").collect()
}

/// Returns a zone during `times`. UTC stands in for one that the browser does not know.
pub(crate) fn during(name: &str, times: Span) -> Zone {
    let Some(format) = formatter(name) else { return Zone::default() };
    Zone::probed(name, times, |time| {
        let text =
            format.call1(&JsValue::NULL, &(time as f64).into()).ok().and_then(|it| it.as_string());
        text.and_then(|text| offset_ms(&text)).unwrap_or(0)
    })
}

/// Reads the end of `3/2/2026, GMT+05:30`.
fn offset_ms(text: &str) -> Option<i64> {
    let (sign, digits) = text.rsplit_once("GMT")?.1.split_at_checked(1)?;
    let parts = digits.split(':').zip([3_600_000, 60_000, 1000]);
    let size: i64 =
        parts.map(|(part, unit)| Some(part.parse::<i64>().ok()? * unit)).sum::<Option<_>>()?;
    Some(if sign == "+" { size } else { -size })
}

fn formatter(name: &str) -> Option<Function> {
    let options =
        JSON::parse(r#"{"timeZoneName": "longOffset"}"#).ok().filter(|_| !name.is_empty())?;
    Reflect::set(&options, &"timeZone".into(), &name.into()).ok()?;
    // Unlike the binding of the constructor, this does not throw for an unknown zone.
    let made =
        Reflect::construct(&of_intl("DateTimeFormat")?, &Array::of2(&"en-US".into(), &options));
    Some(made.ok()?.unchecked_into::<Intl::DateTimeFormat>().format())
}

fn of_intl(name: &str) -> Option<Function> {
    let intl = Reflect::get(&js_sys::global(), &"Intl".into()).ok()?;
    Reflect::get(&intl, &name.into()).ok()?.dyn_into().ok()
}
