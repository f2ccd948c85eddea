//! Images in an archive and in the engine.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Built, Tags, docker, in_image};
use crate::support::{BACKENDS, Envbuild, Project};

fn layers(image: &Value) -> &[Value] {
    image["layers"].as_array().unwrap()
}

#[test]
fn an_archive_loads_and_works_offline_for_root_and_for_the_user() {
    let built = Built::of(Project::greeter());
    let (archive, tags) = (built.path("image.tar"), Tags(vec![format!("envbuild:{}", built.id())]));
    let image = built.image(&["--out", &archive, "--instance", "ada__greeter-1"]);
    assert_eq!(
        (&image["sentinel"]["lock"], &image["sentinel"]["commit"]),
        (&built.record["lock"], &built.record["commit"])
    );
    docker(&["load", "-i", &archive]).ok();

    let script = r#"
        test "$(command -v python)" = /opt/miniconda3/envs/testbed/bin/python
        test "$(bash -lc 'command -v python')" = "$(command -v python)"
        PATH=/usr/bin:/bin
        source /opt/miniconda3/bin/activate
        conda activate testbed
        test -z "$(git status --porcelain --untracked-files=no)"
        test "$(envbuild-run id -un)" = tester
        envbuild-sentinel ada__greeter-1 "$(git rev-parse HEAD)"
        python -m pip install -e .
        python -m pip install --use-pep517 .
        conda run -n testbed pytest"#;
    for user in ["root", "tester"] {
        assert!(in_image(&tags.0[0], user, script).ok().contains("2 passed"));
    }
    in_image(&tags.0[0], "root", "envbuild-sentinel ada__greeter-2").refused(1, "ada__greeter-1, not ada__greeter-2");

    assert_eq!(
        docker(&["run", "--rm", "--network=none", &tags.0[0], "envbuild-isolation"]).json()["problems"],
        json!([])
    );
    let spoil = "git -c user.name=a -c user.email=b commit-tree -m later HEAD^{tree} >&2; A_TOKEN=x envbuild-isolation";
    let probes = json!({"no_network": true, "no_future": false, "no_secrets": false, "not_root": false});
    assert_eq!(in_image(&tags.0[0], "root", spoil).json()["probes"], probes);
}

#[test]
fn an_image_has_the_bytecode_that_its_lock_asks_for() {
    let built = Built::of(Project::strict());
    let tags = Tags(vec![format!("envbuild-test:{}", built.id())]);
    built.image(&["--tag", &tags.0[0]]);
    assert!(in_image(&tags.0[0], "tester", "pytest").ok().contains("2 passed"));
}

#[test]
fn commits_share_layers_and_tools_change_only_the_last() {
    let project = Project::greeter();
    project.commit("2019-06-15", "//- later.txt\nnot yet\n");
    let later = Built::of(project);
    let record = Envbuild::sandbox().ready(&later.project, &["HEAD~1"]);
    let name = format!("envbuild-test:{}", later.id());
    let mut tags = Tags(vec![name.clone()]);
    let first = later.image(&["--tag", &name]);

    let built = Built { record, ..later };
    let bare = built.image(&["--tag", &name]);
    tags.0.push(bare["previous"].as_str().unwrap().to_owned());
    assert_eq!(layers(&bare)[..5], layers(&first)[..5]);
    assert!(bare["layers_sent"].as_u64() <= Some(3), "{bare:#}");
    in_image(&tags.0[1], "tester", "test -e later.txt").ok();
    in_image(&name, "tester", "test ! -e later.txt && envbuild-isolation").ok();

    let (tools, agent) = (built.path("tools"), built.path("tools/agent"));
    fs::create_dir(&tools).unwrap();
    let mut with_agent = |word: &str| {
        fs::write(&agent, format!("#!/bin/sh\necho {word}\n")).unwrap();
        fs::set_permissions(&agent, fs::Permissions::from_mode(0o755)).unwrap();
        let image = built.image(&["--tag", &name, "--tools", &tools]);
        tags.0.extend(image["previous"].as_str().map(str::to_owned));
        assert_eq!(layers(&image).split_last().unwrap().1, layers(&bare));
        image
    };
    let (one, two, one_again) = (with_agent("one"), with_agent("two"), with_agent("one"));
    assert_ne!(one["digest"], two["digest"]);
    assert_eq!(one["digest"], one_again["digest"]);
    assert_eq!(in_image(&name, "tester", "agent").ok(), "one");
    built.export("image", &["--tools", &built.path("absent")]).refused(2, "absent");
    built.export("image", &["--official"]).refused(2, "instance");
}

#[test]
fn an_environment_is_isolated_on_both_executors() {
    let project = Project::greeter();
    project.commit("2019-06-16", "//- fix.py\n");
    for envbuild in BACKENDS.map(Envbuild::on) {
        let record = envbuild.ready(&project, &["HEAD~1"]);
        let ran = envbuild.run(&["isolation", record["id"].as_str().unwrap()]);
        assert_eq!((ran.code, &ran.json()["problems"]), (0, &json!([])));
    }
}

const OLD_AND_SERVED: &str = r#"
//- setup.py
from setuptools import Extension, setup
setup(name="answer", version="1.0", ext_modules=[Extension("answer", ["answer.c"])], setup_requires=["pytest-runner"])
//- answer.c
#include <Python.h>
void initanswer(void) { PyModule_AddIntConstant(Py_InitModule("answer", NULL), "value", 41); }
//- .travis.yml
python: ["2.7"]
services: [memcached]
install: pip install pytest
script: pytest
//- test_answer.py
import socket, answer
def test_service():
    socket.create_connection(("127.0.0.1", 11211))
def test_value():
    assert answer.value == 42
"#;

#[test]
fn a_row_on_python_2_has_its_services_and_compiles_a_patch() {
    let built = Built::of(Project::new("2019-06-15", OLD_AND_SERVED));
    let (rows, dataset) = (built.path("rows.jsonl"), built.path("dataset.jsonl"));
    let tags = Tags(vec![format!("envbuild:{}", built.id())]);
    let row = json!({
        "instance_id": "a-1", "repo": "a/b", "base_commit": built.record["commit"],
        "FAIL_TO_PASS": ["test_answer.py::test_value"], "PASS_TO_PASS": ["test_answer.py::test_service"],
    });
    fs::write(&rows, row.to_string()).unwrap();
    built.image(&["--instance", "a-1"]);
    built.export("swebench", &["--instance", "a-1", "--rows", &rows, "--out", &dataset]).ok();
    let row: Value = serde_json::from_slice(&fs::read(dataset).unwrap()).unwrap();
    let before = "envbuild-run envbuild-isolation && sed -i s/41/42/ answer.c || exit";
    let ran = in_image(&tags.0[0], "root", &format!("{before}\n{}", row["eval_script"].as_str().unwrap()));
    assert!(ran.ok().contains("PASSED test_answer.py::test_value\nPASSED test_answer.py::test_service\n"), "{ran:#?}");
}
