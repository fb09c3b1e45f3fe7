//! The table of banned keys.

use tokenweir_analysis::{BannedKey, Secrets};

use super::{table, text};

/// Says how many bans there were, and of how many keys.
pub(crate) fn ban_count(keys: &[BannedKey]) -> String {
    let bans = text::counted(keys.iter().map(|it| it.bans).sum(), "ban");
    format!("{bans} of {}", text::counted(keys.len() as u64, "key"))
}

/// The `headings` are those of the key, the rule and the denials.
pub(crate) fn banned_keys(
    [key, rule, denied]: [&str; 3],
    keys: &[BannedKey],
    secrets: &Secrets,
    top: usize,
) -> String {
    let rows = keys.iter().map(|it| {
        let parts =
            it.key.iter().map(|(name, value)| format!("{name}={}", secrets.shown(name, value)));
        [
            parts.reduce(|list, part| format!("{list}, {part}")).unwrap_or("everyone".to_owned()),
            it.rule.clone(),
            it.bans.to_string(),
            text::duration(it.banned_ms),
            text::duration(it.longest_ms),
            it.denied.to_string(),
            text::time(it.first_ban_ms),
        ]
    });
    table([key, rule, ">Bans", ">In all", ">Longest", denied, "First ban"], rows, top)
}
