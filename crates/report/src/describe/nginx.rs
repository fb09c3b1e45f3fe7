//! What a replay says only of an nginx config.

use tokenweir_analysis::{Agreement, UnfollowedReport, text};

use crate::document::{Block, table};

pub(super) fn agreement(agreement: &Agreement) -> [Block; 3] {
    let Agreement { compared, agreed, .. } = *agreement;
    let rows = agreement.disagreements.iter().map(|it| {
        [it.logged.clone(), it.replayed.clone(), it.rows.to_string(), text::time(it.first_ms)]
    });
    let causes = agreement.causes.iter().map(|cause| format!("Perhaps {cause}"));
    [
        Block::Text(format!(
            "The same verdict as nginx logged: {agreed} of {} ({})",
            text::counted(compared, "request"),
            text::percent(agreed, compared)
        )),
        table(
            "Other verdicts than nginx's",
            &["nginx logged", "The replay gave", ">Requests", "First at"],
            rows,
            usize::MAX,
        ),
        Block::Text(Vec::from_iter(causes).join("\n")),
    ]
}

pub(super) fn unfollowed(report: &UnfollowedReport, top: usize) -> Block {
    let rows = report
        .directives
        .iter()
        .map(|it| [it.place.clone(), it.rows.to_string(), it.cause.clone()]);
    table("What was not followed", &["Not followed", ">Requests", "Why"], rows, top)
}
