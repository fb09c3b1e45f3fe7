//! Which column of a log fills which attribute.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use tokenweir_core::{Quoted, did_you_mean, driver::compact_collect};

use super::{
    Cells,
    names::{self, Role, fold},
    values::is_blank,
    writers::{self, Meaning, SIGNS, Writer},
};
use crate::{Needs, ReadOptions, TimeUnit};

/// The rank of a column that the user chose, or whose name is the attribute's own.
const EXACT: usize = 0;

/// How many columns a message lists.
const LISTED_COLUMNS: usize = 60;

const TIME: usize = Role::Time as usize;

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub(super) name: String,
    is_candidate: bool,
    pub(super) may_be_time: bool,
    /// The unit that its name states.
    pub(super) unit: Option<TimeUnit>,
    /// The unit that it has as a duration, if its name tells.
    pub(super) duration_unit: Option<TimeUnit>,
    /// It is `timestampMs`, whose unit no option changes.
    pub(super) is_always_ms: bool,
    pub(super) meaning: Meaning,
    pub(super) is_servers_own: bool,
}

/// An attribute to fill. There is one for each [`Role`], and then for each of [`Needs::others`].
#[derive(Clone, Debug)]
struct Slot {
    /// It has no name if nobody needs it.
    attribute: Option<String>,
    /// The column that the user chose.
    choice: Option<String>,
    /// The rank and number of each column that can fill it, the best first.
    candidates: Vec<(usize, usize)>,
    /// Whether the log has had any such column.
    has_column: bool,
    /// The name of the first column that filled it.
    used: OnceCell<String>,
}

/// The columns of a log, as far as they are known.
#[derive(Clone, Debug)]
pub(crate) struct Columns {
    list: Vec<Column>,
    slots: Vec<Slot>,
    /// `--column timestampMs=NAME` states the unit as well.
    is_chosen_time_in_ms: bool,
    /// The chosen columns that the log has not shown yet.
    unseen: Vec<String>,
    /// The best entry of [`SIGNS`] so far.
    writer: usize,
    /// Columns of one name, of which the first fills an attribute.
    pub(super) twins: Vec<[usize; 2]>,
}

impl Columns {
    pub(super) fn new(options: &ReadOptions, needs: &Needs) -> Self {
        let mut chosen = options.columns.clone();
        chosen.extend(options.set.keys().map(|name| (name.clone(), String::new())));
        // A column that the user chose for the address is all of it.
        if chosen.contains_key("ip") {
            chosen.entry(Role::Forwarded.attribute().to_owned()).or_default();
        }
        let slot = |attribute: Option<&str>, is_it: &dyn Fn(&str) -> bool| Slot {
            attribute: attribute.map(str::to_owned),
            choice: chosen.iter().find(|(name, _)| is_it(name)).map(|(_, column)| column.clone()),
            candidates: Vec::new(),
            has_column: false,
            used: OnceCell::new(),
        };
        let roles = Role::ALL.into_iter().map(|role| {
            let is_needed = role != Role::End || needs.get("durationMs").is_some();
            slot(is_needed.then(|| role.attribute()), &|it| Role::of_attribute(it) == Some(role))
        });
        let others = needs.others().map(|need| {
            let has_role = matches!(need.name.as_str(), "ip" | "durationMs");
            slot((!has_role).then_some(&need.name), &|name| name == need.name)
        });
        Self {
            list: Vec::new(),
            slots: roles.chain(others).collect(),
            is_chosen_time_in_ms: chosen.keys().any(|name| fold(name) == "timestampms"),
            unseen: chosen.values().filter(|name| !name.is_empty()).cloned().collect(),
            writer: usize::MAX,
            twins: Vec::new(),
        }
    }

    /// Replaces the columns. They are numbered in this order, from 0.
    pub(crate) fn set<S: AsRef<str>>(&mut self, names: impl IntoIterator<Item = S>) {
        self.list.clear();
        self.slots.iter_mut().for_each(|slot| slot.candidates.clear());
        for name in names {
            self.add(name.as_ref());
        }
    }

