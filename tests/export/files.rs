//! The text formats install the packages of the record.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{Built, Tags, consumer, docker, in_image};
use crate::support::{Envbuild, Project, Ran};

/// Compares the JSON of `pip list` with the record, less the project itself.
#[track_caller]
fn assert_same_packages(built: &Built, listed: &Ran) {
    let listed: Vec<Value> = serde_json::from_str(listed.ok()).unwrap();
    let name = |package: &Value| package["name"].as_str().unwrap().to_lowercase().replace('_', "-");
    let mut found: BTreeMap<_, _> = listed.iter().map(|package| (name(package), &package["version"])).collect();
    let mut recorded = built.record["packages"].as_object().unwrap().clone();
    found.remove("greeter");
    recorded.remove("greeter");
    assert_eq!(json!(found), json!(recorded));
}

#[test]
fn pip_and_uv_install_the_requirements_and_the_pylock() {
    let built = Built::of(Project::greeter());
    let [requirements, pylock] = ["requirements.txt", "pylock.toml"].map(|name| built.path(name));
    built.export("requirements", &["--out", &requirements]).ok();
    built.export("pylock", &["--out", &pylock]).ok();
    let installs = [
        ("pip", vec!["install", "--no-deps", "--require-hashes", "--no-compile", "-r", &requirements]),
        ("uv", vec!["pip", "sync", "--python-version=3.7", "--require-hashes", &requirements]),
    ];
    for (number, (program, arguments)) in installs.into_iter().enumerate() {
        let target = built.path(&format!("target-{number}"));
        Ran::of(consumer(program).args(arguments).args(["--target", &target])).ok();
        assert_same_packages(&built, &Ran::of(consumer("pip").args(["list", "--format=json", "--path", &target])));
    }
    // A pylock is for one interpreter, so uv is taken to it.
    fs::copy(consumer("uv").get_program(), built.path("uv")).unwrap();
    let sync = "./uv pip sync --offline --target /tmp/new pylock.toml && ./uv pip list --format=json --target /tmp/new";
    let inside = Envbuild::sandbox().run(&["run", built.id(), "--tree", &built.path(""), "--", "sh", "-c", sync]);
    assert_same_packages(&built, &inside);

    built.export("requirements", &[]).refused(2, "--out");
    built.export("conda", &["--out", &built.path("no/such/folder")]).refused(2, "no/such");
}

#[test]
#[ignore = "needs micromamba"]
fn micromamba_creates_the_conda_environment() {
    let built = Built::of(Project::greeter());
    let (file, prefix) = (built.path("environment.yml"), built.path("prefix"));
    built.export("conda", &["--out", &file]).ok();
    Ran::of(Command::new("micromamba").args(["create", "-qy", "-p", &prefix, "-f", &file])).ok();
    let python = |arguments: &[&str]| Ran::of(Command::new(format!("{prefix}/bin/python")).arg("-s").args(arguments));
    assert_eq!(python(&["-V"]).ok(), format!("Python {}", built.record["python"]["version"].as_str().unwrap()));
    assert_same_packages(&built, &python(&["-m", "pip", "list", "--format=json"]));
}

/// An exported image, emptied again, stands in for the two images that the Dockerfile would pull.
const BASE: &str = r#"
ARG IMAGE
FROM $IMAGE
USER root
RUN cd / && rm -rf /opt/miniconda3 /testbed /opt/wheelhouse /home/tester/.pydistutils.cfg
COPY micromamba /bin/
COPY bundle.pem /etc/ssl/certs/ca-certificates.crt
ENV PIP_NO_INDEX=0 PIP_FIND_LINKS= PIP_CERT=/etc/ssl/certs/ca-certificates.crt
ENV MAMBA_SSL_VERIFY=$PIP_CERT
"#;

#[test]
#[ignore = "needs micromamba, and a network in `docker build`"]
fn docker_builds_the_dockerfile_and_the_devcontainer() {
    let built = Built::of(Project::greeter());
    let tags =
        Tags(["built", "mounted", "base", "exported"].map(|it| format!("envbuild-test:{it}-{}", built.id())).into());
    let [copied, mounted, base, exported] = [0, 1, 2, 3].map(|place| tags.0[place].as_str());
    built.image(&["--tag", exported]);
    let micromamba = Ran::of(Command::new("sh").args(["-c", "command -v micromamba"]));
    fs::copy(micromamba.ok(), built.path("micromamba")).unwrap();
    let bundle = std::env::var("SSL_CERT_FILE").unwrap_or("/etc/ssl/certs/ca-certificates.crt".into());
    fs::copy(bundle, built.path("bundle.pem")).unwrap();
    fs::write(built.path("Dockerfile"), BASE).unwrap();
    docker(&["build", "-t", base, &format!("--build-arg=IMAGE={exported}"), &built.path("")]).ok();
    let build = |tag: &str, dockerfile: &str, context: &str| {
        let bases = ["BASE", "MICROMAMBA"].map(|name| format!("--build-arg={name}={base}"));
        docker(&["build", "--network=host", &bases[0], &bases[1], "-t", tag, "-f", dockerfile, context]).ok();
    };

    built.export("dockerfile", &["--out", &built.path("Dockerfile")]).ok();
    build(copied, &built.path("Dockerfile"), built.project.path());
    assert_same_packages(&built, &in_image(copied, "tester", "pip list --format=json"));
    assert!(in_image(copied, "tester", "pytest").ok().contains("2 passed"));

    built.export("devcontainer", &["--out", &built.path(".devcontainer")]).ok();
    let settings: Value =
        serde_json::from_slice(&fs::read(built.path(".devcontainer/devcontainer.json")).unwrap()).unwrap();
    let dockerfile = built.path(&format!(".devcontainer/{}", settings["build"]["dockerfile"].as_str().unwrap()));
    build(mounted, &dockerfile, &built.path(".devcontainer"));
    Ran::of(Command::new("chmod").args(["-R", "a+rwX", built.project.path()])).ok();
    let mount = settings["workspaceMount"].as_str().unwrap().replace("${localWorkspaceFolder}", built.project.path());
    let script =
        format!("{} >&2 && pytest >&2 && pip list --format=json", settings["postCreateCommand"].as_str().unwrap());
    assert_same_packages(
        &built,
        &docker(&["run", "--rm", "--network=host", "--mount", &mount, mounted, "sh", "-c", &script]),
    );
}
