use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use crate::Folder;

const HOSTILE: [&str; 5] = [
    "<script>alert(1)</script>",
    "a|b\\|c `d` \\",
    "[x](https://evil.example) ![y](z) www.evil.example",
    "**bold** _it_ ~~no~~ @team #1 &amp;",
    "\"'><img src=x onerror=alert(1)>",
];

fn folder() -> Folder {
    let row = |text| {
        json!({ "timestampMs": 1, "client": text, "userAgent": text, "path": "/" }).to_string()
            + "\n"
    };
    let config = |limit| json!({ "rules": { "r": { "kind": "fixedWindow", "limit": limit, "window": "1m" } }, "resources": { "all": { "rules": ["r"] } } });
    Folder::new()
        .with("log.jsonl", HOSTILE.map(row).concat().repeat(3))
        .with("old.json", config(3).to_string())
        .with("new.json", config(1).to_string())
}

const COMMANDS: [&str; 4] = [
    "inspect log.jsonl",
    "replay new.json log.jsonl --by userAgent --retry 1s",
    "diff old.json new.json log.jsonl --by client --retry after",
    "tune log.jsonl --config new.json --max-denied 100%",
];

#[test]
fn users_text_stays_text_in_markdown() {
    let folder = folder();
    for command in &COMMANDS[..3] {
        let (markdown, mut shown) =
            (folder.run(&format!("{command} --format markdown")).out, String::new());
        for event in Parser::new_ext(&markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION)
        {
            match event {
                Event::Text(text) | Event::Code(text) => shown += &text,
                Event::End(_) => shown += "\n",
                Event::Start(
                    Tag::Heading { .. }
                    | Tag::Paragraph
                    | Tag::List(_)
                    | Tag::Item
                    | Tag::CodeBlock(_),
                ) => {}
                Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell) => {}
                other => panic!("{other:?} in {markdown}"),
            }
        }
        let without_spaces = |text: &str| text.replace(' ', "");
        assert!(
            HOSTILE.iter().all(|it| without_spaces(&shown).contains(&without_spaces(it))),
            "{markdown}"
        );
    }
}

#[test]
fn a_page_has_its_charts_and_no_markup_of_a_user() {
    let folder = folder();
    for (command, charts) in COMMANDS.into_iter().zip([1, 2, 3, 0]) {
        let page = folder.run(&format!("{command} --format html")).out;
        assert_eq!(page.matches("<svg").count(), charts, "{command}");
        assert!(page.contains("&lt;script&gt;alert(1)"), "{command}");
        assert!(
            ["<script", "<img", "<link", "href=", "url("].iter().all(|it| !page.contains(it)),
            "{command}"
        );
    }
}

#[test]
fn a_table_shows_the_agent_of_whoever_is_throttled_and_a_report_the_gate() {
    let folder = folder();
    assert!(folder.run("replay new.json log.jsonl").out.contains("User agent"));
    let ran =
        folder.run("diff new.json old.json log.jsonl --max-newly-allowed 50% --format markdown");
    assert!(
        ran.status == 1 && ran.out.contains("The gate fails: the change newly allows 10 requests"),
        "{ran:?}"
    );
}
