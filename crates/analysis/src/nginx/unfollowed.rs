//! The rows that could meet a directive which the policy goes without.

use serde::Serialize;
use tokenweir_core::{Policy, driver::Outcome};
use tokenweir_logs::{LogError, Notice, NoticeKind, Reading, RowSource};
use tokenweir_nginx::{NginxConfig, Unfollowed};

use crate::{Observer, Origin, Setup, replay_under, text};

/// An error names this many directives.
const MOST_NAMED: usize = 10;

/// The rows whose verdicts may not be nginx's. They are also in every other count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct UnfollowedReport {
    /// How many could meet any of the directives.
    pub rows: u64,
    /// Those that some row could meet.
    pub directives: Vec<UnfollowedDirective>,
}

/// A directive that bears on a limit, and cannot be followed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct UnfollowedDirective {
    /// Its file and line.
    pub place: String,
    /// What it may do.
    pub cause: String,
    /// How many rows could meet it.
    pub rows: u64,
}

#[derive(Clone)]
struct Counts {
    of_any: u64,
    of_each: Vec<u64>,
}

impl Observer for Counts {
    const WANTS_SPREAD: bool = false;

    fn decided(&mut self, _config: usize, outcome: &Outcome<'_>, _origin: Origin<'_>) {
        self.of_any += u64::from(!outcome.bill.resources.is_empty());
        outcome.bill.resources.iter().for_each(|&gap| self.of_each[gap as usize] += 1);
    }
}

/// Goes through all rows, chosen or not, since each bears on the next. It fails if any could meet
/// such a directive, unless that is allowed.
pub fn count_unfollowed(
    policy: &Policy,
    setup: &Setup,
    rows: &mut impl RowSource,
    reading: &mut Reading,
) -> Result<Option<UnfollowedReport>, LogError> {
    let Some((config, probe)) = NginxConfig::of(policy).and_then(|it| Some((it, it.probe()?)))
    else {
        return Ok(None);
    };
    let needs = probe.inputs().iter().fold(setup.needs.clone(), |all, it| all.optional(it.name));
    let mut counts = Counts { of_any: 0, of_each: vec![0; config.gaps().len()] };
    replay_under([probe], rows, &Setup::plain(needs), &mut counts)?;
    let met = config.gaps().iter().zip(counts.of_each).filter(|it| it.1 > 0);
    let directives = Vec::from_iter(met.map(|(gap, rows)| UnfollowedDirective {
        place: gap.place.to_string(),
        cause: gap.cause.clone(),
        rows,
    }));
    if directives.is_empty() {
        return Ok(None);
    }
    let named = directives.iter().take(MOST_NAMED);
    let mut named =
        Vec::from_iter(named.map(|it| format!("{} ({})", it.place, text::counted(it.rows, "row"))));
    named.extend(
        (directives.len() > MOST_NAMED)
            .then(|| format!("and {} more", directives.len() - MOST_NAMED)),
    );
    let cause = format!(
        "{} could meet what tokenweir cannot follow, at {}",
        text::counted(counts.of_any, "row"),
        named.join(", ")
    );
    if config.unfollowed() != Unfollowed::Allow {
        let fix = "`--allow-unfollowed` goes on without it, and counts those rows";
        return Err(LogError::Options(format!("{cause}. {fix}")));
    }
    let message = format!("{cause}, so their verdicts may not be nginx's");
    reading.notices.push(Notice::new(NoticeKind::Unfollowed, message));
    Ok(Some(UnfollowedReport { rows: counts.of_any, directives }))
}
