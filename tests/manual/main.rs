//! The manual says what the product does.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::{fs, path::PathBuf};

use serde_json::Value;
use tokenweir_core::{ConfigReader, Gateway, OwnedRequest};
use tokenweir_tests::{Process, free_port, tempdir, tokenweir, tool, wait_until, workspace_root};

fn pairs(cell: &str) -> impl Iterator<Item = (&str, &str)> {
    cell.trim_matches('`').split(' ').map(|pair| pair.split_once('=').unwrap())
}

/// Runs each `| time | request | decision |` row under the config above it, and counts the rows.
fn run_tables(page: &str) -> usize {
    let text = fs::read_to_string(workspace_root().join("docs").join(page)).unwrap();
    let (mut lines, mut gateway, mut rows) = (text.lines(), None, 0);
    while let Some(line) = lines.next() {
        if ["```jsonc", "```text"].contains(&line) {
            let config: Vec<_> = lines.by_ref().take_while(|line| *line != "```").collect();
            let checked = ConfigReader::new().check(&config.join("\n"));
            assert_eq!(checked.warnings(), [], "{page}");
            gateway = Some(Gateway::new(checked.into_policy().unwrap()));
        }
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        if let ["", time, request, want, ""] = cells[..]
            && let Ok(time) = time.parse()
        {
            let request: OwnedRequest = pairs(request).collect();
            let decision = gateway.as_mut().unwrap().handle(&request.as_request().time(time));
            let decision = serde_json::to_value(decision.unwrap()).unwrap();
            for (field, value) in pairs(want) {
                let value = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value));
                assert_eq!(decision.get(field), Some(&value), "{page}: {line}");
            }
            rows += 1;
        }
    }
    rows
}

#[test]
fn every_example_gets_the_decisions_in_its_table() {
    for page in ["conditions.md", "cookbook.md", "outcomes.md", "plan-files.md", "policy.md"] {
        assert!(run_tables(page) >= 3, "{page}");
    }
}

#[test]
fn the_tutorial_ends_in_an_enforced_limit() {
    let docs = workspace_root().join("docs");
    let page = fs::read_to_string(docs.join("tutorial.md")).unwrap();
    let scripts: Vec<_> =
        page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect();
    let [_install, serve, ask, proxy, call] = scripts[..] else { panic!("it has other steps") };

    // The examples are copied, with free ports in place of their own.
    let ports = [":8700", ":8080", ":3000"].map(|usual| (usual, free_port()));
    let moved = |text: &str| {
        ports.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, &format!(":{new}")))
    };
    let examples = tempdir().unwrap();
    for name in ["logs/tuned.json", "service/nginx.conf", "service/nginx-alone.conf"] {
        let copy = examples.path().join(name);
        fs::create_dir_all(copy.with_file_name("")).unwrap();
        fs::write(copy, moved(&fs::read_to_string(docs.join("examples").join(name)).unwrap()))
            .unwrap();
    }
    let folder = examples.path().join("logs");

    let mut command = tokenweir();
    command.args(serve.split_whitespace().skip(1)).current_dir(&folder);
    command.env("XDG_STATE_HOME", examples.path());
    let mut service = Process::spawn(command.args(["--listen", &moved("127.0.0.1:8700")]));
    service.wait_for_port(ports[0].1);
    five_pass_and_then_one_is_denied(&moved(ask));

    let mut command = tool("sh");
    command.args(["-c", &format!("exec {proxy}")]).current_dir(&folder);
    let mut nginx = Process::spawn(command.env("TMPDIR", examples.path()));
    nginx.wait_for_port(ports[1].1);
    five_pass_and_then_one_is_denied(&moved(call));
}

fn five_pass_and_then_one_is_denied(script: &str) {
    // On a busy machine, tokens come back while the first six are sent.
    let mut answers = String::new();
    wait_until("a denial", || {
        let sent = tool("sh").args(["-c", script]).output().unwrap();
        answers += &String::from_utf8(sent.stdout).unwrap().to_lowercase();
        answers.contains("429 too many requests\r\nretry-after: ")
    });
    assert!(answers.starts_with(&"http/1.1 200 ok\r\n".repeat(5)), "{answers}");
}

#[test]
fn every_link_leads_somewhere() {
    let docs =
        fs::read_dir(workspace_root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let is_page = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "md");
    for page in docs.filter(is_page).chain([workspace_root().join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            let has_anchor = || anchors(&fs::read_to_string(&target).unwrap()).any(|a| a == anchor);
            assert!(anchor.is_empty() || has_anchor(), "{}: {link}", page.display());
        }
    }
}

fn anchors(page: &str) -> impl Iterator<Item = String> {
    page.lines().filter(|line| line.starts_with('#')).map(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    })
}
