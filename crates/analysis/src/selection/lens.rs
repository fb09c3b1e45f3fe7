//! Marks each row as chosen or not, and with the groups that it counts in.

use std::ops::Range;

use smallvec::SmallVec;
use tokenweir_core::{
    Attributes, Policy, Quoted, Request,
    driver::{Detail, Key, Op, Sight, path_end},
};
use tokenweir_logs::{LogError, Needs, RowSource};

use super::{Selection, condition::Condition};
use crate::{amounts::entries, replayer::prepare_row};

const MOST_CONDITIONS: usize = 100;
const MOST_GROUPING_ATTRIBUTES: usize = 16;

/// A [`Selection`] and the attributes to group by, ready for use on any thread.
#[derive(Default)]
pub(crate) struct Lens {
    /// Each with whether it must hold, or must not.
    conditions: Vec<(Condition, bool)>,
    times: Option<Range<u64>>,
    pub(crate) by: Vec<String>,
    /// The configs that have a say in some attribute. The last in which a row gets a resource counts.
    policies: Vec<Policy>,
}

/// A row's part in one group.
#[derive(Clone)]
pub(crate) struct Share {
    /// The values, with [`Key::SEPARATOR`] after each.
    pub(crate) group: SmallVec<[u8; 64]>,
    pub(crate) cost: u64,
}

/// What a lens made of some rows.
#[derive(Default)]
pub(crate) struct Marks {
    /// For each row, where its shares are, unless it is left out. It is empty if there is no lens.
    rows: Vec<Option<Range<usize>>>,
    shares: Vec<Share>,
    /// One for each of the lens's conditions, and one for each of its policies.
    testing: Vec<Op>,
    routing: Vec<Op>,
}

impl Marks {
    pub(crate) fn clear(&mut self) {
        self.rows.clear();
        self.shares.clear();
    }

    #[inline(always)]
    pub(crate) fn is_chosen(&self, row: usize) -> bool {
        self.rows.get(row).is_none_or(Option::is_some)
    }

    pub(crate) fn left_out(&self) -> u64 {
        self.rows.iter().filter(|row| row.is_none()).count() as u64
    }

    pub(crate) fn shares(&self, row: usize) -> &[Share] {
        self.rows.get(row).cloned().flatten().map_or(&[], |places| &self.shares[places])
    }
}

impl Lens {
    /// Gives the lens, and `needs` with what that reads.
    pub(crate) fn new(
        selection: &Selection,
        by: &[String],
        policies: &[&Policy],
        mut needs: Needs,
        rows: &mut impl RowSource,
    ) -> Result<(Self, Needs), LogError> {
        let mut lens = Self::parse(selection, by).map_err(LogError::Options)?;
        let tested = lens.conditions.iter().flat_map(|(condition, _)| condition.reads());
        // Groups have their costs, which only a policy can tell.
        let mut needs_policy = !lens.by.is_empty();
        for name in tested.chain(lens.by.iter().map(String::as_str)) {
            let is_given = policies.iter().any(|policy| policy.gives(name));
            needs = if is_given { needs.optional(name) } else { needs.named_by_flag(name) };
            needs_policy |= is_given;
        }
        if needs_policy {
            lens.policies = policies.iter().copied().cloned().collect();
        }
        if selection.since.is_some() || selection.until.is_some() {
            let [since, until] = selection.times(rows, &needs)?;
            lens.times = Some(since..until);
        }
        Ok((lens, needs))
    }

