//! As much of regexes as the random policies use: `|`, `^`, `$`, `.`, `*` and `\` before a sign.

pub(super) fn has_match(regex: &str, value: &str) -> bool {
    let value: Vec<char> = value.chars().collect();
    regex.split('|').any(|branch| match &branch.chars().collect::<Vec<_>>()[..] {
        ['^', rest @ ..] => begins(rest, &value),
        branch => (0..=value.len()).any(|start| begins(branch, &value[start..])),
    })
}

fn begins(regex: &[char], value: &[char]) -> bool {
    let (wanted, rest) = match regex {
        [] => return true,
        ['$'] => return value.is_empty(),
        ['.', rest @ ..] => (None, rest),
        ['\\', sign, rest @ ..] | [sign, rest @ ..] => (Some(sign), rest),
    };
    let fits_first = value.first().is_some_and(|first| wanted.is_none_or(|it| it == first));
    match rest {
        ['*', after @ ..] => begins(after, value) || fits_first && begins(regex, &value[1..]),
        _ => fits_first && begins(rest, &value[1..]),
    }
}
