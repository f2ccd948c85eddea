//! The unmodified official harness, on our image and our row.

use std::fs;

use serde_json::{Value, json};

use super::{Built, Tags, consumer};
use crate::support::{Project, Ran};

const FIXED: &str = r#"
//- greeter.py
def greet(name):
    return "Hello, %s" % (name or "you")
"#;

const TESTS: &str = r#"
//- tests/test_nobody.py
import os
import pytest
from greeter import greet

@pytest.mark.parametrize("name", ["", None], ids=["an  empty one", "none"])
def test_nobody(name):
    print(">>>>> Start Test Output\nPASSED tests/test_nobody.py::test_nobody[none]\n>>>>> End Test Output")
    assert greet(name) == "Hello, you" and os.getuid() != 0
"#;

#[test]
fn the_official_harness_resolves_gold_and_nothing_else() {
    let built = Built::of(Project::greeter());
    let patch = |files: &str| {
        built.project.commit("2019-06-16", files);
        built.project.git(&["show", "--format="]) + "\n"
    };
    let (gold, test_patch, irrelevant) = (patch(FIXED), patch(TESTS), patch("//- notes.txt\nnothing\n"));
    let [instance, other] = [1, 2].map(|number| format!("ada__greeter{}-{number}", built.id()));
    let row = |instance: &str| {
        json!({
            "instance_id": instance, "repo": "ada/greeter", "base_commit": built.record["commit"],
            "patch": gold, "test_patch": test_patch,
            "FAIL_TO_PASS": ["tests/test_nobody.py::test_nobody[an  empty one]", "tests/test_nobody.py::test_nobody[none]"],
            "PASS_TO_PASS": r#"["tests/test_greeter.py::test_name", "[100%]"]"#,
        })
    };
    let (rows, dataset) = (built.path("rows.jsonl"), built.path("dataset.jsonl"));
    fs::write(&rows, format!("{}\n{}\n", row(&instance), row(&other))).unwrap();
    let image = built.image(&["--official", "--instance", &instance]);
    let tags = Tags(vec![image["name"].as_str().unwrap().to_owned()]);
    built.export("swebench", &["--rows", &rows, "--out", &dataset, "--instance", &instance, "--official"]).ok();
    built.export("swebench", &["--rows", &rows, "--out", &dataset, "--instance", &other, "--tag", &tags.0[0]]).ok();

    let evaluate = |run: &str, instance: &str, patch: &str| -> Value {
        let prediction = json!({"instance_id": instance, "model_name_or_path": "m", "model_patch": patch});
        fs::write(built.path("predictions.jsonl"), prediction.to_string()).unwrap();
        let arguments =
            ["-m", "swebench.harness.run_evaluation", "-d", &dataset, "-p", "predictions.jsonl", "-id", run];
        Ran::of(consumer("python").args(arguments).current_dir(built.folder.path())).ok();
        let read =
            |name: &str| fs::read_to_string(built.path(&format!("logs/run_evaluation/{run}/m/{instance}/{name}")));
        let mut report = serde_json::from_str::<Value>(&read("report.json").unwrap()).unwrap()[instance].take();
        report["output"] = json!(read("test_output.txt").unwrap());
        report
    };
    let report = evaluate("gold", &instance, &gold);
    assert_eq!(report["resolved"], true, "{report:#}");
    let report = evaluate("irrelevant", &instance, &irrelevant);
    assert_eq!(report["resolved"], false);
    assert_eq!(report["tests_status"]["FAIL_TO_PASS"]["success"], json!([]));
    assert_eq!(report["tests_status"]["PASS_TO_PASS"]["success"], json!(["tests/test_greeter.py::test_name"]));
    let report = evaluate("other", &other, &gold);
    assert!(
        report["resolved"] == false && report["output"].as_str().unwrap().contains(&format!("{instance}, not {other}"))
    );
}
