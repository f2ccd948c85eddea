//! `report`, as headless Chromium draws it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use envbuild_gate::{Cause, Verdict};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::formats::sample_record;
use crate::support::{Envbuild, Ran};

struct Page {
    folder: TempDir,
    ran: Ran,
}

impl Page {
    fn of(results: &[Value]) -> Self {
        let folder = TempDir::new().unwrap();
        let lines: String = results.iter().map(|result| format!("{result}\n")).collect();
        fs::write(folder.path().join("results.jsonl"), lines).unwrap();
        let mut command = Envbuild::sandbox().command(&["report", "results.jsonl", "--out", "page.html"]);
        Self { ran: Ran::of(command.current_dir(&folder)), folder }
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("page.html")
    }

    /// The markup that the script drew. The browser must have met no error and no breach of the page's policy.
    fn drawn(&self, fragment: &str) -> String {
        self.ran.ok();
        let mut chromium = Command::new("chromium");
        // Its sandbox does not start for root, and the page is our own.
        chromium.args(["--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr", "--dump-dom"]);
        chromium.args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]);
        chromium.arg(format!("--user-data-dir={}", self.folder.path().join("profile").display()));
        let ran = Ran::of(chromium.arg(format!("file://{}#{fragment}", self.path().display())));
        assert!(!ran.stderr.contains("CONSOLE"), "{}", ran.stderr);
        ran.ok().rsplit_once("</script>").unwrap().1.to_owned()
    }
}

#[track_caller]
fn shows(drawn: &str, texts: &[&str]) {
    for text in texts {
        assert!(drawn.contains(text), "no `{text}` in {drawn}");
    }
}

fn record_with(changes: Value) -> Value {
    let mut record = sample_record();
    record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    record
}

#[test]
fn a_build_shows_its_bracket_repairs_gate_and_differences() {
    let record = record_with(json!({"instance_id": "greeter-1"}));
    let key = envbuild_keys::Key::parse("six==1.10.0\nattrs==19.1.0\n", "key").unwrap();
    let audit = envbuild_keys::audit_record(&serde_json::from_value(record.clone()).unwrap(), None, &key);
    let verdict = Verdict {
        instance_id: "greeter-1".into(),
        reason: Some("a listed test fails".into()),
        cause: Some(Cause::TestsFail),
        unstable: vec!["tests/test_dice.py::test_six".into()],
        ..Verdict::default()
    };
    let drawn = Page::of(&[record, json!(verdict), json!(audit)]).drawn("");
    shows(&drawn, &["<b>3.7</b> <span class=\"muted\">chosen", "<b>3.8</b> <span class=\"muted\">not yet released"]);
    shows(&drawn, &["2019-06-15", "<code>.travis.yml:", "✓ collects", "<b>add mock</b>", "<span>resolve</span>"]);
    shows(&drawn, &["unresolved", "<b>tests fail</b>", "tests/test_dice.py::test_six"]);
    shows(&drawn, &["minor</span></td><td>1.10.0</td><td>1.12.0</td>"]);
}

#[test]
fn ten_thousand_rows_are_grouped_by_cause_filtered_and_paged() {
    let row = |number: usize| match number % 100 {
        0 => record_with(json!({"instance_id": format!("row-{number}")})),
        1..=4 => json!({"instance_id": format!("row-{number}"), "status": "failed", "cause": "no tests"}),
        _ => json!({"instance_id": format!("row-{number}"), "status": "ready"}),
    };
    let page = Page::of(&(0..10_000).map(row).collect::<Vec<_>>());
    let all = page.drawn("");
    shows(&all, &["9,600 of 10,000 ready", "400 failed", "href=\"#cause=no+tests\"", "Page 1 of 200"]);
    assert_eq!(all.matches("href=\"#row=").count(), 50);
    shows(&page.drawn("cause=no+tests&q=ROW-99&page=9"), &["4 of 10,000 rows", ">row-9904<"]);
    shows(&page.drawn("q=six%3D%3D1.12&row=0"), &["href=\"#q=six%3D%3D1.12\">← All rows", "Probes"]);
}

#[test]
fn a_repositorys_text_stays_text() {
    let text = "</script><!--<img src=x onerror=console.log(1)>";
    let record = record_with(json!({
        "instance_id": text, "repo": text, "status": "failed", "reason": text, "cause": text, "notes": [text],
        "evidence": [{"file": text, "line": 1, "fact": text}], "failures": {text: text}, "packages": {text: text},
    }));
    let page = Page::of(&[record, sample_record()]);
    for drawn in [page.drawn(""), page.drawn("row=0")] {
        shows(&drawn, &[">&lt;/script&gt;&lt;!--&lt;img src=x onerror=console.log(1)&gt;<"]);
        assert!(!drawn.contains("><img"), "{drawn}");
    }
    let html = fs::read_to_string(page.path()).unwrap();
    assert!(html.contains("content=\"default-src 'none';") && !html.contains("unsafe-") && !html.contains("://"));
}

#[test]
fn mixed_pins_and_other_files_are_refused() {
    let page = Page::of(&[sample_record(), record_with(json!({"envbuild": "99.0.0"}))]);
    page.ran.refused(2, "different pins");
    assert!(!page.path().exists());
    Page::of(&[json!({"repo": "a/b", "base_commit": "c"})]).ran.refused(2, "not a result");

    let results = page.folder.path().join("results.jsonl").display().to_string();
    Envbuild::sandbox().run(&["report", &results, "--out", &results]).refused(2, "is one of the results");
}
