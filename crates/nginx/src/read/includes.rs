//! Puts each included file in the place of its `include`.

use std::{collections::BTreeMap, io};

use glob::Pattern;
use tokenweir_core::Quoted;

use super::{
    Directive, Files, MAX_BYTES, MAX_DEPTH, Remarks, Sources, Span, TOO_LARGE,
    files::{GLOB, is_glob},
    syntax,
};

const MAX_INCLUDES: usize = 100_000;

/// nginx and certbot ship these, and they hold nothing that bears on a limit.
const STOCK_FILES: [&str; 7] = [
    "mime.types",
    "fastcgi.conf",
    "fastcgi_params",
    "proxy_params",
    "scgi_params",
    "uwsgi_params",
    "options-ssl-nginx.conf",
];

struct Loader<'a> {
    files: &'a dyn Files,
    sources: &'a mut Sources,
    remarks: &'a mut Remarks,
    known: BTreeMap<String, Span>,
    /// The sources that are being read, the outermost first.
    open: Vec<usize>,
    bytes: usize,
    includes: usize,
}

/// The directives of a config and of all that it includes.
pub(crate) fn directives(
    config: &[u8],
    files: &dyn Files,
    sources: &mut Sources,
    remarks: &mut Remarks,
) -> Vec<Directive> {
    if config.len() > MAX_BYTES {
        remarks.error(sources.add(None, ""), TOO_LARGE);
        return Vec::new();
    }
    sources.own_name = files.own_name();
    let text = String::from_utf8_lossy(config);
    let (dump, mut known) = (Dump::split(&text), BTreeMap::new());
    let (files, main): (&dyn Files, _) = match &dump {
        Some(dump) => {
            let (name, text) = dump.0[0];
            (dump, *known.entry(name.to_owned()).or_insert(sources.add(Some(name), text)))
        }
        None => (files, sources.add(None, &text)),
    };
    let mut loader =
        Loader { files, sources, remarks, known, open: Vec::new(), bytes: 0, includes: 0 };
    loader.load(main, Span::default(), 0).unwrap_or_default()
}

impl Loader<'_> {
    /// `None` after an error that ends all reading.
    fn load(&mut self, source: Span, include: Span, depth: usize) -> Option<Vec<Directive>> {
        (self.bytes, self.includes) = (self.bytes + source.end, self.includes + 1);
        let cause = if self.open.contains(&source.source) {
            "this includes a file that leads back here"
        } else if self.bytes > MAX_BYTES {
            TOO_LARGE
        } else if self.includes > MAX_INCLUDES {
            "the config includes files more often than the limit of 100,000 times"
        } else if depth > MAX_DEPTH {
            "blocks and includes nest deeper than the limit of 64"
        } else {
            let parsed = syntax::parse(self.sources.text(source), source.source, depth);
            let directives =
                parsed.map_err(|(span, cause)| _ = self.remarks.error(span, cause)).ok()?;
            self.open.push(source.source);
            let expanded = self.expand(directives, depth);
            self.open.pop();
            return expanded;
        };
        self.remarks.error(include, cause);
        None
    }

    fn expand(&mut self, directives: Vec<Directive>, depth: usize) -> Option<Vec<Directive>> {
        let mut expanded = Vec::with_capacity(directives.len());
        for directive in directives {
            if directive.name != "include" {
                let block = self.expand(directive.block, depth + 1)?;
                expanded.push(Directive { block, ..directive });
                continue;
            }
            for name in self.names(&directive) {
                if let Some(source) = self.source(name, directive.span) {
                    expanded.extend(self.load(source, directive.span, depth + 1)?);
                }
            }
        }
        Some(expanded)
    }

    fn names(&mut self, include: &Directive) -> Vec<String> {
        let [pattern] = include.words()[..] else {
            self.remarks.error(include.span, "`include` takes one name");
            return Vec::new();
        };
        let Some((names, doubt)) = self.files.find(pattern) else {
            let cause = format!("no files are read here, so {} is not included", Quoted(pattern));
            let hint = "give the output of `nginx -T`, or put the file's text in this place";
            match pattern.rsplit('/').next().is_some_and(|name| STOCK_FILES.contains(&name)) {
                true => {
                    self.remarks.warn(include.span, cause).hint("as it ships, it has no limits")
                }
                false => self.remarks.error(include.span, cause).hint(hint),
            }
            return Vec::new();
        };
        doubt.map(|doubt| self.remarks.warn(include.span, doubt));
        names
    }

    fn source(&mut self, name: String, include: Span) -> Option<Span> {
        if let Some(&known) = self.known.get(&name) {
            return Some(known);
        }
        let bytes = self.files.read(&name).map_err(|error| {
            let hint = "the output of `nginx -T` has all the files of a config";
            self.remarks
                .error(include, format!("cannot read {}: {error}", Quoted(&name)))
                .hint(hint);
        });
        let source = self.sources.add(Some(&name), &String::from_utf8_lossy(&bytes.ok()?));
        Some(*self.known.entry(name).or_insert(source))
    }
}

/// The output of `nginx -T`: the name and the text of each file, and first the main one.
struct Dump<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Dump<'a> {
    fn split(text: &'a str) -> Option<Self> {
        let (mut starts, mut at) = (Vec::new(), 0);
        for line in text.split_inclusive('\n') {
            let heading = line.trim_end().strip_prefix("# configuration file ");
            match heading.and_then(|it| it.strip_suffix(':')) {
                Some(name) => starts.push((name, at, at + line.len())),
                None if starts.is_empty()
                    && !line.trim().is_empty()
                    && !line.starts_with("nginx: ") =>
                {
                    return None;
                }
                None => {}
            }
            at += line.len();
        }
        // Where both streams were saved, nginx's own messages may also come last.
        let last = text
            .rfind("\nnginx: the configuration file ")
            .filter(|&it| starts.last().is_some_and(|last| it >= last.2));
        let ends = starts.iter().skip(1).map(|it| it.1).chain([last.unwrap_or(text.len())]);
        let files: Vec<_> =
            starts.iter().zip(ends).map(|(it, end)| (it.0, &text[it.2..end])).collect();
        (!files.is_empty()).then_some(Self(files))
    }
}

impl Files for Dump<'_> {
    fn find(&self, pattern: &str) -> Option<(Vec<String>, Option<String>)> {
        let main = self.0[0].0;
        let prefix = if pattern.starts_with('/') {
            ""
        } else {
            &main[..main.rfind('/').map_or(0, |it| it + 1)]
        };
        if !is_glob(pattern) {
            return Some((vec![format!("{prefix}{pattern}")], None));
        }
        let glob = Pattern::new(&(Pattern::escape(prefix) + &pattern.replace("**", "*"))).ok();
        let fits = |name: &&str| glob.as_ref().is_some_and(|it| it.matches_with(name, GLOB));
        let mut names: Vec<_> =
            self.0.iter().map(|it| it.0).filter(fits).map(String::from).collect();
        names.sort_unstable();
        Some((names, None))
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let found = self.0.iter().find(|it| it.0 == name);
        found
            .map(|it| it.1.into())
            .ok_or_else(|| io::Error::other("this output of `nginx -T` lacks it"))
    }
}
