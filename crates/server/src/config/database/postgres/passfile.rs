//! libpq's password file.

use std::{env, fs, path::PathBuf};

/// The password of the first line that matches. A file that others can read is passed over.
pub(super) fn password(host: &str, port: u16, database: &str, user: &str) -> Option<String> {
    let path = env::var_os("PGPASSFILE").map(PathBuf::from);
    let path = path.or_else(|| Some(env::home_dir()?.join(".pgpass")))?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?) & 0o077 != 0 {
        return None;
    }
    let (text, port) = (fs::read_to_string(path).ok()?, port.to_string());
    let is_local = |field: &str| field == "localhost" && host.starts_with('/');
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = fields(line).into_iter();
        let matches = |wanted: &str| {
            let is_met = |it: String| it == "*" || it == wanted || wanted == host && is_local(&it);
            fields.next().is_some_and(is_met)
        };
        [host, &port, database, user].into_iter().all(matches).then(|| fields.next())?
    })
}

/// Colons part the fields, and a backslash escapes the next character.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.extend(characters.next()),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}
