//! From files to a tree of directives, with no regard to what they mean.

mod files;
mod includes;
mod lua;
mod sources;
mod syntax;

pub use self::files::{Disk, Files, NoFiles};
pub(crate) use self::{
    includes::directives,
    sources::{Remarks, Sources, Span},
};

/// The most text in a config, with a file counted each time that it is included.
const MAX_BYTES: usize = 32 << 20;
const TOO_LARGE: &str = "the config and its includes are larger than the limit of 32 MiB";

/// How deep blocks and includes may nest, together.
const MAX_DEPTH: usize = 64;

/// A name and its arguments, up to a `;` or with a block.
#[derive(Clone, Debug)]
pub(crate) struct Directive {
    pub(crate) name: String,
    pub(crate) arguments: Vec<Word>,
    /// From its name to its last argument.
    pub(crate) span: Span,
    pub(crate) block: Vec<Directive>,
}

#[derive(Clone, Debug)]
pub(crate) struct Word {
    /// Without its quotes and escapes.
    pub(crate) text: String,
    pub(crate) span: Span,
}

impl Directive {
    pub(crate) fn words(&self) -> Vec<&str> {
        self.arguments.iter().map(|word| word.text.as_str()).collect()
    }

    /// The argument at `index`, or the empty text.
    pub(crate) fn word(&self, index: usize) -> &str {
        self.arguments.get(index).map_or("", |word| &word.text)
    }

    /// The last argument that begins so, or else the empty span after `zone=…`.
    pub(crate) fn span_or_place_of(&self, prefix: &str) -> Span {
        let find = |prefix| self.arguments.iter().rfind(|it| it.text.starts_with(prefix));
        let before = find("zone=").map_or(self.span, |word| word.span);
        find(prefix).map_or(Span { start: before.end, ..before }, |word| word.span)
    }

    /// Shows `visit` each of `directives`, and all within them.
    pub(crate) fn walk<'a>(directives: &'a [Self], visit: &mut impl FnMut(&'a Self)) {
        for directive in directives {
            visit(directive);
            Self::walk(&directive.block, visit);
        }
    }
}

/// Whether a config is nginx's: it begins with a bare name, and soon has a `;` or a `{`.
pub fn is_nginx(config: &[u8]) -> bool {
    let config = config.strip_prefix("\u{feff}".as_bytes()).unwrap_or(config);
    let lines = config.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let mut lines = lines
        .filter(|it| !it.is_empty() && it[0] != b'#' && !it.starts_with(b"nginx: "))
        .peekable();
    let Some(first) = lines.peek() else { return false };
    let is_of_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let (name, rest) = first.split_at(first.iter().take_while(is_of_name).count());
    // A table may have `;` between its names, and a plan file spaces around its `=`.
    let is_directive = name.first().is_some_and(u8::is_ascii_lowercase)
        && rest.first().is_none_or(|byte| b" \t{".contains(byte))
        && (name == b"location" || !rest.trim_ascii().starts_with(b"="));
    let ends_one = |line: &[u8]| {
        let code = line.split(|&byte| byte == b'#').next().unwrap_or_default().trim_ascii();
        code.last().is_some_and(|byte| b";{}".contains(byte))
    };
    is_directive && lines.take(50).any(ends_one)
}