    /// Adds a column, and gives its number.
    pub(crate) fn add(&mut self, name: &str) -> usize {
        let is_chosen_ms = self.is_chosen_time_in_ms && self.rank(TIME, name) == Some(EXACT);
        let unit = names::unit_in_name(name).or(is_chosen_ms.then_some(TimeUnit::Milliseconds));
        let writer = SIGNS.iter().position(|(sign, _)| *sign == name);
        self.writer = self.writer.min(writer.unwrap_or(usize::MAX));
        self.unseen.retain(|chosen| likeness(chosen, name).is_none());
        let column = self.list.len();
        self.list.push(Column {
            name: name.to_owned(),
            is_candidate: false,
            may_be_time: self.knows_as_time(name),
            unit,
            duration_unit: unit.or_else(|| writers::usual_duration_unit(name)),
            is_always_ms: fold(name) == "timestampms",
            meaning: Meaning::of(name),
            is_servers_own: writers::is_servers_own(name),
        });
        for slot in 0..self.slots.len() {
            if let Some(rank) = self.rank(slot, name) {
                self.propose(slot, rank, column);
            }
        }
        column
    }

    /// Takes over the columns that another reader of the same log has met, or has used.
    pub(crate) fn learn_from(&mut self, other: &Self) {
        self.unseen.retain(|chosen| other.unseen.contains(chosen));
        for (own, theirs) in self.slots.iter_mut().zip(&other.slots) {
            own.has_column |= theirs.has_column;
            if theirs.used.get().is_some() {
                own.used = theirs.used.clone();
            }
        }
    }

    fn propose(&mut self, slot: usize, rank: usize, column: usize) {
        let candidates = &mut self.slots[slot].candidates;
        candidates.insert(candidates.partition_point(|&(other, _)| other <= rank), (rank, column));
        self.slots[slot].has_column = true;
        self.list[column].is_candidate = true;
    }

    fn rank(&self, slot: usize, name: &str) -> Option<usize> {
        let Slot { attribute, choice, .. } = &self.slots[slot];
        let mut choices = self.slots.iter().filter_map(|slot| slot.choice.as_deref());
        match (choice, Role::ALL.get(slot), attribute.as_deref()?) {
            (Some(chosen), ..) => likeness(chosen, name).filter(|_| !chosen.is_empty()),
            (None, Some(role), _) => role.rank(name).map(|rank| rank + 1),
            // A column called `resource` that the user takes for the path names no resource.
            (None, None, "resource") if choices.any(|it| likeness(it, name).is_some()) => None,
            (None, None, attribute) => likeness(attribute, name)
                .or_else(|| names::rank_synonym(attribute, name).map(|rank| rank + 2)),
        }
    }

    /// Whether a column called `name` would fill any attribute.
    pub(crate) fn knows(&self, name: &str) -> bool {
        (0..self.slots.len()).any(|slot| self.rank(slot, name).is_some())
    }

    /// Whether a column called `name` could be the time.
    pub(crate) fn knows_as_time(&self, name: &str) -> bool {
        self.rank(TIME, name).is_some() || Role::Time.rank(name).is_some()
    }

    pub(crate) fn has_time(&self) -> bool {
        !self.slots[TIME].candidates.is_empty()
    }

    /// Takes `column` for the time, since its value looks like one and no name says otherwise.
    pub(crate) fn guess_time(&mut self, column: usize) -> bool {
        let is_open = !self.has_time() && self.slots[TIME].choice.is_none();
        if is_open {
            self.propose(TIME, usize::MAX, column);
        }
        is_open
    }

    pub(crate) fn len(&self) -> usize {
        self.list.len()
    }

    /// Whether anybody may ask for the value of `column`.
    #[inline]
    pub(crate) fn is_used(&self, column: usize) -> bool {
        self.list[column].is_candidate
    }

