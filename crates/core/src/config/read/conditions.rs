//! A resource's `match` and an override's `when`, down to the form of each entry.

use alloc::{format, vec::Vec};
use core::{ops::Range, slice};

use super::Reader;
use crate::{
    config::{
        json::{Member, Node, Value},
        vocabulary,
    },
    limits::MAX_REPORTED,
    policy::{Attribute, Clause, Comparison, Condition, Predicate, Test},
    text::{Quoted, did_you_mean, one_of},
};

/// Where an entry stands.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) name: &'a str,
    pub(super) attribute: Attribute,
    /// Patterns give none inside a `not` or a `countIf`.
    pub(super) gives_no_parameters: bool,
    /// How many named lists have led here.
    pub(super) lists_deep: usize,
}

const COMPARISONS: [(&str, Comparison); 5] = [
    ("equals", Comparison::Equals),
    ("prefix", Comparison::Prefix),
    ("suffix", Comparison::Suffix),
    ("contains", Comparison::Contains),
    ("regex", Comparison::Regex),
];

impl Reader<'_> {
    /// `field` is `match`, `when` or `countIf`. Only a `when` has a time of day.
    pub(super) fn condition(&mut self, node: &Node<'_>, field: &str) -> Option<Condition> {
        let alternatives = self.one_or_more(node, field);
        let clauses: Vec<_> = alternatives.iter().map(|it| self.clause(it, field)).collect();
        Some(Condition { clauses: clauses.into_iter().collect::<Option<_>>()? })
    }

    fn clause(&mut self, node: &Node<'_>, field: &str) -> Option<Clause> {
        let entries = self.object(node, field)?.iter();
        let predicates: Vec<_> = entries.map(|entry| self.named_entry(entry, field)).collect();
        Some(Clause::new(predicates.into_iter().collect::<Option<_>>()?))
    }

    fn named_entry(
        &mut self,
        Member { name, name_span, node }: &Member<'_>,
        field: &str,
    ) -> Option<Predicate> {
        if field == "when" && name == "time" {
            return Some(Predicate::new(None, Test::Time(self.schedule(node)?)));
        }
        if node.get("to").is_some() && did_you_mean(name, ["time"]).is_some() {
            let cause =
                format!("{} must be text, a number, a list of them or a test", Quoted(name));
            let hint = match &**name {
                "time" => "a time of day belongs in an override's `when`",
                _ => "did you mean `time`?",
            };
            self.findings.error(name_span.clone(), cause).hint(hint);
            return None;
        }
        if let Some(hint) = syntax_meant_by(name, node) {
            let cause = format!("{} is taken for the name of an attribute here", Quoted(name));
            // `ignoreCase` may really be one, but the others have no valid value.
            if name != "ignoreCase" {
                self.findings.error(name_span.clone(), cause).hint(hint);
                return None;
            }
            self.findings.warn(name_span.clone(), cause).hint(hint);
        }
        let attribute = self.attributes.read(name);
        if field != "countIf" {
            self.warn_if_status(name, name_span);
        }
        self.warn_if_misspelt(
            name,
            name_span,
            "matches only requests with an attribute of that name",
        );
        self.entry(
            node,
            Place { name, attribute, gives_no_parameters: field == "countIf", lists_deep: 0 },
        )
    }

    /// A value, a list of values, or an object with one test.
    pub(super) fn entry(&mut self, node: &Node<'_>, place: Place<'_>) -> Option<Predicate> {
        let of_attribute = |test| Predicate::new(Some(place.attribute), test);
        if node.members().is_none() {
            return Some(of_attribute(self.plain_values(node, place)));
        }
        let Member { name, node: operand, .. } = self.only_test(node, place)?;
        let comparison = COMPARISONS.iter().find(|(own, _)| own == name).map(|&(_, it)| it);
        let ignores_case = self.flag(node, "ignoreCase");
        if let Some(flag) = node.member("ignoreCase").filter(|_| comparison.is_none()) {
            let cause = format!("`ignoreCase` does not go with {}", Quoted(name));
            let hint = format!("put it beside {}", one_of(COMPARISONS.map(|(name, _)| name)));
            self.findings.error(flag.name_span.clone(), cause).hint(hint);
        }
        match (comparison, &**name) {
            (Some(it), _) => self.text_test(operand, it, ignores_case, place).map(of_attribute),
            (_, "list") => self.named_list(operand, place),
            (_, "not") => {
                let inner = self.entry(operand, Place { gives_no_parameters: true, ..place })?;
                Some(Predicate { is_negated: !inner.is_negated, ..inner })
            }
            _ => self.range(node).map(of_attribute),
        }
    }

    /// The member of an object that says which test it is.
    fn only_test<'n, 'a>(
        &mut self,
        node: &'n Node<'a>,
        place: Place<'_>,
    ) -> Option<&'n Member<'a>> {
        let known = || vocabulary::TEST.iter().map(|it| it.name).filter(|&it| it != "ignoreCase");
        let members = node.members()?;
        let mut tests = members.iter().filter(|member| known().any(|it| it == member.name));
        let is_bound = |member: &Member<'_>| matches!(&*member.name, "min" | "max");
        self.fields(node, &format!("a test of {}", Quoted(place.name)), vocabulary::TEST, [])?;
        let Some(first) = tests.next() else {
            if members.iter().all(|member| member.name == "ignoreCase") {
                let cause = format!("the object for {} has no test", Quoted(place.name));
                self.findings
                    .error(node.span.clone(), cause)
                    .hint(format!("add {}", one_of(known())));
            }
            return None;
        };
        if let Some(second) = tests.find(|it| !(is_bound(first) && is_bound(it))) {
            let [first, name] = [first, second].map(|member| Quoted(&member.name));
            let cause = format!("an entry has one test, and this has {first} and {name}");
            let hint = "for both, use one `regex`, and for either, make the whole condition a list";
            self.findings.error(second.name_span.clone(), cause).hint(hint);
            return None;
        }
        Some(first)
    }

    fn range(&mut self, node: &Node<'_>) -> Option<Test> {
        let [min, max] = [("min", 0), ("max", u64::MAX)].map(|(name, unbounded)| {
            node.get(name)
                .map_or(Some(unbounded), |it| self.number_within(it, name, 0..=MAX_REPORTED))
        });
        let (min, max) = min.zip(max)?;
        if min > max {
            let cause = format!("`min` is {min} and `max` is {max}, so nothing matches");
            self.findings.error(node.span.clone(), cause).hint("swap the two");
        }
        Some(Test::Range(min..=max))
    }

    /// The items of a list that is not empty, or else the node itself.
    pub(super) fn one_or_more<'n, 'a>(&mut self, node: &'n Node<'a>, name: &str) -> &'n [Node<'a>] {
        let Value::List(items) = &node.value else { return slice::from_ref(node) };
        if items.is_empty() {
            let cause = format!("the list for {} is empty, so nothing matches", Quoted(name));
            self.findings.error(node.span.clone(), cause).hint("add a value, or remove the entry");
        }
        items
    }

    /// Any name is an attribute, so `paths` is no error. But it would match no request.
    pub(super) fn warn_if_misspelt(&mut self, name: &str, span: &Range<usize>, effect: &str) {
        let well_known = ["client", "method", "path", "target", "resource"];
        // `market` is two letters from `target`, and no slip.
        let begins_alike =
            |it: &str| name.get(..1).is_some_and(|a| a.eq_ignore_ascii_case(&it[..1]));
        let near = well_known
            .into_iter()
            .filter(|it| it.len().abs_diff(name.len()) <= 1 && begins_alike(it));
        let attribute = self.attributes.read(name);
        if !well_known.contains(&name)
            && !self.attributes.is_set_by_profiles(attribute)
            && let Some(hint) = did_you_mean(name, near)
        {
            self.findings.warn(span.clone(), format!("{} {effect}", Quoted(name))).hint(hint);
        }
    }
}

/// The fix for an entry that is written as if its name were an operator.
fn syntax_meant_by(name: &str, node: &Node<'_>) -> Option<&'static str> {
    let is_test = |member: &Member<'_>| vocabulary::TEST.iter().any(|it| it.name == member.name);
    let holds_entries = match &node.value {
        Value::List(items) => items.iter().any(|it| it.members().is_some()),
        Value::Object(members) => !members.iter().any(is_test),
        _ => false,
    };
    Some(match name {
        "ignoreCase" => r#"put it inside a test, as in `{"equals": "pro", "ignoreCase": true}`"#,
        "not" if holds_entries => r#"put it inside the entry, as in `"path": {"not": "/login"}`"#,
        "or" | "any" | "anyOf" if holds_entries => "make the whole condition a list",
        "and" | "all" | "allOf" if holds_entries => "put the entries in one object",
        _ => return None,
    })
}
