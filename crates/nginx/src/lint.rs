//! The classic mistakes.

use std::collections::BTreeSet;

use tokenweir_core::Quoted;

use crate::{
    model::{Http, Server},
    read::{Remarks, Span},
};

/// A rate that nginx rounds down by more than a hundredth is pointed out.
const MOST_LOST: f64 = 0.01;

pub(crate) fn check(http: &Http<'_>, remarks: &mut Remarks) {
    if http.zones.is_empty() {
        remarks.warn(
            Span::default(),
            "the config has no `limit_req` or `limit_conn`, so it limits nothing",
        );
    }
    let used: BTreeSet<_> = http.uses.iter().map(|it| it.zone).collect();
    for (index, zone) in http.zones.iter().enumerate() {
        if !used.contains(&index) {
            let hint = format!("name it in a `{}`", zone.directive.name.trim_end_matches("_zone"));
            remarks
                .warn(zone.directive.span, format!("nothing uses the zone {}", Quoted(zone.name)))
                .hint(hint);
        }
        if let Some((rate, "1m")) = zone.rate {
            let (meant, real) = (60.0 / rate as f64, 1000.0 / (rate * 1000 / 60) as f64);
            if real > meant * (1.0 + MOST_LOST) {
                let [meant, real] = [meant, real].map(|it| (it * 10.0).round() / 10.0);
                let cause = format!(
                    "nginx rounds `{rate}r/m` down to one request in {real} s, not {meant} s"
                );
                remarks.warn(zone.directive.span_or_place_of("rate="), cause);
            }
        }
    }
    for limit in http.uses.iter().filter(|it| it.amount == 0) {
        let cause = "with no `burst`, nginx rejects the second of any two requests that come close together";
        remarks
            .warn(limit.directive.span, cause)
            .hint("add `burst=` and `nodelay`: `tokenweir tune` finds the number");
    }
    let lines_of_geos = http.tables.values().filter(|it| it.name == "geo").flat_map(|it| &it.block);
    for line in lines_of_geos.filter(|it| it.word(0).starts_with('$')) {
        let cause =
            "a `geo` takes its values as plain text, so all of these addresses get the same one";
        remarks.warn(line.span, cause).hint("give them 1 here, and `map` that to the variable");
    }
    http.servers.iter().for_each(|server| blocks(server, http, remarks));

    let limited = http.servers.iter().flat_map(|it| &it.blocks).filter(|it| it.answer.is_none());
    for sort in 0..2 {
        let mut at_503 =
            limited.clone().map(|it| &it.limits()[sort]).filter(|it| !it.has_status && !it.is_dry);
        if let Some(first) = at_503.find_map(|it| it.uses.first()) {
            let cause =
                "a rejected request gets 503, which clients and monitors take for an outage";
            remarks
                .warn(first.directive.span, cause)
                .hint(format!("add `{}_status 429;`", first.directive.name));
        }
    }
}

fn blocks(server: &Server<'_>, http: &Http<'_>, remarks: &mut Remarks) {
    for (index, block) in server.blocks.iter().enumerate() {
        let outer = if index == 0 { &http.limits } else { server.blocks[block.parent].limits() };
        for (own, outer) in block.limits().iter().zip(outer) {
            let Some(first) = own.uses.first().filter(|it| block.own(&it.directive.name).is_some())
            else {
                continue;
            };
            let (span, name) = (first.directive.span, &first.directive.name);
            let dropped =
                outer.uses.iter().filter(|it| own.uses.iter().all(|own| own.zone != it.zone));
            let dropped: Vec<_> =
                dropped.map(|it| Quoted(http.zones[it.zone].name).to_string()).collect();
            if block.answer.is_some() && (index == 0 || block.children.is_empty()) {
                let cause = "this never applies, since `return` answers before any limit is asked";
                remarks
                    .warn(span, cause)
                    .hint("move the `return` to a named location, and reach it by `try_files`");
            } else if !dropped.is_empty() {
                let cause = format!(
                    "a block with a `{name}` inherits none, so this drops {}",
                    dropped.join(", ")
                );
                remarks.warn(span, cause).hint("repeat here those that should still apply");
            }
        }
    }
}
