//! Finds the end of a block of Lua, whose strings and comments may hold braces.

/// The length of `code` up to and with the `}` that closes it.
pub(super) fn block_length(code: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 1_usize);
    while depth > 0 {
        let rest = &code[at..];
        at += match *rest.first()? {
            b'-' if rest.starts_with(b"--") => match long_bracket(&rest[2..]) {
                Some(level) => 2 + long_length(&rest[2..], level)?,
                None => rest.iter().position(|&byte| byte == b'\n')?,
            },
            b'[' if let Some(level) = long_bracket(rest) => long_length(rest, level)?,
            quote @ (b'"' | b'\'') => quoted_length(rest, quote)?,
            byte => {
                depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
                1
            }
        };
    }
    Some(at)
}

/// How many `=` an opening such as `[==[` has.
fn long_bracket(code: &[u8]) -> Option<usize> {
    let rest = code.strip_prefix(b"[")?;
    let level = rest.iter().take_while(|&&byte| byte == b'=').count();
    (rest.get(level) == Some(&b'[')).then_some(level)
}

fn long_length(code: &[u8], level: usize) -> Option<usize> {
    let closing = [b"]", &*b"=".repeat(level), b"]"].concat();
    code.windows(closing.len()).position(|it| it == closing).map(|at| at + closing.len())
}

fn quoted_length(code: &[u8], quote: u8) -> Option<usize> {
    let mut at = 1;
    while *code.get(at)? != quote {
        at += if code[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}