    fn parse(selection: &Selection, by: &[String]) -> Result<Self, String> {
        if selection.only.len() + selection.exclude.len() > MOST_CONDITIONS {
            return Err(format!(
                "there are more than {MOST_CONDITIONS} conditions: list the values in one `match`"
            ));
        }
        let only = selection.only.iter().map(|it| Ok((Condition::parse("--where", it)?, true)));
        let excluded =
            selection.exclude.iter().map(|it| Ok((Condition::parse("--exclude", it)?, false)));
        let conditions = only.chain(excluded).collect::<Result<_, String>>()?;
        let mut names: Vec<String> = Vec::new();
        for name in entries(by) {
            if name.is_empty() || names.iter().any(|it| it == name) {
                return Err(format!(
                    "`--by` needs distinct attributes, and has {}",
                    Quoted(&by.join(","))
                ));
            } else if names.len() == MOST_GROUPING_ATTRIBUTES {
                return Err(format!("`--by` takes at most {MOST_GROUPING_ATTRIBUTES} attributes"));
            }
            names.push(name.to_owned());
        }
        Ok(Self { conditions, by: names, ..Self::default() })
    }

    /// Whether it may leave rows out.
    pub(crate) fn chooses(&self) -> bool {
        !self.conditions.is_empty() || self.times.is_some()
    }

    /// Whether it has anything to mark.
    pub(crate) fn is_in_use(&self) -> bool {
        self.chooses() || !self.by.is_empty()
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = &String> {
        self.conditions.iter().flat_map(|(condition, _)| &condition.warnings)
    }

    /// Adds the marks of one more row.
    pub(crate) fn mark(&self, request: &Request<'_>, marks: &mut Marks) {
        let Marks { rows, shares, testing, routing } = marks;
        if self.times.as_ref().is_some_and(|it| !it.contains(&request.timestamp_ms())) {
            return rows.push(None);
        }
        testing
            .extend(self.conditions[testing.len()..].iter().map(|it| Op::new(it.0.policy.clone())));
        routing.extend(self.policies[routing.len()..].iter().cloned().map(Op::new));

        // A row with several resources meets a condition if it does so within any of them.
        let (first, mut held) = (shares.len(), 0u128);
        let mut look = |sight: Option<&Sight<'_>>| {
            let seen = Seen { request, sight };
            for (bit, ((condition, _), op)) in self.conditions.iter().zip(&mut *testing).enumerate()
            {
                held |= u128::from(condition.holds(op, &seen)) << bit;
            }
            if !self.by.is_empty() {
                let Share { group, cost } = self.share(&seen);
                match shares[first..].iter_mut().find(|it| it.group == group) {
                    Some(same) => same.cost = same.cost.saturating_add(cost),
                    None => shares.push(Share { group, cost }),
                }
            }
        };
        match route(routing, request) {
            Some(op) => op.sight(request, |sight| look(Some(sight))),
            None => look(None),
        }
        let mut wanted = self.conditions.iter().enumerate();
        let is_chosen = wanted.all(|(bit, &(_, must_hold))| (held >> bit & 1 == 1) == must_hold);
        rows.push(is_chosen.then_some(first..shares.len()));
    }

    fn share(&self, seen: &Seen<'_>) -> Share {
        let mut group = SmallVec::new();
        for name in &self.by {
            let (start, value) = (group.len(), seen.attribute(name).unwrap_or_default().as_bytes());
            // A query would make a group of each request, and may hold a secret.
            group.extend_from_slice(if name == "path" { &value[..path_end(value)] } else { value });
            if name == "method" {
                group[start..].make_ascii_uppercase();
            }
            group.push(Key::SEPARATOR);
        }
        Share { group, cost: seen.sight.map_or(0, Sight::cost) }
    }
}

/// The last of `ops` under which the request gets a resource, or else the last that can decide it.
fn route<'a>(ops: &'a mut [Op], request: &Request<'_>) -> Option<&'a mut Op> {
    let mut fallback = None;
    for op in ops.iter_mut().rev() {
        match prepare_row(op, request, Detail::Verdicts) {
            Ok(()) if !op.first_bill().resources.is_empty() => return Some(op),
            Ok(()) => fallback = fallback.or(Some(op)),
            Err(_) => {}
        }
    }
    fallback
}

/// A row's attributes, under those that its policy gives.
struct Seen<'a> {
    request: &'a Request<'a>,
    sight: Option<&'a Sight<'a>>,
}

impl Attributes for Seen<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.sight.and_then(|sight| sight.given(name)).or_else(|| self.request.get(name))
    }
}
