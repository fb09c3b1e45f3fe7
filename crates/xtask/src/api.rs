//! The snapshot of the libraries' public API, in `tests/api`. A line may join it, and none may leave.
//!
//! It is read from rustdoc's pages, since rustdoc's JSON needs a nightly compiler.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, Shell, announce};
use crate::test::native;

/// Traits that come and go with the compiler or a feature, and that no program can rely on.
const NOISE: [&str; 7] = [
    "Freeze for",
    "UnwindSafe for",
    "Unpin for",
    "StructuralPartialEq for",
    "Tsify for",
    "JsonSchema for",
    " !",
];

/// Fails if anything in the snapshot has changed or gone.
pub(crate) fn check(shell: &Shell) -> Result<()> {
    build_docs(shell)?;
    let mut broken = String::new();
    for (library, path) in snapshots(shell)? {
        let now = read_api(shell, &library)?;
        let promised: BTreeSet<String> =
            fs::read_to_string(path)?.lines().map(String::from).collect();
        broken.extend(promised.difference(&now).map(|line| format!("\n  {library}::{line}")));
        if !now.is_subset(&promised) {
            announce(format_args!(
                "{library} has new public items, which `cargo xtask api` records"
            ));
        }
    }
    ensure!(
        broken.is_empty(),
        "these have changed or gone, which breaks programs that use them:{broken}"
    );
    Ok(())
}

/// Replaces the snapshot.
pub(crate) fn record(shell: &Shell) -> Result<()> {
    build_docs(shell)?;
    snapshots(shell)?.into_iter().try_for_each(|(library, path)| {
        let lines: String =
            read_api(shell, &library)?.into_iter().map(|line| line + "\n").collect();
        Ok(fs::write(path, lines)?)
    })
}

fn build_docs(shell: &Shell) -> Result<()> {
    native(shell, "doc --no-deps --lib").env("RUSTDOCFLAGS", "--deny warnings").run()
}

/// Returns each library's name and snapshot. An empty file adds a library.
fn snapshots(shell: &Shell) -> Result<Vec<(String, PathBuf)>> {
    let named = |path: PathBuf| (path.file_stem().unwrap_or_default().display().to_string(), path);
    fs::read_dir(shell.root.join("tests/api"))?.map(|entry| Ok(named(entry?.path()))).collect()
}

fn read_api(shell: &Shell, library: &str) -> Result<BTreeSet<String>> {
    let folder = shell.build.join("doc").join(library);
    let read = |page: &Path| fs::read_to_string(page).with_context(|| page.display().to_string());
    let index = read(&folder.join("all.html"))?;
    let items = between(&index, "<ul class=\"all-items\">", "</ul>");

    let mut api = BTreeSet::new();
    for link in items.flat_map(|list| between(list, "<a href=\"", "</a>")) {
        let (page, name) = link.split_once("\">").context("rustdoc's index has changed")?;
        api.extend(
            signatures(&read(&folder.join(page))?).map(|signature| format!("{name}: {signature}")),
        );
    }
    ensure!(!api.is_empty(), "found no public item of {library}");
    Ok(api)
}

/// Returns an item's declaration, and those of its fields, variants, methods and traits.
fn signatures(page: &str) -> impl Iterator<Item = String> {
    let page = page.split("id=\"blanket-implementations\"").next().unwrap_or(page);
    let declaration = between(page, "<pre class=\"rust item-decl\">", "</pre>").map(fixed_part);
    let fields = between(page, "<span id=\"", "</code>")
        .filter(|span| span.starts_with("structfield.") || span.starts_with("variant."))
        .filter_map(|field| Some(text(field.split_once("<code>")?.1)));
    let members = between(page, "<section id=\"", "</section>")
        .filter(|section| !section.contains(" trait-impl\""))
        .filter_map(|section| Some(text(section.split_once("class=\"code-header\">")?.1)));
    let is_noise =
        |line: &str| line.starts_with("impl") && NOISE.iter().any(|it| line.contains(it));
    declaration.chain(fields).chain(members).filter(move |line| !is_noise(line))
}

/// Returns a declaration without the part that can grow and break no program: the body of a type
/// that is open to new fields or variants, and the methods that a trait provides.
fn fixed_part(declaration: &str) -> String {
    let folded = between(declaration, "<summary", "</summary>").next().unwrap_or_default();
    let all = text(&declaration.replacen(&format!("<summary{folded}</summary>"), "", 1));
    let may_grow = all.contains("#[non_exhaustive]") || all.contains("/* private fields */");
    match (all.split_once(" {"), all.split_once("// Provided method")) {
        (Some((head, _)), _) if may_grow => head.to_owned(),
        (_, Some((required, _))) => format!("{required}}}"),
        _ => all,
    }
}

fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

/// Returns what a piece of rustdoc's HTML says, on one line.
fn text(html: &str) -> String {
    let spaced = html.replace("<div", " <div").replace("</div>", " ");
    let mut runs = spaced.split('<');
    let first = runs.next();
    let plain: String =
        first.into_iter().chain(runs.filter_map(|run| Some(run.split_once('>')?.1))).collect();
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&amp;", "&"), ("ⓘ", "")];
    let plain =
        entities.into_iter().fold(plain, |text, (entity, meaning)| text.replace(entity, meaning));
    let line = plain.split_whitespace().collect::<Vec<_>>().join(" ");
    line.replace("( ", "(").replace(", )", ")")
}
