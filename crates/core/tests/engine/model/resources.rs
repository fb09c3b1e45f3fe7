//! Which resources a request gets, and whether their actions decide it.

use serde_json::{Value, json};

use super::{
    Ask, entries, one_or_more, path,
    view::{View, is_listed},
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Admission<'a> {
    Exempt,
    BlockedBy(&'a str),
    UnknownClient,
    ByRules,
}

pub(super) struct Got<'a> {
    pub(super) view: View<'a>,
    pub(super) fields: &'a Value,
    /// The later resources of its group that the request matches too, and does not get.
    hid: Vec<&'a str>,
}

pub(super) struct Selection<'a> {
    pub(super) admission: Admission<'a>,
    /// In the file's order, which is that of their names.
    pub(super) got: Vec<Got<'a>>,
}

impl<'a> Selection<'a> {
    /// `None` if the request names a resource that it cannot.
    pub(super) fn of(policy: &'a Value, ask: &'a Ask) -> Option<Self> {
        let view = |reading| View { policy, ask, resource: "", reading, parameters: Vec::new() };
        let mut readings = path::readings(ask.get("path")).to_vec();
        readings.dedup();
        let views: Vec<_> = readings.into_iter().map(view).collect();
        let by_reading: Vec<_> = views.iter().map(of_one_reading).collect();
        let exempts = |it: &Got| it.fields["action"] == "exempt";
        let is_exempt = by_reading.iter().all(|got| got.iter().any(exempts));
        let mut got = once_each(by_reading);
        let blocker = got.iter().find(|it| it.fields["action"] == "block" && !it.is_shadow());
        let admission = match blocker {
            _ if is_exempt => Admission::Exempt,
            Some(blocker) => Admission::BlockedBy(blocker.view.resource),
            None if policy["unknownClients"] == "deny" && !is_listed(policy, ask) => {
                Admission::UnknownClient
            }
            None => Admission::ByRules,
        };
        let name = ask.get("resource");
        got.retain(|it| match it.fields["action"].as_str() {
            Some(action) => (action == "exempt") == is_exempt,
            None => admission == Admission::ByRules && name.is_empty(),
        });
        if admission == Admission::ByRules && !name.is_empty() {
            got.push(named(name, &views)?);
            got.sort_by_key(|it| it.view.resource);
        }
        Some(Self { admission, got })
    }

    pub(super) fn shadow_blocks(&self) -> Vec<&'a str> {
        self.got.iter().filter(|it| it.is_shadow()).map(|it| it.view.resource).collect()
    }

    /// The `resources` of an explanation.
    pub(super) fn explained(&self) -> Value {
        let explained = |it: &Got| {
            json!({
                "name": it.view.resource, "action": it.fields["action"], "shadow": it.is_shadow(),
                "group": it.fields["group"], "hid": it.hid,
            })
        };
        self.got.iter().map(explained).collect()
    }
}

impl Got<'_> {
    fn is_shadow(&self) -> bool {
        self.fields["shadow"] == true
    }
}

fn of_one_reading<'a>(view: &View<'a>) -> Vec<Got<'a>> {
    let mut got: Vec<Got> = Vec::new();
    for (resource, fields) in entries(&view.policy["resources"]) {
        let Some(view) = (View { resource, ..view.clone() }).matching(&fields["match"]) else {
            continue;
        };
        let group = &fields["group"];
        match got.iter_mut().find(|first| !group.is_null() && first.fields["group"] == *group) {
            Some(first) => first.hid.push(resource),
            None => got.push(Got { view, fields, hid: Vec::new() }),
        }
    }
    got
}

/// Each resource with the view of the first reading that gets it.
fn once_each(by_reading: Vec<Vec<Got<'_>>>) -> Vec<Got<'_>> {
    let mut all: Vec<Got> = Vec::new();
    for got in by_reading.into_iter().flatten() {
        match all.iter_mut().find(|first| first.view.resource == got.view.resource) {
            Some(first) => first.hid.extend(got.hid),
            None => all.push(got),
        }
    }
    all.sort_by_key(|it| it.view.resource);
    let names: Vec<_> = all.iter().map(|it| it.view.resource).collect();
    for Got { hid, .. } in &mut all {
        hid.retain(|name| !names.contains(name));
        hid.sort_unstable();
        hid.dedup();
    }
    all
}

/// A resource that is named need not match, and has parameters if one of its patterns fits.
fn named<'a>(resource: &'a str, views: &[View<'a>]) -> Option<Got<'a>> {
    let fields = views[0].policy["resources"].get(resource).filter(|it| it["action"].is_null())?;
    let mut views = views.iter().map(|view| View { resource, ..view.clone() });
    let fitting = views.clone().find_map(|view| {
        let mut alternatives = one_or_more(&fields["match"]).iter();
        let parameters = alternatives.find_map(|it| view.parameters_of(&it["path"]))?;
        view.matching(&fields["match"]).or(Some(View { parameters, ..view }))
    });
    Some(Got { view: fitting.or(views.next())?, fields, hid: Vec::new() })
}
