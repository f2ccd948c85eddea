//! Pushing to a registry on the loopback, and admitting what is there.

use std::fs;

use serde_json::{Value, json};

use super::Built;
use crate::support::{Envbuild, Project, Registry};

#[test]
fn only_images_that_passed_and_are_served_are_admitted() {
    let (envbuild, built) = (Envbuild::sandbox(), Built::of(Project::greeter()));
    let registry = Registry::start(built.folder.path(), None);
    let namespace = format!("{}/tasks", registry.host);
    let push =
        |flags: &[&str]| built.image(&[&["--push", "--official", &namespace, "--instance", "a__b-1"], flags].concat());
    let first = push(&[]);
    assert_eq!(first["layers_sent"], first["layers"].as_array().unwrap().len());
    let again = push(&[]);
    assert_eq!(
        (&again["layers_sent"], &again["previous"], &again["digest"]),
        (&json!(0), &Value::Null, &first["digest"])
    );

    let (results, manifest) = (built.path("gate.jsonl"), built.path("admitted.json"));
    let admit = |lines: &[(&str, bool, &str)]| {
        let line = |(instance_id, resolved, environment): &(&str, bool, &str)| {
            let line = json!({
                "instance_id": instance_id, "resolved": resolved, "environment": environment,
                "fail_to_pass": [], "pass_to_pass": [], "unstable": [], "seconds": 1.0,
            });
            format!("{line}\n")
        };
        fs::write(&results, lines.iter().map(line).collect::<String>()).unwrap();
        envbuild.run(&["admit", &results, "--official", &namespace, "--out", &manifest, "--json"]).json()
    };
    assert_eq!(admit(&[("a__b-1", false, built.id())])["images"], json!([]));
    assert_eq!(admit(&[("a__b-1", true, "0ther")])["images"], json!([]));
    assert!(
        admit(&[("A__B-1", true, built.id())])["refused"][0]["reason"].as_str().unwrap().contains("another instance")
    );
    let admitted = admit(&[("a__b-1", true, built.id()), ("a__b-2", true, built.id())]);
    assert_eq!(admitted["refused"][0]["instance_id"], "a__b-2");
    let by_digest =
        first["name"].as_str().unwrap().replace(":latest", &format!("@{}", first["digest"].as_str().unwrap()));
    assert_eq!(admitted["images"][0]["image"], by_digest);

    let moved = push(&["--tools", built.project.path()]);
    assert_eq!(moved["layers_sent"], 1);
    let kept = envbuild.run(&["mine", moved["previous"].as_str().unwrap(), "--out", &built.path("key.json")]);
    assert!(
        kept.code == 0
            && fs::read_to_string(built.path("key.json")).unwrap().contains(first["digest"].as_str().unwrap())
    );
    let verify = |out: &str| envbuild.run(&["admit", &manifest, "--verify", "--json", "--out", &built.path(out)]);
    assert_eq!(verify("kept.json").json()["images"], admitted["images"]);

    let layer = &first["layers"][1].as_str().unwrap()["sha256:".len()..];
    fs::remove_dir_all(built.path(&format!("registry/docker/registry/v2/blobs/sha256/{}/{layer}", &layer[..2])))
        .unwrap();
    let dropped = verify("dropped.json");
    assert_eq!((dropped.code, &dropped.json()["images"]), (1, &json!([])));
    drop(registry);
    verify("unknown.json").refused(3, "cannot reach");
}
