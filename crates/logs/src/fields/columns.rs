//! Which column of a log can fill which attribute.

use std::{borrow::Cow, collections::BTreeMap};

use smallvec::SmallVec;
use tokenweir_core::{Quoted, did_you_mean};

use super::{
    names::{self, DURATION_UNIT_OF_WRITER, Role, fold},
    values::is_blank,
};
use crate::{Needs, TimeUnit};

/// A [`Role`], or after those one of [`Needs::others`].
pub(super) type Slot = usize;

/// The rank of a column that the user chose, or whose name is the attribute's own.
const EXACT: usize = 0;

/// How many columns a message lists.
const LISTED_COLUMNS: usize = 60;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub(super) name: String,
    /// The slots that it can fill, each with its rank there. The least is the best.
    claims: SmallVec<[(Slot, usize); 2]>,
    /// The unit that its name states.
    pub(super) unit: Option<TimeUnit>,
    /// The unit that it has as a duration, if its name tells.
    pub(super) duration_unit: Option<TimeUnit>,
    /// It is `timestampMs`, whose unit no option changes.
    pub(super) is_always_ms: bool,
}

/// The best value for one slot in one row.
#[derive(Clone, Debug)]
pub(super) struct Pick<'a> {
    pub(super) value: Cow<'a, str>,
    pub(super) column: usize,
    rank: usize,
}

/// The values of one row, by slot.
pub(crate) struct Picks<'a>(pub(super) SmallVec<[Option<Pick<'a>>; 12]>);

impl Picks<'_> {
    /// The value that has `role`, or the empty text. A client keeps its spaces, as a name may.
    #[inline]
    pub(crate) fn value(&self, role: Role) -> &str {
        let value = self.0[role as Slot].as_ref().map_or("", |pick| &pick.value);
        match value.trim_ascii() {
            trimmed if is_blank(trimmed) => "",
            _ if role == Role::Client => value,
            trimmed => trimmed,
        }
    }

    pub(crate) fn has(&self, role: Role) -> bool {
        self.0[role as Slot].is_some()
    }
}

/// The columns of a log, as far as they are known.
#[derive(Clone, Debug)]
pub(crate) struct Columns {
    list: Vec<Column>,
    /// For each slot: its attribute, if anybody needs it, and the column that the user chose.
    slots: Vec<(Option<String>, Option<String>)>,
    /// `--column timestampMs=NAME` states the unit as well.
    is_chosen_time_in_ms: bool,
    /// The chosen columns that the log has not shown yet.
    unseen: Vec<String>,
    /// The best entry of [`DURATION_UNIT_OF_WRITER`] so far.
    writer: usize,
}

impl Columns {
    pub(super) fn new(chosen: &BTreeMap<String, String>, needs: &Needs) -> Self {
        let choice = |is_it: &dyn Fn(&str) -> bool| {
            chosen.iter().find(|(name, _)| is_it(name)).map(|(_, column)| column.clone())
        };
        let roles = Role::ALL.into_iter().map(|role| {
            let is_needed = role != Role::Duration || needs.get(role.attribute()).is_some();
            let choice = choice(&|name| Role::of_attribute(name) == Some(role));
            (is_needed.then(|| role.attribute().to_owned()), choice)
        });
        let others = needs.others().map(|need| {
            let has_role = matches!(need.name.as_str(), "ip" | "durationMs");
            ((!has_role).then(|| need.name.clone()), choice(&|name| name == need.name))
        });
        Self {
            list: Vec::new(),
            slots: roles.chain(others).collect(),
            is_chosen_time_in_ms: chosen.keys().any(|name| fold(name) == "timestampms"),
            unseen: chosen.values().filter(|name| !name.is_empty()).cloned().collect(),
            writer: usize::MAX,
        }
    }

    /// Replaces the columns. They are numbered in this order, from 0.
    pub(crate) fn set<S: AsRef<str>>(&mut self, names: impl IntoIterator<Item = S>) {
        self.list.clear();
        for name in names {
            self.add(name.as_ref());
        }
    }

    /// Adds a column, and gives its number.
    pub(crate) fn add(&mut self, name: &str) -> usize {
        let claims: SmallVec<_> =
            (0..self.slots.len()).filter_map(|slot| Some((slot, self.rank(slot, name)?))).collect();
        let is_chosen_ms =
            self.is_chosen_time_in_ms && claims.contains(&(Role::Time as Slot, EXACT));
        let unit = names::unit_in_name(name).or(is_chosen_ms.then_some(TimeUnit::Milliseconds));
        let writer = DURATION_UNIT_OF_WRITER.iter().position(|(sign, _)| *sign == name);
        self.writer = self.writer.min(writer.unwrap_or(usize::MAX));
        self.unseen.retain(|chosen| likeness(chosen, name).is_none());
        self.list.push(Column {
            name: name.to_owned(),
            claims,
            unit,
            duration_unit: unit.or_else(|| names::usual_duration_unit(name)),
            is_always_ms: fold(name) == "timestampms",
        });
        self.list.len() - 1
    }

