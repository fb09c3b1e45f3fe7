//! The readings of a path, and patterns.

/// A path's segments.
pub(super) type Reading = Vec<String>;

pub(super) type Parameters = Vec<(String, String)>;

/// All eight readings in their order, equal ones too.
pub(super) fn readings(path: &str) -> [Reading; 8] {
    let path = decoded(path.split('?').next().unwrap());
    ["123", "12", "13", "1", "23", "2", "3", ""].map(|steps| {
        let path = if steps.contains('1') { path.replace("%2F", "/") } else { path.clone() };
        let mut reading = Reading::new();
        for whole in path.split('/') {
            match if steps.contains('2') { whole.split(';').next().unwrap() } else { whole } {
                "" => {}
                "." if steps.contains('3') => {}
                ".." if steps.contains('3') => drop(reading.pop()),
                segment => reading.push(segment.into()),
            }
        }
        reading
    })
}

pub(super) fn decoded(path: &str) -> String {
    let mut pieces = path.split('%');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for (digits, rest) in pieces.map(|piece| piece.split_at(2)) {
        match u8::from_str_radix(digits, 16).unwrap() {
            byte @ (b'/' | b'%') => bytes.extend(format!("%{byte:02X}").bytes()),
            byte => bytes.push(byte),
        }
        bytes.extend(rest.bytes());
    }
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text
}

/// The pattern's parameters, if it fits.
pub(super) fn fit(pattern: &str, reading: &[String], case_sensitive: bool) -> Option<Parameters> {
    let (mut segments, mut parameters) = (reading.iter(), Parameters::new());
    for part in decoded(pattern).split('/').filter(|part| !part.is_empty()) {
        let name = part.trim_matches(['{', '*', '}']).to_owned();
        if part.starts_with("{*") {
            parameters.push((name, segments.by_ref().cloned().collect::<Vec<_>>().join("/")));
            continue;
        }
        let segment = segments.next()?;
        if part.starts_with('{') {
            parameters.push((name, segment.clone()));
        } else if segment != part && (case_sensitive || !segment.eq_ignore_ascii_case(part)) {
            return None;
        }
    }
    segments.next().is_none().then_some(parameters)
}
