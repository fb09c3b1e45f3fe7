//! The manual's configs pass the tests that stand beside them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tokenweir_tests::{blocks, manual_pages, tempdir, tokenweir, workspace_root};

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// Gives the report of tests that pass, under a config that has no warning.
fn pass(config: &Path, tests: &Path, place: &str) -> Value {
    let mut command = tokenweir();
    let ran = command.arg("test").args([config, tests]).arg("--format=json").output().unwrap();
    let [out, err] = [ran.stdout, ran.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(ran.status.success() && err.is_empty(), "{place}\n{out}{err}");
    serde_json::from_str(&out).unwrap()
}

#[test]
fn each_config_on_a_page_passes_the_tests_that_follow_it() {
    let folder = tempdir().unwrap();
    let [config, tests] = ["config", "tests"].map(|name| folder.path().join(name));
    for page in ["conditions.md", "outcomes.md", "plan-files.md", "policy.md"] {
        let text = fs::read_to_string(workspace_root().join("docs").join(page)).unwrap();
        let all =
            Vec::from_iter(blocks(&text).filter(|it| ["jsonc", "text"].contains(&it.language)));
        assert!(!all.is_empty(), "{page}");
        for pair in all.chunks(2) {
            assert_eq!(pair.len(), 2, "{page}: a config has no tests");
            fs::write(&config, pair[0].text).unwrap();
            fs::write(&tests, pair[1].text).unwrap();
            pass(&config, &tests, &format!("{page}:\n{}", pair[1].text));
        }
    }
}

#[test]
fn each_file_of_tests_passes_and_leaves_nothing_untested() {
    let mut count = 0;
    for tests in entries(&workspace_root().join("docs/examples")).flat_map(|it| entries(&it)) {
        let Some(name) = tests.to_str().unwrap().strip_suffix(".tests.json") else { continue };
        let report = pass(format!("{name}.json").as_ref(), &tests, name);
        assert_eq!(report["untestedRules"], json!([]), "{name}");
        assert_eq!(report["untestedResources"], json!([]), "{name}");
        count += 1;
    }
    assert!(count > 0);
}

/// A block shows a file if the text before it ends with a link to that file and a colon.
#[test]
fn files_are_shown_as_they_are_and_the_cookbook_shows_all_of_its_own() {
    let mut shown = Vec::new();
    for page in manual_pages() {
        for block in blocks(&fs::read_to_string(&page).unwrap()) {
            let link =
                block.before.trim_end().strip_suffix("):").and_then(|it| it.rsplit_once("]("));
            if let Some((_, link)) = link.filter(|(_, link)| link.starts_with("examples/")) {
                let file = page.with_file_name(link);
                assert_eq!(block.text, fs::read_to_string(&file).unwrap(), "{}", page.display());
                shown.push(file);
            }
        }
    }
    for file in entries(&workspace_root().join("docs/examples/cookbook")) {
        assert!(shown.contains(&file), "{} is not shown", file.display());
        let name = file.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
        assert!(file.with_file_name(format!("{name}.tests.json")).exists(), "{name} has no tests");
    }
}
