//! What `tokenweir playground` serves, and to whom. The browser tests have the real page.

use std::fs;

use tokenweir_tests::{Process, free_port};

use crate::support::{ADMIN_TOKEN, Folder, Http, SHOP, item, read_to_end};

#[test]
fn a_binary_without_the_page_says_how_to_get_it() {
    let output = Folder::with("").command("playground").output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("cargo xtask dist"));
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn only_its_own_address_is_answered_and_no_answer_has_the_token() {
    let node = Folder::with(SHOP).serve("--config config --keep-recent 1MiB");
    node.check(item("acme"));
    let (folder, page) = (&node.folder, Http::new(free_port()));
    fs::create_dir(folder.path("site")).unwrap();
    folder.write("site/index.html", "<head><script>start()</script>");
    folder.write("site/worker.js", "");
    let words = format!("playground --site site --port {} --url {}", page.port, node.url());
    let mut process = Process::spawn(&mut folder.command(&words));
    process.wait_for_output("Ctrl-C");
    let home = process.output().lines().next().unwrap().replace(&page.url(), "");

    for (name, content) in
        [("", "tokenweir-launch"), ("launch/work", "logins"), ("launch/0", "acme")]
    {
        let answer = page.get(&format!("{home}{name}")).expect(200);
        assert!(answer.text.contains(content) && !format!("{answer:?}").contains(ADMIN_TOKEN));
        let policy = answer.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe-inline"));

        page.get(&format!("/{name}")).expect(403);
        for host in ["", "Host: example.com\r\n", &format!("Host: localhost:{}\r\n", page.port)] {
            let call = format!("GET {home}{name} HTTP/1.0\r\n{host}\r\n");
            assert!(read_to_end(page.raw(call.as_bytes())).contains(" 403 "));
        }
    }
    for name in ["../config", "launch/1", "launch/../v1/config"] {
        page.get(&format!("{home}{name}")).expect(404);
    }
}
