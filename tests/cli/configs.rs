use crate::Folder;

#[test]
fn check_lists_all_errors_as_rustc_does() {
    let config = "plan=pro capacity=0 refill=5\nclient=acme plan=por\n";
    let ran = Folder::new().with("bad.conf", config).run("check bad.conf");
    ran.is_refused_with(&[
        " --> bad.conf:1:19\n  |\n1 | plan=pro capacity=0 refill=5\n  |                   ^\n",
        " --> bad.conf:2:18\n",
        "= help: did you mean `pro`?",
        "bad.conf has 2 errors",
    ]);
}

#[test]
fn the_column_is_the_files_even_where_the_line_is_cut_or_escaped() {
    let config = format!("client=\u{1b}{} plan=gold", "é".repeat(500));
    let ran = Folder::new().pipe(&config, "check -");
    ran.is_refused_with(&["<stdin>:1:515\n"]);
}

#[test]
fn a_warning_is_no_failure() {
    let ran =
        Folder::new().pipe("plan=pro capacity=2 refill=1 colour=red\nclient=a plan=pro", "check -");
    assert_eq!(
        (ran.status, ran.out.as_str()),
        (0, "<stdin> is valid: 1 plan, 1 client, 1 warning\n")
    );
    assert!(ran.err.starts_with("warning: ") && ran.err.contains("colour"));
}

#[test]
fn check_gives_errors_as_json_too() {
    let ran = Folder::new().pipe("{\n  \"rulez\": {} }", "check - --format json");
    let report: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!((ran.status, &report["valid"]), (2, &false.into()));
    assert_eq!(
        (&report["errors"][0]["line"], &report["errors"][0]["column"]),
        (&2.into(), &3.into())
    );
}

#[test]
fn check_says_what_proxies_cannot_enforce() {
    let config = r#"{ "rules": { "busy": { "kind": "concurrency", "limit": 1 },
                                 "even": { "kind": "leakyBucket", "rate": 1, "maxDelay": "1s" } },
                      "resources": { "all": { "rules": ["busy", "even"] } } }"#;
    let ran = Folder::new().pipe(config, "check -");
    assert_eq!(ran.status, 0);
    assert!(["forward-auth", "`busy`", "delayMs", "`even`"].iter().all(|it| ran.err.contains(it)));
}

#[test]
fn a_converted_plan_file_decides_the_same() {
    let folder = Folder::new();
    let policy = folder.run("convert plans.conf").out;
    let decisions = folder.pipe(&policy, "replay - log.csv --decisions -");
    assert_eq!(decisions.out, folder.run("replay plans.conf log.csv --decisions -").out);
    assert_eq!(decisions.out.lines().count(), 5);
}

#[test]
fn a_config_that_is_missing_or_has_no_end_is_refused() {
    let folder = Folder::new();
    folder.run("check nowhere.conf").is_refused_with(&["cannot read nowhere.conf"]);
    folder.run("check /dev/zero").is_refused_with(&["256 MiB"]);
}

#[test]
fn prints_the_schema_and_completions() {
    let folder = Folder::new();
    assert!(folder.run("schema").json()["properties"]["rules"].is_object());
    assert!(folder.run("completions bash").out.contains("--max-newly-denied"));
}

#[test]
fn each_help_has_an_example() {
    for command in ["", "check", "convert", "replay", "diff", "tune", "schema", "completions"] {
        let help = Folder::new().run(&format!("{command} --help")).out;
        let (_, examples) = help.split_once("\nExample").expect(command);
        assert!(examples.contains(&format!("tokenweir {command}")), "{help}");
    }
}

#[test]
fn a_log_in_the_place_of_a_config_is_one_error() {
    let folder = Folder::new();
    for command in ["replay log.csv plans.conf", "diff plans.conf log.csv log.csv"] {
        let ran = folder.run(command);
        ran.is_refused_with(&["log.csv is a log (read as gateway)"]);
        assert_eq!(ran.err.lines().count(), 1);
    }
}
