use envbuild_keys::{Audit, Pins, Row, Score};
use serde_json::{Value, json};

use super::*;

fn page(documents: &[Value]) -> Result<String> {
    let mut report = Report::default();
    for (document, number) in documents.iter().zip(1..) {
        report.add(&format!("/results/{number}.json"), document)?;
    }
    Ok(report.finish()?.0)
}

fn data(documents: &[Value]) -> Value {
    let page = page(documents).unwrap();
    let (_, rest) = page.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn refusal(documents: &[Value]) -> String {
    page(documents).unwrap_err().cause
}

fn record(instance: &str, id: &str, spec: Option<&str>) -> Value {
    json!({"format": 1, "envbuild": "1.0", "instance_id": instance, "id": id, "status": "ready", "spec": spec})
}

fn score(dataset: &str, instance: &str) -> Value {
    let pins = Pins { dataset: Some(dataset.into()), snapshot: None, envbuild: "1.0".into() };
    json!(Score::new(pins, vec![Row { instance_id: instance.into(), spec: None, audit: Audit::default() }]))
}

#[test]
fn an_audit_joins_the_build_of_its_instance_and_kind() {
    let gate = json!({"instance_id": "a", "resolved": true});
    let data = data(&[score("r1", "a"), record("a", "1", Some("spec")), record("a", "2", None), gate]);
    let rows = data["rows"].as_array().unwrap();
    let shape = |row: &Value| json!([row["build"]["id"], row["gate"]["resolved"], row["audit"]["agrees"]]);
    assert_eq!(rows.iter().map(shape).collect::<Value>(), json!([["1", true, null], ["2", null, true]]));
    assert_eq!(data["score"]["from_evidence"]["agree"], 1);
    assert_eq!(data["files"][0], "1.json");
}

#[test]
fn a_retry_replaces_an_error_and_a_repeat_counts_once() {
    let error = json!({"instance_id": "a", "status": "error", "reason": "no disk"});
    let data = data(&[error, record("a", "1", None), record("a", "1", None)]);
    assert_eq!(data["rows"].as_array().unwrap().len(), 1);
    assert_eq!(data["rows"][0]["build"]["status"], "ready");
}

#[test]
fn an_error_stays_in_the_total_of_its_own_kind() {
    let error = json!({"instance_id": "a", "status": "error"});
    let line = json!({"batch": {"command": "check"}, "instance_id": "a", "status": "error"});
    for check in [json!({"stand_up": 0, "rows": [error]}), line] {
        let rows = &data(&[check, record("a", "1", None)])["rows"];
        assert_eq!([&rows[0]["build"]["stands_up"], &rows[1]["build"]["id"]], [&json!(false), &json!("1")]);
    }
    let graded = |model| json!({"instance_id": "a", "resolved": false, "status": "error", "model_name_or_path": model});
    assert_eq!(data(&[graded("m"), graded("m"), graded("n")])["rows"].as_array().unwrap().len(), 2);
}

#[test]
fn different_pins_are_refused() {
    let cause = refusal(&[score("r1", "a"), score("r2", "b")]);
    assert!(cause.contains("1.json has (data set r1") && cause.contains("2.json has (data set r2"), "{cause}");
    let later = json!({"envbuild": "2.0", "status": "ready"});
    assert!(refusal(&[record("a", "1", None), later.clone()]).contains("different pins"));
    assert!(refusal(&[score("r1", "a"), later]).contains("different pins"));
}

#[test]
fn other_documents_are_refused() {
    assert!(refusal(&[json!({"format": 99, "status": []})]).contains("has format 99"));
    assert!(refusal(&[json!({"status": "shipped"})]).contains("cannot read a result"));
    assert!(refusal(&[]).contains("no result"));
    for other in [json!({"repo": "a/b"}), json!(7), json!([])] {
        assert!(refusal(&[other]).contains("not a result"));
    }
}

#[test]
fn long_lists_keep_their_length() {
    let data = data(&[json!({"resolved": true, "pass_to_pass": vec!["t"; 5000]})]);
    let list = &data["rows"][0]["gate"]["pass_to_pass"];
    assert_eq!((list["total"].as_u64(), list["first"].as_array().unwrap().len()), (Some(5000), 50));
}

#[test]
fn markup_in_a_result_stays_data() {
    let text = "</script><!--<script>{data}\u{2028}";
    assert_eq!(data(&[json!({"status": "failed", "reason": text})])["rows"][0]["build"]["reason"], text);
}

#[test]
fn gates_of_two_releases_are_refused() {
    let line = |release| serde_json::json!({"batch": {"envbuild": release}, "resolved": true});
    let mut pinned = crate::Pinned::default();
    pinned.admit("old.jsonl", &line("1.0")).unwrap();
    assert!(pinned.admit("new.jsonl", &line("2.0")).unwrap_err().cause.contains("old.jsonl has (envbuild 1.0)"));
}