    fn rank(&self, slot: Slot, name: &str) -> Option<usize> {
        let (attribute, choice) = &self.slots[slot];
        match (choice, Role::ALL.get(slot), attribute.as_ref()?) {
            (Some(chosen), ..) => likeness(chosen, name).filter(|_| !chosen.is_empty()),
            (None, Some(role), _) => role.rank(name).map(|rank| rank + 1),
            // A column called `resource` that the user takes for the path names no resource.
            (None, None, attribute) if attribute == "resource" && self.is_chosen(name) => None,
            (None, None, attribute) => likeness(attribute, name),
        }
    }

    fn is_chosen(&self, name: &str) -> bool {
        let mut choices = self.slots.iter().filter_map(|(_, choice)| choice.as_deref());
        choices.any(|chosen| likeness(chosen, name).is_some())
    }

    /// Whether a column called `name` would fill any attribute.
    pub(crate) fn knows(&self, name: &str) -> bool {
        (0..self.slots.len()).any(|slot| self.rank(slot, name).is_some())
    }

    /// Whether a column called `name` could be the time.
    pub(crate) fn knows_as_time(&self, name: &str) -> bool {
        self.rank(Role::Time as Slot, name).is_some() || Role::Time.rank(name).is_some()
    }

    pub(crate) fn has_time(&self) -> bool {
        let mut claims = self.list.iter().flat_map(|column| &column.claims);
        claims.any(|&(slot, _)| slot == Role::Time as Slot)
    }

    /// Takes `column` for the time, since its value looks like one and no name says otherwise.
    pub(crate) fn guess_time(&mut self, column: usize) -> bool {
        let is_open = !self.has_time() && self.slots[Role::Time as Slot].1.is_none();
        if is_open {
            self.list[column].claims.push((Role::Time as Slot, usize::MAX / 2));
        }
        is_open
    }

    pub(crate) fn len(&self) -> usize {
        self.list.len()
    }

    #[inline]
    pub(crate) fn is_used(&self, column: usize) -> bool {
        self.list.get(column).is_some_and(|column| !column.claims.is_empty())
    }

    pub(super) fn get(&self, column: usize) -> &Column {
        &self.list[column]
    }

    pub(super) fn attribute(&self, slot: Slot) -> Option<&str> {
        self.slots[slot].0.as_deref()
    }

    pub(super) fn duration_unit_of_writer(&self) -> Option<TimeUnit> {
        DURATION_UNIT_OF_WRITER.get(self.writer).map(|&(_, unit)| unit)
    }

    /// A row with no values yet.
    #[inline]
    pub(crate) fn picks<'a>(&self) -> Picks<'a> {
        Picks(self.slots.iter().map(|_| None).collect())
    }

    /// Gives `value` to each slot for which `column` is the best so far.
    #[inline]
    pub(crate) fn offer<'a>(&self, picks: &mut Picks<'a>, column: usize, value: Cow<'a, str>) {
        for &(slot, rank) in self.list.get(column).map_or(&[][..], |it| &it.claims) {
            // Another column may stand in for a blank one, but not for the time or the user:
            // that would be another moment, or another kind of name.
            let is_firm = slot == Role::Time as Slot || slot == Role::Client as Slot;
            let rank = if is_blank(&value) && !is_firm { usize::MAX } else { rank };
            if picks.0[slot].as_ref().is_none_or(|best| rank < best.rank) {
                picks.0[slot] = Some(Pick { value: value.clone(), column, rank });
            }
        }
    }

    /// The cause and the fix, if the user chose a column that the log does not have.
    pub(crate) fn unknown_choice(&self) -> Option<(String, String)> {
        let chosen = self.unseen.first()?;
        let nearest = did_you_mean(chosen, self.list.iter().map(|column| column.name.as_str()));
        let fix = format!("{} The columns are {}", nearest.unwrap_or_default(), self.listed());
        Some((format!("the log has no column {}", Quoted(chosen)), fix.trim_start().to_owned()))
    }

    /// The names of the columns, for a message.
    pub(crate) fn listed(&self) -> String {
        let named = self.list.iter().filter(|column| !column.name.is_empty());
        let mut names: Vec<_> = named.map(|column| Quoted(&column.name).to_string()).collect();
        if names.len() > LISTED_COLUMNS {
            let more = names.drain(LISTED_COLUMNS..).len();
            names.push(format!("and {more} more"));
        }
        names.join(", ")
    }
}

/// Ranks a name that is `wanted` itself before one that differs in case or punctuation.
fn likeness(wanted: &str, name: &str) -> Option<usize> {
    let folded = fold(name);
    (wanted == name)
        .then_some(EXACT)
        .or((!folded.is_empty() && folded == fold(wanted)).then_some(1))
}
