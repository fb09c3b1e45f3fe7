//! The manual says what the product does.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod examples;

use std::fs;

use tokenweir_tests::{
    Process, free_port, manual_pages, tempdir, tokenweir, tool, wait_until, workspace_root,
};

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
    for page in manual_pages() {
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