    #[inline]
    pub(super) fn writer(&self) -> Option<Writer> {
        SIGNS.get(self.writer).map(|&(_, writer)| writer)
    }

    /// Whether the user has said which column fills `slot`.
    #[inline]
    pub(super) fn is_chosen(&self, slot: usize) -> bool {
        self.slots[slot].choice.is_some()
    }

    pub(super) fn name(&self, column: usize) -> &str {
        &self.list[column].name
    }

    /// The attributes that some column could fill, or that the user has left empty.
    pub(crate) fn present(&self) -> BTreeSet<String> {
        let present = self.slots.iter().filter(|slot| slot.has_column || slot.choice.is_some());
        compact_collect(present.filter_map(|slot| slot.attribute.clone()))
    }

    /// Whether the row has any column for `role`.
    pub(crate) fn has(&self, role: Role, cells: &(impl Cells + ?Sized)) -> bool {
        self.slots[role as usize].candidates.iter().any(|&(_, it)| cells.cell(it).is_some())
    }

    /// The best column that the row has for `slot`, and its value.
    #[inline(always)]
    pub(super) fn pick<'c>(
        &self,
        slot: usize,
        cells: &'c (impl Cells + ?Sized),
    ) -> Option<(&Column, &'c str)> {
        // Another column may stand in for a blank one, but not for the time or the user: that would
        // be another moment, or another kind of name.
        let is_firm = slot == TIME || slot == Role::Client as usize;
        let (slot, mut blank) = (&self.slots[slot], None);
        for &(_, column) in &slot.candidates {
            let Some(value) = cells.cell(column) else { continue };
            let column = &self.list[column];
            if !is_blank(value) {
                slot.used.get_or_init(|| column.name.clone());
                return Some((column, value));
            }
            blank = blank.or(Some((column, value)));
            if is_firm {
                break;
            }
        }
        blank
    }

    /// Names the column of a format that writes its rows itself.
    pub(crate) fn set_used(&mut self, role: Role, name: &str) {
        self.slots[role as usize].has_column = true;
        self.slots[role as usize].used = name.to_owned().into();
    }

    /// For each attribute that was read, its column.
    pub(crate) fn used(&self) -> BTreeMap<String, String> {
        let named = |slot: &Slot| slot.attribute.clone().zip(slot.used.get().cloned());
        let mut used: BTreeMap<_, _> = compact_collect(self.slots.iter().filter_map(named));
        if let Some(ip) = used.get("ip").or(used.get(Role::Forwarded.attribute())).cloned() {
            used.entry("ip".to_owned()).or_insert(ip.clone());
            used.entry("client".to_owned()).or_insert(ip);
        }
        used
    }

    /// Looks for twins, once a header has named all columns.
    pub(super) fn find_twins(&mut self) {
        let list = &self.list;
        let twins = self.slots.iter().flat_map(|slot| {
            let mut columns = slot.candidates.iter().map(|&(_, column)| column);
            let best = columns.next().unwrap_or_default();
            columns
                .filter(move |&other| list[other].name == list[best].name)
                .map(move |it| [best, it])
        });
        self.twins = twins.collect();
    }

    /// The cause and the fix, if the user chose a column that the log does not have.
    pub(crate) fn unknown_choice(&self) -> Option<(String, String)> {
        let chosen = self.unseen.first()?;
        let nearest = did_you_mean(chosen, self.list.iter().map(|column| column.name.as_str()));
        let fix = format!("{} The columns are {}", nearest.unwrap_or_default(), self.listed());
        Some((format!("the log has no column {}", Quoted(chosen)), fix.trim_start().to_owned()))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.list.iter().map(|column| column.name.as_str()).filter(|name| !name.is_empty())
    }

    /// The names of the columns, for a message.
    pub(crate) fn listed(&self) -> String {
        let mut names: Vec<_> = self.names().map(|name| Quoted(name).to_string()).collect();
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
